"""A real PostgreSQL server that the tests start themselves."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.ports import free_port

USER = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root


def _program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return debian[-1] if debian else shutil.which(name) or pytest.fail("Install PostgreSQL to run the heavy tests.")


class Postgres:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()

    @property
    def pid(self):
        return int(Path(self.folder, "data/postmaster.pid").read_text().split()[0])

    def run(self, name, *arguments):
        subprocess.run([_program(name), *arguments], user=USER, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def new_database(self):
        """Makes an empty database, and returns its URL."""
        name = f"d{uuid.uuid4().hex}"
        self.run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "sweep", name)
        return f"postgresql://sweep@127.0.0.1:{self.port}/{name}"


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory() as folder:
        if USER:
            shutil.chown(folder, USER)
        server = Postgres(folder)
        options = f"-p {server.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off"
        server.run("initdb", "-D", "data", "-A", "trust", "-U", "sweep", "-E", "UTF8", "--locale=C", "--no-sync")
        server.run("pg_ctl", "-D", "data", "-l", "log", "-w", "-o", options, "start")
        try:
            yield server
        finally:
            server.run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


@pytest.fixture(scope="session")
def postgres_server():
    """Yields a function that makes an empty database and returns its URL."""
    with running_postgres() as server:
        yield server.new_database


@pytest.fixture
def postgres_url(postgres_server):
    return postgres_server()
