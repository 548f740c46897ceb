"""Servers that anyone may call."""

from collections.abc import Iterator

from trustsweep.model.evidence import Severity
from trustsweep.static.discovery.credentials import EVERYWHERE, Protection, app_of
from trustsweep.static.discovery.endpoints import Route
from trustsweep.static.idioms import IDIOMS, matches, mentions, says
from trustsweep.static.program import Program
from trustsweep.static.rules.base import Clearance, Hit, if_changed, rule
from trustsweep.static.syntax.nodes import Node, Place

_AUTH = IDIOMS["authentication"]


def _clears(program: Program, place: Place, has_changed: bool) -> Clearance | None:
    protection, project = Protection(program), place.file.project
    route = next((each for each in program.endpoints if each.declaration is place), None)
    is_wrapped = isinstance(place, Node) and not route and protection.wraps(place)
    if protection.covers_route(route) if route else is_wrapped or protection.covers_project(project):
        return Clearance("is now behind a check of credentials")
    if (not route or _is_for_mcp(program, route)) and protection.keeps_pages_out(project):
        return Clearance("now listens on loopback only, and checks where a request comes from")
    return None if route else if_changed(program, place, has_changed)


@rule(
    "unauthenticated-endpoint",
    "owasp:access-control",
    Severity.IMPORTANT,
    owasp="LLM10:2025 ASI03",
    clears=_clears,
    confidence="medium",
)
def unauthenticated_endpoint(program: Program) -> Iterator[Hit]:
    """An endpoint of the agent checks no credential.

    Looks at the handler, its decorators and dependencies, its router and the application's middleware, and judges
    the source's own by whether they can refuse. One finding lists all of an application's routes. Minor where the
    server listens only on loopback, or where the handler reaches no model, tool or command. An MCP server over HTTP
    is reported on loopback too, where a web page can reach it, unless it checks the origin or the host.

    Risk: Anyone who can reach the server can use the agent, its tools and its budget.

    Fix: Require a token or a session in middleware that covers every route. If a gateway does that, suppress this
    finding and name the gateway.
    """
    protection = Protection(program)
    weights = {route: _weight(program, route) for route in program.endpoints}
    # The route that matters most comes first, and stands for the others.
    for route in sorted(weights, key=lambda route: -weights[route]):
        project = route.function.file.project
        is_mcp = _is_for_mcp(program, route)
        is_at_stake = not protection.keeps_pages_out(project) if is_mcp else program.is_for_agents
        if weights[route] and is_at_stake and not protection.covers_route(route):
            is_mild = not is_mcp and (weights[route] == 1 or protection.is_local(project))
            title, severity = f"`{route}` checks no credential", Severity.MINOR if is_mild else None
            yield Hit(
                route.declaration, "routes", title, severity, one_per_file=True, group=_app(program, route.declaration)
            )
    for call in program.calls_of(*_AUTH["starts"], *_AUTH["mcp_over_http"]):
        hit = _open_server(program, protection, call)
        if not hit or protection.covers_project(call.file.project) or program.entry_points_running(call):
            continue
        if not protection.wraps(call):
            yield hit


def _app(program: Program, node: Node) -> str:
    """Names the application that serves it. A project's first one takes all whose application is not known."""
    project, app = node.file.project, app_of(node)
    apps = [call for call in program.calls_of(*_AUTH["apps"]) if call.file.project == project]
    is_another = app is not None and bool(apps) and app.file is not apps[0].file
    return f"app in {app.file.path if app and is_another else project or '.'}"


def _weight(program: Program, route: Route) -> int:
    """How much it matters, from 0 to 4. A name such as `health` excuses only a route that runs no model or code."""
    tags, is_public = program.tags_reached(route.function.node), says("authentication.public_route", route.route)
    if "code" in tags or ("shell" in tags and not is_public):
        return 4
    if tags & {"model", "agent"} or any(map(_serves_mcp, program.reach(route.function.node))):
        return 3
    if is_public:
        return 0
    if "process" in tags:
        return 3
    changes = route.method not in ("GET", "ACTION", "SOCKET")
    if tags & {"write", "delete", "money", "messages"}:
        return 2
    if changes and mentions("authentication.runs_the_agent", route.route):
        return 2
    return int(changes or bool(tags & {"stored", "sql"}))


def _is_for_mcp(program: Program, route: Route) -> bool:
    return any(map(_serves_mcp, program.reach(route.function.node, depth=2)))


def _serves_mcp(call: Node) -> bool:
    return call.method in _AUTH["mcp_over_http"] and not call.targets


def _open_server(program: Program, protection: Protection, call: Node) -> Hit | None:
    """A hit if the call serves tools to the network, or over HTTP to any web page."""
    if call.name == "langserve.add_routes":
        return Hit(call, "server", "A chain is served with no check of credentials", group=_app(program, call))
    is_mcp = mentions("authentication.mcp", f"{call.name} {call.kids[0].written}")
    if not (is_mcp or _serves_mcp(call) or "gradio" in call.name):
        return None
    if call.setting("host", "server_name").text in EVERYWHERE or call.setting("share").text == "true":
        return Hit(
            call, "server", "The server is open to the network and checks no credential", group=_app(program, call)
        )
    if "gradio" in call.name and call.option("server_name") and not call.setting("server_name").is_fixed:
        title = "The server checks no credential, on whatever address it is given"
        return Hit(call, "server", title, Severity.MINOR, group=_app(program, call))
    option = call.option("transport", "transportType")
    transports = program.constants(call.argument("transport", "transportType"))
    is_served = _serves_mcp(call) or (is_mcp and any(matches("authentication.http", each) for each in transports))
    may_be_served = is_mcp and option is not None and not transports
    if (is_served or may_be_served) and not protection.keeps_pages_out(call.file.project):
        title = "MCP tools are served over HTTP with no credential, and no check of the origin"
        return Hit(call, "server", title, None if is_served else Severity.MINOR, group=_app(program, call))
    return None
