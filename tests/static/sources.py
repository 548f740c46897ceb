"""Small sources to inspect, and the fixtures of each rule. docs/inspect.md describes their format."""

import re
from dataclasses import dataclass
from pathlib import Path

FIXTURES = Path(__file__).parent / "fixtures"
KEY = "sk-" + "Zq81" * 8  # built here, so that no file of the project holds the shape of a key
SHELL_TOOL = "import os\n@tool\ndef run(command: str):\n    os.system(command)\n"

_MARK = re.compile(r"  <-- (Critical|Important|Minor)$")


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(root)


@dataclass
class Case:
    rule: str
    name: str
    files: dict[str, str]
    expected: set[tuple[str, int, str]]

    @property
    def language(self):
        suffix = Path(next(iter(self.files))).suffix
        return {".py": "python", ".ts": "script", ".tsx": "script", ".js": "script"}.get(suffix, "other")


def cases():
    for path in sorted(FIXTURES.glob("*.txt")):
        for text in re.split(r"^=== ", path.read_text(encoding="utf-8").replace("$KEY", KEY), flags=re.M)[1:]:
            heading, *lines = text.splitlines()
            file = heading.partition(": ")[0]
            case = Case(path.stem, heading, {file: ""}, set())
            for line in lines:
                if line.startswith("--- "):
                    file = line.removeprefix("--- ")
                    case.files[file] = ""
                    continue
                # The marks are taken out, so that no rule can see them.
                case.files[file] += _MARK.sub("", line) + "\n"
                if mark := _MARK.search(line):
                    case.expected.add((file, case.files[file].count("\n"), mark[1]))
            yield case


CASES = list(cases())
