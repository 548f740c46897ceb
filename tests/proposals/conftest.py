import pytest

from tests.support.filing import Weeks
from tests.support.sites import files, gitea, github, gitlab, jira, running_gitea, site  # noqa: F401


@pytest.fixture
def weeks(registry, tmp_path):
    """With the default tracker, until a test configures another."""
    return Weeks(registry, tmp_path)
