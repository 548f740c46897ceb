"""Parses a file of code with tree-sitter, which reads newer syntax than the running Python."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from typing import TYPE_CHECKING

from tree_sitter import Language, Parser
from tree_sitter import Node as Syntax

from trustsweep.model.errors import InputError, Problem
from trustsweep.static.idioms import pattern
from trustsweep.static.reading.files import SourceFile
from trustsweep.static.syntax.nodes import Module
from trustsweep.static.syntax.python import PythonLowering
from trustsweep.static.syntax.script import TYPES, ScriptLowering

if TYPE_CHECKING:
    from concurrent.futures import Executor

# Syntax that is newer than the grammars, and holds no value: the types of a tag, `export type *`, `import defer`,
# and type parameters with defaults.
_LAGS = {
    "script": rb"(?<=\w)<(?:[^<>`]|<[^<>`]*>){1,500}>(?=`)|(?<=\bexport )type(?= *\*)|(?<=\bimport )defer(?= *\*)",
    "python": (
        rb"(?<=\w)\[\s*\*{0,2}\w+(?:[^\[\]=]|\[[^\[\]]*\]){0,200}(?<![=!<>:])=(?!=)"
        rb"(?:[^\[\]]|\[[^\[\]]*\]){1,500}\](?=\s*[(:=])"
    ),
}
_MAX_ERRORS, _MAX_INDENT = 1000, 1000
_MAX_TRIES, _MAX_REPARSED = 100, 10_000_000
"""Statements that are left out in turn to repair one file, and the bytes that this may parse."""
_AHEAD, _WORTH_A_THREAD = 8, 500_000
"""Files that are parsed before their turn, and the size of source from which that saves time."""
_Parsed = tuple[Syntax, list[int]]
"""A file's tree, and the first line of each statement that was left out of it."""


def parse(file: SourceFile) -> Module:
    """The file, lowered, without any statement that cannot be parsed. Raises `InputError` if that is not enough."""
    return _lowered(file, *_parsed(file))


def parse_each(files: Sequence[SourceFile]) -> Iterator[tuple[SourceFile, Module | InputError]]:
    for file, parsed in zip(files, _parsed_in_turn(files), strict=True):
        try:
            yield file, _lowered(file, *parsed())
        except InputError as error:
            yield file, error


def _parsed_in_turn(files: Sequence[SourceFile]) -> Iterator[Callable[[], _Parsed]]:
    """For each file, a function that gives its tree. A large source is parsed ahead on a second core."""
    thread = _second_thread() if sum(len(file.text) for file in files) >= _WORTH_A_THREAD else None
    if not thread:
        yield from (partial(_parsed, file) for file in files)
        return
    waiting: deque[Callable[[], _Parsed]] = deque()
    with thread:
        for file in files:
            waiting.append(thread.submit(_parsed, file).result)
            if len(waiting) > _AHEAD:
                yield waiting.popleft()
        yield from waiting


def _second_thread() -> "Executor | None":
    """A thread to parse on, or None where the system allows no more."""
    from concurrent.futures import ThreadPoolExecutor  # slow to import

    thread = ThreadPoolExecutor(1, "trustsweep-parser")
    try:
        thread.submit(lambda: None)  # starts it
    except RuntimeError:
        return None
    return thread


def _parsed(file: SourceFile) -> _Parsed:
    if file.kind == "notebook":
        _keep_code_cells(file)
    grammar = "python" if file.kind != "script" else "typescript" if file.path.endswith("ts") else "tsx"
    parser = Parser(_language(grammar))
    root = parser.parse(file.data).root_node
    return _repaired(parser, file, root) if root.has_error else (root, [])


def _lowered(file: SourceFile, root: Syntax, damaged: list[int]) -> Module:
    try:
        module = (ScriptLowering if file.kind == "script" else PythonLowering)(file).lower_module(root)
    except RecursionError:
        raise InputError(Problem(file.path, "is nested too deeply to be read.")) from None
    except (ValueError, IndexError, StopIteration):  # syntax of a shape that the lowering does not expect
        raise InputError(Problem(file.path, "has syntax that is not understood. Please report it.")) from None
    module.damaged = damaged
    return module


def _repaired(parser: Parser, file: SourceFile, root: Syntax) -> _Parsed:
    """The tree without the statements that cannot be parsed, and their lines. Every other byte keeps its place."""
    lags = _LAGS["script" if file.kind == "script" else "python"]
    data = re.sub(lags, lambda match: re.sub(rb"[^\n]", b" ", match[0]), file.data)
    if data != file.data:
        root = parser.parse(data).root_node
    lines, damaged = data.split(b"\n"), list[int]()
    tries = min(_MAX_TRIES, _MAX_REPARSED // (len(file.data) + 1))
    while errors := list(islice(_errors(root), _MAX_ERRORS)):
        for statement in _suspects(lines, errors[0])[:tries] if len(errors) < _MAX_ERRORS else ():
            tries -= 1
            without = _without(lines, statement)
            candidate = parser.parse(b"\n".join(without)).root_node
            left = list(islice(_errors(candidate), _MAX_ERRORS))
            if not left or (len(left) < len(errors) and left[0].start_point.row >= statement.stop):
                lines, root = without, candidate
                damaged.append(file.real_line(statement.start + 1))
                break
        else:
            line = damaged[0] if damaged else file.real_line(errors[0].start_point.row + 1)
            raise InputError(Problem(file.path, f"has a syntax error on line {line}."))
    return root, damaged


def _suspects(lines: list[bytes], error: Syntax) -> list[range]:
    """The statements that may hold an error: those where it starts, where it ends, and around these."""
    rows = [error.start_point.row, *(each.start_point.row for each in error.children if each.has_error)][:4]
    rows += [error.end_point.row, *(each.start_point.row for each in error.children[::-1][:8])]
    found: dict[range, None] = {}
    for row in rows:
        depth = _MAX_INDENT
        for start in range(min(row, len(lines) - 1), -1, -1):
            if _indent(lines[start]) < depth:
                depth = _indent(lines[start])
                found[_statement_at(lines, start)] = None
    return sorted(found, key=len)


def _indent(line: bytes) -> int:
    """A line's depth. One that is blank, or closes a bracket, counts as part of the statement before it."""
    text = line.lstrip()
    return len(line) - len(text) + (text[:1] in b")]}") if text else _MAX_INDENT


def _statement_at(lines: list[bytes], start: int) -> range:
    depth = _indent(lines[start])
    return range(start, next((at for at in range(start + 1, len(lines)) if _indent(lines[at]) <= depth), len(lines)))


def _without(lines: list[bytes], statement: range) -> list[bytes]:
    blank = [b" " * len(lines[at]) for at in statement]
    first = lines[statement.start]
    blank[0] = (first[: len(first) - len(first.lstrip())] + b"0").ljust(len(first))  # a block may not be empty
    return [*lines[: statement.start], *blank, *lines[statement.stop :]]


@cache
def _language(grammar: str) -> Language:
    import tree_sitter_python
    import tree_sitter_typescript

    grammars = {
        "python": tree_sitter_python.language,
        "typescript": tree_sitter_typescript.language_typescript,
        "tsx": tree_sitter_typescript.language_tsx,
    }
    return Language(grammars[grammar]())


def _errors(root: Syntax) -> Iterator[Syntax]:
    """The syntax errors, except those in types and in the text of markup, where no value is lost."""
    pending = [(root, False)] if root.has_error else []
    while pending:
        syntax, is_in_text = pending.pop()
        inner = [child for child in syntax.children if child.has_error]
        if (syntax.is_error and not is_in_text) or (not syntax.is_error and not inner):
            yield syntax
        is_text = syntax.type in ("jsx_element", "string")
        pending += [(child, is_text) for child in reversed(inner) if child.type not in TYPES]


def _keep_code_cells(file: SourceFile) -> None:
    from trustsweep.cycle.inputs.documents import parse_document

    # YAML has no surrogate escapes, in which some editors write emoji.
    document = parse_document(re.sub(r"\\ud[89a-f]", r"\\u00", file.text, flags=re.IGNORECASE), file.path)
    cells = document.data.get("cells") if isinstance(document.data, dict) else None
    if not isinstance(cells, list):
        raise InputError(Problem(file.path, "has no `cells`. Save it in notebook format 4."))
    lines: list[str] = []
    file.real_lines = []
    for index, cell in enumerate(cells):
        if not isinstance(cell, dict) or cell.get("cell_type") != "code":
            continue
        source, key = cell.get("source") or [], ("cells", index, "source")
        chunks = [str(chunk) for chunk in (source if isinstance(source, list) else [source])]
        if re.match(r"\s*%%(?!time|capture)", "".join(chunks)):
            continue
        for position, chunk in enumerate(chunks):
            for line in chunk.removesuffix("\n").split("\n"):
                is_continued = bool(lines) and re.search(r"pass  # .*\\$", lines[-1])
                magic = pattern("syntax.magic").match(line)
                indent = magic[1] if magic else ""
                lines.append(f"{indent}pass  # {line.strip()}" if magic or is_continued else line)
                file.real_lines.append(document.lines.get((*key, position)) or document.lines[key])
    file.text = "\n".join(lines)
