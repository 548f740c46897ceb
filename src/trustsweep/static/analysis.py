"""Parses a source, follows its values and runs the rules."""

import gc
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from trustsweep.model.errors import InputError
from trustsweep.model.evidence import Coverage, Evidence, Status, tally_key
from trustsweep.static.findings.hits import run_rules
from trustsweep.static.program import Program
from trustsweep.static.reading.files import CODE, LINK_WITHIN, Source, Tree
from trustsweep.static.results import Reconciled, Scan, Skipped, in_order
from trustsweep.static.rules import all_rules, built_in_rules
from trustsweep.static.survey import blind_spots, facts_of, inventory_of
from trustsweep.static.syntax.labels import forget
from trustsweep.static.syntax.nodes import Module
from trustsweep.static.syntax.parsing import parse_each
from trustsweep.text.plain import counted

if TYPE_CHECKING:
    from trustsweep.cycle.contract import Contract
    from trustsweep.model.lineage import Lineage

_ANALYSING = threading.Lock()
_NOTHING_TO_READ = "It holds no Python, TypeScript, JavaScript, prompt, skill or MCP configuration."


class Analysis(NamedTuple):
    scan: Scan
    """As it is when no lineage is known."""
    reconciled: Reconciled
    may_be_kept: bool
    """Every rule finished, and none is a plug-in's, whose code could change unseen."""


@contextmanager
def _alone() -> Iterator[None]:
    """Lets one analysis run at a time, with the garbage collector off. Two would be no faster, in twice the memory."""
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
def analyse(source: Source, contract: "Contract | None", known: "Sequence[Lineage]") -> Analysis:
    tree = source.tree
    program = Program(tree, _parsed(tree), contract)
    for scope, why in program.flow.unfinished.items():
        tree.skip(scope.file.path, why, is_code=True)
    rules, broken = all_rules()
    results = run_rules(program, rules, source.root)
    mask, inventory = results.quoter.mask, inventory_of(program, results.quoter)
    problems = [*broken, *results.failed.values()]
    status, reason = _status(program, problems)
    ran = {rule.id: rule for rule in rules if rule.id not in results.failed and status != "failed"}
    # A suppressed finding is still there, so its lineage must not be closed as fixed.
    gaps = {tally_key(each.rule, each.location.path or ""): f"suppressed: {each.reason}" for each in results.suppressed}
    gaps = tree.excluded | {key: mask(why) for key, why in (tree.skipped | results.failed).items()} | gaps
    evidence = Evidence(
        origin="static",
        status=status,
        reason=mask(reason) or None,
        occurrences=in_order(results.occurrences),
        coverage=Coverage(
            rules=frozenset(ran),
            known_rules=None if broken else frozenset(rule.id for rule in rules),
            files=frozenset({file.path for file in tree.files if file.kind != "foreign"} - tree.skipped.keys()),
            # What a link within the source leads to is read under its own name.
            gaps={path: why for path, why in gaps.items() if why != LINK_WITHIN},
        ),
        notes=tuple(mask(note) for note in (*blind_spots(program, inventory), *results.notes)),
        facts={} if status == "failed" else facts_of(program, inventory),
        basis=("source",),
    )
    skipped = tuple(Skipped(path=path, reason=gaps[path]) for path in sorted(tree.skipped))
    reconciled = Reconciled(occurrences=evidence.occurrences)
    if known:
        from trustsweep.static.accounts.reconciling import reconcile  # only sweeps need these
        from trustsweep.static.accounts.unread import Unread

        found, accounts = reconcile(known, results, program, ran, Unread(program, source, gaps))
        reconciled = Reconciled(occurrences=in_order(found), accounts=accounts)
    scan = Scan(evidence, inventory, skipped, tuple(results.suppressed))
    return Analysis(scan, reconciled, may_be_kept=not problems and len(rules) == len(built_in_rules()))


def _parsed(tree: Tree) -> list[Module]:
    modules = []
    code = [file for file in tree.files if file.kind in CODE]
    for file, module in parse_each(sorted(code, key=lambda file: file.path)):
        if isinstance(module, InputError):
            tree.skip(file.path, module.problems[0].message, is_code=True)
            continue
        modules.append(module)
        if lines := module.damaged:
            where = f"line {lines[0]}" + (f" and {len(lines) - 1} more" if lines[1:] else "")
            tree.skip(file.path, f"has a syntax error on {where}. The rest of it was read.", is_code=True)
    return modules


def _status(program: Program, broken_rules: Sequence[str]) -> tuple[Status, str]:
    tree, lost = program.tree, []
    if tree.lost_code:
        first = f"{tree.lost_code[0]} {tree.skipped[tree.lost_code[0]]}"
        lost.append(f"{counted(len(set(tree.lost_code)), 'file')} of code could not be read: {first}")
    code = [each for each in program.modules if any(kid.kind != "const" for kid in each.scopes[0].node.kids)]
    if not (code or program.configs or program.prompts or program.skills):
        return "failed", " ".join(lost) or _NOTHING_TO_READ
    reasons = [*lost, *broken_rules]
    if len(program.files("foreign")) > len(code):
        reasons.append("Most of its code is in a language that is not understood.")
    return "partial" if reasons else "measured", " ".join(reasons)
