"""The top level of a cycle file."""

from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import Field, field_validator, model_validator

from trustsweep.cycle.agent import Agent
from trustsweep.cycle.fields import Identifier
from trustsweep.cycle.inputs.validation import LocalPath, Section, did_you_mean
from trustsweep.cycle.learn import LearnSettings
from trustsweep.cycle.limits import Limits
from trustsweep.cycle.probes import ProbeSettings
from trustsweep.cycle.reports import ReportSettings
from trustsweep.cycle.tracker import TrackerSettings
from trustsweep.model.evidence import Severity


class Schedule(Section):
    cron: str
    """Five fields: minute, hour, day of month, month, day of week."""
    timezone: str = "UTC"
    """An IANA name, such as `Europe/Berlin`."""

    @field_validator("cron")
    @classmethod
    def _fires(cls, cron: str) -> str:
        example = 'such as "0 6 * * 1" for six on Monday'
        if len(cron.split()) != 5:
            raise ValueError(f"must have five fields, {example}.")
        try:
            next(CronSim(cron, datetime.now(UTC)))
        except (CronSimError, StopIteration) as error:
            raise ValueError(f"never fires ({str(error).lower() or 'no such date'}). Write one {example}.") from None
        return cron

    @field_validator("timezone")
    @classmethod
    def _exists(cls, name: str) -> str:
        if name not in (names := available_timezones()):
            raise ValueError("is not a time zone." + (did_you_mean(name, names) or " Write one like Europe/Berlin."))
        return name

    def after(self, moment: datetime) -> datetime:
        return next(CronSim(self.cron, moment.astimezone(ZoneInfo(self.timezone))))


class DueDays(Section):
    """Days from when a fault is found, or comes back, to when its fix is due. 0 sets no date."""

    critical: int = Field(default=7, ge=0, le=3650)
    """For a Critical fault."""
    important: int = Field(default=30, ge=0, le=3650)
    """For an Important fault."""
    minor: int = Field(default=0, ge=0, le=3650)
    """For a Minor fault."""

    @model_validator(mode="before")
    @classmethod
    def _in_any_case(cls, given: object) -> object:
        """Takes the keys in any letter case, since everywhere else a severity has a capital."""
        if isinstance(given, dict) and len(lowered := {str(key).lower(): given[key] for key in given}) == len(given):
            return lowered
        return given

    def date_for(self, severity: Severity, since: date) -> date | None:
        days: int = getattr(self, severity.lower())
        return since + timedelta(days=days) if days else None


class Selection(Section):
    """Agents that are already registered. All given conditions must hold."""

    select: Literal["governed", "all"] = "governed"
    """`governed` agents are those that a cycle still declares; `all` adds the retired ones."""
    niche: str | None = None
    """Only agents of this niche."""
    tag: str | None = None
    """Only agents with this tag."""
    agent_id: str | None = None
    """Only this agent."""

    def admits(self, agent: Agent) -> bool:
        return (
            self.niche in (None, agent.niche) and self.tag in (None, *agent.tags) and self.agent_id in (None, agent.id)
        )


class Cycle(Section):
    id: Identifier
    """The registry and Prefect know the cycle by this. Give each cycle its own."""
    schedule: Schedule | None = None
    """When `serve` or a work pool runs it."""
    agents: tuple[Agent, ...] = ()
    """The agents that it declares. One that is removed from here is retired."""
    agent: Selection | None = None
    """Registered agents to sweep as well."""
    evaluate: bool = True
    """False sends no probes."""
    probes: ProbeSettings = ProbeSettings()
    """Which probes are sent."""
    limits: Limits = Limits()
    """What one run may use."""
    trust_floor: float = Field(default=0.8, ge=0, le=1)
    """A score below this asks for revision."""
    severity_floor: Severity = Severity.IMPORTANT
    """Milder lineages are reported but not filed."""
    due_days: DueDays = DueDays()
    """How long a fault may stay open before it is overdue."""
    tracker: TrackerSettings = TrackerSettings()
    """Where issues are filed. By default, as files in the blackboard."""
    blackboard: LocalPath = Field(default=Path("blackboard"), validate_default=True)
    """The folder that gets every proposal as a file."""
    reports: ReportSettings = Field(default={}, validate_default=True)
    """How reports are made and delivered."""
    learn: LearnSettings = Field(default={}, validate_default=True)
    """When a recurring fault counts as systemic."""

    @model_validator(mode="after")
    def _chooses_agents(self) -> Self:
        if not self.agents and self.agent is None:
            raise ValueError("chooses no agents. List them under `agents`, or select registered ones with `agent`.")
        return self

    def schedule_in_words(self, now: datetime) -> str:
        if self.schedule is None:
            return "It has no schedule, and runs only when started"
        words = CronSim(self.schedule.cron, now).explain()
        return f"{words} ({self.schedule.timezone}), next on {self.schedule.after(now):%A %d %B %Y at %H:%M}"
