"""Markdown files with front matter, as the blackboard holds them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from trustsweep.cycle.inputs.documents import Document, parse_document
from trustsweep.cycle.inputs.files import read_text
from trustsweep.cycle.inputs.validation import did_you_mean
from trustsweep.model.errors import InputError, Problem
from trustsweep.text.files import write_whole

MAX_BYTES = 4 * 1024 * 1024


@dataclass
class Page:
    path: Path
    front: Document
    body: str = ""
    fields: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Page":
        """Reads a page, which is empty where the file does not exist."""
        if not path.exists():
            return cls(path, Document(path))
        lines = read_text(path, MAX_BYTES).split("\n")
        rules = [n for n, line in enumerate(lines) if line.rstrip() == "---"][:2]
        if len(rules) < 2 or any(line.strip() for line in lines[: rules[0]]):
            raise InputError(Problem(path, "must start with front matter between two `---` lines. Put them back.", 1))
        front = parse_document("\n".join(lines[: rules[1]]), path)
        if not isinstance(front.data, dict):
            raise InputError(front.problem((), "must have `key: value` lines as its front matter."))
        return cls(path, front, "\n".join(lines[rules[1] + 1 :]).strip("\n"), dict(front.data))

    def choice(self, key: str, choices: list[str]) -> str | None:
        """The value of a field that people edit, however they spaced or capitalised it."""
        if self.fields.get(key) is None:
            return None
        word = "_".join(str(self.fields[key]).lower().replace("-", " ").split())
        if word not in choices:
            message = f"must be one of {', '.join(choices)}.{did_you_mean(word, choices)}"
            raise InputError(self.front.problem((key,), message))
        return word

    def write(self) -> None:
        front = yaml.dump(self.fields, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, width=1000)
        write_whole(self.path, f"---\n{front}---\n\n{self.body}\n")
