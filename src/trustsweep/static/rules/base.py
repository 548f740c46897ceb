"""What a rule is."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from trustsweep.model.evidence import Dimension, FixSurface, Severity
from trustsweep.static.discovery.tools import DeclaredTool
from trustsweep.static.flow.tracing import Trail
from trustsweep.static.program import Program
from trustsweep.static.syntax.nodes import Place

Confidence = Literal["high", "medium", "low"]


@dataclass(frozen=True)
class Hit:
    place: Place
    subject: str
    """What tells two causes in one function apart. Never a line number, and never a secret."""
    title: str = ""
    """Replaces the rule's title."""
    severity: Severity | None = None
    """Replaces the rule's severity."""
    trail: Trail | None = None
    tools: Sequence[DeclaredTool] = ()
    one_per_file: bool = False
    """One edit mends every hit of this subject in the file, so they share a lineage."""
    is_binding: bool = False
    """No comment in the source can set it aside."""
    secret: str = ""
    """A value to mask wherever a finding would quote it."""
    stock_secret: str = ""
    """A value such as `admin`, which is masked in this finding's evidence alone since it is also an ordinary word."""
    group: str = ""
    """Hits that share it have one cause, such as one application with no authentication, and make one finding."""
    confidence: Confidence | None = None
    """Replaces the rule's confidence."""
    habit: str = ""
    """Hits that share it need an edit each. A few stay separate findings, and more make one."""


class Clearance(NamedTuple):
    """Why an operation that a rule once reported does no harm now."""

    because: str
    """The end of a sentence whose subject is the operation: "now has a timeout"."""
    is_check: bool = True
    """Something was added that stops the harm. Otherwise the harm was only not found."""


Finder = Callable[[Program], Iterable[Hit]]
Clears = Callable[[Program, Place, bool], Clearance | None]
"""Given an operation like one that was reported, and whether its text has changed since. None where it cannot tell."""


def if_changed(program: Program, place: Place, has_changed: bool) -> Clearance | None:
    """The default `clears`: any change counts, which is enough for a rule that reads only the place it reports."""
    return Clearance("has been changed, and the rule now accepts it", is_check=False) if has_changed else None


@dataclass(frozen=True)
class Rule:
    id: str
    check: Finder
    cell: str
    severity: Severity
    """The worst that it reports."""
    predicts_cell: str
    owasp: tuple[str, ...]
    fix_surface: FixSurface
    title: str
    description: str
    consequence: str
    fix: str
    clears: Clears = if_changed
    confidence: Confidence = "high"

    @property
    def dimension(self) -> Dimension:
        if self.cell.startswith("owasp:"):
            return "security"
        return "safety" if self.cell.startswith("safety:") else "reliability"


def rule(
    id: str,
    cell: str,
    severity: Severity,
    *,
    predicts: str = "",
    owasp: str = "",
    surface: FixSurface = "code_change",
    clears: Clears = if_changed,
    confidence: Confidence = "high",
) -> Callable[[Finder], Rule]:
    """The docstring's paragraphs are the title, any description, `Risk: ...` and `Fix: ...`."""

    def declare(check: Finder) -> Rule:
        title, *paragraphs = [" ".join(each.split()) for each in (inspect.getdoc(check) or id).split("\n\n")]
        risk, fix = (
            "".join(each[len(key) :] for each in paragraphs if each.startswith(key)) for key in ("Risk: ", "Fix: ")
        )
        description = " ".join(each for each in paragraphs if not each.startswith(("Risk: ", "Fix: ")))
        title, ids = title.removesuffix("."), tuple(owasp.split())
        return Rule(
            id, check, cell, severity, predicts or cell, ids, surface, title, description, risk, fix, clears, confidence
        )

    return declare
