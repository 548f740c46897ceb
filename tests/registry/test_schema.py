import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, text

from tests.support.runs import make_context, make_cycle
from trustsweep.model.errors import TrustsweepError
from trustsweep.registry import schema
from trustsweep.registry.database import open_registry
from trustsweep.registry.tables import all_tables

WIDENING = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9999", "{newest}"

def upgrade():
    with op.batch_alter_table("run") as run:
        run.add_column(sa.Column("remark", sa.String()))
        run.alter_column("kind", nullable=True)
    {then}
"""


@pytest.fixture
def add_migration(tmp_path, monkeypatch):
    def add(then=""):
        folder = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
        (folder / "versions/9999_next.py").write_text(WIDENING.format(newest=schema.revisions()[-1], then=then))
        monkeypatch.setattr(schema, "MIGRATIONS", Path(folder))

    return add


def store_an_evaluation(registry, folder):
    run = make_context(registry, make_cycle(folder)).run
    with registry.transaction() as session:
        columns = "run_id, agent_id, evaluated_at, verdict, result, evidence, inventory, facts"
        values = f"'{run.id}', 'bot', '2026-01-05', 'PASS', '{{}}', '[]', '{{}}', '{{}}'"
        session.execute(text(f"INSERT INTO evaluation ({columns}) VALUES ({values})"))


def ask(registry, query):
    with registry.read() as session:
        return session.execute(text(query)).scalar_one()


@pytest.mark.parametrize("database", ["sqlite", pytest.param("postgresql", marks=pytest.mark.heavy)])
def test_the_migrations_build_the_tables_that_the_code_declares(database, request):
    url = "sqlite://" if database == "sqlite" else request.getfixturevalue("postgres_url").replace("://", "+psycopg://")
    engine = create_engine(url)
    with engine.begin() as connection:
        command.upgrade(schema.alembic_config(connection), "head")
        assert compare_metadata(MigrationContext.configure(connection), all_tables()) == []
    engine.dispose()


def test_opening_migrates_and_keeps_the_rows_that_refer_to_an_altered_table(any_registry, add_migration, tmp_path):
    store_an_evaluation(any_registry, tmp_path)
    add_migration()
    with open_registry() as registry:
        assert ask(registry, "SELECT version_num FROM alembic_version") == "9999"
        assert ask(registry, "SELECT count(*) FROM evaluation JOIN run ON id = run_id WHERE remark IS NULL") == 1
        if registry.engine.dialect.name == "sqlite":
            assert ask(registry, "PRAGMA foreign_keys") == 1


def test_a_migration_that_fails_changes_nothing(any_registry, add_migration):
    before = ask(any_registry, "SELECT version_num FROM alembic_version")
    add_migration(then="raise RuntimeError")
    with pytest.raises(RuntimeError), open_registry():
        pass
    assert ask(any_registry, "SELECT version_num FROM alembic_version") == before
    with any_registry.read() as session:
        assert "remark" not in session.execute(text("SELECT * FROM run")).keys()  # noqa: SIM118


def test_a_newer_registry_is_refused_and_left_alone(any_registry):
    with any_registry.transaction() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(TrustsweepError, match="A newer trustsweep"), open_registry():
        pass
    assert ask(any_registry, "SELECT version_num FROM alembic_version") == "9999"


@pytest.mark.parametrize("database", ["sqlite", pytest.param("postgresql", marks=pytest.mark.heavy)])
def test_several_processes_can_create_one_registry_at_once(database, request, monkeypatch):
    if database == "postgresql":
        monkeypatch.setenv("TRUSTSWEEP_DATABASE_URL", request.getfixturevalue("postgres_url"))
    program = "from trustsweep.registry.database import *\nprint(flush=True); input()\nwith open_registry(): pass"
    children = [
        subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        for _ in range(4)
    ]
    for child in children:
        child.stdout.readline()
    for child in children:
        child.stdin.write(b"\n")
    assert [child.wait() for child in children] == [0] * 4
