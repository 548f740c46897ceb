import ast
import json
import re
import subprocess
import sys
import tomllib
import zipfile
from collections import Counter
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from tests.support.cycles import write_cycle, write_source
from trustsweep.registry.home import home

ROOT = Path(__file__).parents[2]

SOURCES = [
    ast.parse(path.read_text(encoding="utf-8"))
    for folder in ("src/trustsweep", "flows", "tasks")
    for path in (ROOT / folder).rglob("*.py")
    if "fleet" not in path.parts and path.name != "frameworks.py"  # these run in an agent's own environment
]


def normal(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def imported_modules():
    for node in (node for source in SOURCES for node in ast.walk(source)):
        if isinstance(node, ast.Import):
            yield from (each.name.partition(".")[0] for each in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_the_dependencies_are_what_is_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = {normal(re.match(r"[\w.-]+", each)[0]) for each in project["dependencies"]}
    outside = set(imported_modules()) - sys.stdlib_module_names - {"trustsweep"}
    known = packages_distributions()
    providers = {module: set(map(normal, known.get(module, ()))) for module in outside}
    assert [module for module, names in providers.items() if not names & declared] == []
    used_by_name = {"font-source-sans-pro", "python-stdnum"}
    assert declared - set().union(*providers.values()) == used_by_name


def test_no_class_name_is_used_twice():
    names = Counter(node.name for source in SOURCES for node in source.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []


@pytest.mark.heavy
def test_the_wheel_holds_only_trustsweep_and_sweeps_outside_the_checkout(tmp_path, migrate_prefect):
    migrate_prefect(home())
    subprocess.run(["uv", "build", "--quiet", "--out-dir", tmp_path, ROOT], check=True)
    [wheel] = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.partition("/")[0].partition("-")[0] for name in names} == {"trustsweep"}
    assert {"trustsweep/flows/sweep.py", "trustsweep/templates/report.typ"} <= set(names)

    cycle = write_cycle(tmp_path, {"id": "ops", "source": write_source(tmp_path / "ops")})
    command = ["uv", "tool", "run", "--quiet", "--from", wheel, "trustsweep", "sweep", cycle, "-f", "json"]
    result = json.loads(subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout)
    assert result["agents"][0]["verdict"] == "BLOCK"
    assert Path(result["reports"]["pdf"]).read_bytes().startswith(b"%PDF")
