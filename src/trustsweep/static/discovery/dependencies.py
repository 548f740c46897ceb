"""The libraries for models and agents that a source's manifests ask for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from trustsweep.static.idioms import framework_of, matches, pattern
from trustsweep.static.reading.files import Lines, SourceFile

_MODULES = {"openai_agents": "agents", "pyautogen": "autogen", "ag2": "autogen", "strands_agents": "strands"}


@dataclass(frozen=True)
class Dependency:
    name: str
    versions: str
    place: Lines

    @property
    def is_unbounded(self) -> bool:
        return matches("dependencies.unbounded", self.versions)

    @property
    def framework(self) -> str | None:
        module = self.name if self.name.startswith("@") else self.name.lower().replace("-", "_")
        return framework_of(_MODULES.get(module, module.replace("google_", "google.")))


def in_manifest(file: SourceFile) -> Iterator[Dependency]:
    return (each for each in all_in_manifest(file) if each.framework)


def all_in_manifest(file: SourceFile) -> Iterator[Dependency]:
    is_toml, in_dependencies = file.name.lower() in ("pyproject.toml", "pipfile"), file.name.endswith(".txt")
    section = ""
    for number, line in enumerate(file.lines, 1):
        if line.lstrip().startswith("#") or len(line) > 2000:
            continue
        if is_toml and line.startswith("["):
            section, in_dependencies = line, bool(pattern("dependencies.section").search(line))
        elif is_toml and "dependenc" not in section and "packages]" not in section and re.match(r"[\w-]+\s*=", line):
            in_dependencies = line.startswith("dependencies")
        elif file.name == "package.json" and "{" in line:
            in_dependencies = '"dependencies"' in line or '"devDependencies"' in line
        if in_dependencies:
            is_keyed = file.name == "package.json" or pattern("dependencies.keyed_section").search(section)
            asked = line.partition(";")[0] if file.name.endswith(".txt") else line  # a marker quotes no package
            for name, versions in pattern("dependencies.keyed" if is_keyed else "dependencies.listed").findall(asked):
                yield Dependency(name, versions.strip(), Lines.at(file, number))
