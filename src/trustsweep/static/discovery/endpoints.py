"""Where requests and users' messages enter a source."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from trustsweep.static.discovery.parameters import declared_inputs
from trustsweep.static.flow.tracing import Input
from trustsweep.static.idioms import IDIOMS, matches
from trustsweep.static.syntax.nodes import Module, Node, Scope

if TYPE_CHECKING:
    from trustsweep.static.program import Program

_ENDPOINTS = IDIOMS["endpoints"]
_VERBS = ("GET", "POST", "PUT", "PATCH", "DELETE")


@dataclass(frozen=True)
class Endpoint:
    method: str
    route: str
    function: Scope
    declaration: Node
    """The decorator or call that routes to it, or the function itself."""

    def __str__(self) -> str:
        return f"{self.method} {self.route}".strip()


def find(program: "Program") -> list[Endpoint]:
    found = [each for module in program.modules if module.file.kind == "script" for each in _exported(module)]
    for function in program.scopes("function"):
        found += [_routed(each, function) for each in function.decorators if each.kind == "call" and _is_route(each)]
    for call in program.nodes("call"):
        if call.file.kind == "script" and len(call.kids) > 2 and _is_route(call) and call.receiver:
            router = call.receiver.value.name or call.receiver.written
            if matches(_ENDPOINTS["routers"], router) or matches(_ENDPOINTS["routers"], call.receiver.written):
                found += [_routed(call, function) for function in call.kids[-1].value.functions[:1]]
        elif call.method in _ENDPOINTS["adders"] and (call.argument("path", "rule").text or "").startswith("/"):
            found += [_routed(call, function) for kid in call.kids[2:] for function in kid.value.functions][:1]
        elif call.name in ("http.createServer", "https.createServer") and len(call.kids) > 1:
            found += [Endpoint("ALL", "/", function, call) for function in call.kids[-1].value.functions[:1]]
    return found


def _is_route(call: Node) -> bool:
    if call.method not in _ENDPOINTS["methods"] or not call.receiver:
        return False
    route = call.argument("path", "rule").text
    return route is not None and route[:1] in ("/", "")


def _routed(call: Node, function: Scope) -> Endpoint:
    listed = [item.constant or "" for item in call.setting("methods").items]
    named = "GET" if matches(".*(route|rule)", call.method) else call.method.removeprefix("add_")
    method = max(listed, key=lambda each: each != "GET", default=named)
    return Endpoint(method.upper(), call.argument("path", "rule").constant or "", function, call)


def _exported(module: Module) -> Iterator[Endpoint]:
    """Next.js and Remix find handlers by their file. Each export of a "use server" file is one too."""
    scope, file = module.scopes[0], module.file
    exports = [node for block in scope.node.kids if block.text == "export" for node in block.kids]
    for node in exports:
        for function in node.value.functions[:1]:
            if node.text in _VERBS:
                yield Endpoint(node.text, f"/{file.folder.rpartition('app/')[2]}", function, node)
            elif node.text in ("action", "loader") and "routes/" in file.path:
                route = file.path.rpartition("routes")[2].rpartition(".")[0].replace(".", "/")
                yield Endpoint("POST" if node.text == "action" else "GET", route, function, node)
            elif scope.doc == "use server":
                yield Endpoint("ACTION", node.text, function, node)
            elif node.text == "default" and "pages/api/" in file.path:
                yield Endpoint("POST", "/" + file.path.rpartition("pages/")[2].rpartition(".")[0], function, node)


def inputs(program: "Program") -> dict[Node, Input]:
    found: dict[Node, Input] = {}
    for call in program.calls("graph_step"):
        for function in (function for kid in call.kids[1:] for function in kid.value.functions):
            state = list(declared_inputs(function, "conversation" if "ode" in call.method else "request").items())
            found.update(state[:1])
    for function in program.scopes("function"):
        decorators = [each.written.removesuffix("()") for each in function.decorators]
        is_handler = any(matches(_ENDPOINTS["message_decorator"], each) for each in decorators)
        if is_handler or function.name == "lambda_handler":
            found.update([each for each in declared_inputs(function, "request").items() if each[0].text != "sid"][:1])
        elif any(matches(_ENDPOINTS["mcp_decorator"], each) for each in decorators):
            found.update(declared_inputs(function, "request"))
    for endpoint in program.endpoints:
        declared = declared_inputs(endpoint.function, "request").items()
        found.update(
            (param, given) for param, given in declared if param.text not in ("res", "reply", "response", "next")
        )
    return found
