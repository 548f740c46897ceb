"""`trustsweep govern`. Agents call it in the middle of their work, so each command imports only what it needs."""

import click

from trustsweep.cli.frame import common_options
from trustsweep.cli.govern.adl import adl
from trustsweep.cli.govern.ikl import ikl
from trustsweep.cli.govern.vbr import vbr
from trustsweep.cli.govern.vfm import vfm
from trustsweep.cli.govern.wal import wal


def _either_dash(word: str) -> str:
    """`state-change` is `state_change`, and `buffer_add` is `buffer-add`."""
    return word.replace("_", "-")


@click.group(commands=[wal, vbr, adl, vfm, ikl], context_settings={"token_normalize_func": _either_dash})
@common_options()
def govern() -> None:
    """The five self-governance protocols, on the registry that sweeps read. They work for any agent id."""
