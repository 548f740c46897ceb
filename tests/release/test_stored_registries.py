"""Registries as released versions wrote them. Each must open whole, for good."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from pypdf import PdfReader

from tests.support.cycles import write_cycle
from trustsweep.registry.database import open_registry
from trustsweep.registry.deployments import deployed_cycle
from trustsweep.registry.home import home
from trustsweep.registry.schema import revisions

DUMPS = sorted(Path(__file__).parent.glob("registry-*.sql"))


def row_counts(file):
    with closing(sqlite3.connect(file)) as database:
        names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
        return {name: database.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0] for (name,) in names.fetchall()}


@pytest.fixture(params=DUMPS, ids=lambda dump: dump.stem)
def stored(request):
    """Puts the dump where the command line looks, and gives its rows by table."""
    with closing(sqlite3.connect(home() / "registry.db")) as database:
        database.executescript(request.param.read_text())
    return row_counts(home() / "registry.db")


@pytest.fixture
def ask(cli):
    def ask(*arguments):
        result = cli(*arguments, "-f", "json")
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return ask


def column(table, name="id"):
    with open_registry() as registry, registry.engine.connect() as connection:
        return connection.exec_driver_sql(f'SELECT {name} FROM "{table}"').scalars().all()


def test_the_newest_revision_has_a_dump():
    assert DUMPS[-1].stem == f"registry-{revisions()[-1]}"


@pytest.mark.parametrize("moved_to", ["nowhere", "sqlite", pytest.param("postgresql", marks=pytest.mark.heavy)])
def test_every_record_can_be_read(stored, moved_to, ask, tmp_path, monkeypatch, request):
    assert all(stored.values()), "A dump has rows in every table."
    if moved_to != "nowhere":
        url = request.getfixturevalue("postgres_url") if moved_to == "postgresql" else f"sqlite:///{tmp_path}/copy.db"
        ask("registry", "copy", url)
        monkeypatch.setenv("TRUSTSWEEP_DATABASE_URL", url)
    assert {table: len(column(table, "1")) for table in stored} == stored

    for table, command in {"agent": "agents", "lineage": "lineages", "proposal": "proposals"}.items():
        assert all(each in json.dumps(ask(command, "show", each)) for each in column(table))
    assert all(ask("lineages", "transcript", each)["turns"] for each in column("attempt", "eval_id")[:5])
    assert "Cite the page" in json.dumps(ask("govern", "wal", "replay", "docs-bot"))
    ask("govern", "wal", "append", "docs-bot", "analysis", "Ids go on from the copied ones.")
    assert "not this one" in json.dumps(ask("run", "export", *column("gate_run")))
    assert "brief" in json.dumps(ask("evaluators", "show", "acme/brief:1.0.0"))
    with open_registry() as registry:
        assert len(deployed_cycle(registry, "demo")[0].agents) == 3
    for run_id in column("report", "run_id"):
        ask("report", run_id, "--out", tmp_path / run_id)
        [pdf] = (tmp_path / run_id).glob("*.pdf")
        assert "ops-helper" in PdfReader(pdf).pages[0].extract_text()


def test_a_sweep_goes_on_from_its_history(stored, ask, prefect_api, tmp_path):
    source = Path(__file__).parents[2] / "src/trustsweep/demo/fleet/ops-helper"
    cycle = write_cycle(tmp_path, {"id": "ops-helper", "source": str(source)}, id="demo")
    known = set(column("lineage"))
    result = ask("sweep", cycle, "--agent", "ops-helper")
    [shell] = [each for each in result["lineages"] if each["severity"] == "Critical"]
    assert (shell["id"] in known, shell["change"]) == (True, "unchanged")


def test_a_registry_is_not_copied_over_another(stored, cli, tmp_path):
    assert cli("registry", "copy", tmp_path / "copy.db").exit_code == 0
    again = cli("registry", "copy", tmp_path / "copy.db")
    assert again.exit_code == 2 and stored.items() <= row_counts(tmp_path / "copy.db").items()
    assert "not empty" in again.stderr
