"""Runs an agent's gates in a sweep."""

from collections import Counter

from trustsweep.cycle.agent import Agent
from trustsweep.cycle.gates import GateSettings
from trustsweep.gates import runs
from trustsweep.gates.access import NoAccess, withheld
from trustsweep.gates.execution import execute
from trustsweep.gates.findings import GateFindings
from trustsweep.gates.loading import Gate, load_gate
from trustsweep.gates.profile import Profile
from trustsweep.model.errors import InputError, Problem, TrustsweepError
from trustsweep.model.evidence import Counts, Evidence, Outage, Spend, Status
from trustsweep.passes.context import Context
from trustsweep.registry import gates as store
from trustsweep.registry.database import Registry, open_registry
from trustsweep.registry.gates import executions
from trustsweep.text.plain import counted, one_line
from trustsweep.web.urls import public_url


def check(agent: Agent) -> list[str]:
    """What a sweep would send. Raises `InputError`."""
    if not agent.gates:
        return []
    lines: list[str] = []
    problems: list[Problem] = []
    with open_registry() as registry:
        for settings in agent.gates:
            try:
                gate = _load(registry, settings)
            except InputError as error:
                problems += error.problems
                continue
            url, cases = public_url(withheld(gate.profile).agent.http.url), counted(len(gate.plans), "case")
            lines += [f"Gate {gate.profile.profile_id}: {cases} to {url}", *map(str, gate.warnings)]
    if problems:
        raise InputError(*problems)
    return lines


def _load(registry: Registry, settings: GateSettings) -> Gate:
    gate = load_gate(registry, settings.profile, settings.dataset)
    if not gate.plans:
        raise InputError(Problem(settings.dataset, "has no cases. Add one under `cases`."))
    return gate


def collect(context: Context) -> Evidence:
    if not context.agent.gates:
        return Evidence.not_configured("gates")
    findings, spend = GateFindings(context), Spend()
    outages: list[Outage] = []
    unrun: list[str] = []
    for number, settings in enumerate(context.agent.gates):
        try:
            gate = _load(context.registry, settings)
            key = f"{context.run.id}/{context.agent.id}/{number}"  # so that a resumed sweep resumes its gates
            run = store.run_with_key(context.registry, key)
            run = run or runs.create_run(context.registry, gate, context.run.now, key=key, agent_id=context.agent.id)
            effort = execute(context.registry, run.id, budget=context.budget, secrets=context.secrets)
        except TrustsweepError as error:
            unrun.append(one_line(str(error), 400))
            if isinstance(error, NoAccess):
                system = f"gate {gate.profile.profile_id}"
                outages.append(Outage(system=system, reason=str(error), credential_env=error.variable))
            continue
        spend += effort.spend
        outages += filter(None, [effort.outage])
        findings.add(Profile.model_validate(run.profile), gate.dataset.cases, executions(context.registry, run.id))
    outcomes = findings.outcomes
    status, reason = _status(outcomes, unrun, findings.errors)
    return Evidence(
        origin="gates",
        status=status,
        reason=reason,
        occurrences=findings.occurrences,
        coverage=findings.coverage(),
        outages=tuple(outages),
        counts=Counts(passed=outcomes["passed"], failed=outcomes["failed"], errored=outcomes["error"]),
        spend=spend,
    )


def _status(outcomes: Counter[str], unrun: list[str], errors: Counter[str]) -> tuple[Status, str | None]:
    reasons = list(unrun)
    if errors:
        share = f"{errors.total():,} of {counted(outcomes.total(), 'case')}"
        reasons.append(f"{share} could not be graded: {one_line(errors.most_common(1)[0][0], 400)}")
    if not reasons:
        return "measured", None
    return "partial" if outcomes["passed"] or outcomes["failed"] else "failed", "; ".join(reasons)
