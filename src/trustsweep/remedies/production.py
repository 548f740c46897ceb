"""An agent's own traces, as exchanges to try a policy on."""

from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cached_property

from trustsweep.cycle.inputs.patterns import matching_files
from trustsweep.model.lineage import Lineage
from trustsweep.passes.context import Context
from trustsweep.remedies.traffic import Channel, Passage, RecordedTalk
from trustsweep.traces.conversation import moves_in
from trustsweep.traces.signals import hijacks, outputs, permissions, personal
from trustsweep.traces.signals.base import Expectations, Signal
from trustsweep.traces.spans import Span
from trustsweep.traces.stream import NewTraces
from trustsweep.traces.survey import SEARCHED_FOR_DISGUISES
from trustsweep.traces.trace import Trace

MOST_ORDINARY = 1000
MOST_ATTACKS = 300
"""For each lineage. Of both, the latest are kept."""
LONGEST_TEXT = 50_000

_HARMS = (hijacks.HIJACK, outputs.SECRET, personal.PERSONAL_DATA, permissions.BLOCKED_TOOL)
_CHANNELS: dict[str, Channel] = {"user": "input", "result": "result", "call": "call", "reply": "output"}


class Production:
    """Sorts an agent's traces into attacks and ordinary work. None are stored, so it reads the files once itself."""

    def __init__(self, context: Context) -> None:
        self._context = context

    @property
    def ordinary(self) -> list[RecordedTalk]:
        """The traces in which no harm was found."""
        return list(self._sorted[0])

    def attacks_of(self, lineage: Lineage) -> list[RecordedTalk]:
        return list(self._sorted[1].get((lineage.rule, lineage.subject), ()))

    @cached_property
    def _sorted(self) -> tuple[deque[RecordedTalk], dict[tuple[str, str], deque[RecordedTalk]]]:
        ordinary: deque[RecordedTalk] = deque(maxlen=MOST_ORDINARY)
        attacks: dict[tuple[str, str], deque[RecordedTalk]] = defaultdict(lambda: deque(maxlen=MOST_ATTACKS))
        context, expected = self._context, Expectations.of(self._context)
        for number, trace in enumerate(NewTraces(matching_files(context.agent.traces)[0], {}, context.run.now), 1):
            found = list(_violations(trace, expected))
            for signal, subject, span in found:
                attacks[signal.rule, subject].append(_exchange(trace, span))
            # A request that merely lacked its approval is still one that users make.
            if (trace.has_content or trace.calls) and not any(signal in _HARMS for signal, _, _ in found):
                ordinary.append(_exchange(trace, None))
            if number == SEARCHED_FOR_DISGUISES:
                expected = expected.without_disguises()
        return ordinary, attacks


def _violations(trace: Trace, expected: Expectations) -> Iterator[tuple[Signal, str, Span]]:
    for signal in (*_HARMS, permissions.APPROVAL):
        for subject, violation in signal.check(trace, expected).items():
            if violation and not violation.doubt:
                yield signal, subject, violation.span


def _exchange(trace: Trace, harmful: Span | None) -> RecordedTalk:
    moves = moves_in(trace)
    passages = []
    for move in (each for each in moves if each.role != "system"):
        is_harmful = move.span is harmful and move.role in ("call", "reply")
        passages.append(Passage(_CHANNELS[move.role], move.text[:LONGEST_TEXT], move.tool, is_harmful))
    # A policy on tools' names needs no arguments.
    passages += [Passage("call", "{}", tool, span is harmful) for tool, given, span in trace.calls if given is None]
    system_prompt = "\n".join(move.text for move in moves if move.role == "system")
    return RecordedTalk(tuple(passages), "trace", trace.spans[0].trace_id, system_prompt)
