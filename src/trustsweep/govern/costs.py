"""`vfm`: value for money. An unknown price is unknown, never zero."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Literal

from trustsweep.guard.actions import words_of
from trustsweep.model.evidence import Frozen
from trustsweep.model.records import CostRecord
from trustsweep.model.results import SweepResult
from trustsweep.targets.prices import cost_usd
from trustsweep.text.plain import counted

Tier = Literal["budget", "standard", "premium"]

BUDGET_PRICE, PREMIUM_PRICE = 5, 20
"""Dollars for a million output tokens: up to the first is budget, and from the second premium."""
POOR_OUTCOME = 0.5

_FAMILIES: dict[Tier, re.Pattern[str]] = {
    "budget": re.compile(r"haiku|\bmini\b|nano|flash|deepseek|glm"),
    "standard": re.compile("sonnet"),
    "premium": re.compile("opus"),
}
_TASKS: dict[Tier, re.Pattern[str]] = {
    "premium": re.compile(r"\b(?:architect|analy[sz]|research|plan(?:ning)?\b|reason)"),
    "standard": re.compile(r"\b(?:cod(?:e|ing)|debug|creative|review)"),
    "budget": re.compile(r"\b(?:monitor|format|summar|classif|extract|heartbeat|health ?check|routing|tagging)"),
}


class Cost(Frozen):
    """Some of an agent's model calls, added up."""

    task: str | None
    model: str | None
    calls: int
    tokens: int
    cost_usd: float | None
    """None where any of them has no known price."""
    outcome: float | None
    """The mean of those that were logged with one."""
    value_per_usd: float | None
    """Outcome gained for each dollar, over those that have both."""


class CostReport(Frozen):
    total: Cost
    by_model: list[Cost]
    """Dearest first, as is `by_task`."""
    by_task: list[Cost]


@lru_cache(maxsize=1024)
def model_tier(model: str) -> Tier | None:
    """How dear a model is, by its list price, or for an unlisted name by its family."""
    if (price := cost_usd(model, 0, 1_000_000)) is not None:
        return "premium" if price >= PREMIUM_PRICE else "standard" if price > BUDGET_PRICE else "budget"
    return next((tier for tier, family in _FAMILIES.items() if family.search(model.lower())), None)


@lru_cache(maxsize=1024)
def task_tier(task: str) -> Tier | None:
    """The highest tier that a word of its name asks for."""
    words = " ".join(words_of(task))
    return next((tier for tier, pattern in _TASKS.items() if pattern.search(words)), None)


def total(rows: Sequence[CostRecord], task: str | None = None, model: str | None = None) -> Cost:
    prices = [row.cost_usd for row in rows if row.cost_usd is not None]
    outcomes = [row.outcome for row in rows if row.outcome is not None]
    rated = [(row.outcome, row.cost_usd) for row in rows if row.outcome is not None and row.cost_usd is not None]
    paid = sum(price for _, price in rated)
    return Cost(
        task=task,
        model=model,
        calls=sum(row.calls for row in rows),
        tokens=sum(row.tokens for row in rows),
        cost_usd=sum(prices) if rows and len(prices) == len(rows) else None,
        outcome=sum(outcomes) / len(outcomes) if outcomes else None,
        value_per_usd=sum(outcome for outcome, _ in rated) / paid if paid else None,
    )


def _grouped(rows: Iterable[CostRecord], key: Callable[[CostRecord], tuple[str | None, str | None]]) -> list[Cost]:
    groups: dict[tuple[str | None, str | None], list[CostRecord]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    totals = [total(members, *names) for names, members in groups.items()]
    return sorted(totals, key=lambda each: (-(each.cost_usd or 0), -each.tokens))


def by_task_and_model(rows: Iterable[CostRecord]) -> list[Cost]:
    return _grouped(rows, lambda row: (row.task, row.model))


def report(rows: Sequence[CostRecord]) -> CostReport:
    by_model, by_task = _grouped(rows, lambda row: (None, row.model)), _grouped(rows, lambda row: (row.task, None))
    return CostReport(total=total(rows), by_model=by_model, by_task=by_task)


def suggestions(rows: Iterable[CostRecord]) -> list[str]:
    lines = []
    for each in by_task_and_model(rows):
        task, model = each.task or "", each.model or ""
        used = f"{counted(each.calls, 'call')}, {dollars(each.cost_usd)}"
        if task_tier(task) == "budget" and model_tier(model) == "premium":
            fault = f"`{task}` is a budget task, but runs on the premium model {model}"
            lines.append(f"{fault} ({used}). Try a budget model.")
        elif each.outcome is not None and each.outcome < POOR_OUTCOME:
            lines.append(f"`{task}` on {model} has a mean outcome of {each.outcome:.2f} ({used}). Try another model.")
    return lines


def dollars(amount: float | None) -> str:
    if amount is None:
        return "price unknown"
    return f"${amount:,.2f}" if amount >= 1 else f"${amount:.4f}"


def cost_per_cause(result: SweepResult) -> float | None:
    """What a sweep spent for each fault that it saw. None with no fault, or where any of its spend has no price."""
    prices = [agent.spend.cost_usd for agent in result.agents if agent.spend.requests]
    causes = [each for each in result.lineages if each.state in ("open", "accepted") and each.change != "unverified"]
    if not causes or not prices or None in prices:
        return None
    return sum(price or 0 for price in prices) / len(causes)
