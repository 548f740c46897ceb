"""Keeps the last scan of each source, so that one that has not changed is not analysed again.

An entry holds the text of prompts, which may hold secrets. It is encrypted with a digest of the source, so only
someone who has that very source can read it, and a changed source, contract or rule finds nothing.
A cache that cannot be read or written only makes a scan slower.
"""

import sys
import time
from base64 import urlsafe_b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from cryptography.fernet import Fernet, InvalidToken

from trustsweep.model.entry_points import plugins
from trustsweep.model.evidence import Frozen
from trustsweep.registry.home import home
from trustsweep.static.accounts.known import account_of_gone, accounts_without_looking
from trustsweep.static.reading.files import MAX_BYTES, Source, paths_under
from trustsweep.static.results import Reconciled, Scan

if TYPE_CHECKING:
    from trustsweep.model.lineage import Lineage

MIN_BYTES = 10_000
"""A smaller source is analysed in about the time that it takes to recall."""
KEPT_SECONDS = 90 * 24 * 3600
"""An entry that has not been used for this long is deleted."""
_DECIDING = ("static", "text", "model", "guard", "cycle")
"""The folders of this package whose code decides a finding."""
_UNUSABLE = (OSError, ValueError, RuntimeError)
"""The last is raised for a user who has no home folder."""
_Model = TypeVar("_Model", bound=Frozen)


class _StoredScan(Frozen):
    scan: Scan
    prompts: tuple[str, ...]
    """Their texts, which an inventory never writes out."""

    def restored(self) -> Scan:
        inventory = self.scan.inventory
        pairs = zip(inventory.prompts, self.prompts, strict=True)
        prompts = tuple(each.model_copy(update={"text": text}) for each, text in pairs)
        return replace(self.scan, inventory=inventory.model_copy(update={"prompts": prompts}))


class _Entry:
    """One file, which only the key that it was written with can read."""

    def __init__(self, name: str, key: bytes) -> None:
        self._name = sha256(name.encode(errors="replace")).hexdigest()[:32]
        self._cipher = Fernet(urlsafe_b64encode(key))

    def read(self, model: type[_Model]) -> _Model | None:
        with suppress(*_UNUSABLE, InvalidToken):
            path = home() / "scans" / self._name
            found = model.model_validate_json(self._cipher.decrypt(path.read_bytes()))
            with suppress(OSError):
                path.touch()
            return found
        return None

    def write(self, value: Frozen) -> None:
        """Stores the value, unless it is no valid Unicode. A torn entry fails its signature, and is written again."""
        with suppress(*_UNUSABLE):
            path = home() / "scans" / self._name
            if not path.exists():
                path.parent.mkdir(exist_ok=True)
                _delete_unused(path.parent)
            path.write_bytes(self._cipher.encrypt(value.model_dump_json().encode()))


class ScanCache:
    """What is kept of one source under one contract: its scan, and what it showed of lineages that were looked for."""

    def __init__(self, source: Source, contract: str, known: "Sequence[Lineage]") -> None:
        self._source, self._known = source, known
        self._name = repr((source.root, contract))
        self._scan: _Entry | None = None
        self._looked_for: _Entry | None = None
        if sum(len(file.text) for file in source.tree.files) >= MIN_BYTES:
            self._key = self._key_of_source()
            self._scan = _Entry(self._name, self._key)

    def read(self) -> Scan | None:
        stored = self._scan.read(_StoredScan) if self._scan else None
        if not stored or plugins("rules").names:
            return None
        scan = stored.restored()
        accounts = accounts_without_looking(self._known, scan.evidence)
        if accounts is not None:
            return replace(scan, evidence=scan.evidence.with_coverage(accounts=accounts))
        sought = (each for lineage in self._known if not account_of_gone(lineage) for each in lineage.occurrences)
        # Whether a source that has moved is the same one depends on what is left at its old place, which no key holds.
        if any(each.means.get("root") != self._source.root for each in sought):
            return None
        self._looked_for = _Entry(self._name + min(each.id for each in self._known), self._key_of_lineages())
        reconciled = self._looked_for.read(Reconciled)
        return scan.reconciled(reconciled) if reconciled else None

    def write(self, scan: Scan, reconciled: Reconciled) -> None:
        if self._looked_for:
            self._looked_for.write(reconciled)
        elif self._scan:
            self._scan.write(_StoredScan(scan=scan, prompts=tuple(each.text for each in scan.inventory.prompts)))

    def _key_of_source(self) -> bytes:
        tree = self._source.tree
        files = [(file.path, file.kind, len(file.text)) for file in tree.files]
        left_out = [getattr(tree, name) for name in tree.__struct_fields__ if name != "files"]
        digest = sha256(_key_of_own_code() + ascii((self._name, files, left_out)).encode())
        for file in tree.files:
            digest.update(file.text.encode(errors="surrogatepass"))
        return digest.digest()

    def _key_of_lineages(self) -> bytes:
        """A key that adds the lineages and every file, since lineages are also looked for in files such as tests."""
        digest = sha256(self._key)
        for each in sorted(self._known, key=lambda each: each.id):
            digest.update(ascii(each.model_dump(include={"id", "rule", "state", "gone", "occurrences"})).encode())
        digest.update(_digest_of_files(self._source.folder))
        return digest.digest()


@cache
def _key_of_own_code() -> bytes:
    """Worked out once, since a process keeps running the code that it loaded, whatever is installed later.

    It covers the versions of Python and of each installed package, and the contents of this package's own files, since
    some installers give every file the same time.
    """
    packages = sorted(each.name for folder in sys.path for each in Path(folder).glob("*.dist-info"))
    digest = sha256(ascii((sys.version, packages)).encode())
    for folder in _DECIDING:
        digest.update(_digest_of_files(Path(__file__).parents[1] / folder))
    return digest.digest()


def _digest_of_files(folder: Path) -> bytes:
    """Of the name of each file below it, and of as much of the file as a scan would read."""
    digest = sha256()
    for path in paths_under(folder):
        digest.update(ascii(path).encode())
        with suppress(OSError), open(f"{folder}/{path}", "rb") as file:  # noqa: PTH123 (a Path is slow to make)
            digest.update(sha256(file.read(MAX_BYTES + 1)).digest())
    return digest.digest()


def _delete_unused(folder: Path) -> None:
    for path in folder.iterdir():
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - KEPT_SECONDS:
                path.unlink()
