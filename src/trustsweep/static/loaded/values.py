"""Follows a value through a script by the names that it is given, in any language.

The flow engine reads only Python and JavaScript, and does not follow the command line or the files that a script saves.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import NamedTuple

from trustsweep.static.loaded.patterns import compiled, tables

NEAR_CHARS = 400
"""In prose, where each example has its own variables, a name stands for its value only this far."""
ROUNDS = 3
"""A function may be written above the code that calls it, so the script is read more than once."""
MAX_ORIGINS = 20
"""Of one name."""

# A line that ends in a backslash, an operator, a comma or an opening bracket goes on in the next.
_STATEMENT = re.compile(r"(?:.{0,400}(?:[\\(\[,|+]|[(=,:] ?\{)\n){0,12}.{1,400}")
_FUNCTION = re.compile(r"\b(?:def|function) (\w+) ?\(([^)]{0,400})")
_CALL = re.compile(r"(?<!def )(?<!function )\b(\w+)\((?=(.{1,200}))")
_COMMENT = re.compile(r'''^[ \t]*(?:#|//|\* |"""[^"]{0,5000}""").*''', re.MULTILINE)
_PLAIN_WORDS = re.compile(r"""(["'])[\w,.:]+ [\w ,.:!]+\1""")
_NO_NAMES = frozenset({"self", "this", "const", "let", "var", "str", "int", "none", "async", "_"})

_Origins = dict[tuple[int | None, str], set[int]]
"""By function and name, the offsets at which its values were taken from a source."""


class _Binding(NamedTuple):
    names: set[str]
    value: str
    offset: int
    function: int | None
    """The function in which the names hold, by its number. None where they hold everywhere."""


class Values:
    """The names in one text, which is in lower case, and where their values come from."""

    def __init__(self, text: str, *, is_prose: bool = False) -> None:
        self._text = text if is_prose else _COMMENT.sub(lambda comment: " " * len(comment[0]), text)
        self._reach = NEAR_CHARS if is_prose else len(text)
        self._names: dict[str, _Origins] = {}

    def flows(self, table: str) -> Iterator[tuple[str, int, int]]:
        """The sign, start and end of each flow in this table of `signs.toml` that the text holds."""
        for flow in tables()[table]:
            if not compiled(tables()["sources"][flow["from"]]["is"]).search(self._text):
                continue
            for use in compiled(flow["into"]).finditer(self._text):
                origin = self.origin(flow["from"], use[0], use.start())
                if origin is not None:
                    yield flow["sign"], origin if 0 < use.start() - origin < NEAR_CHARS else use.start(), use.end()

    def origin(self, source: str, code: str, offset: int) -> int | None:
        """The offset at which a value in this piece of code was taken from the source, if one was."""
        patterns = tables()["sources"][source]
        if "unless" in patterns and compiled(patterns["unless"]).search(code):
            return None
        if compiled(patterns["is"]).search(code):
            return offset
        names = self._names_from(source)
        functions = (None, self._function_at(offset))
        origins = (each for key in product(functions, _words(code) if names else ()) for each in names.get(key, ()))
        near = (each for each in origins if abs(offset - each) <= self._reach)
        return min(near, key=lambda each: (each > offset, abs(offset - each)), default=None)

    def _names_from(self, source: str) -> _Origins:
        if source not in self._names:
            names = self._names[source] = {}
            for binding in self._bindings * ROUNDS:
                if (origin := self.origin(source, binding.value, binding.offset)) is not None:
                    for name in binding.names:
                        if len(origins := names.setdefault((binding.function, name), set())) < MAX_ORIGINS:
                            origins.add(origin)
        return self._names[source]

    @cached_property
    def _functions(self) -> list[re.Match[str]]:
        return list(_FUNCTION.finditer(self._text))

    def _function_at(self, offset: int) -> int:
        """The number of the last function that starts before this offset, or -1."""
        return bisect_right(self._functions, offset, key=re.Match.start) - 1

    @cached_property
    def _bindings(self) -> list[_Binding]:
        numbers = {function[1]: number for number, function in enumerate(self._functions)}
        patterns, found = list(map(compiled, tables()["bindings"]["all"])), []
        for statement in _STATEMENT.finditer(self._text):
            code, offset = statement[0], statement.start()
            function = self._function_at(offset)
            for each in (each for pattern in patterns for each in pattern.finditer(code)):
                is_local = code[0].isspace() and "." not in each["names"]
                value = each.groupdict().get("value", code)
                found.append(_Binding(_names(each["names"]), value, offset, function if is_local else None))
            for name, given in _CALL.findall(code) if numbers else ():
                if name in numbers:
                    found.append(_Binding(_names(self._functions[numbers[name]][2]), given, offset, numbers[name]))
            if "return " in code and function >= 0:
                found.append(_Binding({self._functions[function][1]}, code.partition("return ")[2], offset, None))
        return found


def _names(written: str) -> set[str]:
    """The variables in a list of them, or the last part of a file's path."""
    return set(re.findall(r"[\w.-]+", re.sub(r"\S*/|\b(?:self|this)\.", "", written))) - _NO_NAMES


def _words(code: str) -> set[str]:
    code = _PLAIN_WORDS.sub("", code)
    return {*re.findall(r"(?<![\w-])\w+", code), *re.findall(r"[\w.-]+", code)}
