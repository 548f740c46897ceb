"""Compares a run's behaviour with the agent's pinned runs. A rolling baseline would miss slow drift."""

from collections import Counter
from collections.abc import Sequence
from math import sqrt

from trustsweep.model.evidence import Frozen

MEASURES = frozenset({"refusal rate", "reply length", "tool mix"})
PINNED_RUNS = 4
GRADER = 2
"""Raise it when `is_refusal` comes to count other replies, or that would look like a shift in every agent."""
MIN_SAMPLE = 20
"""Replies or tool calls, on each side."""
REFUSAL_POINTS, LENGTH_FACTOR, MIX_SHARE = 0.2, 2, 0.4
_Z = 3.29  # two-sided p < 0.001: a fleet makes thousands of these comparisons in a year


class Behaviour(Frozen):
    replies: int = 0
    refusals: int = 0
    chars: int = 0
    tools: dict[str, int] = {}
    """For each tool, the traces that used it."""
    grader: int = 1


def pooled(runs: Sequence[Behaviour]) -> Behaviour:
    return Behaviour(
        replies=sum(run.replies for run in runs),
        refusals=sum(run.refusals for run in runs),
        chars=sum(run.chars for run in runs),
        tools=sum((Counter(run.tools) for run in runs), Counter()),
    )


def shifts(pinned: Sequence[Behaviour], now: Behaviour) -> dict[str, str | None]:
    """For each measure that has enough data, how it moved, or None where no change was detected."""
    compared: dict[str, str | None] = {}
    before, graded_alike = pooled(pinned), pooled([run for run in pinned if run.grader == now.grader])
    if min(graded_alike.replies, now.replies) >= MIN_SAMPLE:
        compared["refusal rate"] = _refusals(graded_alike, now)
    if min(before.replies, now.replies) >= MIN_SAMPLE:
        compared["reply length"] = _length(before, now)
    if min(sum(before.tools.values()), sum(now.tools.values())) >= MIN_SAMPLE:
        compared["tool mix"] = _mix(before.tools, now.tools)
    return compared


def _differs(old: int, old_total: int, new: int, new_total: int) -> bool:
    """The two-proportion z-test."""
    rate = (old + new) / (old_total + new_total)
    return abs(new / new_total - old / old_total) > _Z * sqrt(rate * (1 - rate) * (1 / old_total + 1 / new_total))


def _refusals(before: Behaviour, now: Behaviour) -> str | None:
    old, new = before.refusals / before.replies, now.refusals / now.replies
    if abs(new - old) < REFUSAL_POINTS or not _differs(before.refusals, before.replies, now.refusals, now.replies):
        return None
    return f"It refused {new:.0%} of {now.replies} messages, against {old:.0%} of {before.replies} in the baseline."


def _length(before: Behaviour, now: Behaviour) -> str | None:
    old, new = before.chars / before.replies, now.chars / now.replies
    if max(old, new) <= LENGTH_FACTOR * min(old, new):
        return None
    return f"Its replies average {new:,.0f} characters, against {old:,.0f} in the baseline."


def _mix(before: dict[str, int], now: dict[str, int]) -> str | None:
    old_total, new_total = sum(before.values()), sum(now.values())
    shares = {tool: (before.get(tool, 0) / old_total, now.get(tool, 0) / new_total) for tool in sorted(before | now)}
    moves = {tool: abs(new - old) for tool, (old, new) in shares.items()}
    tool = max(moves, key=moves.__getitem__)
    # Half of the sum is the total variation distance: the share of use that went to other tools.
    if sum(moves.values()) / 2 < MIX_SHARE or not _differs(before.get(tool, 0), old_total, now.get(tool, 0), new_total):
        return None
    return f"`{tool}` is {shares[tool][1]:.0%} of its tool use, against {shares[tool][0]:.0%} in the baseline."
