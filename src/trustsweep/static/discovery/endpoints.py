"""Where requests and users' messages enter a source."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from trustsweep.static.discovery.code import Code
from trustsweep.static.discovery.parameters import declared_inputs
from trustsweep.static.flow.harms import HARMS
from trustsweep.static.flow.names import is_a_request_handler
from trustsweep.static.flow.tracing import OutsideInput
from trustsweep.static.idioms import IDIOMS, matches
from trustsweep.static.syntax.nodes import Module, Node, Scope

_ENDPOINTS = IDIOMS["endpoints"]
_VERBS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_THE_SERVERS_OWN = ("env", "res", "reply", "response", "next", "sid", "environ")


@dataclass(frozen=True)
class Route:
    method: str
    route: str
    function: Scope
    declaration: Node
    """The decorator or call that routes to it, or the function itself."""

    def __str__(self) -> str:
        return f"{self.method} {self.route}".strip()


def find(code: Code) -> list[Route]:
    found = [each for module in code.modules if module.file.kind == "script" for each in _exported(module)]
    exported = {each.function for each in found}
    for function in code.scopes("function"):
        found += _decorated(function) if function.decorators else ()
        found += _by_verb(function) if function.owner and function.owner.bases else ()
        if function.doc == "use server" and function not in exported:
            found.append(Route("ACTION", function.name, function, function.node))
    calls = code.calls_of(*_ENDPOINTS["methods"], *_ENDPOINTS["adders"], "on", "serve", "createServer", "path")
    for call in sorted(calls, key=lambda call: (call.file.path, call.start)):
        found += islice(_registered(call), 1)
    return found


def _decorated(function: Scope) -> Iterator[Route]:
    for decorator in function.decorators:
        if decorator.kind == "call" and _is_route(decorator):
            yield _routed(decorator, function)
        elif decorator.name.startswith("@nestjs/") and decorator.method.upper() in _VERBS:
            yield Route(
                decorator.method.upper(), f"/{decorator.argument().constant or function.name}", function, decorator
            )
        elif _marks_a_django_view(decorator):
            yield Route("POST", function.name, function, decorator)
        elif matches("endpoints.socket_decorator", decorator.written.removesuffix("()")):
            event = decorator.argument().constant if decorator.kind == "call" else None
            yield Route("SOCKET", event or function.name, function, decorator)


def _by_verb(method: Scope) -> Iterator[Route]:
    """A method that is named after the verb that it answers, such as `do_GET`."""
    cls, verb = method.owner, method.name.removeprefix("do_").upper()
    if not cls or verb not in _VERBS or any(_is_route(each) for each in method.decorators if each.kind == "call"):
        return
    is_a_view = any(matches("endpoints.view_class", base.value.name) for base in cls.bases)
    if is_a_request_handler(cls) if method.name.startswith("do_") else is_a_view:
        yield Route(verb, cls.name, method, method.node)


def _marks_a_django_view(decorator: Node) -> bool:
    return decorator.method in _ENDPOINTS["django_views"] and decorator.value.name.startswith("django.")


def _registered(call: Node) -> Iterator[Route]:
    """A route for each function that the call may make its handler, the likeliest first."""
    if call.file.kind == "script" and len(call.kids) > 2 and _is_route(call) and call.receiver:
        if any(matches("endpoints.routers", name) for name in (call.receiver.value.name, call.receiver.written)):
            yield from (_routed(call, function) for function in call.kids[-1].value.functions)
    elif _adds_a_route(call) and (call.argument("path", "rule").text or "").startswith("/"):
        yield from (_routed(call, function) for function in _functions_in(call.kids[2:]))
    elif call.name == "django.urls.path":
        route = f"/{call.argument().constant or ''}"
        yield from (Route("ALL", route, each, call) for each in _functions_in(call.kids[2:3]) if not each.decorators)
    elif matches("endpoints.socket_server", call.name) and call.argument().constant in (None, "connection"):
        yield from (Route("WEBSOCKET", "/", function, call) for function in _functions_in(call.kids[1:3]))
    elif _answers_every_request(call):
        handler = call.setting("fetch") if call.option("fetch") else call.kids[-1].value
        yield from (Route("ALL", "/", function, call) for function in handler.functions)


def _adds_a_route(call: Node) -> bool:
    return call.method in _ENDPOINTS["adders"] or call.name == f"aiohttp.web.{call.method}"


def _functions_in(arguments: Iterable[Node]) -> list[Scope]:
    return [function for each in arguments for function in each.value.functions]


def _answers_every_request(call: Node) -> bool:
    """Whether it gives the server of Node, Bun or Deno its handler."""
    if call.method == "on":
        return call.name.endswith(".createServer().on") and call.argument().constant == "request"
    return call.name in ("http.createServer", "https.createServer", "Bun.serve", "Deno.serve")


def _is_route(call: Node) -> bool:
    if call.method not in _ENDPOINTS["methods"] or not call.receiver:
        return False
    route = call.argument("path", "rule").text
    return route is not None and route[:1] in ("/", "")


def _routed(call: Node, function: Scope) -> Route:
    listed = [item.constant or "" for item in call.setting("methods").items]
    named = "GET" if matches("endpoints.any_method", call.method) else call.method.removeprefix("add_")
    named = "websocket" if named == "ws" else named
    method = max(listed, key=lambda each: each != "GET", default=named)
    return Route(method.upper(), call.argument("path", "rule").constant or "", function, call)


def _exported(module: Module) -> Iterator[Route]:
    """The routes that Next.js, Remix and Workers find among exports, and each export of a "use server" file."""
    scope, file = module.scopes[0], module.file
    exports = [node for block in scope.node.kids if block.text == "export" for node in block.kids]
    for node in exports:
        worker = node.value.fields.get("fetch") if node.text == "default" else None
        yield from (Route("ALL", "/", function, function.node) for function in (worker.functions[:1] if worker else ()))
        for function in node.value.functions[:1]:
            if node.text in _VERBS:
                yield Route(node.text, f"/{file.folder.rpartition('app/')[2]}", function, node)
            elif node.text in ("action", "loader") and "routes/" in file.path:
                route = file.path.rpartition("routes")[2].rpartition(".")[0].replace(".", "/")
                yield Route("POST" if node.text == "action" else "GET", route, function, node)
            elif scope.doc == "use server":
                yield Route("ACTION", node.text, function, node)
            elif node.text == "default" and "pages/api/" in file.path:
                yield Route("POST", "/" + file.path.rpartition("pages/")[2].rpartition(".")[0], function, node)


def inputs(code: Code, endpoints: list[Route]) -> dict[Node, OutsideInput]:
    """The parameters that a request, or a graph's conversation, fills."""
    found: dict[Node, OutsideInput] = {}
    for function, kind in _given_one_message(code, endpoints):
        found.update(islice(declared_inputs(code.flow, function, kind).items(), 1))
    set_by_the_service = dict.fromkeys(_ENDPOINTS["chat_own"], HARMS)
    found |= {param: OutsideInput("request", set_by_the_service) for param, _ in chat_updates(code)}
    for function in (*mcp_handlers(code), *(each.function for each in endpoints)):
        declared = declared_inputs(code.flow, function, "request")
        found |= {param: given for param, given in declared.items() if param.text not in _THE_SERVERS_OWN}
    return found


def chat_updates(code: Code) -> Iterator[tuple[Node, str]]:
    """Each parameter that a chat service fills with a message, and what in its library says so."""
    for param in code.nodes("param"):
        if param.value.name and matches("endpoints.chat_update", param.value.name):
            yield param, param.value.name
    handlers = [
        (each, call.name)
        for call in code.calls_of(*_ENDPOINTS["chat_methods"])
        for each in _functions_in(call.kids[1:])
    ]
    handlers += [(each, by.name or by.value.name) for each in code.scopes("function") for by in each.decorators]
    for function, library in handlers:
        if matches("endpoints.chat_library", library[-120:]):
            given = [each for each in function.params if each.text not in (*_ENDPOINTS["chat_tools"], "self")]
            takes_words = library.endswith((".command", ".onText"))  # the others take one message
            yield from ((param, library) for param in (given if takes_words else given[:1]))


def _given_one_message(code: Code, endpoints: list[Route]) -> Iterator[tuple[Scope, str]]:
    """Functions whose first parameter comes from outside, each with the kind of that input."""
    for call in code.calls("graph_step"):
        kind = "conversation" if call.method in ("add_node", "addNode") else "request"
        yield from ((function, kind) for function in _functions_in(call.kids[1:]))
    for function in code.scopes("function"):
        if function.name == "lambda_handler" or _has_decorator(function, "endpoints.message_decorator"):
            yield function, "request"
    for route in endpoints:
        for call in code.calls_in(route.function.node) if route.method == "WEBSOCKET" else ():
            if call.method == "on" and call.argument().text == "message":
                yield from ((function, "request") for function in call.kids[-1].value.functions)


def mcp_handlers(code: Code) -> Iterator[Scope]:
    """Functions that answer for an MCP server's resources and prompts."""
    yield from (each for each in code.scopes("function") if _has_decorator(each, "endpoints.mcp_decorator"))
    for call in code.calls_of("setRequestHandler"):
        if any(kid.text in _ENDPOINTS["mcp_requests"] for kid in call.kids):
            yield from call.kids[-1].value.functions
    for call in code.calls_of("resource", "registerResource", "prompt", "registerPrompt"):
        if call.name.startswith("@modelcontextprotocol") or matches("endpoints.mcp_decorator", call.kids[0].written):
            yield from call.kids[-1].value.functions


def _has_decorator(function: Scope, key: str) -> bool:
    return any(matches(key, each.written.removesuffix("()")) for each in function.decorators)
