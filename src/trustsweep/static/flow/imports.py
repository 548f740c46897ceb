"""Finds the file that an import names."""

import posixpath
import sys
from collections import defaultdict
from collections.abc import Sequence

from trustsweep.static.idioms import framework_of, pattern
from trustsweep.static.reading.files import SourceFile
from trustsweep.static.syntax.labels import remembered
from trustsweep.static.syntax.nodes import Module, Scope

_LIBRARIES = {"requests", "httpx", "aiohttp", "yaml", "flask", "fastapi", "jinja2", "redis", "stripe", "streamlit"}


class Imports:
    def __init__(self, modules: Sequence[Module]) -> None:
        self._packages = {module.file.folder for module in modules if module.file.name == "__init__.py"}
        # Each module under every tail of its path, with the folder that would be the root of such an import.
        self._by_tail: dict[tuple[bool, str], dict[str, Scope]] = defaultdict(dict)
        for module in modules:
            parts = pattern("imports.ending").sub("", f"/{module.file.path}").split("/")[1:]
            is_script = module.file.kind == "script"
            for cut in range(len(parts) or 1):
                self._by_tail[is_script, "/".join(parts[cut:])]["/".join(parts[:cut])] = module.scopes[0]

    def find(self, file: SourceFile, name: str) -> Scope | None:
        found = self._script(file, name) if file.kind == "script" else self._python(file, name)
        return found if found and found.file is not file else None

    @remembered(2**8)
    def _script(self, file: SourceFile, name: str) -> Scope | None:
        name = pattern("imports.ending").sub("", name).removesuffix("/index")
        if name.startswith("."):
            return self._exact(True, posixpath.join(file.folder, name))
        alias = pattern("imports.alias").match(name)
        roots = self._by_tail.get((True, name[alias.end() if alias else 0 :]), {})
        return _nearest(file, roots) if alias or "/" in name else None

    @remembered(2**8)
    def _python(self, file: SourceFile, name: str) -> Scope | None:
        path = name.lstrip(".").replace(".", "/")
        if dots := len(name) - len(name.lstrip(".")):
            return self._exact(False, posixpath.join(file.folder, *[".."] * (dots - 1), path))
        roots = self._by_tail.get((False, path), {})
        top = name.partition(".")[0]
        if roots and (top in sys.stdlib_module_names or top in _LIBRARIES or framework_of(name)):
            # `llm/openai.py` does not hide the library, though `agents.py` beside a script does.
            above = _folders_above(file)
            roots = {root: scope for root, scope in roots.items() if root in above and root not in self._packages}
        return _nearest(file, roots)

    def _exact(self, is_script: bool, path: str) -> Scope | None:
        path = posixpath.normpath(path)
        return self._by_tail.get((is_script, "" if path == "." else path), {}).get("")


def _folders_above(file: SourceFile) -> list[str]:
    parts = file.path.split("/")
    return ["/".join(parts[:cut]) for cut in reversed(range(len(parts)))]


def _nearest(file: SourceFile, roots: dict[str, Scope]) -> Scope | None:
    for folder in _folders_above(file) if roots else ():
        if found := roots.get(folder) or roots.get(posixpath.join(folder, "src")):
            return found
    return next(iter(roots.values())) if len(roots) == 1 else None
