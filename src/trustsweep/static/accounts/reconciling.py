"""Says of each known lineage that no rule reports whether it is mended, or only out of sight.

A fix needs positive evidence: the operation is gone, its tool is gone, or its rule can say why it does no harm now.
"""

import re
from collections.abc import Mapping, Sequence

from trustsweep.model.evidence import Account, Occurrence
from trustsweep.model.lineage import Lineage
from trustsweep.static.accounts.known import account_of_gone, newer_like, not_among, undiminished
from trustsweep.static.accounts.remains import Remains, named, where
from trustsweep.static.accounts.unread import Unread
from trustsweep.static.findings.anchors import Anchors, print_of, secret_mark
from trustsweep.static.findings.hits import RuleResults
from trustsweep.static.findings.sites import entries_of
from trustsweep.static.idioms import matches
from trustsweep.static.program import Program
from trustsweep.static.reading.files import CODE, Lines
from trustsweep.static.rules import Rule
from trustsweep.static.syntax.nodes import Node, Place
from trustsweep.text.plain import one_line

_VALUE = re.compile(r"""[=:] *["']?(?=([^\s"']{1,500}))""")
"""What follows each `=` or `:`, as a setting's value does."""
_NOT_CALLED = re.compile(r"\b\w+\b(?![.(])")
"""A word of code that is neither called nor the owner of another."""


def reconcile(
    known: Sequence[Lineage], results: RuleResults, program: Program, rules: Mapping[str, Rule], unread: Unread
) -> tuple[list[Occurrence], dict[str, Account]]:
    """This run's occurrences, and an account of each lineage that is not in its place among them."""
    found = undiminished(results.occurrences, known)
    accountant, accounts = _Accountant(program, rules, unread, results.reported), {}
    # Flows come first, since what is said of a whole tool rests on them.
    for lineage in sorted(not_among(found, known, rules), key=lambda each: not each.finding.flow):
        account = accountant.account(lineage, newer_like(lineage, found, known))
        accounts[lineage.id] = account.model_copy(update={"reason": one_line(results.quoter.mask(account.reason), 400)})
    return found, accounts


class _Accountant:
    """Judges lineages against one scan. `reported` holds the places that its rules did report."""

    def __init__(
        self, program: Program, rules: Mapping[str, Rule], unread: Unread, reported: set[tuple[str, Place]]
    ) -> None:
        self._program, self._rules, self._unread, self._reported = program, rules, unread, reported
        self._anchors = Anchors(program, "")
        self._lost_inputs: set[str] = set()
        """The tools and routes whose input once did harm, and can no longer be followed."""

    def account(self, lineage: Lineage, newer: Sequence[Occurrence]) -> Account:
        """What became of a lineage. `newer` is what its rule has begun to report since it was last seen."""
        if settled := account_of_gone(lineage):
            return settled
        accounts = [self._of_occurrence(self._rules[lineage.rule], each, newer) for each in lineage.occurrences]
        return next((each for each in accounts if each.presence != "absent"), accounts[0])

    def _of_occurrence(self, rule: Rule, old: Occurrence, newer: Sequence[Occurrence]) -> Account:
        if why := self._unread.why_out_of_scope(old):
            return _unseen(why)
        is_lines = old.operation == "text" and "symbol" not in old.means  # a call may be named `text` too
        is_text = is_lines or not matches("files.code", old.finding.location.path or "")
        return self._in_text(rule, old) if is_text else self._in_code(rule, old, newer)

    def _gone(self, old: Occurrence, because: str) -> Account:
        """The account of code that was not found: mended, unless it may be in a part of the tree that was not read."""
        why = self._unread.where_it_may_be(old)
        return _unseen(why) if why else _mended(because)

    def _in_text(self, rule: Rule, old: Occurrence) -> Account:
        path = old.finding.location.path
        file = next((each for each in self._program.tree.files if each.path == path), None)
        if holder := self._file_with_secret(old):
            return _unseen(f"the same value is still written in {holder}, under another name")
        if not file:
            return self._gone(old, f"{path} is gone, and its text is in no other file")
        # In a script, what a line does may have been spread over several lines, or moved to a file beside it.
        beside = " ".join(each.text for each in self._program.files(*CODE) if each.folder == file.folder)
        words = set(re.findall(r"[A-Za-z_]\w{3,}(?=[(.])", old.finding.evidence))
        if file.kind in CODE and words and all(word in beside or "getattr(" in file.text for word in words):
            return _unseen(f"all that was called at {old.finding.location} is still called there, or beside it")
        place = Lines.at(file, 1)
        if clearance := rule.clears(self._program, place, print_of(place) != old.means.get("print")):
            return _mended(f"{path} {clearance.because}")
        return _unseen(f"{path} has not changed, though the rule no longer reports it")

    def _file_with_secret(self, old: Occurrence) -> str | None:
        mark = old.means.get("secret", "")
        for file in self._program.files("config", "prompt") if mark else ():
            if mark in map(secret_mark, _VALUE.findall(file.text)):
                return file.path
        return None

    def _in_code(self, rule: Rule, old: Occurrence, newer: Sequence[Occurrence]) -> Account:
        path, remains = old.finding.location.path, Remains(self._program, old)
        if any(file.path == path and file.kind not in CODE for file in self._program.tree.files):
            return _unseen(f"{path} is no longer read as code")
        account = (self._of_entry_point if remains.is_whole else self._of_operation)(rule, old, remains)
        if account.presence == "absent":
            why = remains.indirect_call() or remains.broken_reference() or remains.successor(newer)
            account = _unseen(why) if why else account
        if account.presence != "absent" and old.finding.flow:
            self._lost_inputs.update(remains.names)
        return account

    def _of_operation(self, rule: Rule, old: Occurrence, remains: Remains) -> Account:
        if remains.has_lost_its_tool and (call := remains.reflection_anywhere()):
            return _unseen(f"it is still there, and may be the function that is looked up by name at {where(call)}")
        missing = set(entries_of(old)) - {each.name for each in self._program.entry_points}
        if missing and (why := self._unread.where_its_tool_may_be(missing)):
            return _unseen(why)
        if remains.has_lost_its_tool:
            return self._gone(old, f"{_listed(remains.names)}, which led to it, is gone")
        if remains.is_as_first_released:
            return _unseen(f"the code at {old.finding.location} has not changed, though the rule no longer reports it")
        alike = [node for node in remains.operations() if (rule.id, node) not in self._reported]
        clearances = {node: rule.clears(self._program, node, _has_changed(node, old)) for node in alike}
        cleared = {node: each for node, each in clearances.items() if each}
        if remains.names and not remains.entries:
            # With its tool out of sight, no input is seen to reach it, and so any check seems enough.
            cleared = {node: each for node, each in cleared.items() if _has_changed(node, old)}
        # A check on another operation within its reach says nothing of one that is still in its own function.
        own = [node for node in alike if node.scope in remains.site] or alike
        checked = next((node for node in own if node in cleared and cleared[node].is_check), None)
        for node in alike:
            if node not in cleared and (node.scope in remains.site or not checked):
                return _unseen(f"{named(node)} is still there, and nothing was found that makes it safe")
        if (old.finding.flow or old.means.get("tags")) and (why := remains.detour(is_checked=bool(checked))):
            return _unseen(why)
        if checked:
            return _mended(f"{named(checked)} {cleared[checked].because}")
        if why := remains.unfollowed_input():
            return _unseen(why)
        if why := self._new_package(old, remains):
            return _unseen(self._unread.where_it_may_be(old) or why)
        for node, clearance in cleared.items():
            if self._does_the_same(old, remains):
                return _unseen(f"{named(node)} is still there, and the code was only rearranged")
            return self._gone(old, f"{named(node)} {clearance.because}")
        reported = {place.scope for rule_id, place in self._reported if rule_id == rule.id and isinstance(place, Node)}
        if scope := next((each for each in remains.quoted_in if each in remains.site and each not in reported), None):
            return _unseen(f"its lines are still in {scope.file.path}, and nothing was found that makes them safe")
        return self._gone(old, f"what was reported at {old.finding.location} is gone, and was found nowhere else")

    def _new_package(self, old: Occurrence, remains: Remains) -> str | None:
        """A sentence that names an outside package into which the operation may have moved, if there is one."""
        if not (old.finding.flow or remains.is_whole) or "packages" not in old.means:
            return None
        packages = self._anchors.packages(remains.entries, remains.site)
        name = min(packages.keys() - old.means["packages"].split(), default=None)
        return name and f"its input now goes to `{name}` at {where(packages[name])}, whose code was not read"

    def _does_the_same(self, old: Occurrence, remains: Remains) -> bool:
        entries, site = remains.entries, remains.site
        is_as_often = self._anchors.count(entries, site, old.operation) >= int(old.means.get("alike", 0))
        return is_as_often and self._anchors.essence(entries, site) == old.means.get("essence")

    def _of_entry_point(self, rule: Rule, old: Occurrence, remains: Remains) -> Account:
        entries, functions = remains.entries, remains.functions
        if not entries and functions:
            at = where(functions[0].node)
            return _unseen(f"the code of {_listed(remains.names)} is still at {at}, but not seen to be offered")
        if not entries:
            return self._gone(old, f"{_listed(remains.names)} is gone")
        cleared = [
            rule.clears(self._program, each.place, print_of(each.place) != old.means.get("print")) for each in entries
        ]
        if None in cleared or not cleared[0]:
            return _unseen(f"`{entries[0].name}` is still there, and nothing was found that makes it safe")
        if not cleared[0].is_check:
            if why := remains.detour(is_checked=True) or remains.unfollowed_input() or self._new_package(old, remains):
                return _unseen(why)
            if not self._lost_inputs.isdisjoint(remains.names):
                return _unseen(f"`{entries[0].name}` is still there, and the scan has lost sight of its input")
            if self._does_the_same(old, remains):
                return _unseen(f"`{entries[0].name}` is still there, and the code was only rearranged")
        return _mended(f"`{entries[0].name}` {cleared[0].because}")


def _has_changed(node: Node, old: Occurrence) -> bool:
    """Whether an operation differs from the reported one. The first release recorded only its lines."""
    if "print" in old.means:
        return print_of(node) != old.means["print"]
    quoted = old.finding.evidence
    written = " ".join(node.file.lines[node.line - 1 : node.line + quoted.count("\n")])
    own = node.file.data[node.start : node.end].decode(errors="replace")
    # Other calls on its lines may have changed, and are no change to it.
    keeps_values = set(_NOT_CALLED.findall(quoted)) <= set(_NOT_CALLED.findall(written)) <= set(re.split(r"\W", quoted))
    return written.split() != quoted.split() and not (keeps_values and "".join(own.split()) in "".join(quoted.split()))


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in names[:3]) or "its tool"


def _mended(because: str) -> Account:
    return Account(presence="absent", reason=because)


def _unseen(because: str) -> Account:
    return Account(presence="unobserved", reason=because)
