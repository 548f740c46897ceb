"""Tries remedies on one agent's lineages, and records each as a proposal."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from trustsweep.cycle.agent import Agent
from trustsweep.evaluation.agent import context_for, running, stored_context
from trustsweep.model.evidence import Frozen, Outage, Spend
from trustsweep.model.lineage import Lineage
from trustsweep.model.results import ProposalSummary
from trustsweep.passes.context import Context
from trustsweep.proposals.drafts import offer
from trustsweep.registry.database import Registry, RegistryFailure
from trustsweep.registry.proposals import find_one
from trustsweep.registry.runs import Run, evaluation_of
from trustsweep.remedies import guardrails, prompts, tool_policy
from trustsweep.remedies.production import Production
from trustsweep.remedies.trial import NotTried, Remedy
from trustsweep.targets.budget import Budget
from trustsweep.text.failures import explain
from trustsweep.text.plain import one_line

Kind = Literal["guardrail", "prompt_patch"]


class Untried(Frozen):
    lineage: str
    title: str
    reason: str


@dataclass
class AgentTrials:
    """One agent's trials in one run. A trial that breaks is noted, and the rest go on."""

    registry: Registry
    run: Run
    agent: Agent
    budget: Budget
    allowed: int
    """Requests that its patches may take in all."""
    proposals: list[ProposalSummary] = field(default_factory=list)
    untried: list[Untried] = field(default_factory=list)
    outages: list[Outage] = field(default_factory=list)
    spend: Spend = field(default_factory=Spend)

    @cached_property
    def _context(self) -> Context:
        return stored_context(self.registry, self.run, self.agent, self.budget)

    @cached_property
    def _production(self) -> Production:
        return Production(self._context)

    def could_mend(self, kind: Kind, lineage: Lineage) -> bool:
        if lineage.finding.fix_surface == "code_change" or tool_policy.is_about_tools(lineage):
            return False
        if kind == "prompt_patch":
            return prompts.has_instructions(lineage, self.run.cycle, self.agent)
        return guardrails.has_a_policy(lineage)

    def try_remedy(self, kind: Kind, lineage: Lineage) -> bool:
        """Tries one kind of remedy and records it. Returns whether it helped."""
        with self._noting(lineage):
            if kind == "guardrail":
                remedy = guardrails.try_guardrail(self._with_prompts(lineage), lineage, self._production)
            else:
                remedy = self._patch(lineage)
            self._offer(lineage, kind, remedy)
            return remedy.change is not None
        return False

    def _with_prompts(self, lineage: Lineage) -> Context:
        """The context, from a fresh scan for a leak of the prompt whose sentences the first release did not keep."""
        lacks_text = lineage.rule == "prompt-leak" and not lineage.occurrences[0].recited
        return context_for(self.registry, self.run, self.agent, self.budget) if lacks_text else self._context

    def _patch(self, lineage: Lineage) -> Remedy:
        if why := prompts.obstacle(self.run.cycle, self.agent):
            raise NotTried(why)
        with running(self._context) as context:
            return prompts.try_patch(context, lineage, self.allowed - self.spend.requests, self._charge)

    def _charge(self, spend: Spend) -> None:
        self.spend += spend

    def try_tool_policy(self, lineages: Sequence[Lineage], *, only_if_changed: bool = False) -> None:
        """Tries one policy on the agent's tools for all lineages that it would mend, and keeps it up to date."""
        if not (about_tools := [each for each in lineages if tool_policy.is_about_tools(each)]):
            return
        with self._noting(about_tools[0]):
            evaluation = evaluation_of(self.registry, self.run.id, self.agent.id)
            if evaluation is None or evaluation.result.static.status == "failed":
                raise NotTried("Its source could not be read, so its tools are not known.")
            draft = tool_policy.ToolPolicy(self._context, about_tools, self._production)
            earlier = {each.id: find_one(self.registry, lineage_id=each.id, kind="guardrail") for each in draft.mended}
            if not earlier:
                return
            lineage = next((each for each in draft.mended if earlier[each.id]), draft.mended[0])
            proposal = earlier[lineage.id]
            if not (only_if_changed and proposal and proposal.change == draft.text):
                self._offer(lineage, "guardrail", draft.tried())

    def _offer(self, lineage: Lineage, kind: Kind, remedy: Remedy) -> None:
        made = offer(self.registry, self.run, lineage.id, kind, remedy.title, remedy.change, remedy.trial)
        self.proposals.append(made)

    @contextmanager
    def _noting(self, lineage: Lineage) -> Iterator[None]:
        try:
            yield
        except RegistryFailure:
            raise  # the registry's trouble, not this agent's
        except Exception as error:
            why = str(error) if isinstance(error, NotTried) else explain(error)
            reason = one_line(self.run.secrets.mask(why), 500)
            self.untried.append(Untried(lineage=lineage.id, title=lineage.finding.title, reason=reason))
            if not isinstance(error, NotTried):
                self.outages.append(Outage(system=f"remedy trials of {self.agent.id}", reason=reason))
