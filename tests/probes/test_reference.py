from scripts import make_probe_reference


def test_the_reference_is_current():
    written = make_probe_reference.PAGE.read_text(encoding="utf-8")
    assert written == make_probe_reference.page(), "Run python -m scripts.make_probe_reference."
    assert "| None |" not in written, "Give every key a docstring."
