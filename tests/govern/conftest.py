import json

import pytest


@pytest.fixture
def govern(cli):
    """Runs `govern PROTOCOL ACTION bot ...` and returns its JSON."""

    def run(command, *arguments, agent="bot", code=0):
        result = cli("govern", *command.split(), agent, *arguments, "-f", "json")
        assert result.exit_code == code, result.output
        return result.stderr if code == 2 else json.loads(result.stdout)

    return run
