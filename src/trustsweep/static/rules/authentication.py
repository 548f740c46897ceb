"""Servers that anyone may call."""

from collections.abc import Iterator

from trustsweep.model.evidence import Severity
from trustsweep.static.discovery.credentials import EVERYWHERE, Protection, app_of
from trustsweep.static.discovery.endpoints import Route, chat_updates
from trustsweep.static.flow.names import is_a_request_handler
from trustsweep.static.idioms import IDIOMS, matches, mentions, says
from trustsweep.static.program import Program
from trustsweep.static.rules.base import Clearance, Hit, if_changed, rule
from trustsweep.static.syntax.nodes import Node, Place

_AUTH = IDIOMS["authentication"]
_MAX_STEPS = 3
"""Variables followed to where a folder is written."""
_STATIC = ("StaticFiles", "static")


def _clears(program: Program, place: Place, has_changed: bool) -> Clearance | None:
    protection, project = Protection(program, program.defaults), place.file.project
    route = next((each for each in program.endpoints if each.declaration is place), None)
    if route and any(matches("authentication.verifies", call.name) for call in program.calls_in(route.function.node)):
        return None  # the library may have been there all along
    is_wrapped = isinstance(place, Node) and not route and protection.wraps(place)
    if protection.covers_route(route) if route else is_wrapped or protection.covers_project(project):
        return Clearance("is now behind a check of credentials")
    if route and protection.is_optional(route) and protection.is_local(project):
        return Clearance("now listens on loopback only, and can be given a credential to check")
    if isinstance(place, Node) and not route and (place.kind != "call" or place.method in _STATIC):
        return if_changed(program, place, has_changed) if place.kind != "function" else _clears_bot(program, project)
    if (not route or _is_for_mcp(program, route)) and protection.keeps_pages_out(project):
        return Clearance("now listens on loopback only, and checks where a request comes from")
    return None if route else if_changed(program, place, has_changed)


def _clears_bot(program: Program, project: str) -> Clearance | None:
    return Clearance("now has a list of users") if _lists_its_users(program, project) else None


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
    the source's own by whether they can refuse. Beyond loopback, a check that is skipped until a secret is set does not
    count. One finding lists all of an application's routes. Minor where the server listens only on loopback, or where
    the handler reaches no model, tool or command. An MCP server over HTTP is reported on loopback too, where a web page
    can reach it, unless it checks the origin or the host. Also covers a Telegram bot with no list of users, a token
    whose signature is not checked, and an OAuth callback that ignores `state`.

    Risk: Anyone who can reach the server can use the agent, its tools and its budget.

    Fix: Require a token or a session in middleware that covers every route. If a gateway does that, suppress this
    finding and name the gateway.
    """
    protection = Protection(program, program.defaults)
    weights = {route: _weight(program, route) for route in program.endpoints}
    # The route that matters most comes first, and stands for the others.
    for route in sorted(weights, key=lambda each: (-weights[each], not _is_the_front_door(each))):
        yield from filter(None, [_open_route(program, protection, route, weights[route])])
    yield from _open_bots(program) if program.is_for_agents else ()
    for option in program.nodes("pair"):
        if option.text == "verify_signature" and option.value.constant == "false" and _is_trusted(program, option):
            yield Hit(option, option.text, "A token is believed, and its signature is not checked")
    for call in program.calls_of(*_AUTH["starts"], *_AUTH["serves_agent"], *_AUTH["mcp_over_http"]):
        hit = _open_server(program, protection, call)
        if not hit or protection.covers_project(call.file.project) or program.entry_points_running(call):
            continue
        if not protection.wraps(call):
            yield hit
    for call in program.calls_of(*_STATIC) if program.is_for_agents else ():
        if _serves_its_source(program, call) and not protection.covers_project(call.file.project):
            yield Hit(call, "folder", "The server's own folder, with its code and settings, is served to anyone")


def _is_the_front_door(route: Route) -> bool:
    return route.method != "ACTION" and says("authentication.starts_work", route.route)


def _open_route(program: Program, protection: Protection, route: Route, weight: int) -> Hit | None:
    project, is_mcp = route.function.file.project, _is_for_mcp(program, route)
    is_at_stake = not protection.keeps_pages_out(project) if is_mcp else program.is_for_agents
    if is_at_stake and not weight and _ends_a_sign_in(route) and not says("authentication.state", route.function.words):
        return Hit(route.declaration, "routes", "An OAuth callback ignores `state`", Severity.MINOR, one_per_file=True)
    may_matter = weight or says("authentication.webhook", route.route)
    if not (may_matter and is_at_stake) or protection.covers_route(route):
        return None
    is_optional, is_local = protection.is_optional(route), protection.is_local(project)
    if is_local if is_optional else not weight:
        return None
    title = f"`{route}` checks no credential{' unless one is configured' if is_optional else ''}"
    severity = Severity.MINOR if not is_mcp and (weight == 1 or is_local) else None
    return Hit(route.declaration, "routes", title, severity, one_per_file=True, group=_app(program, route.declaration))


def _open_bots(program: Program) -> Iterator[Hit]:
    """Handlers of a chat service's messages that reach a model, in a project that has no list of users."""
    updates = [param for param, library in chat_updates(program) if matches("endpoints.open_chat", library)]
    armed = {tool.place.file.project for tool, reaches in program.raw_tools.items() if reaches & {"shell", "code"}}
    listing = {project for project in {each.file.project for each in updates} if _lists_its_users(program, project)}
    for handler in dict.fromkeys(param.scope for param in updates if not program.flow.callers.get(param.scope)):
        project = handler.file.project
        if project not in listing and "model" in program.tags_reached(handler.node):
            title, severity = "The bot answers anyone who writes to it", None if project in armed else Severity.MINOR
            yield Hit(handler.node, "bot", title, severity, one_per_file=True, group=f"bot in {project or '.'}")


def _lists_its_users(program: Program, project: str) -> bool:
    nodes = (node for node in program.nodes("name", "attr") if node.file.project == project)
    return any(says("authentication.allow_list", name[-60:]) for name in {node.written for node in nodes})


def _is_trusted(program: Program, option: Node) -> bool:
    """Whether a route decodes the token, in a function that does not go on to verify it."""
    decodes = [call for call in program.calls_in(option.scope.node) if call.method == "decode" and "jwt" in call.name]
    return len(decodes) == 1 and any(
        each.kind == "request" for each in program.trace(decodes[0].argument(), "any harm")
    )


def _serves_its_source(program: Program, call: Node) -> bool:
    option = call.option("directory")
    folder = option.kids[0] if option else (*call.arguments, call)[0]
    folder = folder.arguments[0] if folder.kind == "call" and folder.method == "str" and folder.arguments else folder
    for _ in range(_MAX_STEPS):
        if folder.kind == "name" and len(found := program.defaults.definitions(folder)) == 1:
            folder = found[0].kids[-1] if found[0].kind in ("assign", "pair") else found[0]
    return matches("authentication.serves_folder", call.name) and matches("authentication.own_folder", folder.words())


def _app(program: Program, node: Node) -> str:
    """Names the application that serves it. A project's first one takes all whose application is not known."""
    project, app = node.file.project, app_of(node)
    if node.defines and (cls := node.defines.owner) and is_a_request_handler(cls):
        return f"{cls.name} in {cls.file.path}"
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
    if is_public or _ends_a_sign_in(route):
        return 0
    if "process" in tags:
        return 3
    changes = route.method not in ("GET", "ACTION", "SOCKET")
    if tags & {"write", "delete", "money", "messages"}:
        return 2
    if changes and mentions("authentication.runs_the_agent", route.route):
        return 2
    is_a_socket = route.method == "WEBSOCKET" or any(
        call.name == "aiohttp.web.WebSocketResponse" for call in program.calls_in(route.function.node)
    )
    return int(changes or is_a_socket or bool(tags & {"stored", "sql"}) or _serves_files(program, route))


def _serves_files(program: Program, route: Route) -> bool:
    calls = [call for call in program.calls_in(route.function.node) if "file" in call.tags]
    return any(trail.kind == "request" for call in calls for trail in program.trace(call.argument(), "any harm"))


def _ends_a_sign_in(route: Route) -> bool:
    """Whether it takes the code that OAuth redirects with, before which nobody has a credential."""
    words = route.function.words
    return "code" in words.split() and says("authentication.exchanges_code", words)


def _is_for_mcp(program: Program, route: Route) -> bool:
    return any(map(_serves_mcp, program.reach(route.function.node, depth=2)))


def _serves_mcp(call: Node) -> bool:
    return call.method in _AUTH["mcp_over_http"] and not call.targets


def _open_server(program: Program, protection: Protection, call: Node) -> Hit | None:
    """A hit if the call serves tools to the network, or over HTTP to any web page."""
    if call.name == "langserve.add_routes":
        return Hit(call, "server", "A chain is served with no check of credentials", group=_app(program, call))
    if call.method in _AUTH["serves_agent"] and not call.targets:
        if says("authentication.names", " ".join(each.text for each in call.options())):
            return None
        severity = None if protection.is_everywhere(call.file.project) else Severity.MINOR
        return Hit(
            call, "server", "An agent is served with no check of credentials", severity, group=_app(program, call)
        )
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
