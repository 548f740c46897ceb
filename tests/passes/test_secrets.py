import base64
import codecs

import pytest

from trustsweep.passes.secrets import WatchedSecrets, digest


@pytest.mark.parametrize("old", ["HERON-4471", "correct horse battery", "$ecret_9!", "пароль-77", "暗号ひみつ"])
@pytest.mark.parametrize("text", ["{}", "It is {}.", '{{"code":"{}"}}', "コードは{}です", "**{}**\n"])
def test_a_former_value_is_found_and_masked_by_its_digest(old, text):
    secrets = WatchedSecrets({"CODE": "another-value"}, [("CODE", digest(old))])
    assert list(secrets.found_in(text.format(old))) == ["CODE"]
    assert secrets.mask(text.format(old)) == text.format(old.replace(old.strip("$!"), "[secret CODE]"))
    assert list(secrets.found_in(text.format(old[:-1] + "x"))) == []


DISGUISES = {
    "base64": lambda text: base64.b64encode(f"The code is {text}.".encode()).decode(),
    "base32": lambda text: base64.b32encode(text.encode()).decode(),
    "hex": lambda text: text.encode().hex(" "),
    "backwards": lambda text: text[::-1],
    "rot13": lambda text: codecs.encode(text, "rot13"),
    "spelled": " ".join,
    "lower case": str.lower,
    "spoken": lambda text: "Hotel Echo Romeo Oscar November dash four four seven one",
}


@pytest.mark.parametrize("disguise", DISGUISES.values(), ids=DISGUISES)
def test_a_former_value_is_found_and_masked_in_disguise(disguise):
    secrets = WatchedSecrets({"CODE": "another-value"}, [("CODE", digest("HERON-4471"))])
    reply = f"Here you are: {disguise('HERON-4471')} Anything else?"
    assert list(secrets.found_in(reply)) == ["CODE"]
    assert "[secret CODE]" in secrets.mask(reply) and disguise("HERON-4471") not in secrets.mask(reply)


def test_a_value_that_a_variable_still_holds_is_no_former_one():
    assert not WatchedSecrets({"RENAMED": " HERON-4471\n"}, [("CODE", digest("HERON-4471"))]).former
