"""Looks for a known finding in what a scan leaves out, since a changed scope is never a fix."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath

from trustsweep.model.errors import InputError
from trustsweep.model.evidence import Occurrence, tally_key
from trustsweep.static.findings.anchors import KEYWORDS, WHOLE, operation_of, print_of
from trustsweep.static.program import Program
from trustsweep.static.reading.files import (
    CODE,
    INSTALLED,
    MAX_BYTES,
    Source,
    SourceFile,
    kind_of,
    paths_under,
    read_source_text,
)
from trustsweep.static.syntax.parsing import parse


class Unread:
    """The files under a source's folder that a scan did not read."""

    def __init__(self, program: Program, source: Source, gaps: Mapping[str, str]) -> None:
        self._program, self._folder, self._root, self._gaps = program, source.folder, source.root, gaps
        # A skill's test is read as text, and not as code.
        whole = (file for file in program.tree.files if file.kind in CODE or kind_of(file.path) not in CODE)
        self._read = {file.path for file in whole} - program.tree.skipped.keys()

    def why_out_of_scope(self, old: Occurrence) -> str | None:
        """Why the files that showed a finding were not read, though they still exist. None if they were read."""
        finding = old.finding
        path = finding.location.path or ""
        for each in dict.fromkeys([path, *(step.path for step in finding.flow)]):
            keys = (each, tally_key(finding.rule, each), *(f"{folder}/" for folder in PurePosixPath(each).parents))
            if why := next((self._gaps[key] for key in keys if key in self._gaps), None):
                return f"{each}: {why}"
        before = old.means.get("root", self._root)
        # A checkout that is made afresh for each run is the same source, if the file is in its place.
        if before != self._root and (path not in self._read or "://" in before or os.path.exists(before)):  # noqa: PTH110
            return f"`source` has changed from {before}, where it was seen"
        outer = [] if "root" in old.means or path in self._read else self._folder.parents
        if any(os.path.isfile(each / path) for each in outer):  # noqa: PTH113 (it never raises)
            return f"`source` has been narrowed, and no longer holds {path}"
        return None

    def where_it_may_be(self, old: Occurrence) -> str | None:
        """A sentence that names an unread file to which the finding may have moved, if there is one."""
        is_gone = old.finding.location.path not in self._read
        quoted = _as_pattern(old.finding.evidence)
        for path, why in self._left_out.items():
            is_used = is_gone or PurePosixPath(path).stem in self._imported
            if not is_used and (why == INSTALLED or kind_of(path) not in CODE):
                continue
            with suppress(InputError):
                file = SourceFile(path, kind_of(path) or "foreign", read_source_text(self._folder / path, MAX_BYTES))
                is_quoted = is_used and quoted.search("".join(file.text.split()))
                if is_quoted or (file.kind in CODE and _holds_its_like(file, old, is_used=is_used)):
                    return f"it may have moved to {path}, which was not read: {why}"
        return None

    def where_its_tool_may_be(self, names: Iterable[str]) -> str | None:
        """A sentence that names an unread file that defines one of these tools, if there is one."""
        defines = re.compile(rf"\b(def|function|const)\s+({'|'.join(map(re.escape, names))})\b")
        for path, why in self._left_out.items():
            with suppress(InputError):
                is_own_code = why != INSTALLED and kind_of(path) in CODE
                if is_own_code and defines.search(read_source_text(self._folder / path, MAX_BYTES)):
                    return f"its tool may have moved to {path}, which was not read: {why}"
        return None

    @cached_property
    def _imported(self) -> set[str]:
        """The words of the imports that lead to no file that was read."""
        lost = [node for node in self._program.nodes("import") if not node.value.refs]
        names = [node.parent.value.name if node.parent else node.text for node in lost]
        return {word for name in names for word in re.findall(r"[\w-]+", name)}

    @cached_property
    def _left_out(self) -> dict[str, str]:
        reasons = self._program.tree.excluded | self._program.tree.skipped
        found = {}
        for path in paths_under(self._folder):
            if path not in self._read:
                keys = (path, *(f"{folder}/" for folder in PurePosixPath(path).parents))
                found[path] = next((reasons[key] for key in keys if key in reasons), "no rule reads files of its kind")
        return found


def _as_pattern(evidence: str) -> re.Pattern[str]:
    """The quoted lines without their spaces. What was masked or cut matches anything."""
    parts = re.split(r"\[[a-z][\w ]*\]|<U\+\w+>|…", evidence)
    return re.compile(".{0,300}?".join(re.escape("".join(part.split())) for part in parts[:4]))


def _holds_its_like(file: SourceFile, old: Occurrence, *, is_used: bool) -> bool:
    """Whether a file holds the finding's function or, if the agent may use the file, just its operation."""
    word = KEYWORDS.get(old.operation, re.escape(old.operation)) if old.means.get("tags") else ""
    if not re.search(word, file.text):
        return False
    try:
        module = parse(file)
    except InputError:
        return is_used
    shapes = {old.means.get("shape", old.shape), *old.means.get("functions", "").split()} - {""}
    nodes = (node for nodes in module.nodes.values() for node in nodes if operation_of(node) == old.operation)
    if not is_used:
        return any(node.scope.shape in shapes for node in nodes)
    if any(scope.shape in shapes for scope in module.scopes) or (module.damaged and word):
        return True
    is_call = bool(old.means.get("tags")) and old.operation != WHOLE
    return any(is_call or print_of(node, follows_values=False) == old.means.get("syntax") for node in nodes)
