"""Reads YAML and JSON into plain data that remembers where each value was written.

Scalars follow YAML 1.2, so `no`, `6:30` and `2026-01-01` are text.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from trustsweep.cycle.inputs.files import read_data
from trustsweep.model.errors import InputError, Problem

MAX_DEPTH = 64
MAX_ALIASED_VALUES = 200_000

Key = tuple[str | int, ...]

_CONSTANTS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9]\d{0,30})")
_FLOAT = re.compile(r"[-+]?(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][-+]?\d{1,3})?")
_SYNTAX_REMEDY = "Check the indentation, and quote text that holds `: `."
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')


@dataclass
class Document:
    file: Path | str
    data: Any = None
    lines: dict[Key, int] = field(default_factory=dict)
    spellings: dict[Key, str] = field(default_factory=dict)
    """How each number or boolean was typed, for where text was meant: `1.10` is not `1.1`."""
    problems: list[Problem] = field(default_factory=list)
    """Mistakes that did not stop the reading. `validate` reports them with the rest."""

    def repeated_ids(self, key: str, ids: Iterable[str | None]) -> Iterator[Problem]:
        """A problem for each item of the list at `key` whose id an earlier item has. None is an item with no id."""
        first: dict[str, int] = {}
        for index, each in enumerate(ids):
            if each is not None and (earlier := first.setdefault(each, index)) != index:
                line = self.lines.get((key, earlier))
                yield self.problem((key, index, "id"), f"is already used on line {line}. Give each its own.")

    def problem(self, key: Key, message: str) -> Problem:
        """A problem at the nearest part of `key` that the file has."""
        line = next((self.lines[key[:n]] for n in range(len(key), -1, -1) if key[:n] in self.lines), None)
        dotted = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)
        return Problem(self.file, message, line, dotted.removeprefix("."))


def read_document(path: Path) -> Document:
    return parse_document(read_data(path), path)


def parse_document(text: str, file: Path | str) -> Document:
    if _is_json(text):
        text = _JSON_STRING.sub(_as_yaml_string, text.replace("\t", " "))
    builder = _Builder(Document(file), yaml.parse(text, Loader=yaml.CSafeLoader))
    try:
        builder.build()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        message, line = f"is not valid YAML or JSON: {error.problem}.", mark.line + 1 if mark else None
        unseen = None if text.lstrip().startswith(("{", "[")) else _unseen_space(text, file)  # JSON may have tabs
        raise InputError(unseen or Problem(file, f"{message} {_SYNTAX_REMEDY}", line)) from None
    except yaml.YAMLError:
        raise InputError(Problem(file, "holds a control character. Remove it.")) from None
    return builder.document


def _unseen_space(text: str, file: Path | str) -> Problem | None:
    """The likeliest cause of a syntax error that its author cannot see."""
    if not (found := re.search(r"^ *\t|^[ -]*(?:\w+:)?\xa0", text, re.MULTILINE)):
        return None
    what = "a tab" if found[0].endswith("\t") else "a no-break space, as text from a web page may"
    line = text.count("\n", 0, found.start()) + 1
    return Problem(file, f"is not valid YAML: this line has {what}. Use plain spaces.", line)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _as_yaml_string(match: re.Match[str]) -> str:
    """YAML reads all of JSON but for surrogate pairs and a few bare characters, so those are escaped its way."""
    text = re.sub("[\ud800-\udfff]", "\ufffd", json.loads(match[0]))
    return '"' + re.sub(r'[^ -~]|["\\]', lambda each: f"\\U{ord(each[0]):08x}", text) + '"'


class _Builder:
    """Builds from parser events, so that depth and aliases are limited before they cost anything."""

    def __init__(self, document: Document, events: Iterator[yaml.Event]) -> None:
        self.document = document
        self._events = events
        self._anchors: dict[str, tuple[Key, Any]] = {}
        self._aliased = 0

    def build(self) -> None:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                if self.document.data is None:
                    self.document.data = self._value(event, ())
                elif self._value(event, ()) is not None:
                    raise self._refusal((), "holds a second document. Remove `---`, or split the file.")

    def _refusal(self, key: Key, message: str) -> InputError:
        return InputError(self.document.problem(key[:4], message))

    def _until(self, end: type[yaml.Event]) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), end):
            yield event

    def _value(self, event: Any, key: Key) -> Any:
        self.document.lines.setdefault(key, event.start_mark.line + 1)
        if len(key) > MAX_DEPTH:
            raise self._refusal(key, f"is nested deeper than the limit of {MAX_DEPTH} levels.")
        value: Any
        match event:
            case yaml.AliasEvent():
                if event.anchor not in self._anchors:
                    raise self._refusal(key, f"*{event.anchor} names no anchor. Quote text that starts with `*`.")
                origin, value = self._anchors[event.anchor]
                return self._copy(value, origin, key)
            case yaml.ScalarEvent():
                value = self._scalar(event, key)
            case yaml.SequenceStartEvent():
                items = enumerate(self._until(yaml.SequenceEndEvent))
                value = [self._value(item, (*key, index)) for index, item in items]
            case _:
                value = self._mapping(key)
        if event.anchor:
            self._anchors[event.anchor] = (key, value)
        return value

    def _scalar(self, event: yaml.ScalarEvent, key: Key) -> Any:
        text = event.value
        if not event.implicit[0]:
            return text
        value: Any
        if text.lower() in _CONSTANTS:
            value = _CONSTANTS[text.lower()]
        elif _INTEGER.fullmatch(text):
            value = int(text)
        elif _FLOAT.fullmatch(text) and math.isfinite(float(text)):
            value = float(text)
        else:
            return text
        if value is not None:
            self.document.spellings[key] = text
        return value

    def _mapping(self, key: Key) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merges = False
        for event in self._until(yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._refusal(key, "has a key that is not text. Quote a value that starts with `{` or `[`.")
            name, line = event.value, event.start_mark.line + 1  # type: ignore[union-attr]
            first = self.document.lines.get((*key, name))
            self.document.lines[*key, name] = line
            if name in mapping:
                message = f"is given twice (first on line {first}). Keep one."
                self.document.problems.append(self.document.problem((*key, name), message))
            mapping[name] = self._value(next(self._events), (*key, name))
            merges = merges or (name == "<<" and event.implicit[0])
        merged = mapping.pop("<<") if merges else []
        for index, base in enumerate(merged if isinstance(merged, list) else [merged]):
            if not isinstance(base, dict):
                raise self._refusal(key, "merges something that is not a mapping. Give `<<` an alias of one.")
            origin = (*key, "<<", index) if isinstance(merged, list) else (*key, "<<")
            for name in [name for name in base if name not in mapping]:
                mapping[name] = self._copy(base[name], (*origin, name), (*key, name))
        return mapping

    def _copy(self, value: Any, origin: Key, key: Key) -> Any:
        self._aliased += 1
        if self._aliased > MAX_ALIASED_VALUES or len(key) > MAX_DEPTH:
            limits = f"{MAX_ALIASED_VALUES:,} values or {MAX_DEPTH} levels"
            raise self._refusal(key, f"its aliases expand past the limit of {limits}.")
        if origin in self.document.spellings:
            self.document.spellings[key] = self.document.spellings[origin]
        if isinstance(value, dict):
            return {name: self._copy(item, (*origin, name), (*key, name)) for name, item in value.items()}
        if isinstance(value, list):
            return [self._copy(item, (*origin, index), (*key, index)) for index, item in enumerate(value)]
        return value
