import random
import re
from pathlib import Path

import pytest

from tests.static.sources import CASES, SHELL_TOOL, write
from trustsweep.static import idioms
from trustsweep.static.flow import interpreter
from trustsweep.static.scan import inspect, scan


def shell_findings(tmp_path, files):
    findings = inspect(write(tmp_path, files)).findings
    return [each for each in findings if each.rule == "tool-argument-to-shell" and each.severity == "Critical"]


def test_a_finding_shows_its_path_across_files(tmp_path):
    files = {
        "app/tools.py": "from .jobs import start\n@tool\ndef run(name):\n    start(job=name)",
        "app/jobs/__init__.py": "from .shell import *\ndef start(job):\n    Shell().send(f'make {job}')",
        "app/jobs/shell.py": "import os\nclass Shell:\n    def send(self, line):\n        os.system(line)",
    }
    (finding,) = shell_findings(tmp_path, files)
    assert finding.tools == ("run",)
    assert [(step.path, step.line) for step in finding.flow] == [
        ("app/tools.py", 3),
        ("app/tools.py", 4),
        ("app/jobs/__init__.py", 3),
        ("app/jobs/shell.py", 4),
    ]


PYTHON = {
    'c = "ls "; c += x': True,
    'c = "ls NAME".replace("NAME", x)': True,
    'c = " ".join(["ls", *[each for each in x]])': True,
    'c = {"a": x, "b": "ls"}["a"]': True,
    'c = {"a": x, "b": "ls"}["b"]': False,
    'c, _ = "ls", x': False,
    'c = x; c = "ls"': False,
    'c = x if flag else "ls"': True,
    "c = (lambda value: value)(x)": True,
    'c = {"a": "ls", "b": "pwd"}[x]': False,
    'c = f"sleep {int(x)}"': False,
    'c = re.sub(r"[^a-z]", "", x)': False,
    "assert x in NAMES; c = x": False,
    'c = d = "ls"\n    for _ in range(2):\n        c = d\n        d = x': True,
    'c = "ls"\n    for each in x:\n        if each:\n            c = each\n            break': True,
    'match x:\n        case "ls": c = x\n        case _: return': False,
    'try:\n        c = x\n    except OSError:\n        c = "ls"': True,
}
SCRIPT = {
    'let c = "ls "; c += x;': True,
    'const c = "ls ".concat(x);': True,
    "const c = x.map((each) => `-f ${each}`).join(' ');": True,
    'const { a: c } = { ...{ a: x }, b: "ls" };': True,
    'const { b: c } = { a: x, b: "ls" };': False,
    'const c = (x as string)?.trim() ?? "ls";': True,
    "const c = `sleep ${Number(x)}`;": False,
    'if (!["ls", "pwd"].includes(x)) return; const c = x;': False,
    "if (!/^\\w+$/.test(x)) throw new Error(); const c = x;": False,
    "if (!/\\w+/.test(x)) throw new Error(); const c = x;": True,
    'if (x.includes("rm")) return; const c = x;': True,
}


@pytest.mark.parametrize("body", PYTHON)
def test_python_carries_or_stops_a_value(tmp_path, body):
    code = f"import os, re\n@tool\ndef run(x):\n    {body}\n    os.system(c)"
    assert bool(shell_findings(tmp_path, {"agent.py": code})) == PYTHON[body]


@pytest.mark.parametrize("body", SCRIPT)
def test_typescript_carries_or_stops_a_value(tmp_path, body):
    code = f'import * as cp from "child_process";\nserver.tool("run", {{}}, ({{ x }}) => {{ {body} cp.exec(c); }});'
    assert bool(shell_findings(tmp_path, {"agent.ts": code})) == SCRIPT[body]


def test_a_helper_does_not_mix_up_its_callers(tmp_path):
    code = 'import os\ndef same(a): return a\n@tool\ndef run(x):\n    same(x)\n    os.system(same("ls"))'
    assert not shell_findings(tmp_path, {"agent.py": code})


def test_long_chains_recursion_and_cyclic_imports_end(tmp_path):
    chain = "".join(f"def f{at}(x): f{at}(x); f{at + 1}(x)\n" for at in range(400))
    files = {
        "a.py": "import b\n@tool\ndef run(x): b.f0(x)",
        "b.py": f"import a, os\n{chain}def f400(x): os.system(x)",
    }
    (finding,) = shell_findings(tmp_path, files)
    assert len(finding.flow) == 10


def test_a_table_of_hundreds_of_keys_keeps_what_its_last_one_holds(tmp_path):
    stores = "".join(f"    table['k{at}'] = 'fixed'\n" for at in range(300))
    code = f"import os\n@tool\ndef run(x):\n    table = {{}}\n{stores}"
    code += "    table['last'] = x\n    os.system(table['last'])"
    assert len(shell_findings(tmp_path, {"agent.py": code})) == 1


@pytest.mark.parametrize(
    "code",
    ["a[" * 40 + "0" + "] += 1" * 40, "switch ((() => {" * 40 + "})()) { case 1: case 2: }" * 40],
    ids=["assignments", "switches"],
)
def test_syntax_that_doubles_at_each_level_is_a_gap(tmp_path, code):
    inspection = inspect(write(tmp_path, {"agent.py": SHELL_TOOL, "odd.js": code}))
    assert (inspection.verdict, inspection.status) == ("BLOCK", "partial")
    assert [(each.path, each.reason) for each in inspection.skipped] == [("odd.js", "is nested too deeply to be read.")]


def test_a_function_that_the_analysis_trips_on_is_a_gap(tmp_path, monkeypatch):
    monkeypatch.setitem(interpreter._BY_KIND, "while", lambda frame, node: [][0])
    inspection = inspect(write(tmp_path, {"agent.py": SHELL_TOOL + "def wait():\n    while busy(): pass\n"}))
    assert (inspection.verdict, inspection.status) == ("BLOCK", "partial")
    assert "`wait` raised IndexError" in inspection.reason


def mutated(text, others, chance):
    """With a token or a line dropped or swapped, which often leaves it valid and always odd."""
    split = re.compile(r".*\n" if chance.random() < 0.3 else r'"[^"\n]*"|\w+|\s+|.').findall
    parts, spare = split(text), split(chance.choice(others))
    for _ in range(chance.randint(1, 2)):
        at = chance.randrange(len(parts))
        alike = [each for each in spare if each[0].isalpha() == parts[at][:1].isalpha()]
        parts[at] = chance.choice(["", "()", "[]", "{}", '""', "*a", "...a", *chance.choices(alike or [""], k=9)])
    return "".join(parts)


@pytest.mark.parametrize("seed", range(3))
def test_mutated_code_never_stops_a_scan(tmp_path, seed):
    chance = random.Random(seed)
    texts = [(name, text) for case in CASES for name, text in case.files.items()]
    others = [text for _, text in texts]
    files = {f"{at}/{name}": mutated(text, others, chance) for at, (name, text) in enumerate(texts)}
    scanned = scan(write(tmp_path, files))
    assert len(scanned.skipped) < len(files) * 0.7
    assert scanned.evidence.occurrences
    assert not [each for each in scanned.skipped if "Please report it" in each.reason]
    assert scanned.evidence.coverage.rules == scanned.evidence.coverage.known_rules, scanned.evidence.coverage.gaps
    for each in scanned.inspection().findings:
        assert 1 <= each.location.line <= each.location.end_line <= files[each.location.path].count("\n") + 1


def test_a_value_with_hundreds_of_origins_keeps_the_one_that_matters(tmp_path):
    fields = [f"self.part{at}" for at in range(300)]
    stores = "".join(f"        {field} = {'x' if at == 150 else 'config'}\n" for at, field in enumerate(fields))
    job = f"class Job:\n    def __init__(self, x, config):\n{stores}"
    job += f"    def go(self):\n        os.system({' + '.join(fields)})\n"
    (finding,) = shell_findings(tmp_path, {"agent.py": f"import os\n{job}@tool\ndef run(x):\n    Job(x, 'a').go()"})
    assert finding.confidence == "medium"


def test_every_pattern_that_the_code_asks_for_is_in_the_idioms_file_and_no_other():
    code = "".join(path.read_text() for path in Path(idioms.__file__).parent.rglob("*.py"))
    known = {f"{table}.{name}" for table, names in idioms.IDIOMS.items() for name in names}
    assert set(re.findall(r'(?:matches|mentions|says|pattern)\(\s*"(\w+\.\w+)"', code)) <= known
    tables = {table: names for table, names in idioms.IDIOMS.items() if table not in ("frameworks", "calls")}
    assert not [name for names in tables.values() for name in names if f'{name}"' not in code]
