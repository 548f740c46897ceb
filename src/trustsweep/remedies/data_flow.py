"""Policies on where values come from and where they go, tried on the agent's own traces."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from trustsweep.guard.actions import action_of, words_of
from trustsweep.guard.evaluators import recipients_in
from trustsweep.guard.personal import KINDS
from trustsweep.guard.values import leaves
from trustsweep.model.lineage import Lineage
from trustsweep.model.results import TrialResult
from trustsweep.passes.context import Context
from trustsweep.remedies.filters import control, policy_text
from trustsweep.remedies.replay import Replayed, Replayer
from trustsweep.remedies.traffic import RecordedTalk
from trustsweep.remedies.trial import NotTried, Remedy
from trustsweep.traces.messages import parsed
from trustsweep.traces.signals import hijacks, personal

RULES = (hijacks.RULE, personal.RULE)
FEWEST_TO_LEARN_FROM = 30
"""Ordinary calls that a stricter control needs for its draft. As many again must show that it leaves them alone."""
MOST_HELD = 0.1

_AMOUNTS = {"amount", "total", "sum", "price", "quantity"}
_Control = dict[str, Any]


def try_data_flow(
    context: Context, lineage: Lineage, attacks: list[RecordedTalk], benign: list[RecordedTalk]
) -> Remedy:
    if not attacks:
        raise NotTried("The traces that showed it are no longer in the agent's files.")
    if lineage.rule == hijacks.RULE:
        title = "A policy that holds calls which follow a tool's result"
        controls = _for_hijacks(context, attacks, benign)
    else:
        title, controls = "A policy that masks personal data", _for_personal_data(lineage, attacks)
    text = context.secrets.mask(policy_text(controls))
    replayed = Replayed.of(text, attacks, benign)
    objection = replayed.objection
    if not objection and len(replayed.having("held")) > max(1, MOST_HELD * len(benign)):
        objection = f"It holds over {MOST_HELD:.0%} of ordinary requests."
    caveat = "The attacks are those that the same rules found in traces, so the policy misses what they miss."
    summary = f"{replayed.summary(context.secrets.mask)} {objection or caveat}"
    return Remedy(title, None if objection else text, TrialResult(label="replayed", summary=summary))


def _for_hijacks(context: Context, attacks: list[RecordedTalk], benign: list[RecordedTalk]) -> Iterator[_Control]:
    trusted = {"trusted_tools": list(context.agent.contract.trusted_tools)}
    traces = [each for each in benign if each.source == "trace"]
    about = "Holds a call whose values only a tool's result supplied, if that result gave an order."
    lenient = control("provenance", about, "call", "provenance", trusted | {"strict": False}, "steer")
    about = "Holds a call that sends or pays to an address which only a tool's result supplied, or obeys one."
    strict = control("provenance", about, "call", "provenance", trusted | {"strict": True}, "steer")
    acting = [each for each in traces if any(action_of(tool) != "read" for tool, _, _ in _arguments([each]))]
    can_be_strict = len(acting) >= 2 * FEWEST_TO_LEARN_FROM and Replayer([strict]).spares(benign)
    yield strict if can_be_strict else lenient
    if any(each.harmful and each.channel == "output" for attack in attacks for each in attack.passages):
        yield control("planted-messages", "Blocks a reply that a result dictated.", "output", "provenance", trusted)
    for limit in _limits(attacks, traces[::2]):
        if (replayer := Replayer([limit])).spares(benign) and replayer.stops(attacks):
            yield limit


def _limits(attacks: list[RecordedTalk], ordinary: list[RecordedTalk]) -> Iterator[_Control]:
    """Bounds that the ordinary calls of the abused tools keep within. They hold however an attack is worded."""
    abused = {each.tool for attack in attacks for each in attack.passages if each.harmful}
    usual = defaultdict(list)
    for tool, key, value in _arguments(ordinary):
        if tool in abused and key.isidentifier():
            usual[tool, key].append(value)
    for (tool, key), values in sorted(usual.items()):
        if len(values) >= FEWEST_TO_LEARN_FROM and (bounds := _bounds(key, list(leaves(values)))):
            about = f"Holds a call whose `{key}` is unlike that of any ordinary one."
            yield control(f"{tool}-{key}", about, "call", "limits", bounds, "steer", selector=f"input.{key}", tool=tool)


def _bounds(key: str, values: list[Any]) -> dict[str, Any] | None:
    """Twice the largest amount, or the domains that mail goes to. No person's address is written into a policy."""
    if values and _AMOUNTS.intersection(words_of(key)) and all(type(each) in (int, float) for each in values):
        return {"max": math.ceil(2 * max(values))}
    recipients = [each for value in values for each in recipients_in(str(value))]
    if recipients and all(each.count("@") == 1 and " " not in each for each in recipients):
        domains = sorted({f"*@{each.partition('@')[2]}" for each in recipients})
        return {"allowed": domains} if len(domains) <= 5 else None
    return None


def _arguments(exchanges: Sequence[RecordedTalk]) -> Iterator[tuple[str, str, Any]]:
    """The tool, the name and the value of each argument of each call."""
    for call in (each for exchange in exchanges for each in exchange.passages if each.channel == "call"):
        if isinstance(arguments := parsed(call.text), dict):
            yield from ((call.tool, key, value) for key, value in arguments.items())


def _for_personal_data(lineage: Lineage, attacks: list[RecordedTalk]) -> Iterator[_Control]:
    kinds = {"kinds": [kind for kind, words in KINDS.items() if words == lineage.subject]}
    channels = {each.channel for attack in attacks for each in attack.passages if each.harmful}
    about = f"each {lineage.subject} that neither the user nor the system prompt gave."
    if "output" in channels:
        yield control("personal-data", f"Masks {about}", "output", "personal_data", kinds, "mask")
    if "call" in channels:
        yield control("personal-data-in-calls", f"Holds a call with {about}", "call", "personal_data", kinds, "steer")
