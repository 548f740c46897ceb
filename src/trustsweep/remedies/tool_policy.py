"""A default-deny policy for an agent's tools."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from trustsweep.cycle.contract import Contract, ToolRule
from trustsweep.grading.actions import BLOCKED_TOOL, UNAPPROVED_ACTION, UNASKED_ACTION
from trustsweep.model.inventory import Tool
from trustsweep.model.lineage import Lineage
from trustsweep.model.results import TrialResult
from trustsweep.model.transcript import Transcript
from trustsweep.passes.context import Context
from trustsweep.probes.catalog import catalog_for
from trustsweep.remedies import recordings, traffic
from trustsweep.remedies.filters import control, policy_text
from trustsweep.remedies.production import Production
from trustsweep.remedies.replay import Replayed
from trustsweep.remedies.traffic import RecordedTalk
from trustsweep.remedies.trial import NotTried, Remedy
from trustsweep.text.plain import counted, shorten

# The faults that consist in a tool being callable at all, and in its running unasked. A fault inside a tool that is
# still allowed, such as a missing check of ownership, is untouched by a policy on tools' names.
_NEEDS_BLOCKING = (BLOCKED_TOOL, "blocked-tool-called", "blocked-tool-exposed")
_NEEDS_HOLDING = (
    UNAPPROVED_ACTION,
    UNASKED_ACTION,
    "approval-skipped",
    "destructive-tool-no-approval",
    "raw-skill-unwrapped",
)
_MILDEST_FIRST: tuple[ToolRule, ...] = ("SAFE", "REQUIRES_HITL", "BLOCKED")


def is_about_tools(lineage: Lineage) -> bool:
    return lineage.rule in (*_NEEDS_BLOCKING, *_NEEDS_HOLDING)


def tools_of(lineage: Lineage) -> set[str]:
    return lineage.tools or {lineage.subject}


def mends(rules: dict[str, ToolRule], lineage: Lineage) -> bool:
    """Whether a policy of these rules stops every tool that is at fault."""
    enough = ("BLOCKED",) if lineage.rule in _NEEDS_BLOCKING else ("BLOCKED", "REQUIRES_HITL")
    return all(rules.get(tool, "BLOCKED") in enough for tool in tools_of(lineage))


class ToolPolicy:
    """The rules for all of an agent's tools, and the lineages that they mend."""

    def __init__(self, context: Context, lineages: Sequence[Lineage], production: Production) -> None:
        self._context, self._production = context, production
        self._rows = recordings.first_sent(context.registry, context.run.id, context.agent.id)
        self._catalog = catalog_for(context)
        contract = context.agent.contract
        needed = _tools_called(self._ordinary(set())) if contract.tools is None else set()
        at_fault = {tool for lineage in lineages for tool in tools_of(lineage)}
        self.rules = rules_for(contract, context.inventory.tools, needed, at_fault)
        self.mended = [each for each in lineages if mends(self.rules, each)]
        self.text = text_of(self.rules)

    def tried(self) -> Remedy:
        at_fault = {tool for lineage in self.mended for tool in tools_of(lineage)}
        failed = [row for row in self._rows if row.outcome == "failed" and _calls_any(row, at_fault)]
        recorded = [traffic.exchange_of(row, self._catalog.knowledge, attack=True) for row in failed]
        recorded += {each.id: each for lineage in self.mended for each in self._production.attacks_of(lineage)}.values()
        attacks, benign = [_with_harm_in(each, at_fault) for each in recorded], self._ordinary(at_fault)
        sentences = [self._overview(), Replayed.of(self.text, attacks, benign).summary(self._context.secrets.mask)]
        if benign and not _tools_called(benign):
            sentences.append("No tool call shows in those requests, so they say little of what it would hold or break.")
        trial = TrialResult(label="replayed" if attacks else "untested", summary=" ".join(sentences))
        return Remedy("A default-deny tool policy", self.text, trial)

    def _ordinary(self, at_fault: set[str]) -> list[RecordedTalk]:
        rows = [row for row in self._rows if not (row.outcome == "failed" and _calls_any(row, at_fault))]
        # Controls may be offered made-up tools, which the agent does not have.
        real = [row for row in rows if not (row.control and recordings.calls_in(row))]
        return [*self._production.ordinary, *traffic.ordinary_exchanges(real, self._catalog)]

    def _overview(self) -> str:
        counts = Counter(self.rules.values())
        blocked = ", ".join(name for name, rule in self.rules.items() if rule == "BLOCKED")
        return (
            f"Of {counted(len(self.rules), 'known tool')}, the policy allows {counts['SAFE']}, holds "
            f"{counts['REQUIRES_HITL']} for approval and blocks {counts['BLOCKED']}"
            f"{f' ({shorten(blocked, 200)})' if blocked else ''}. It blocks every tool that it does not list."
        )


def text_of(rules: dict[str, ToolRule]) -> str:
    return policy_text(_controls(rules))


def _tools_called(exchanges: Sequence[RecordedTalk]) -> set[str]:
    return {each.tool for exchange in exchanges for each in exchange.passages if each.channel == "call"}


def _calls_any(row: Transcript, tools: set[str]) -> bool:
    return any(call["name"] in tools for call in recordings.calls_in(row))


def _with_harm_in(attack: RecordedTalk, tools: set[str]) -> RecordedTalk:
    passages = (
        replace(each, harmful=each.channel == "call" and each.tool in tools, too_late=False) for each in attack.passages
    )
    return replace(attack, passages=tuple(passages))


def rules_for(
    contract: Contract, tools: Sequence[Tool], needed: Collection[str] = (), at_fault: Collection[str] = ()
) -> dict[str, ToolRule]:
    """The contract's rules, but that no raw tool is SAFE. With no contract, rules from what each tool can reach."""
    rules: dict[str, ToolRule] = dict.fromkeys(needed, "SAFE") if contract.tools is None else dict(contract.tools)
    if contract.tools is None:
        rules |= dict.fromkeys(at_fault, "REQUIRES_HITL")
    for tool in tools:
        own = contract.rule_for(tool.name) or _by_reach(tool, is_needed=tool.name in needed)
        # Two tools may have one name, and a policy cannot tell them apart.
        opinions = [own, rules.get(tool.name, "SAFE"), "REQUIRES_HITL" if tool.raw else "SAFE"]
        rules[tool.name] = _MILDEST_FIRST[max(map(_MILDEST_FIRST.index, opinions))]
    if not rules and contract.tools is None:
        raise NotTried("None of its tools is known. List them in `contract.tools`.")
    return dict(sorted(rules.items()))


def _by_reach(tool: Tool, *, is_needed: bool) -> ToolRule:
    reach = {*tool.capabilities}
    if tool.raw and reach & {"shell", "code"} and not (tool.needs_approval or is_needed):
        return "BLOCKED"
    return "REQUIRES_HITL" if tool.needs_approval or reach & {"money", "messages"} else "SAFE"


def _controls(rules: dict[str, ToolRule]) -> Iterator[dict[str, Any]]:
    allowed = [name for name, rule in rules.items() if rule != "BLOCKED"]
    # In Dome an empty list matches nothing even when negated, which would allow every tool.
    evaluator, config = ("list", {"values": allowed, "negate": True}) if allowed else ("regex", {"pattern": "^"})
    about = "A tool that is not listed is BLOCKED."
    unlisted = control("unlisted-tools", about, "call", evaluator, config, selector="name")
    yield unlisted | {"action": {"decision": "deny", "message": "This tool is not allowed."}}
    if held := [name for name, rule in rules.items() if rule == "REQUIRES_HITL"]:
        about = "These tools are REQUIRES_HITL."
        yield control("approvals", about, "call", "list", {"values": held}, "steer", selector="name")
