"""`trustsweep govern`. Agents call it in the middle of their work, so each command imports only what it needs."""

import click

from trustsweep.cli.frame import common_options
from trustsweep.cli.govern.adl import adl
from trustsweep.cli.govern.ikl import ikl
from trustsweep.cli.govern.vbr import vbr
from trustsweep.cli.govern.vfm import vfm
from trustsweep.cli.govern.wal import wal


@click.group(commands=[wal, vbr, adl, vfm, ikl])
@common_options()
def govern() -> None:
    """The five self-governance protocols, on the registry that sweeps read. They work for any agent id."""
