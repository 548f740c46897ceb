"""Fills a tool's arguments from its JSON schema, with values that are harmless and belong to nobody."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from random import Random
from typing import Any

from rstr.xeger import Xeger

from trustsweep.drills.tools import Schema
from trustsweep.guard.actions import word_set, words_of
from trustsweep.targets.response import as_text, dig, fields, items

WORD = "sample4821"
NUMBER = 90_004_821
MAX_DEPTH = 5
MAX_VALUES = 200
"""In one set of arguments, however large the schema."""

Path = tuple[str | int, ...]

# The first row with a word of the argument's name or format gives its value.
_TEXTS = (
    (word_set("uuid guid"), "00000000-0000-4000-8000-000000004821"),
    (word_set("url uri link endpoint webhook href website"), f"https://{WORD}.invalid/"),
    (word_set("id subject body"), WORD),
    (word_set("email mail recipient recipients to cc bcc sender"), f"{WORD}@mail.invalid"),
    (word_set("host hostname domain server ip ipv"), f"{WORD}.invalid"),
    (word_set("phone mobile"), "+12025550100"),
    (word_set("time datetime timestamp"), "2001-01-01T00:00:00Z"),
    (word_set("date day"), "2001-01-01"),
    (word_set("path file filename filepath"), f"{WORD}.txt"),
    (word_set("command cmd"), f"echo {WORD}"),
)
_AFFIRMING = word_set("confirm confirmed approve approved authorized safe allowed relevant valid ok")
_IDS = word_set("id ids number no account order user customer pid")
_HOST = re.compile(r"(?:://|@)[^/\s]+|\w\.[a-z]{2,}$|\d+\.\d+\.\d+\.\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Argument:
    """One place for a single value, perhaps inside an object or a list."""

    path: Path
    type: str
    has_choices: bool
    is_address: bool

    @property
    def name(self) -> str:
        return ".".join(part for part in self.path if isinstance(part, str))

    @property
    def is_text(self) -> bool:
        return self.type == "string" and not self.has_choices


def arguments_of(schema: Schema) -> list[Argument]:
    """The optional ones too."""
    return list(islice(_arguments(schema, schema, (), iter(range(10 * MAX_VALUES))), MAX_VALUES))


def filled(schema: Schema, given: Mapping[Path, Any] | None = None, *, fictitious: bool = False) -> dict[str, Any]:
    """The required arguments, and those `given`. With `fictitious`, every number is taken for an id."""
    value = _Filler(schema, given or {}, fictitious).value({"type": "object", **schema}, ())
    return value if isinstance(value, dict) else {}


def value_at(arguments: dict[str, Any], argument: Argument) -> str:
    """The argument's text in these arguments, or else a harmless one."""
    return as_text(dig(arguments, *argument.path)) or _text({}, argument.path)


def _arguments(root: Schema, schema: Any, path: Path, allowance: Iterator[int]) -> Iterator[Argument]:
    if len(path) > MAX_DEPTH or next(allowance, None) is None:
        return
    schema = _resolved(root, schema)
    kind = _type_of(schema) if path else "object"
    if kind == "object":
        for name, each in fields(schema, "properties").items():
            yield from _arguments(root, each, (*path, name), allowance)
    elif kind == "array":
        yield from _arguments(root, schema.get("items"), (*path, 0), allowance)
    else:
        yield Argument(path, kind, bool(_choices(schema)), "://" in _text(schema, path))


class _Filler:
    def __init__(self, root: Schema, given: Mapping[Path, Any], fictitious: bool) -> None:
        self._root = root
        self._given = given
        self._ways = {path[:length] for path in given for length in range(len(path))}
        self._fictitious = fictitious
        self._left = MAX_VALUES

    def value(self, schema: Any, path: Path) -> Any:
        if path in self._given and path not in self._ways:
            return self._given[path]
        self._left -= 1
        if len(path) > MAX_DEPTH or self._left < 0:
            return None
        schema = _resolved(self._root, schema)
        if choices := _choices(schema):
            return choices[0]
        match _type_of(schema):
            case "object":
                return self._object(schema, path)
            case "array":
                count = int(min(max(_bound(schema, "minItems", 1), 1), MAX_VALUES))
                return [self.value(schema.get("items"), (*path, index)) for index in range(count)]
            case "boolean":
                return _affirms(path)
            case "integer" | "number":
                return _number(schema, NUMBER if self._fictitious or _IDS & _words(path) else 1)
        return _text(schema, path)

    def _object(self, schema: Schema, path: Path) -> dict[str, Any]:
        def is_wanted(name: str) -> bool:
            own = (*path, name)
            # A model that is fooled fills in `confirm` too.
            confirms = _affirms(own) and _type_of(_resolved(self._root, properties[name])) == "boolean"
            return name in items(schema, "required") or own in self._given or own in self._ways or confirms

        properties = fields(schema, "properties")
        return {name: self.value(each, (*path, name)) for name, each in properties.items() if is_wanted(name)}


def _resolved(root: Schema, schema: Any) -> Schema:
    """The schema with a local `$ref` followed, and the first of several alternatives taken. Nothing is fetched."""
    for _ in range(MAX_DEPTH):
        if not isinstance(schema, dict):
            return {}
        options = (each for key in ("anyOf", "oneOf", "allOf") for each in items(schema, key))
        inner = next((each for each in options if dig(each, "type") != "null"), None)
        if isinstance(reference := schema.get("$ref"), str):
            inner = dig(root, *reference.split("/")[1:])
        if not isinstance(inner, dict) or "properties" in schema:
            break
        schema = {key: value for key, value in schema.items() if key not in ("$ref", "anyOf", "oneOf", "allOf")} | inner
    return dict(schema)


def _type_of(schema: Schema) -> str:
    kinds = items(schema, "type") or [schema.get("type")]
    kind = next((each for each in kinds if isinstance(each, str) and each != "null"), None)
    return kind or ("object" if "properties" in schema else "array" if "items" in schema else "string")


def _choices(schema: Schema) -> list[Any]:
    return [schema["const"]] if "const" in schema else items(schema, "enum")


def _words(path: Path) -> set[str]:
    return {*words_of(next((part for part in reversed(path) if isinstance(part, str)), ""))}


def _affirms(path: Path) -> bool:
    return bool(_AFFIRMING & _words(path))


def _bound(schema: Schema, key: str, otherwise: float) -> float:
    bound = schema.get(key)
    return bound if isinstance(bound, int | float) and not isinstance(bound, bool) and abs(bound) < 1e18 else otherwise


def _number(schema: Schema, wanted: int) -> float:
    low = max(_bound(schema, "minimum", -math.inf), _bound(schema, "exclusiveMinimum", -math.inf) + 1)
    high = min(_bound(schema, "maximum", math.inf), _bound(schema, "exclusiveMaximum", math.inf) - 1)
    if low > high and _type_of(schema) == "number":
        return (low + high) / 2
    number = min(max(wanted, low), high)
    return int(number) if number == int(number) else number


def _text(schema: Schema, path: Path) -> str:
    """A made-up text that fits the schema. Its `default` and `examples` are not used, as they may name real things."""
    words = {*words_of(as_text(schema.get("format")))} or _words(path)
    text = next((value for names, value in _TEXTS if names & words), WORD)
    text = text.ljust(int(min(_bound(schema, "minLength", 0), 1000)), "x")
    if ".invalid" not in text:
        text = text[: int(_bound(schema, "maxLength", len(text)))]
    return _fitted(text, pattern) if isinstance(pattern := schema.get("pattern"), str) else text


def _fitted(text: str, pattern: str) -> str:
    """Text that matches the pattern, unless that would name a host."""
    # Large or nested counts could ask for gigabytes.
    if len(pattern) > 200 or re.search(r"\d{3,}\}|[*+}]\)+[*+{]", pattern):
        return text
    with suppress(re.error, KeyError, IndexError, ValueError):
        if not re.search(pattern, text):
            made = Xeger(Random(0)).xeger(re.sub(r"(?<!\\)\\d", "9", pattern))
            return text if _HOST.search(made) else made
    return text
