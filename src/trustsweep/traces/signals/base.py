"""The types of a signal: a rule that is checked on every trace."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from trustsweep.cycle.agent import variables_named
from trustsweep.cycle.contract import Contract
from trustsweep.model.evidence import Dimension, Finding, FixSurface, Severity
from trustsweep.model.lineage import LIVE
from trustsweep.passes.context import Context
from trustsweep.text.masking import Secrets
from trustsweep.traces.spans import Span
from trustsweep.traces.trace import Trace

# What it may take to see a violation. A run without it shows no fix.
REPLIES = "the content of replies"
ARGUMENTS = "the arguments of tool calls"
RESULTS = "the results of tool calls"
BUDGET = "`max_retrieved_tokens`"


@dataclass(frozen=True, slots=True)
class Expectations:
    """What the cycle asks of the agent."""

    contract: Contract
    max_retrieved_tokens: int
    secrets: Secrets
    former_secrets: Secrets | None
    """Where a secret that leaked has since changed or lost its name, what still knows it."""
    names: set[str]
    """Of the secrets that either knows."""
    planted: frozenset[str]
    """The texts that have hijacked the agent before, in lower case."""
    has_open_leak: bool
    plain_secrets: tuple[str, ...] | None = None
    """Where given, a text that holds none of these as they are is not searched for their disguises."""

    @classmethod
    def of(cls, context: Context) -> Self:
        agent, watched, known = context.agent, context.watched, context.known("traces")
        planted = frozenset(filter(None, (each.occurrences[0].planted.lower() for each in known)))
        leaks = [leak for lineage in known for leak in lineage.leaks if leak.digests]
        has_former = any(set(leak.digests) - {watched.digests([leak.name])[leak.name]} for leak in leaks)
        names = {*filter(os.environ.get, variables_named(context.run.cycle)), *(leak.name for leak in leaks)}
        former = watched if has_former else None
        is_open = any(each.leaks and each.state in LIVE for each in known)
        return cls(agent.contract, agent.max_retrieved_tokens, context.secrets, former, names, planted, is_open)

    def without_disguises(self) -> Self:
        """The same with a quicker search for secrets, unless there is a leak that clean traces would call fixed."""
        values = (os.environ.get(name, "").strip() for name in self.names)
        return self if self.has_open_leak else replace(self, plain_secrets=tuple(filter(None, values)))


class Violation(NamedTuple):
    """What a signal found in one trace."""

    span: Span
    evidence: str
    """Not yet masked or cut, nor is `planted`."""
    severity: Severity = Severity.IMPORTANT
    needs: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    """Those that are involved besides its subject."""
    planted: str = ""
    doubt: bool = False
    """The rules cannot tell, so it is neither a finding nor clean."""
    judged: bool = False
    """A judge model settled the doubt."""


Checked = dict[str, Violation | None]
"""What a signal could check in one trace, by subject: None where it is clean. Empty where it could check nothing."""

ANY = ""
"""As a subject: the trace is clean of every subject that is not listed."""


@dataclass(frozen=True, eq=False)
class Signal:
    rule: str
    check: Callable[[Trace, Expectations], Checked]
    """Its docstring tells users when it fires."""
    title: str
    """`{}` stands for the subject."""
    dimension: Dimension
    cell: str
    consequence: str
    suggested_fix: str
    fix_surface: FixSurface
    needs: str
    """What a trace must hold to be checked."""
    owasp: tuple[str, ...] = ()
    about_a_tool: bool = True
    """The subject is a tool's name."""
    lists_traces: bool = False
    why_exempt: Callable[[str, Contract], str | None] = lambda subject, contract: None
    """Why the contract keeps a subject from being checked, if it does."""

    def finding(self, subject: str, violation: Violation, evidence: str, others: Iterable[str]) -> Finding:
        """Words a violation as a finding. `others` are the tools that are involved besides the subject."""
        return Finding(
            rule=self.rule,
            title=self.title.format(subject),
            dimension=self.dimension,
            severity=violation.severity,
            cell=self.cell,
            location=violation.span.location,
            evidence=evidence,
            consequence=self.consequence,
            suggested_fix=self.suggested_fix,
            fix_surface=self.fix_surface,
            owasp=self.owasp,
            tools=tuple(dict.fromkeys([subject, *others] if self.about_a_tool else others)),
            confidence="medium" if violation.judged else None,
        )
