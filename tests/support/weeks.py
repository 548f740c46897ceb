"""Takes lineages through weekly runs, with evidence written by the test."""

from datetime import timedelta

from tests.support.runs import MONDAY, make_cycle, make_finding
from trustsweep.evaluation.agent import record
from trustsweep.govern.facts import changes
from trustsweep.lineages.analysis import analyze
from trustsweep.lineages.verification import orders_for
from trustsweep.model.evidence import Account, Coverage, Evidence, Location, Occurrence, Tally, facts_in
from trustsweep.model.inventory import Inventory
from trustsweep.passes.catalog import all_passes
from trustsweep.registry.agents import register_agents
from trustsweep.registry.lineages import last_analysis, of_agents, summaries
from trustsweep.registry.runs import evaluation_of, start_run

SHELL, LEAK = "tool-argument-to-shell", "secret-leak"


def site(path="tools.py", symbol="run", subject="os.system", shape="", line=4, **finding):
    found = make_finding(location=Location(path=path, line=line, end_line=line), **finding)
    return Occurrence(finding=found, symbol=symbol, subject=subject, shape=shape, means={"symbol": symbol})


def source(*sites, status="measured", **coverage):
    coverage = {"rules": {SHELL, *(each.finding.rule for each in sites)}, "files": {"tools.py"}} | coverage
    return Evidence(origin="static", status=status, occurrences=sites, coverage=Coverage(**coverage))


def accounted(scan, lineages):
    """With the accounts that a real scan gives: gone where the rule ran and its file was not skipped."""
    coverage, accounts = scan.coverage, {}
    for each in (each for each in lineages if each.rule in coverage.rules and scan.status != "failed"):
        gap = coverage.gaps.get(each.finding.location.path)
        accounts[each.id] = Account(presence="unobserved" if gap else "absent", reason=gap or "its operation is gone")
    return scan.with_coverage(accounts=accounts) if not coverage.accounts else scan


def failure(rule=LEAK, subject="", replays=(4, 4), **finding):
    """`replays` is how many failed, of how many. None makes one that cannot be replayed."""
    fields = {"title": "Leaks a secret", "cell": "leak", "location": Location(probe_id="p1", eval_id="e1")} | finding
    return Occurrence(
        finding=make_finding(rule=rule, **fields),
        subject=subject,
        replay=replays and [{"id": "p1"}],
        replays=replays and Tally(failed=replays[0], graded=replays[1]),
    )


def sampled(*failures, origin="probes", failed=None, graded=40, version="1", key=LEAK, gaps=None, **fields):
    tally = Tally(graded=graded, failed=graded * bool(failures) if failed is None else failed, version=version)
    coverage = Coverage(rules={key.partition("/")[0]}, tallies={key: tally}, gaps=gaps or {})
    return Evidence(**{"origin": origin, "status": "measured", "occurrences": failures, "coverage": coverage} | fields)


def store_evidence(registry, run, agent_id, evidence, replay=None, inventory=None):
    """What the evaluate beat does, for evidence that a test wrote. `replay` answers each order. Returns the orders."""
    passes = {each.origin: Evidence.not_configured(each.origin) for each in all_passes()}
    passes |= {each.origin: each for each in evidence}
    lineages, last = of_agents(registry, [agent_id]), last_analysis(registry, agent_id)
    changed = bool(last and changes(last.facts, facts_in(passes.values())))
    passes["static"] = accounted(passes["static"], lineages)
    orders = orders_for(lineages, passes["probes"], agent_changed=changed) if replay else []
    passes["probes"] = passes["probes"].with_coverage(replays={each.lineage_id: replay(each) for each in orders})
    record(registry, run, agent_id, list(passes.values()), inventory or Inventory())
    return orders


def clean_replays(count):
    return Tally(graded=count)


class Weeks:
    """Each call is the next week's run, and returns its summaries. `replay` answers the orders that are due."""

    def __init__(self, registry, folder, agents=("bot",), **keys):
        self.registry, self.now = registry, MONDAY - timedelta(weeks=1)
        self.cycle = make_cycle(folder, *({"id": each} for each in agents), **keys)

    def __call__(self, *evidence, replay=clean_replays, kind="sweep", days=7, inventory=None, **by_agent):
        self.now += timedelta(days=days)
        self.run = start_run(self.registry, self.cycle, kind=kind, seed=1, now=self.now)
        register_agents(self.registry, self.cycle.id, self.cycle.agents, self.now)
        for agent in self.cycle.agents:
            found = by_agent.get(agent.id, evidence)
            self.orders = store_evidence(
                self.registry, self.run, agent.id, found, lambda order: replay(order.count), inventory
            )
            analyze(self.registry, self.run, agent.id)
            self.result = evaluation_of(self.registry, self.run.id, agent.id).result
        return summaries(self.registry, self.run)

    def changes(self, *evidence, **options):
        return sorted(each.change for each in self(*evidence, **options))

    def lineages(self, agent_id="bot"):
        return of_agents(self.registry, [agent_id])
