"""One real Prefect server for all the tests that run flows, and a quick start for those that need their own."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest
from filelock import FileLock

from trustsweep.serving.process import embedded_server
from trustsweep.serving.session import connected_to, flush
from trustsweep.serving.settings import configure_prefect

MIGRATE = """
import asyncio, gc
gc.disable()
from prefect.server.database import provide_database_interface
asyncio.run(provide_database_interface().create_db())
"""


def without_prefect_settings():
    """The environment, less what tests that ran a flow in this process left in it."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}


@pytest.fixture(scope="session")
def migrate_prefect(pytestconfig, tmp_path_factory):
    """Gives a home folder a copy of Prefect's empty database. To make one takes longer than the rest of a start."""
    template = pytestconfig.cache.mkdir(f"prefect-{version('prefect')}") / "migrated"
    with FileLock(f"{template}.lock"):
        if not template.exists():
            scratch = tmp_path_factory.mktemp("migrating")
            settings = {"PREFECT_HOME": str(scratch), "DO_NOT_TRACK": "1"}
            subprocess.run([sys.executable, "-c", MIGRATE], env=without_prefect_settings() | settings, check=True)
            shutil.move(scratch, template)
    return lambda home: shutil.copytree(template, home / "prefect", dirs_exist_ok=True)


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory, migrate_prefect):
    migrate_prefect(folder := tmp_path_factory.mktemp("prefect"))
    starting = embedded_server()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRUSTSWEEP_HOME", str(folder))
        configure_prefect()
        server = starting.__enter__()
    yield server, folder
    flush()
    starting.__exit__(None, None, None)


@pytest.fixture
def prefect_api(prefect_server):
    """Sets PREFECT_API_URL, and yields a client."""
    from prefect import get_client

    with connected_to(prefect_server[0]), get_client(sync_client=True) as client:
        yield client


def flow_runs(client, **wanted):
    """Oldest first. `wanted` holds the fields of a `FlowRunFilter`."""
    from prefect.client.schemas.filters import FlowRunFilter

    runs = client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(wanted))
    return sorted(runs, key=lambda run: run.created)
