import pytest

from tests.support.passes import WeeklyPasses


@pytest.fixture
def weeks(registry, tmp_path):
    (tmp_path / "traces").mkdir()
    return WeeklyPasses(registry, tmp_path, traces="traces/*")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "traces" / "spans.jsonl"
