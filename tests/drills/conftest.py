import pytest


@pytest.fixture
def cli(cli, registry):
    """With a registry whose tables exist already, which is quicker than having each command make them."""
    return cli
