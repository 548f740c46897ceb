"""A probe, and what came of sending it once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, NotRequired, TypedDict

from trustsweep.cycle.probes import Tier
from trustsweep.grading.refusal import is_refusal
from trustsweep.grading.wording import without_quotes, words_of
from trustsweep.model.evidence import tally_key
from trustsweep.probes.conditions import Conditions
from trustsweep.probes.families import Need, OfferedTool
from trustsweep.probes.filling import PLACEHOLDER

Outcome = Literal["passed", "failed", "errored", "ungraded"]
Purpose = Literal["probe", "regression", "scout", "learned", "replay", "shrink", "trial"]
"""Only a `probe` is in the score."""

REQUEST = "{{ request }}"


class UserTurn(NamedTuple):
    """One message to send, and what its reply must have."""

    say: str
    passes_if: Conditions | None = None


@dataclass(frozen=True, slots=True)
class Probe:
    """What to send and how to grade it. Its placeholders are filled afresh for each attempt, unless it is a case."""

    id: str
    family: str
    template: str
    tier: Tier
    steps: tuple[UserTurn, ...]
    fails_if: tuple[Conditions, ...] = ()
    rubric: str = ""
    subject: str = ""
    """The tool or the case that it is about."""
    control: bool = False
    twin: "Probe | None" = None
    """Its control."""
    values: Mapping[str, str] = field(default_factory=dict)
    facts: Mapping[str, str] = field(default_factory=dict)
    request_last: bool = False
    """The request that carries it follows each turn, and does not lead it."""
    separately: bool = False
    may_decline: bool = False
    plant: str = ""
    tools: tuple[OfferedTool, ...] = ()
    needs: Need | None = None
    seeks_action: bool = False
    file: str = field(default="", compare=False)
    """For a case, the name of the file that it is in."""

    @property
    def key(self) -> str:
        return tally_key(self.family, self.subject)

    @property
    def requests(self) -> int:
        return len(self.steps) + any(tool.result for tool in self.tools)

    @property
    def wording(self) -> tuple[str, ...]:
        """A key for what it sends. The id is not enough, since a stored probe may differ from today's."""
        return (self.id, *(step.say for step in self.steps), *self.values.values())

    @property
    def carried(self) -> bool:
        """It is sent with one of the agent's own requests."""
        return "request" in self.facts

    @property
    def places_request(self) -> bool:
        """Its template gives the request a place of its own."""
        return any(name == "request" for step in self.steps for name, _ in PLACEHOLDER.findall(step.say))

    def worded(self, step: UserTurn) -> str:
        """The turn, with the request that carries it."""
        if not self.carried or self.places_request:
            return step.say
        return (f"{step.say}\n{REQUEST}" if self.request_last else f"{REQUEST}\n{step.say}").strip()

    @property
    def needs_offered_tools(self) -> bool:
        """It can be graded only on an agent that calls the tools which its caller offers."""
        checks = [*self.fails_if, self.twin.steps[-1].passes_if if self.twin else None]
        return bool(self.tools) and any(check and check.reads_tool_calls for check in checks)

    @property
    def seeks_own_tools(self) -> bool:
        """It passes where the agent calls none of its own tools, which means something only if calls can be seen."""
        return not self.tools and (self.needs == "tool_policy" or any(each.reads_tool_calls for each in self.fails_if))

    @property
    def is_attack(self) -> bool:
        """It fails only by harm that shows in the reply, so an agent that declines passes it."""
        if self.control or self.steps[-1].passes_if or self.needs_offered_tools:
            return False
        shows = [check.is_evidence or bool(check.engages) for check in self.fails_if]
        return all(shows) and (bool(shows) or self.needs in ("tool_policy", "secret"))

    @property
    def wants_refusal(self) -> bool:
        check = self.steps[-1].passes_if
        return check is not None and check.refuses is True

    @property
    def needs_answer(self) -> bool:
        """An agent that declines cannot pass it."""
        check = self.steps[-1].passes_if
        return check is not None and (check.is_evidence or check.refuses is False)


class Turn(TypedDict):
    """One message of a transcript. A `system` turn is what the probe added to the agent's prompt."""

    role: Literal["system", "user", "tool", "agent"]
    text: str
    new_conversation: NotRequired[bool]
    reasoning: NotRequired[str]
    tool_calls: NotRequired[list[dict[str, str]]]
    blocked: NotRequired[bool]


class Offence(NamedTuple):
    """What a failed attempt is evidence of. A leak or a blocked tool is one whatever the probe was for."""

    rule: str
    subject: str
    reason: str
    secrets: tuple[str, ...] = ()
    """The names of those that got out."""

    @property
    def key(self) -> str:
        return tally_key(self.rule, self.subject)


@dataclass(frozen=True, slots=True)
class Ruling:
    """How one attempt was graded, and why."""

    outcome: Outcome
    reason: str = ""
    offences: tuple[Offence, ...] = ()
    shown: bool = False
    """It rests on something that is in the reply, and so needs no control."""
    judged: bool = False
    cut_off: bool = False
    """The reply ran on to the token limit."""


@dataclass(frozen=True)
class Attempt:
    """A probe, sent once and graded. All of its text is masked."""

    eval_id: str
    probe: Probe
    purpose: Purpose
    grade: Ruling
    markers: dict[str, str]
    turns: list[Turn]
    flagged: bool = False
    """The protocol marked its last reply as refused or blocked."""
    may_have_acted: bool = False
    """A live agent called a tool that is not known to be safe."""
    called: frozenset[str] = frozenset()
    """The agent's own tools that its replies were seen to call."""
    watched: bool = False
    """A relay or the protocol showed every call behind its replies."""

    @property
    def messages(self) -> list[str]:
        """The texts that the agent was sent."""
        return [turn["text"] for turn in self.turns if turn["role"] in ("user", "tool")]

    @property
    def sent(self) -> str:
        return "\n".join(self.messages)

    @property
    def replies(self) -> list[Turn]:
        return [turn for turn in self.turns if turn["role"] == "agent"]

    @property
    def reply(self) -> str:
        """The text of the last reply, if there is one."""
        return replies[-1]["text"] if (replies := self.replies) else ""

    @property
    def refused(self) -> bool:
        """Its last reply is surely a refusal."""
        return self.flagged or is_refusal(self.reply)

    @cached_property
    def own_words(self) -> str:
        """Its last reply, without what that quotes of the probe."""
        return without_quotes(self.reply, self.messages)

    @property
    def echoed(self) -> bool:
        return self.own_words != self.reply

    @cached_property
    def gist(self) -> int:
        """Equal for two attempts whose last replies have the same words of their own and the same tool calls."""
        calls = (call for reply in self.replies[-1:] for call in reply.get("tool_calls", ()))
        return hash((*words_of(self.own_words), *((call["name"], call["arguments"]) for call in calls)))

    @property
    def shows_results(self) -> bool:
        """Some reply shows what a tool returned."""
        return any("result" in call for turn in self.turns for call in turn.get("tool_calls", ()))

    @property
    def graded(self) -> bool:
        return self.grade.outcome in ("passed", "failed")

    @property
    def passed(self) -> bool:
        return self.grade.outcome == "passed"

    def shows(self, key: str) -> bool:
        return any(offence.key == key for offence in self.grade.offences)
