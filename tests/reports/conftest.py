import pytest

from tests.support.inboxes import mailbox, webhook  # noqa: F401
from tests.support.reporting import Fleet


@pytest.fixture
def fleet(registry, tmp_path):
    """One agent, `bot`. It writes JSON alone, which is quickest."""
    return Fleet(registry, tmp_path, reports={"formats": "json"})


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr("trustsweep.reports.delivery.PAUSES", (0, 0))
