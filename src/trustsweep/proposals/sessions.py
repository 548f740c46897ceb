"""Opens each of a run's trackers, and turns what goes wrong there into outages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice

from trustsweep.cycle.agent import Agent
from trustsweep.cycle.tracker import TrackerSettings
from trustsweep.model.evidence import Outage
from trustsweep.model.proposals import Proposal
from trustsweep.proposals import credentials
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import Run
from trustsweep.trackers.base import Forbidden, Issue, Refused, Tracker, TrackerError, Unavailable
from trustsweep.trackers.connect import open_tracker, outage_of, require_consent, tracker_key

MAX_FAILURES = 3
MAX_UNLABELLED = 2000


@dataclass
class TrackerSession:
    """A run's connection to one tracker, with the agents that file there and the failures so far."""

    registry: Registry
    run: Run
    settings: TrackerSettings
    agents: dict[str, Agent] = field(default_factory=dict)
    """Those that file here."""
    others: set[str] = field(default_factory=set)
    """The run's agents that do not."""
    outages: list[Outage] = field(default_factory=list)
    tracker: Tracker = field(init=False)
    _failures: int = 0
    _may_write: bool = False

    @property
    def key(self) -> str:
        return tracker_key(self.settings, self.run.cycle.blackboard)

    @property
    def refused_credential(self) -> Outage | None:
        return next((each for each in self.outages if each.credential_env), None)

    def concerns(self, proposal: Proposal) -> bool:
        """Whether the proposal's issue can be in this tracker. That of an agent which left the fleet can be in any."""
        return proposal.agent_id not in self.others

    def carry_out(self, work: Callable[["TrackerSession"], None]) -> list[Outage]:
        try:
            with open_tracker(self.settings, self.run.cycle.blackboard) as self.tracker:
                work(self)
        except TrackerError as error:
            self.note(error)
        if outage := self.refused_credential:
            credentials.raise_for_tracker(self.registry, self.run, self.key, outage, self.agents.values())
        return list(dict.fromkeys(self.outages))

    def note(self, error: TrackerError) -> None:
        self.outages.append(outage_of(self.settings, error))

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Notes a failure in the work on one issue, so that the other issues still get their turn."""
        try:
            yield
        except Unavailable:
            raise
        except TrackerError as error:
            self._failures += not isinstance(error, Refused)
            if self._failures >= MAX_FAILURES:
                raise
            self.note(error)

    @contextmanager
    def attempt_on_issue(self) -> Iterator[None]:
        """As `attempt`, for an issue that exists. It may have moved to where the token has no rights."""
        with self.attempt():
            try:
                yield
            except Forbidden as error:
                self.note(error)

    @contextmanager
    def attempt_on_pull(self) -> Iterator[None]:
        """As `attempt`. Pull requests take rights of their own, and issues must not wait for those."""
        with self.attempt():
            try:
                yield
            except Forbidden as error:
                rights = "Let it write contents and pull requests, or remove `pull_requests`."
                raise Refused(f"does not let the token in {error.variable} make pull requests. {rights}") from None

    def before_writing(self) -> None:
        if not self._may_write:
            try:
                require_consent(self.tracker, self.settings)
            except Refused as error:
                raise Unavailable(str(error)) from None
            self._may_write = True

    def listed(self, *, open_only: bool = False, labelled: bool = True) -> list[Issue]:
        """The sweep's issues, newest first. Where labels cannot be relied on, the newest of all are read too."""
        issues = list(self.tracker.issues(open_only=open_only))
        if not labelled:
            issues += islice(self.tracker.issues(open_only=open_only, labelled=False), MAX_UNLABELLED)
        return list({issue.ref: issue for issue in issues if issue.markers}.values())


def tracker_sessions(registry: Registry, run: Run) -> list[TrackerSession]:
    planned: dict[str, TrackerSession] = {}
    for agent in run.cycle.agents:
        settings = agent.tracker or run.cycle.tracker
        planned.setdefault(settings.model_dump_json(), TrackerSession(registry, run, settings)).agents[agent.id] = agent
    everyone = {agent.id for agent in run.cycle.agents}
    for session in planned.values():
        session.others = everyone - session.agents.keys()
    return list(planned.values())
