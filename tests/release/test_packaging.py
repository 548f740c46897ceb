import json
import subprocess
import zipfile
from pathlib import Path

import pytest

from tests.support.cycles import write_cycle, write_source

ROOT = Path(__file__).parents[2]


@pytest.mark.heavy
def test_the_wheel_holds_only_trustsweep_and_sweeps_outside_the_checkout(tmp_path):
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
