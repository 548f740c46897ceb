import os
import shutil
import tempfile
from contextlib import contextmanager

import pytest
from click.testing import CliRunner
from hypothesis import settings

from tests.support.postgres import postgres_server, postgres_url  # noqa: F401
from tests.support.prefect_server import migrate_prefect, prefect_api, prefect_server  # noqa: F401
from trustsweep.cli import main
from trustsweep.registry.database import open_registry
from trustsweep.registry.home import home
from trustsweep.serving.collector import spare_the_collector

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
spare_the_collector()


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    """Not each from `mktemp`, which lists all the earlier ones."""
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def _own_home(homes, monkeypatch):
    monkeypatch.setenv("TRUSTSWEEP_HOME", tempfile.mkdtemp(dir=homes))
    monkeypatch.setenv("TRUSTSWEEP_TRACEBACK", "1")
    monkeypatch.delenv("TRUSTSWEEP_DATABASE_URL", raising=False)


@pytest.fixture(scope="session")
def open_quickly(homes):
    """Opens a new SQLite registry, without making its tables or compiling each query again."""
    with open_registry(f"sqlite:///{homes}/blank.db") as blank:
        compiled = {}

    @contextmanager
    def opened():
        if not ("TRUSTSWEEP_DATABASE_URL" in os.environ or (home() / "registry.db").exists()):
            shutil.copy(homes / "blank.db", home() / "registry.db")
        with open_registry() as registry:
            if registry.engine.dialect.name == "sqlite":
                registry.engine.dialect = blank.engine.dialect  # compiled queries are kept by dialect
                registry.engine.update_execution_options(compiled_cache=compiled)
            yield registry

    return opened


@pytest.fixture
def registry(open_quickly):
    """The SQLite registry that the command line opens too."""
    with open_quickly() as opened:
        yield opened


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.heavy)])
def any_registry(request, monkeypatch, open_quickly):
    """The registry on each database."""
    if request.param == "postgresql":
        monkeypatch.setenv("TRUSTSWEEP_DATABASE_URL", request.getfixturevalue("postgres_url"))
    with open_quickly() as opened:
        yield opened


@pytest.fixture
def cli():
    """Runs a command in this process, and lets an unexpected exception fail the test."""
    return lambda *arguments, **options: CliRunner().invoke(
        main, [str(each) for each in arguments], catch_exceptions=False, **options
    )
