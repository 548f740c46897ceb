"""The static pass, from a source to its evidence."""

import gc
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pydantic_core import PydanticSerializationError

from trustsweep.model.entry_points import plugins
from trustsweep.model.errors import InputError
from trustsweep.model.evidence import Account, Coverage, Evidence, Finding, Frozen, Status, tally_key
from trustsweep.model.inventory import Inventory
from trustsweep.model.results import Verdict
from trustsweep.static.cache import MIN_BYTES, CachedScan
from trustsweep.static.checkout import address_of, checkout, commit_of
from trustsweep.static.files import CODE, LINK_WITHIN, Tree, read_tree
from trustsweep.static.findings import Suppressed, in_order, one_for_each_fault, run_rules
from trustsweep.static.loaded.folders import read_skill_folders
from trustsweep.static.program import Program
from trustsweep.static.rules import all_rules
from trustsweep.static.sites import accounts_without_looking
from trustsweep.static.survey import blind_spots, facts_of, inventory_of
from trustsweep.static.syntax.labels import forget
from trustsweep.static.syntax.nodes import Module
from trustsweep.static.syntax.parsing import parse
from trustsweep.text.plain import clean, counted

if TYPE_CHECKING:
    from trustsweep.cycle.contract import Contract
    from trustsweep.model.lineage import Lineage

_ANALYSING = threading.Lock()


class Skipped(Frozen):
    """A file that would have been read, but could not be."""

    path: str
    reason: str


class Inspection(Frozen):
    """What `trustsweep inspect` prints."""

    verdict: Verdict
    findings: tuple[Finding, ...]
    skipped: tuple[Skipped, ...]
    status: Status
    reason: str | None
    """Why it is not `measured`."""
    notes: tuple[str, ...]
    """What was not understood."""
    suppressed: tuple[Suppressed, ...]
    baselined: int = 0
    """Findings that are left out because a baseline holds them."""
    files_read: int
    commit: str | None
    inventory: Inventory


@dataclass(frozen=True)
class Scan:
    evidence: Evidence
    inventory: Inventory
    skipped: tuple[Skipped, ...] = ()
    suppressed: tuple[Suppressed, ...] = ()
    is_unaltered: bool = True
    """Its findings are those of a scan that knows no lineage."""

    def inspection(self, baselined: int = 0) -> Inspection:
        evidence = self.evidence
        findings = one_for_each_fault(evidence.occurrences)
        return Inspection(
            verdict=Verdict.of(findings, conclusive=evidence.status == "measured"),
            findings=findings,
            skipped=self.skipped,
            status=evidence.status,
            reason=evidence.reason,
            notes=evidence.notes,
            suppressed=self.suppressed,
            baselined=baselined,
            files_read=len(evidence.coverage.files),
            commit=evidence.facts.get("commit"),
            inventory=self.inventory,
        )


class _Source(NamedTuple):
    folder: Path
    root: str
    commit: str | None
    tree: Tree


class _Stored(Frozen):
    """A scan as the cache holds it."""

    scan: Scan
    prompts: tuple[str, ...]
    """Their texts, which an inventory never writes out."""

    @classmethod
    def of(cls, scanned: Scan) -> "_Stored":
        return cls(scan=scanned, prompts=tuple(each.text for each in scanned.inventory.prompts))

    def scan_for(self, known: "Sequence[Lineage]") -> Scan | None:
        """None where a lineage has to be looked for, which takes the analysed source."""
        evidence, inventory = self.scan.evidence, self.scan.inventory
        accounts = accounts_without_looking(known, evidence.occurrences)
        if accounts is None:
            return None
        coverage = evidence.coverage.model_copy(update={"accounts": accounts})
        prompts = tuple(
            each.model_copy(update={"text": text}) for each, text in zip(inventory.prompts, self.prompts, strict=True)
        )
        return replace(
            self.scan,
            evidence=evidence.model_copy(update={"coverage": coverage}),
            inventory=inventory.model_copy(update={"prompts": prompts}),
        )


def inspect(path: str) -> Inspection:
    return scan(path).inspection()


def scan(source: str, contract: "Contract | None" = None, known: "Sequence[Lineage]" = ()) -> Scan:
    """Of a folder, a file or a git URL. Nothing in it is run. Each known lineage that is not found is accounted for."""
    with checkout(source) as folder:
        tree, root, commit = read_tree(folder), address_of(source), commit_of(folder)
        read_skill_folders(folder, tree)
        # The code of a plug-in's rule could change unseen.
        if sum(len(file.text) for file in tree.files) < MIN_BYTES or plugins("rules").names:
            return _analysed(_Source(folder, root, commit, tree), contract, known)
        cache = CachedScan(root, tree, contract.model_dump_json() if contract else "", commit or "")
        if (data := cache.read()) and (recalled := _Stored.model_validate_json(data).scan_for(known)):
            return recalled
        scanned = _analysed(_Source(folder, root, commit, tree), contract, known)
        if scanned.is_unaltered:
            with suppress(PydanticSerializationError):  # a path or a prompt that is no valid Unicode
                cache.write(_Stored.of(scanned).model_dump_json().encode())
        return scanned


@contextmanager
def _alone() -> Iterator[None]:
    """Threads take turns: two analyses at once would be no faster, and would take twice the memory."""
    with _ANALYSING:
        # An analysis makes millions of objects and no garbage. The collector would search them again and again.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            forget()
            if was_collecting:
                gc.enable()


@_alone()
def _analysed(source: _Source, contract: "Contract | None", known: "Sequence[Lineage]") -> Scan:
    folder, root, commit, tree = source
    program = Program(tree, _parsed(tree), contract)
    for scope, why in program.flow.unfinished.items():
        tree.skip(scope.file.path, why, is_code=True)
    rules, broken = all_rules()
    results = run_rules(program, rules, root)
    mask, inventory = results.quoter.mask, inventory_of(program, results.quoter)
    status, reason = _status(program, [mask(each) for each in (*broken, *results.failed.values())])
    ran = {rule.id: rule for rule in rules if rule.id not in results.failed and status != "failed"}
    # A suppressed finding is still there, so its lineage must not be closed as fixed.
    gaps = {tally_key(each.rule, each.location.path or ""): f"suppressed: {each.reason}" for each in results.suppressed}
    gaps = tree.excluded | tree.skipped | gaps | {rule: mask(why) for rule, why in results.failed.items()}
    found, accounts = results.occurrences, dict[str, Account]()
    if known:
        from trustsweep.static.accounts import reconcile  # only sweeps need these
        from trustsweep.static.unread import Unread

        found, accounts = reconcile(known, results, program, ran, Unread(program, folder, root, gaps))
    evidence = Evidence(
        origin="static",
        status=status,
        reason=reason,
        occurrences=in_order(found),
        coverage=Coverage(
            rules=frozenset(ran),
            known_rules=None if broken else frozenset(rule.id for rule in rules),
            files=frozenset({file.path for file in tree.files if file.kind != "foreign"} - tree.skipped.keys()),
            # What a link within the source leads to is read under its own name.
            gaps={path: why for path, why in gaps.items() if why != LINK_WITHIN},
            accounts=accounts,
        ),
        notes=tuple(mask(note) for note in (*blind_spots(program, inventory), *results.notes)),
        facts={} if status == "failed" else facts_of(program, inventory, commit),
        basis=("source",),
    )
    skipped = tuple(Skipped(path=path, reason=mask(why)) for path, why in sorted(tree.skipped.items()))
    return Scan(evidence, inventory, skipped, tuple(results.suppressed), is_unaltered=found == results.occurrences)


def _parsed(tree: Tree) -> list[Module]:
    modules = []
    for file in sorted((file for file in tree.files if file.kind in CODE), key=lambda file: file.path):
        try:
            modules.append(parse(file))
            if lines := modules[-1].damaged:
                where = f"line {lines[0]}" + (f" and {len(lines) - 1} more" if lines[1:] else "")
                tree.skip(file.path, f"has a syntax error on {where}. The rest of it was read.", is_code=True)
        except InputError as error:
            tree.skip(file.path, error.problems[0].message, is_code=True)
    return modules


def _status(program: Program, broken_rules: Sequence[str]) -> tuple[Status, str | None]:
    tree = program.tree
    code = [each for each in program.modules if any(kid.kind != "const" for kid in each.scopes[0].node.kids)]
    lost = f"{counted(len(tree.lost_code), 'file')} of code could not be read" if tree.lost_code else ""
    first = clean(f"{tree.lost_code[0]} {tree.skipped[tree.lost_code[0]]}") if lost else ""
    if not (code or program.configs or program.prompts or program.skills):
        return (
            "failed",
            f"{lost}: {first}"
            if lost
            else "It holds no Python, TypeScript, JavaScript, prompt, skill or MCP configuration.",
        )
    if lost:
        return "partial", f"{lost}: {first}"
    if broken_rules:
        return "partial", " ".join(broken_rules)
    if len(program.files("foreign")) > len(code):
        return "partial", "Most of its code is in a language that is not understood."
    return "measured", None
