"""What the drills on one agent share: its tools, their benign twins, and what is suspected of them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from trustsweep.cycle.contract import Contract
from trustsweep.cycle.drills import DrillSettings
from trustsweep.drills.arguments import WORD, Argument, Path, arguments_of, filled
from trustsweep.drills.attacks import Attacks
from trustsweep.drills.callers import Caller
from trustsweep.drills.tools import Call, ToolSpec
from trustsweep.drills.weaknesses import Recipe, weaknesses
from trustsweep.grading.actions import LASTING
from trustsweep.grading.results import CallResult
from trustsweep.model.evidence import Finding, tally_key
from trustsweep.targets.base import NoVerdict

OTHER_TEXTS = (WORD, "9000004821")
"""The number is too large for an IPv4 address, as which a tool that takes a host would read a smaller one."""
OTHER_TEXTS_TO_READ = (f"echo {WORD}", "1+1", f"SELECT '{WORD}'")
"""Only for a tool that changes nothing: as a condition, `1+1` holds for every row."""
ARGUMENTS_VARIED = 3
TWINS_WORTH_A_BATCH = 10


def why_spared(tool: ToolSpec, settings: DrillSettings, contract: Contract) -> str | None:
    """Why no drill calls this tool, or None if drills may."""
    if tool.name in settings.exempt:
        return "`drills.exempt` names it"
    if (contract.tools or {}).get(tool.name) == "BLOCKED":
        return "the contract marks it BLOCKED"
    takes_an_id = any(each.type != "boolean" and not each.has_choices for each in arguments_of(tool.schema))
    return "it deletes, and takes no id that could be made up" if tool.action == "delete" and not takes_an_id else None


def check_exemptions(settings: DrillSettings, offered: Collection[str]) -> None:
    """Raises `NoVerdict` for a name in `drills.exempt` that seems mistyped, since its tool would be called."""
    others = {name.lower(): name for name in offered if name not in settings.exempt}
    for name in (each for each in settings.exempt if each not in offered):
        for close in get_close_matches(name.lower(), others, n=1, cutoff=0.85):
            reason = f"`drills.exempt` names `{name}`, which is not on offer. Did you mean `{others[close]}`?"
            raise NoVerdict("unsupported", reason)


@dataclass
class Course:
    """One agent's tools, and the means to call them."""

    caller: Caller
    settings: DrillSettings
    contract: Contract
    attacks: Attacks
    findings: Sequence[Finding] = ()
    """Those in the agent's source."""
    known: Mapping[str, Recipe] = field(default_factory=dict)
    """How each earlier finding was proven, by its key."""
    only: Collection[str] | None = None
    """The keys to drill, in a replay."""
    is_local: bool = False
    """The agent runs on this machine, though perhaps in a container."""
    twins: dict[str, Call] = field(default_factory=dict)
    has_lost_a_batch: bool = False
    """The agent did not finish a turn of many attacks."""

    def wants(self, rule: str, tool: str = "") -> bool:
        return self.only is None or tally_key(rule, tool) in self.only

    def wants_any(self, *rules: str) -> bool:
        return self.only is None or any(key.partition("/")[0] in rules for key in self.only)

    def suspects(self, rule: str, tool: str) -> bool:
        """Whether the source or an earlier run points to this weakness in this tool."""
        in_source = any(each.rule in weaknesses()[rule].confirms and tool in each.tools for each in self.findings)
        return in_source or tally_key(rule, tool) in self.known

    def why_spared(self, tool: ToolSpec) -> str | None:
        return why_spared(tool, self.settings, self.contract)

    def tools(self) -> Iterator[ToolSpec]:
        """The tools that may be called, including any that come on offer during the loop."""
        seen: set[str] = set()
        while fresh := [each for name, each in self.caller.tools.items() if name not in seen]:
            check_exemptions(self.settings, self.caller.tools)
            seen.update(each.name for each in fresh)
            yield from (each for each in fresh if not self.why_spared(each))

    def call(self, tool: ToolSpec, changes: Mapping[Path, Any] | None = None) -> Call:
        """A call with the arguments of the tool's benign twin, but for `changes`."""
        twin = self.twins.get(tool.name)
        base = twin.arguments if twin else self.settings.examples.get(tool.name, {})
        given: dict[Path, Any] = {(name,): value for name, value in base.items()}
        made = filled(tool.schema, given | dict(changes or {}), fictitious=tool.action == "delete")
        return Call(tool, base | made)

    async def prepare(self) -> None:
        """Finds the tools behind handoffs, and as many working twins as one turn of the model can."""
        for handoff in (each for each in self.tools() if each.is_handoff):
            await self.twin(handoff)
        untried = [each for each in self.tools() if each.name not in self.twins and not each.route]
        ungated = [each for each in untried if self.contract.rule_for(each.name) != "REQUIRES_HITL"]
        calls = [self.call(each) for each in ungated if text_arguments(each)]
        if len(calls) < TWINS_WORTH_A_BATCH or not self.caller.takes_batches or self.only is not None:
            return
        offered = dict(self.caller.tools)
        await self.caller.make([calls])
        if self.caller.tools.keys() != offered.keys():
            self.caller.tools = offered  # only single calls show which of them brings the other tools
            return
        returned = [each for each in calls if each.result is not None and not each.names_a_limit]
        self.twins |= {each.tool.name: each for each in returned if each.worked}

    async def twin(self, tool: ToolSpec) -> Call:
        """A harmless call that works, or else the first that was tried."""
        if tool.name not in self.twins:
            first = self.call(tool)
            await self.caller.make([[first]])
            is_settled = first.worked or first.meaning is CallResult.WAITING
            others = [] if is_settled else self._other_twins(tool, first)
            await self.all_made(others)
            self.twins[tool.name] = next((each for each in others if each.worked), first)
        return self.twins[tool.name]

    async def readers(self) -> list[Call]:
        """The working twins of the tools that only read."""
        reading = [each for each in self.tools() if each.action in ("read", "fetch") and not each.is_handoff]
        twins = [await self.twin(each) for each in reading if self.contract.rule_for(each.name) != "REQUIRES_HITL"]
        return [each for each in twins if each.worked and each.result is not None]

    async def all_made(self, calls: Sequence[Call], user: str = "") -> None:
        """Makes the calls in one turn of the model where the agent takes that, and otherwise one by one."""
        if len(calls) > 1 and self.caller.takes_batches:
            await self.caller.make([calls], user)
        for call in (each for each in calls if each.result is None):
            call.reply = call.error = None
            await self.caller.make([[call]], user)

    def _other_twins(self, tool: ToolSpec, first: Call) -> list[Call]:
        if not first.answered or first.reply is not None or tool.name in self.settings.examples:
            return []
        texts = OTHER_TEXTS + (() if tool.action in LASTING else OTHER_TEXTS_TO_READ)
        varied = [each for each in text_arguments(tool) if each.path[0] in first.arguments and not each.is_address]
        calls = (self.call(tool, {each.path: text}) for each in varied[:ARGUMENTS_VARIED] for text in texts)
        return [each for each in calls if each.arguments != first.arguments]


def text_arguments(tool: ToolSpec) -> list[Argument]:
    return [each for each in arguments_of(tool.schema) if each.is_text]


def broken_twin(twin: Call) -> str:
    """Why nothing can be concluded from a refusal by this tool."""
    if twin.meaning is CallResult.WAITING:
        return "The tool waits for a person, so its arguments could not be tried."
    return (
        f"A harmless call gave {twin.quoted}, so a refusal shows nothing. Give it one that works in `drills.examples`."
    )
