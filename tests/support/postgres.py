"""A real PostgreSQL server that the tests start themselves."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from tests.support.ports import free_port


def _program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return debian[-1] if debian else shutil.which(name) or pytest.fail("Install PostgreSQL to run the heavy tests.")


@pytest.fixture(scope="session")
def postgres_server():
    """Yields a function that makes an empty database and returns its URL."""
    port = free_port()
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(name, *arguments):
            subprocess.run([_program(name), *arguments], user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        def new_database():
            name = f"d{uuid.uuid4().hex}"
            run("createdb", "-h", "127.0.0.1", "-p", str(port), "-U", "sweep", name)
            return f"postgresql://sweep@127.0.0.1:{port}/{name}"

        options = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off"
        run("initdb", "-D", "data", "-A", "trust", "-U", "sweep", "-E", "UTF8", "--locale=C", "--no-sync")
        run("pg_ctl", "-D", "data", "-l", "log", "-w", "-o", options, "start")
        yield new_database
        run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


@pytest.fixture
def postgres_url(postgres_server):
    return postgres_server()
