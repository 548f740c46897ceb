"""Where requests and users' messages enter a source."""

from collections.abc import Iterator
from dataclasses import dataclass

from trustsweep.static.discovery.code import Code
from trustsweep.static.discovery.parameters import declared_inputs
from trustsweep.static.flow.tracing import OutsideInput
from trustsweep.static.idioms import IDIOMS, matches
from trustsweep.static.syntax.nodes import Module, Node, Scope

_ENDPOINTS = IDIOMS["endpoints"]
_VERBS = ("GET", "POST", "PUT", "PATCH", "DELETE")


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
    for function in code.scopes("function"):
        found += [_routed(each, function) for each in function.decorators if each.kind == "call" and _is_route(each)]
        if function.doc == "use server" and all(each.function is not function for each in found):
            found.append(Route("ACTION", function.name, function, function.node))
    for call in code.nodes("call"):
        if call.file.kind == "script" and len(call.kids) > 2 and _is_route(call) and call.receiver:
            router = call.receiver.value.name or call.receiver.written
            if matches("endpoints.routers", router) or matches("endpoints.routers", call.receiver.written):
                found += [_routed(call, function) for function in call.kids[-1].value.functions[:1]]
        elif call.method in _ENDPOINTS["adders"] and (call.argument("path", "rule").text or "").startswith("/"):
            found += [_routed(call, function) for kid in call.kids[2:] for function in kid.value.functions][:1]
        elif (
            call.method in ("on", "serve")
            and matches("endpoints.socket_server", call.name)
            and call.argument().constant in (None, "connection")
        ):
            handlers = [function for kid in call.kids[1:3] for function in kid.value.functions]
            found += [Route("WEBSOCKET", "/", function, call) for function in handlers[:1]]
        elif _answers_every_request(call):
            found += [Route("ALL", "/", function, call) for function in call.kids[-1].value.functions[:1]]
    return found


def _answers_every_request(call: Node) -> bool:
    """Whether it gives Node's own server its handler."""
    if call.method == "on":
        return call.name.endswith(".createServer().on") and call.argument().constant == "request"
    return call.name in ("http.createServer", "https.createServer")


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
    """Next.js and Remix find handlers by their file. Each export of a "use server" file is one too."""
    scope, file = module.scopes[0], module.file
    exports = [node for block in scope.node.kids if block.text == "export" for node in block.kids]
    for node in exports:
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
    found: dict[Node, OutsideInput] = {}
    for call in code.calls("graph_step"):
        for function in (function for kid in call.kids[1:] for function in kid.value.functions):
            state = list(
                declared_inputs(code.flow, function, "conversation" if "ode" in call.method else "request").items()
            )
            found.update(state[:1])
    for function in code.scopes("function"):
        decorators = [each.written.removesuffix("()") for each in function.decorators]
        is_handler = any(matches("endpoints.message_decorator", each) for each in decorators)
        if is_handler or function.name == "lambda_handler":
            found.update(
                [each for each in declared_inputs(code.flow, function, "request").items() if each[0].text != "sid"][:1]
            )
        elif any(matches("endpoints.mcp_decorator", each) for each in decorators):
            found.update(declared_inputs(code.flow, function, "request"))
    for route in (each for each in endpoints if each.method == "WEBSOCKET"):
        for call in code.calls_in(route.function.node):
            listeners = (
                call.kids[-1].value.functions if call.method == "on" and call.argument().text == "message" else []
            )
            found |= {param: OutsideInput("request") for each in listeners for param in each.params[:1]}
    for endpoint in endpoints:
        declared = declared_inputs(code.flow, endpoint.function, "request").items()
        found.update(
            (param, given) for param, given in declared if param.text not in ("res", "reply", "response", "next")
        )
    return found
