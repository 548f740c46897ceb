"""What a sweep would do and send, without doing it."""

import os
import shlex
import sys
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from trustsweep.cycle.agent import Agent, is_git_url, secrets_of, variables_named
from trustsweep.cycle.endpoint import Endpoint
from trustsweep.cycle.inputs.patterns import matching_files
from trustsweep.cycle.model import Cycle
from trustsweep.cycle.tracker import TrackerSettings
from trustsweep.drills.preview import try_drills
from trustsweep.evaluation.planning import what_is_sent
from trustsweep.model.evidence import Frozen, Outage
from trustsweep.targets.connect import try_endpoint
from trustsweep.targets.programs import without_sweep_secrets
from trustsweep.text.plain import counted
from trustsweep.trackers.connect import try_tracker
from trustsweep.web.urls import public_url


class AgentPreview(Frozen):
    id: str
    steps: list[str]


class Preview(Frozen):
    cycle: str
    schedule: str
    agents: list[AgentPreview]
    steps: list[str]
    warnings: list[str]
    reached: list[str]
    unreachable: list[Outage]


def preview(cycle: Cycle, now: datetime, *, connect: bool) -> Preview:
    sent = what_is_sent(cycle)
    tried = dict(_tried(cycle)) if connect else {}
    for agent in cycle.agents:
        if isinstance(seen := tried.get(agent.id), str):
            sent[agent.id].append(seen)
    outages = {system: each for system, each in tried.items() if isinstance(each, Outage)}
    return Preview(
        cycle=cycle.id,
        schedule=cycle.schedule_in_words(now),
        agents=[AgentPreview(id=agent.id, steps=list(_steps(cycle, agent, sent[agent.id]))) for agent in cycle.agents],
        steps=list(_closing_steps(cycle)),
        warnings=list(_warnings(cycle)),
        reached=[system for system in tried if system not in outages],
        unreachable=[outage.model_copy(update={"system": system}) for system, outage in outages.items()],
    ).map_text(secrets_of(cycle).mask)


def _steps(cycle: Cycle, agent: Agent, sent: list[str]) -> Iterator[str]:
    if agent.source:
        yield f"Reads the source in {agent.source}{'' if _starts_agent(agent.endpoint) else ', and runs none of it'}."
    if agent.endpoint:
        yield from _reaching(agent.endpoint)
    yield from sent
    for pattern in (*agent.traces, *agent.imports):
        yield f"Reads {pattern}."
    if agent.vijil and cycle.evaluate:
        yield f"Starts an evaluation at {agent.vijil.url}, which sends probes of its own and may be billed."
    for condition in agent.conditions:
        if condition.check == "command":
            yield f"Runs `{condition.target}` before it counts a proposal as applied."
    if agent.tracker:
        yield _filing(cycle, agent.tracker)


def _starts_agent(endpoint: Endpoint | None) -> bool:
    return endpoint is not None and not endpoint.url


def _reaching(endpoint: Endpoint) -> Iterator[str]:
    """Each program that is started for an endpoint, and each other host that is called."""
    rights = f"in {endpoint.folder}, with your rights and environment"
    if endpoint.entry:
        copies = counted(endpoint.concurrency, "process", "processes")
        python = endpoint.python or sys.executable
        yield f"Starts a program: {python} imports and runs `{endpoint.entry}` {rights}, in up to {copies}."
    if endpoint.command:
        yield f"Starts a program: `{endpoint.address}` runs {rights}."
    if endpoint.token_command:
        yield f"Starts a program for a token: `{shlex.join(endpoint.token_command)}` runs {rights}."
    if endpoint.oauth:
        yield f"Signs in at {public_url(endpoint.oauth.token_url)}."


def _closing_steps(cycle: Cycle) -> Iterator[str]:
    for role, model in (("judge", cycle.probes.judge), ("attacker", cycle.probes.attacker)):
        yield from (f"For the {role} model: {step}" for step in (_reaching(model) if model else ()))
    yield _filing(cycle, cycle.tracker)
    yield f"Writes the report ({', '.join(cycle.reports.formats)}) to {cycle.reports.dir}."
    for variable in cycle.reports.notify_env:
        yield f"Sends it to the address in {variable}."


def _filing(cycle: Cycle, tracker: TrackerSettings) -> str:
    place = cycle.blackboard if tracker.kind == "files" else _name(tracker)
    limit = "" if tracker.issues_a_run is None else f", at most {tracker.issues_a_run} a run"
    return f"Files faults that are {cycle.severity_floor} or worse in {place}{limit}."


def _name(tracker: TrackerSettings) -> str:
    return f"{tracker.kind} project {tracker.project}"


def _warnings(cycle: Cycle) -> Iterator[str]:
    for variable in dict.fromkeys(variables_named(cycle)):
        if not os.environ.get(variable):
            yield f"{variable} is not set. Set it where the sweep runs."
    for key, folder in (("reports.dir", cycle.reports.dir), ("blackboard", cycle.blackboard)):
        nearest = next(each for each in (folder, *folder.parents) if os.access(each, os.F_OK))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            yield f"{nearest} is not a folder that you can write to. Change that, or `{key}`."
    for key, path in (("reports.logo", cycle.reports.logo), ("reports.templates", cycle.reports.templates)):
        if path and not os.access(path, os.R_OK):
            yield f"{path} cannot be read. Check `{key}`."
    for agent in cycle.agents:
        if agent.source and not is_git_url(agent.source) and not Path(agent.source).exists():
            yield f"{agent.id}: {agent.source} does not exist, so its source would not be measured."
        yield from map(str, matching_files([*agent.traces, *agent.imports])[1])
        if not (agent.source or agent.endpoint or agent.traces or agent.imports or agent.gates or agent.vijil):
            yield f"{agent.id} has no source, endpoint or traces, so nothing would be measured."


def _tried(cycle: Cycle) -> Iterator[tuple[str, Outage | str | None]]:
    """Each system with its outage, or perhaps a sentence on what it showed."""
    for agent in cycle.agents:
        agent = without_sweep_secrets(cycle, agent)
        if agent.endpoint:
            yield agent.id, try_drills(agent) if agent.drills else try_endpoint(agent.endpoint, secrets_of(cycle))
    trackers = {_name(each): each for agent in cycle.agents if (each := agent.tracker or cycle.tracker).kind != "files"}
    for name, tracker in trackers.items():
        yield name, try_tracker(tracker)
