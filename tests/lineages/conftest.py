import pytest

from tests.support.weeks import Weeks


@pytest.fixture
def week(registry, tmp_path):
    return Weeks(registry, tmp_path)
