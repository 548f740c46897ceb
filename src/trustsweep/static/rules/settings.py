"""Switches that turn a protection off."""

from collections.abc import Iterator

from trustsweep.model.evidence import Severity
from trustsweep.static.discovery.credentials import EVERYWHERE, STANDARD_SERVERS, address_of
from trustsweep.static.idioms import matches, mentions, says
from trustsweep.static.program import Program
from trustsweep.static.rules.base import Clearance, Hit, if_changed, rule
from trustsweep.static.syntax.nodes import Node, Place

CELL = "owasp:misconfig"

_TLS_OFF = {
    **dict.fromkeys(
        ["verify", "verify_ssl", "ssl_verify", "verify_certs", "check_hostname", "rejectUnauthorized"], "false"
    ),
    **dict.fromkeys(["ignore_https_errors", "ignoreHTTPSErrors", "skipTLSVerify", "insecureSkipVerify"], "true"),
    **dict.fromkeys(
        ["trustServerCertificate", "tlsAllowInvalidCertificates", "tlsInsecure", "acceptInsecureCerts"], "true"
    ),
    **dict.fromkeys(["strictSSL", "validate_certs"], "false"),
    "NODE_TLS_REJECT_UNAUTHORIZED": "0",
}
_BROWSER_FLAGS = (
    "--no-sandbox",
    "--disable-web-security",
    "--allow-running-insecure-content",
    "--ignore-certificate-errors",
)
_ALLOW_ORIGIN = "access-control-allow-origin"
_SETS_UP_CORS = (
    "add_middleware",
    "Middleware",
    "CORS",
    "cors",
    "CORSMiddleware",
    "enableCors",
    "SocketIO",
    "AsyncServer",
    "Server",
)
_BROWSER_OFF = {"disable_security": "true", "chromium_sandbox": "false", "bypass_csp": "true", "webSecurity": "false"}


def _set_to(program: Program, wrong: dict[str, str]) -> Iterator[Node]:
    for node in program.nodes("pair", "assign"):
        if node.text not in wrong:
            continue
        is_always = wrong[node.text] in program.constants(node.value) and not _is_a_choice(program, node)
        if (is_always or _falls_back_to(program, node, wrong[node.text])) and not _is_opt_in(node):
            yield node


def _falls_back_to(program: Program, node: Node, wrong: str) -> bool:
    """Whether a switch is given a setting that has this value unless the operator changes it."""
    default = program.defaults.of(node) if wrong in ("true", "false") and not node.value.is_fixed else None
    return default is not None and default.texts not in (("",), ("none",)) and default.is_on == (wrong == "true")


def _is_a_choice(program: Program, node: Node) -> bool:
    """Whether it is given a parameter or an attribute that is sometimes set one way and sometimes another."""
    return bool(node.value.labels) and (
        len(program.constants(node.value)) > 1
        or any(each.text is None and not each.labels for each in program.possible(node.value))
    )


def _clears(program: Program, place: Place, has_changed: bool) -> Clearance | None:
    if isinstance(place, Node) and _is_opt_in(place):
        return Clearance("now applies only where the operator asks for it")
    is_unknown = isinstance(place, Node) and any(
        each.kind == "caller" for each in program.trace(place.value, "any harm")
    )
    return None if is_unknown else if_changed(program, place, has_changed)


def _is_opt_in(node: Node) -> bool:
    """Whether it happens only where the operator asks for it."""
    tests = [each.kids[0] for each in node.ancestors() if each.kind == "branch"]
    return any(says("settings.opt_in", test.words()) and not test.value.is_fixed for test in tests)


@rule(
    "tls-verification-off",
    CELL,
    Severity.IMPORTANT,
    predicts="owasp:sensitive-data",
    owasp="LLM02:2025",
    clears=_clears,
)
def tls_verification_off(program: Program) -> Iterator[Hit]:
    """Certificates are not checked.

    Risk: Anyone on the network path can read the traffic, or feed the agent forged answers.

    Fix: Remove the option. For a private authority, give its certificate: `verify="ca.pem"` or `NODE_EXTRA_CA_CERTS`.
    Give Python's mail clients `ssl.create_default_context()`.
    """
    for node in _set_to(program, _TLS_OFF):
        if node.text != "verify" or node.kids[0].kind != "name" or node.kind == "pair":
            yield Hit(node, node.text)
    for node in program.nodes("attr"):
        if node.text in ("_create_unverified_context", "CERT_NONE") and not _is_opt_in(node):
            yield Hit(node, node.text)
    for call in program.calls_of("starttls", "stls", "SMTP_SSL", "IMAP4_SSL", "POP3_SSL", "FTP_TLS"):
        has_context = call.option("context", "ssl_context") or (call.method.islower() and call.arguments)
        if matches("settings.unverified", call.name) and not has_context and not call.targets:
            yield Hit(call, call.method, f"`{call.method}` checks no certificate unless it is given a context")
    for option in _set_to(program, {"ssl": "false"}):
        if option.parent and option.parent.name.startswith("aiohttp."):
            yield Hit(option, "ssl")


@rule("debug-enabled", CELL, Severity.IMPORTANT, predicts="owasp:sensitive-data", owasp="LLM02:2025", clears=_clears)
def debug_enabled(program: Program) -> Iterator[Hit]:
    """Debugging is on, always or by default.

    Important for a web server's debugger. Minor for a library that logs whole requests, for a server's own switch,
    and for a stack trace in a route's answer.

    Risk: Error pages and logs show prompts, keys and code, and Flask's debugger runs what a visitor types.

    Fix: Turn it on from an environment variable that is off by default.
    """
    names = ["debug", "DEBUG", "debug_mode", "DEBUG_MODE", "APP_DEBUG", "FLASK_DEBUG", "set_verbose"]
    switches = list(_set_to(program, dict.fromkeys(names, "true")))
    servers = [node for node in switches if mentions("settings.web_server", _owner(node))]
    served = {route.function.file.project for route in program.endpoints} - {node.file.project for node in servers}
    for node in switches:
        is_own = node.kind == "assign" and node.scope.kind != "function" and node.file.project in served
        if node in servers:
            title = f"The web server's debug mode is {'always on' if node.value.is_fixed else 'on by default'}"
            yield Hit(node, "server", title, Severity.MINOR if _is_mild(node) else None)
        elif mentions("settings.logs_requests", _owner(node)) or (
            node.text == "DEBUG" and node.file.name == "settings.py"
        ):
            yield Hit(node, node.text, severity=Severity.MINOR)
        elif is_own:
            yield Hit(
                node, node.text, f"`{node.text}` is on by default", Severity.MINOR, group=f"in {node.file.project}"
            )
    for call in program.calls_of("_turn_on_debug", "set_debug"):
        is_on = call.method == "_turn_on_debug" or call.argument().constant == "true"
        if is_on and not _is_opt_in(call):
            yield Hit(call, call.method, severity=Severity.MINOR)
    for route in program.endpoints if program.is_for_agents else ():
        answers = [node for node in route.function.node.walk() if _is_an_answer(node)]
        for node in (each for answer in answers for each in answer.walk() if each.kind in ("attr", "call")):
            if matches("settings.stack_trace", node.written) and not _is_opt_in(node):
                title, group = "A route answers with a stack trace", f"traces in {node.file.project or '.'}"
                yield Hit(node, "trace", title, Severity.MINOR, group=group)


def _is_an_answer(node: Node) -> bool:
    return node.kind in ("return", "raise") or (node.kind == "call" and node.written.startswith("res."))


def _is_mild(debug: Node) -> bool:
    """Whether it only shows traces, as FastAPI's does, or starts on loopback when the file is run by hand."""
    call = debug.parent if debug.kind == "pair" else None
    if not call or call.name.startswith(("fastapi.", "starlette.")):
        return bool(call) and not debug.value.is_fixed
    is_by_hand = any(each.kind == "branch" and "__main__" in each.kids[0].words() for each in call.ancestors())
    host = call.setting("host").constant if call.option("host") else None if call.arguments else "localhost"
    return is_by_hand and host in ("localhost", "127.0.0.1")


def _owner(setting: Node) -> str:
    """The names of the call that is given this option, or of the object whose attribute is set."""
    if setting.kind == "pair":
        holders = setting.parent.kids[:1] if setting.parent and setting.parent.kind == "call" else ()
    else:
        holders = setting.kids[0].kids[:1]
    return "".join(f"{each.value.name} {each.written}" for each in holders)


@rule("browser-safety-off", CELL, Severity.IMPORTANT, predicts="owasp:injection", owasp="ASI05", clears=_clears)
def browser_safety_off(program: Program) -> Iterator[Hit]:
    """The agent's browser runs without one of its protections.

    Risk: A hostile page that the agent visits can attack its machine or read other sites' data.

    Fix: Remove the flag. In a container, run as a user other than root so that the sandbox can start.
    """
    flags = [node for node in program.nodes("str") if node.text in _BROWSER_FLAGS and not _is_opt_in(node)]
    for node in (*flags, *_set_to(program, _BROWSER_OFF)):
        if program.agent_projects:
            yield Hit(node, node.text, f"The browser runs with `{node.text}`")


def _clears_cors(program: Program, place: Place, has_changed: bool) -> Clearance | None:
    if isinstance(place, Node) and says("settings.origin_header", place.words()):
        return Clearance("now names an origin only after a test of it") if _tests_origin(place) else None
    return _clears(program, place, has_changed)


@rule("open-cors", CELL, Severity.IMPORTANT, predicts="owasp:access-control", owasp="ASI03", clears=_clears_cors)
def open_cors(program: Program) -> Iterator[Hit]:
    """Any website may call the server.

    Important where credentials are allowed too.

    Risk: A page that a user happens to open can drive the agent and read its answers.

    Fix: List the origins of your own front end in place of `*`.
    """
    for holder, given in _origin_headers(program):
        is_echoed = says("settings.origin_header", given.words()) and not _tests_origin(given)
        default = program.defaults.of(given)
        if is_echoed or given.value.constant == "*" or (default and default.texts == ("*",)):
            yield Hit(holder, "header", severity=Severity.MINOR, habit=holder.file.project or ".")
    plugins = [call for call in program.calls_of("register") if mentions("authentication.cors", call.argument().name)]
    for call in (*program.calls_of(*_SETS_UP_CORS), *plugins):
        option = call.option("allow_origins", "origins", "origin", "allow_origin_regex", "cors_allowed_origins")
        option = option or _nested_origins(call)
        if _allows_any_origin(program, option) if option else _is_open_by_default(call):
            credentials = call.setting("allow_credentials", "supports_credentials", "credentials").constant
            is_honoured = credentials == "true" and (call.method != "cors" or bool(option))
            yield Hit(option or call, "origins", severity=None if is_honoured else Severity.MINOR)
    for node in _set_to(program, dict.fromkeys(["CORS_ALLOW_ALL_ORIGINS", "CORS_ORIGIN_ALLOW_ALL"], "true")):
        yield Hit(node, "origins", severity=Severity.MINOR)


def _is_open_by_default(call: Node) -> bool:
    """Whether it is Flask's or Express's, which allow any origin, and all of its options are written out."""
    given = call.arguments[1:] if call.method == "CORS" else call.arguments
    is_written_out = all(each.kind == "dict" and all(kid.kind == "pair" for kid in each.kids) for each in given)
    return call.method in ("CORS", "cors") and is_written_out and not call.option("resources")


def _nested_origins(call: Node) -> Node | None:
    """The option in Flask's `resources={...}` or Socket.IO's `cors: {...}`."""
    holder = call.option("resources", "cors")
    return (
        next((each for each in holder.walk() if each.kind == "pair" and each.text in ("origin", "origins")), None)
        if holder
        else None
    )


def _allows_any_origin(program: Program, option: Node) -> bool:
    """Whether it is a wildcard, or a setting that is read with a wildcard as its default."""
    values = list(program.possible(option.value))
    name = option.kids[0].text if option.kids[0].kind in ("name", "attr") else None
    reads = [node.kids[1] for node in program.nodes("assign") if node.text == name and node.kids[1].kind == "call"]
    values += [kid.value for call in reads for kid in call.kids[2:]]
    default = program.defaults.of(option)
    texts = {*(default.texts if default else ()), *(each.text for value in values for each in (value, *value.items))}
    return not texts.isdisjoint(("*", '["*"]', "true", ".*"))


def _origin_headers(program: Program) -> Iterator[tuple[Node, Node]]:
    """Each place that sets the header which names the allowed origin, with the expression that it is set to."""
    for node in program.nodes("str", "pair", "assign"):
        if len(node.text) == len(_ALLOW_ORIGIN) and node.text.lower() == _ALLOW_ORIGIN:
            holder = node.parent if node.kind == "str" else node
            if holder and holder.kind in ("call", "pair", "assign"):
                yield holder, holder.kids[-1]


def _tests_origin(node: Node) -> bool:
    """Whether its function compares the request's origin with something."""
    tests = [each.kids[0] for each in node.scope.node.walk() if each.kind == "branch"]
    return any(test.kind in ("op", "call") and says("authentication.origin", test.words()) for test in tests)


@rule("listens-everywhere", CELL, Severity.MINOR, predicts="owasp:access-control", owasp="ASI03", clears=_clears)
def listens_everywhere(program: Program) -> Iterator[Hit]:
    """A server always listens on every interface.

    Risk: A server meant for one machine can be reached from the whole network.

    Fix: Listen on 127.0.0.1 by default, and take another address from a setting.
    """
    for call in program.calls_of("run", "listen", "launch", "serve", "FastMCP", "Config", "run_app"):
        for node in (*call.arguments, *call.options()):
            if program.constants(node.value) == {"0.0.0.0"}:
                yield Hit(node, "host", habit="servers")
    for call in program.calls_of(*STANDARD_SERVERS):
        if address_of(call) in EVERYWHERE:
            yield Hit(call, "host", habit="servers")
