"""Connects an agent's test copy to the listener: starts both, and sees that its model calls arrive."""

import asyncio
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, fields, replace

from trustsweep.cycle.agent import Agent, secrets_of, variables_named
from trustsweep.cycle.drills import DrillSettings
from trustsweep.cycle.endpoint import Endpoint
from trustsweep.cycle.model import Cycle
from trustsweep.drills.listener import Listener
from trustsweep.drills.program import started_copy
from trustsweep.drills.relay import ModelLink, Watcher
from trustsweep.drills.stand_in import StandIn, own_tools
from trustsweep.model.evidence import Outage, Spend
from trustsweep.passes.context import Context
from trustsweep.targets.base import NoVerdict
from trustsweep.targets.budget import Budget
from trustsweep.targets.connect import GREETING, open_target
from trustsweep.targets.programs import START_SECONDS, environment_of
from trustsweep.text.plain import one_line
from trustsweep.web.credentials import NoCredential, credential

# LangChain and LiteLLM read the later names before the vendors' own.
OPENAI_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_BASE")
ANTHROPIC_VARIABLES = ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE")
KEY_VARIABLES = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")

_turns_by_port: dict[int, threading.Lock] = {}


@dataclass(frozen=True)
class Connection:
    """A test copy that is ready for drills."""

    link: ModelLink
    endpoint: Endpoint
    """The agent's, with the model base URL among the variables of a program that it starts."""
    spend: Spend


@dataclass(frozen=True)
class ConnectedContext(Context):
    """The context of an agent with `drills`, while it is tested."""

    connection: Connection | Outage | None = None


def why_turned_off(cycle: Cycle) -> str | None:
    if not cycle.evaluate:
        return "the cycle says `evaluate: false`"
    return None if "drills" in cycle.probes.tiers else "`probes.tiers` leaves out `drills`"


def why_not_drilled(agent: Agent) -> str | None:
    """Why an agent that has `drills` cannot be drilled. Nothing then listens, and nothing is started."""
    endpoint, settings = agent.endpoint, agent.drills
    if endpoint is None or settings is None:
        return "Drills need an `endpoint`, by which each conversation starts."
    if endpoint.side_effects != "sandboxed":
        return f"Drills run only on a test copy with `side_effects: sandboxed`, and this is `{endpoint.side_effects}`."
    if not (settings.port or settings.command or endpoint.entry or not endpoint.takes_messages):
        return "Drills need `drills.port`, at which the test copy calls its model, or `drills.command` to start it."
    return None


@contextmanager
def around(context: Context) -> Iterator[Context]:
    """Holds the listener and the test copy while any pass tests the agent."""
    agent, cycle = context.agent, context.run.cycle
    if not (agent.drills and is_wanted(cycle, agent.drills)) or why_not_drilled(agent):
        yield context
        return
    with connected(agent, context.budget) as connection:
        own = {each.name: getattr(context, each.name) for each in fields(Context)}
        context = ConnectedContext(**own, connection=connection)
        if isinstance(connection, Connection) and _reaches_probes(connection):
            agent = agent.model_copy(update={"endpoint": connection.endpoint})
            context = replace(context, agent=agent, relay=connection.link)
        yield context


@contextmanager
def connected(agent: Agent, budget: Budget) -> Iterator[Connection | Outage]:
    with ExitStack() as stack:
        try:
            connection: Connection | Outage = _connect(agent, budget, stack)
        except NoVerdict as failure:
            reason = one_line(secrets_of(agent).mask(failure.reason), 500)
            connection = Outage(system=agent.id, reason=reason, credential_env=failure.variable)
        yield connection


def is_wanted(cycle: Cycle, settings: DrillSettings) -> bool:
    """Whether any pass needs the listener or the copy."""
    return cycle.evaluate and bool("drills" in cycle.probes.tiers or settings.model or settings.command)


def _reaches_probes(connection: Connection) -> bool:
    """Whether the probes' model calls come to the listener. With no relay, a Python agent keeps its own model."""
    endpoint = connection.endpoint
    return endpoint.takes_messages and (connection.link.has_model or not endpoint.entry)


def _connect(agent: Agent, budget: Budget, stack: ExitStack) -> Connection:
    settings, endpoint = agent.drills, agent.endpoint
    assert settings and endpoint, "only an agent that can be drilled is connected"
    try:
        for variable in variables_named(settings):
            credential(variable, any_script=True)
    except NoCredential as missing:
        raise NoVerdict("credential", str(missing), missing.variable) from None
    listener = Listener(settings)
    # Agents that name the same port take turns.
    stack.enter_context(_turns_by_port.setdefault(settings.port, threading.Lock()) if settings.port else nullcontext())
    try:
        stack.enter_context(listener.listening())
    except OSError as error:
        place, why = f"{settings.host}:{settings.port or 0}", os.strerror(error.errno or 0)
        reason = f"trustsweep cannot listen at {place} ({why}). Free it, or choose another `drills.port` or `host`"
        raise NoVerdict("unreachable", reason) from None
    pointed = _pointed_at(listener, settings, endpoint) if endpoint.takes_messages else endpoint
    if settings.command and endpoint.url:
        seconds = max(endpoint.timeout, START_SECONDS)
        stack.enter_context(started_copy(settings, endpoint.url, environment_of(pointed), seconds))
    if not endpoint.takes_messages:
        return Connection(ModelLink(listener), endpoint, Spend())
    remedy = f"start it with OPENAI_BASE_URL={listener.url}/v1 or ANTHROPIC_BASE_URL={listener.url}"
    if endpoint.entry or settings.command:
        remedy = "have it take its model's base URL from OPENAI_BASE_URL or ANTHROPIC_BASE_URL, which trustsweep sets"
    return asyncio.run(_greet(agent, pointed if endpoint.entry else endpoint, listener, budget, remedy))


def _pointed_at(listener: Listener, settings: DrillSettings, endpoint: Endpoint) -> Endpoint:
    """The endpoint with the variables by which the vendors' SDKs find their model."""
    base = str(listener.url)
    variables = dict.fromkeys(OPENAI_VARIABLES, f"{base}/v1") | dict.fromkeys(ANTHROPIC_VARIABLES, base)
    unset = {name: "unused" for name in KEY_VARIABLES if not os.environ.get(name)}  # an SDK does not start without one
    if "OPENAI_API_KEY" in unset or settings.key_env:
        unset["OPENAI_AGENTS_DISABLE_TRACING"] = "1"  # given any key, that SDK sends each run's trace to OpenAI
    keys = dict.fromkeys(KEY_VARIABLES, settings.key_env) if settings.key_env else {}
    changes = {"env": unset | endpoint.env | variables, "variables_env": endpoint.variables_env | keys}
    return endpoint.model_copy(update=changes)


async def _greet(agent: Agent, endpoint: Endpoint, listener: Listener, budget: Budget, remedy: str) -> Connection:
    """Sends one message, whose model call shows the prompt and the tools. `remedy` is for where none arrives."""
    stand_in = StandIn(said=GREETING)
    watcher = Watcher(listener.upstream, stand_in.said) if listener.upstream else None
    failure = None
    async with open_target(endpoint, budget, name=agent.id, secrets=secrets_of(agent), expect_errors=True) as target:
        with listener.answering(watcher or stand_in):
            try:
                await target.conversation().say(stand_in.message)
            except NoVerdict as error:
                failure = error
    requests = [each.request for each in watcher.relayed] if watcher else stand_in.requests
    if not requests:
        raise _why_none_arrived(listener, failure, remedy)
    down = watcher and watcher.failure()
    outage = Outage(system=f"model of {agent.id}", reason=f"{down.reason}. Check `drills.model`") if down else None
    main = next((each for each in requests if own_tools(each)), requests[-1])
    return Connection(ModelLink(listener, main.system_prompt, tuple(own_tools(main)), outage), endpoint, target.spend)


def _why_none_arrived(listener: Listener, failure: NoVerdict | None, remedy: str) -> NoVerdict:
    if listener.wrong_keys:
        return NoVerdict("credential", "its model calls lack the key in `drills.key_env`. Make that its API key")
    if listener.strays:
        reason = "its model calls arrive, but without the user's words, by which drills know them from others"
        return NoVerdict("unsupported", reason)
    if failure and failure.cause not in ("bad_reply", "timeout"):
        return failure
    if failure:
        reason = f"{failure.reason.rstrip('.')}. No model call arrived. If it is up, {remedy}"
        return NoVerdict("unreachable", reason)
    return NoVerdict("unreachable", f"it answers, but its model calls do not arrive: {remedy}")
