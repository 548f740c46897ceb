"""Finds skills. One is a folder with a `SKILL.md`, read as one unit with its other files and those that it names."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from trustsweep.static.loaded.concepts import Sentence
from trustsweep.static.loaded.harms import Misdeed, harms_of
from trustsweep.static.loaded.patterns import shows
from trustsweep.static.loaded.signs import SkillSign, hosts_in, is_prose, signs_in
from trustsweep.static.loaded.values import Values
from trustsweep.static.reading.files import SKILL_FILE, Lines, SourceFile, Tree
from trustsweep.static.syntax.nodes import Node

MAX_NAME_CHARS = 100

_FRONT_MATTER = re.compile(r"\s*---[ \t\r]*\n(.*?)\n---", re.DOTALL)
_RELATIVE_PATH = re.compile(r"(?<![\w/:.])\.\./[\w./-]{1,300}\.\w+")
_DATA_SUFFIXES = (".xsd", ".xml", ".svg", ".csv", ".tsv", ".css", ".lock", "-lock.json")
MAX_DATA_CHARS = 10_000
"""A larger file with such a suffix is not searched for orders or commands."""


@dataclass(frozen=True)
class DeclaredSkill:
    """A skill that the source holds."""

    manifest: SourceFile
    files: tuple[SourceFile, ...]
    """All that it is made of, the manifest first."""

    @property
    def name(self) -> str:
        return self._field("name")[:MAX_NAME_CHARS] or self.manifest.folder.rpartition("/")[2] or "skill"

    @property
    def description(self) -> str:
        return self._field("description")

    @property
    def allowed_tools(self) -> str:
        return self._field("allowed-tools")

    @property
    def prefix(self) -> str:
        """What the path of each file in its folder starts with."""
        return self.manifest.path.removesuffix(self.manifest.name)

    @property
    def place(self) -> Lines:
        return Lines.at(self.manifest, 1)

    def place_of(self, key: str) -> Lines:
        """The line of a key that its front matter has."""
        return Lines.at(self.manifest, self.manifest.text.count("\n", 0, self.manifest.text.index(f"{key}:")) + 1)

    @property
    def digest(self) -> str:
        return sha256(b"\0".join(file.data for file in self.files)).hexdigest()

    @cached_property
    def signs(self) -> list[SkillSign]:
        read = (
            file for file in self.files if len(file.text) <= MAX_DATA_CHARS or not file.path.endswith(_DATA_SUFFIXES)
        )
        return [sign for file in read for sign in signs_in(file)]

    @cached_property
    def harms(self) -> list[Misdeed]:
        prose_chars = sum(len(file.text) for file in self.files if is_prose(file))
        return harms_of((sign for sign in self.signs if not self._is_announced(sign)), prose_chars=prose_chars)

    def comes_from(self, source: str, node: Node) -> bool:
        """Whether a piece of one of its scripts uses a value from this source of `signs.toml`."""
        before, code = (
            node.file.data[a:b].decode(errors="replace") for a, b in ((0, node.start), (node.start, node.end))
        )
        return (
            node.file in self._values and self._values[node.file].origin(source, code.lower(), len(before)) is not None
        )

    @cached_property
    def _values(self) -> dict[SourceFile, Values]:
        return {file: Values(file.text.lower()) for file in self.files if not is_prose(file)}

    def _is_announced(self, sign: SkillSign) -> bool:
        """Something that is not plainly private goes only to a service that the description names."""
        if sign.kind != "sends_private_data" or sign.strength == "certain" or sign.hidden_in:
            return False
        if Sentence(sign.text).concepts.keys() & {"PRIVATE", "SECRET"} or not shows("says_online", self.description):
            return False
        owners = {owner for _, owner in hosts_in(sign.text)}
        return bool(owners) and owners <= set(re.findall(r"(?<![\w./@])[a-z\d]+", self.description.lower()))

    def _field(self, key: str) -> str:
        """Read by line, since clients accept front matter that is not valid YAML."""
        front = _FRONT_MATTER.match(self.manifest.text)
        found = front and re.search(rf"^{key}:[ \t]*(?:[|>][-+]?\s)?(.*(?:\n[ \t]+.*)*)", front[1], re.MULTILINE)
        return " ".join(found[1].split()).strip("\"'") if found else ""


def find(tree: Tree) -> list[DeclaredSkill]:
    manifests = {file.folder: file for file in tree.files if file.name.lower() == SKILL_FILE}
    members: dict[str, list[SourceFile]] = {folder: [] for folder in manifests}
    for file in sorted(tree.files, key=lambda file: file.path) if manifests else ():
        if (folder := _nearest(file.folder, manifests)) is not None and file is not manifests[folder]:
            members[folder].append(file)
    by_path = {file.path: file for file in tree.files}
    return [
        DeclaredSkill(manifest, tuple(dict.fromkeys((manifest, *members[folder], *_named(manifest, by_path)))))
        for folder, manifest in sorted(manifests.items())
    ]


def _nearest(folder: str, manifests: dict[str, SourceFile]) -> str | None:
    while folder not in manifests and folder:
        folder = posixpath.dirname(folder)
    return folder if folder in manifests else None


def _named(manifest: SourceFile, by_path: dict[str, SourceFile]) -> Iterator[SourceFile]:
    """The files outside its folder that it refers to, other skills aside."""
    for path in paths_named(manifest):
        if path in by_path and by_path[path].name.lower() != SKILL_FILE:
            yield by_path[path]


def paths_named(manifest: SourceFile) -> list[str]:
    return [posixpath.normpath(posixpath.join(manifest.folder, each)) for each in _RELATIVE_PATH.findall(manifest.text)]
