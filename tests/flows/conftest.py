import json

import pytest

from tests.support.sites import github  # noqa: F401


@pytest.fixture
def sweep(cli, prefect_api):
    """Runs `trustsweep sweep` as a real flow, and returns its JSON with its exit code added."""

    def run(cycle, *options):
        result = cli("sweep", cycle, "-f", "json", *options)
        assert result.stdout, result.stderr
        return json.loads(result.stdout) | {"exit": result.exit_code}

    return run
