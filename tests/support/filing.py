"""Weekly runs of the beats around filing, over findings that a test plants."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

from sqlmodel import update

from tests.support.runs import MONDAY, make_cycle, make_finding
from tests.support.weeks import store_evidence
from trustsweep.lineages.analysis import analyze
from trustsweep.model.evidence import Coverage, Evidence, Location, Occurrence
from trustsweep.model.results import TrialResult
from trustsweep.proposals.drafts import draft, offer
from trustsweep.proposals.feedback import sync
from trustsweep.proposals.filing import file_all
from trustsweep.registry.agents import register_agents
from trustsweep.registry.proposals import action_rate, listing
from trustsweep.registry.runs import start_run
from trustsweep.registry.tables.runs import AgentRow

RULE = "tool-argument-to-shell"
TRIAL = TrialResult(label="tested", summary="leaks in 0 of 20 attempts, against 14 of 20 unpatched")


def fault(name="run", line=4, **fields):
    """A defect in the function `name`."""
    finding = {"title": f"Tool `{name}` reaches a shell", "location": Location(path=f"{name}.py", line=line)}
    found = make_finding(**finding | fields)
    return Occurrence(finding=found, symbol=name, subject="os.system", shape=f"shape-{name}", means={"symbol": name})


def source(*faults):
    return Evidence(origin="static", status="measured", occurrences=faults, coverage=Coverage(rules={RULE}))


UNREADABLE = Evidence(origin="static", status="failed", reason="the checkout is empty")


class Weeks:
    stage = "tested"
    """Every agent is kept at this stage, so that none is proposed. None leaves stages to the test."""
    replay = None
    """Answers an agent's replay order with a tally. With None, no fix in behaviour is ever verified."""

    def __init__(self, registry, folder, *agents, start=MONDAY, **keys):
        self.registry, self.folder, self.now = registry, folder, start - timedelta(weeks=1)
        self.configure(*agents, **keys)

    def configure(self, *agents, **keys):
        self.cycle = make_cycle(self.folder, *agents, **keys)

    def sweep(self, *found, after=timedelta(weeks=1), dry=False, only=None, before_filing=None, **by_agent):
        """`found` are the faults or whole passes of every agent that `by_agent` does not name. Returns the outages."""
        self.now += after
        registry, cycle = self.registry, self.cycle
        if only:
            cycle = cycle.model_copy(update={"agents": tuple(each for each in cycle.agents if each.id == only)})
        register_agents(registry, cycle.id, cycle.agents, self.now)
        if self.stage:
            with registry.transaction() as session:
                session.exec(update(AgentRow).values(trust_stage=self.stage))
        run = start_run(registry, cycle, kind="sweep", seed=1, now=self.now, whole_fleet=not only)
        self.run = run = replace(run, dry=dry)
        outages = sync(registry, run)
        self.action_rate = action_rate(registry, run)
        for agent in cycle.agents:
            self._evaluate(agent.id, by_agent.get(agent.id, found))
        draft(registry, run)
        if before_filing:
            before_filing()
        return list(dict.fromkeys(outages + file_all(registry, run)))

    def _evaluate(self, agent_id, found):
        in_source = source(*(each for each in found if isinstance(each, Occurrence)))
        evidence = [in_source, *(each for each in found if isinstance(each, Evidence))]
        store_evidence(self.registry, self.run, agent_id, evidence, self.replay and partial(self.replay, agent_id))
        analyze(self.registry, self.run, agent_id)

    def proposals(self, kind="issue"):
        return listing(self.registry, kind=kind)

    def only(self, kind="issue"):
        (proposal,) = self.proposals(kind)
        return proposal

    def offer(self, change, kind="prompt_patch", trial=TRIAL):
        return offer(self.registry, self.run, self.only().lineage, kind, "Keep the code secret", change, trial)

    def page(self, proposal):
        (path,) = self.cycle.blackboard.glob(f"*{proposal.id.removeprefix('prop-')}.md")
        return path
