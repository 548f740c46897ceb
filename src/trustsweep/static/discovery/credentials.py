"""Whether a server checks who calls it. The source's own checks are judged by their bodies, a library's by name."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from trustsweep.static.discovery.code import Code
from trustsweep.static.discovery.defaults import UnsetSettings
from trustsweep.static.discovery.endpoints import Route
from trustsweep.static.idioms import IDIOMS, matches, mentions, says
from trustsweep.static.syntax.nodes import Node, Scope

EVERYWHERE = ("0.0.0.0", "::")
STANDARD_SERVERS = ("HTTPServer", "ThreadingHTTPServer", "TCPServer", "ThreadingTCPServer")
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_AUTH = IDIOMS["authentication"]
_OFF = ("none", "false")


class Protection:
    """What keeps strangers and web pages away from the servers of each project."""

    def __init__(self, code: Code, defaults: UnsetSettings | None = None) -> None:
        """With `defaults`, a check that is skipped until the operator sets a secret does not count."""
        self._code, self._defaults = code, defaults

    def is_optional(self, route: Route) -> bool:
        """Whether a check covers it once the operator has set a secret."""
        return self._once_set.covers_route(route)

    @cached_property
    def _once_set(self) -> "Protection":
        return Protection(self._code)

    def covers_project(self, project: str) -> bool:
        return any(node.file.project == project for node in self._middleware)

    def covers_route(self, route: Route) -> bool:
        project = route.function.file.project
        if any(node.file.project == project and not _leaves_out(node, route) for node in self._middleware):
            return True
        if any(self._authenticates(node) for node in self._written_around(route)):
            return True
        function = route.function
        if any(self._is_waived(each.node) for each in (function, *self._code.functions_reached(function.node, 1))):
            return False
        if self._calls_a_check(function.node) or any(map(_names_a_check, function.annotations.values())):
            return True
        # What a helper answers once an error has been caught is about that error.
        calls = [
            call for call in self._code.calls_in(function.node) if all(up.kind != "handler" for up in call.ancestors())
        ]
        bodies = dict.fromkeys([function, *(target for call in calls for target in call.targets)])
        nodes = (node for each in bodies for node in each.node.walk())
        return any(map(_turns_away, nodes)) or any(map(_reads_a_credential, function.node.walk()))

    def _is_waived(self, body: Node) -> bool:
        """Whether it refuses callers, but none until the operator sets a secret or a switch."""
        branches = [node for node in body.walk() if node.kind == "branch"] if self._defaults else []
        if not any(_refuses(each) and not _refuses(each.kids[0]) for each in branches):
            return False
        refusals = list(filter(_is_a_refusal, body.walk()))
        for branch in branches:
            outcome = self._by_default(branch)
            if outcome is True and branch.end <= refusals[0].start and _lets_in(branch):
                return True
            if outcome is False and all(map(branch.holds, refusals)):
                return True
        return False

    def _by_default(self, branch: Node) -> bool | None:
        """The outcome of a test of a setting that concerns credentials."""
        test = branch.kids[0]
        return self._defaults.holds(test) if self._defaults and says("authentication.switch", test.words()) else None

    def _calls_a_check(self, body: Node) -> bool:
        named = [call for call in self._code.reach(body, depth=1) if _names_a_check(call.method)]
        incoming = [call for call in named if not mentions("authentication.outgoing", call.name)]
        return self._calls_a_library_check(body) or any(self._authenticates(call.kids[0]) for call in incoming)

    def wraps(self, server: Node) -> bool:
        """Whether the call that makes a server is given a check, or is handed to one."""
        takers = [call for call in self._code.calls_in(server.scope.node) if call.argument().node is server]
        given = [*(call.kids[0] for call in takers), *filter(None, [server.option("dependencies", "auth")])]
        return any(map(self._authenticates, given)) or self._calls_a_check(server.scope.node)

    def is_local(self, project: str) -> bool:
        """Whether it listens on loopback, and nowhere on every interface."""
        return self._listens(project, _LOOPBACK) and not self._listens(project, EVERYWHERE)

    def is_everywhere(self, project: str) -> bool:
        return self._listens(project, EVERYWHERE)

    def keeps_pages_out(self, project: str) -> bool:
        """Whether it checks a request's origin or host, and is not open to the network."""
        return project in self._checking_origin and not self._listens(project, EVERYWHERE)

    def _listens(self, project: str, addresses: Iterable[str]) -> bool:
        return any((project, address) in self._hosts for address in addresses)

    @cached_property
    def _hosts(self) -> set[tuple[str, str | None]]:
        options = [node for node in self._code.nodes("pair") if node.text in ("host", "hostname")]
        found = {(node.file.project, node.value.text) for node in options}
        for call in self._code.calls_of("listen"):
            given = [each.value.text for each in call.arguments[1:2] if not each.value.refs]
            found.add((call.file.project, given[0] if given else EVERYWHERE[0]))
        return found | {(call.file.project, address_of(call)) for call in self._code.calls_of(*STANDARD_SERVERS)}

    @cached_property
    def _checking_origin(self) -> set[str]:
        options = [node for node in self._code.nodes("pair") if node.text in _AUTH["origin_options"]]
        checks = [node for node in options if node.value.constant not in _OFF and "false" not in node.words()]
        names = [node for node in self._code.nodes("name") if node.text in _AUTH["origin_middleware"]]
        checks += [node for node in names if node.value.name and not node.value.refs]  # one that is used
        checks += filter(_refuses_an_origin, self._code.nodes("branch"))
        return {node.file.project for node in checks}

    @cached_property
    def _middleware(self) -> list[Node]:
        """The calls, hooks and files that put a check of credentials in front of many routes."""
        found = [call for call in self._code.calls_of(*_AUTH["takes_middleware"]) if self._adds_a_check(call)]
        found += [
            node for node in self._code.nodes("pair") if node.text == "provide" and node.kids[0].text == "APP_GUARD"
        ]
        for scope in self._code.flow.scopes():
            is_hook = any(_is_a_hook(each, scope) for each in scope.decorators)
            is_next = scope.kind == "module" and matches("authentication.middleware_file", scope.file.name)
            is_next = is_next and not scope.variables.keys().isdisjoint(("middleware", "proxy", "default"))
            if (is_hook and self._checks_credentials(scope)) or (is_next and self._authenticates(scope.node)):
                found.append(scope.node)
        return found

    def _adds_a_check(self, call: Node) -> bool:
        is_for_one_router = call.method == "include_router" and call.argument().node is not None
        if is_for_one_router or mentions("authentication.cors", call.words()):
            return False
        if any(self._by_default(each) is False for each in call.ancestors() if each.kind == "branch"):
            return False
        given = [kid for kid in call.kids[1:] if kid.kind != "str" and kid.text not in _AUTH["other_options"]]
        return any(self._authenticates(kid) for kid in given if kid.kind == "pair" or not _is_a_router(call, kid))

    def _written_around(self, route: Route) -> Iterator[Node]:
        """Its other decorators, its routers' options, its parameters' defaults, its wrappers and its middleware."""
        function, declaration = route.function, route.declaration
        yield from (each for each in function.decorators if each is not declaration or each.kind != "call")
        yield from function.owner.decorators if function.owner else ()
        for router in self._routers(route):
            yield from (each for each in router.options() if each.text not in _AUTH["other_options"])
        yield from (default for param in function.params for default in param.kids)
        for call in self._code.calls_in(declaration):
            if call is declaration or call.holds(function.node):
                yield from (kid for kid in call.kids if not kid.holds(function.node) and function not in kid.value.refs)

    def _routers(self, route: Route) -> list[Node]:
        """The call that makes its router, those that include that router in another, and so on outward."""
        found = [made] if (made := _router_of(route.declaration)) else []
        for router in found:
            for call in self._code.calls_of("include_router"):
                if call.argument().node is router:
                    found += [each for each in (call, _router_of(call)) if each and each not in found]
        return [each for each in found if each.kind == "call"]

    def _authenticates(self, written: Node) -> bool:
        if written.defines and self._is_waived(written):
            return False
        for node in written.walk():
            if own := [each for each in node.value.refs if each.kind != "module"]:
                if any(map(self._checks_credentials, own)):
                    return True
            elif (
                node.kind in ("name", "attr", "pair") and node.value.constant not in _OFF and _names_a_check(node.text)
            ):
                return True
        return False

    def _checks_credentials(self, scope: Scope) -> bool:
        """Whether it turns strangers away, calls a library's check, or can refuse and looks at a credential."""
        functions = [scope, *self._code.functions_reached(scope.node, 2)]
        functions += [each for param in scope.params for node in param.walk() for each in node.value.functions]
        if any(self._is_waived(each.node) for each in functions):
            return False
        if any(_refuses_a_stranger(each.node) or self._calls_a_library_check(each.node) for each in functions):
            return True
        nodes = [node for function in functions for node in function.node.walk()]
        return any(node.kind == "branch" for node in nodes) and any(map(_reads_a_credential, nodes))

    def _calls_a_library_check(self, body: Node) -> bool:
        return any(
            (_names_a_check(call.kids[0].written) and not mentions("authentication.outgoing", call.name))
            or matches("authentication.verifies", call.name)
            for call in self._code.calls_in(body)
            if not call.kids[0].value.refs
        )


def address_of(server: Node) -> str | None:
    """The host in the `(host, port)` that one of Python's own servers is given. An empty one is every interface."""
    host = next(iter(server.argument("server_address").items), None)
    return None if not host or host.constant is None else host.constant or EVERYWHERE[0]


def _is_a_hook(decorator: Node, function: Scope) -> bool:
    """Whether it has the function called before every request, or for every socket that connects."""
    event = decorator.argument().constant if decorator.kind == "call" else function.name
    return decorator.method in ("middleware", "before_request") or (
        decorator.method in ("on", "event") and event == "connect"
    )


def _names_a_check(name: str) -> bool:
    return says("authentication.names", name)


def _router_of(call: Node) -> Node | None:
    return call.receiver.value.node if call.kind == "call" and call.receiver else None


def app_of(call: Node) -> Node | None:
    """The call that makes the application, where this one is that call or one of its methods."""
    return next((each for each in (call, _router_of(call)) if each and each.method in _AUTH["apps"]), None)


def _is_a_router(call: Node, given: Node) -> bool:
    return call.method == "include_router" or matches("authentication.router", given.value.name)


def _leaves_out(middleware: Node, route: Route) -> bool:
    """Whether it is that of another application, or is mounted under a prefix that this route lacks."""
    guarded, serving = app_of(middleware), app_of(route.declaration)
    if not guarded or not serving:
        return False
    prefix = middleware.argument().constant if middleware.method == "use" else None
    return guarded is not serving or not route.route.startswith((prefix or "").rstrip("/*"))


def _refuses(body: Node) -> bool:
    """Whether it answers 401 or 403."""
    return any(map(_is_a_refusal, body.walk()))


def _is_a_refusal(node: Node) -> bool:
    is_a_variable = node.kind == "name" and not node.text[:1].isupper()
    return bool(node.text) and not is_a_variable and matches("authentication.refusal", node.text[:60])


def _lets_in(branch: Node) -> bool:
    """Whether it leaves its function with no error and no "no"."""
    nodes = [node for kid in branch.kids[1:] for node in kid.walk()]
    fails = any(node.kind == "raise" or matches("authentication.failure", node.text[:60]) for node in nodes)
    return not fails and any(node.kind == "return" for node in nodes)


def _refuses_a_stranger(body: Node) -> bool:
    """Whether it answers 401, or answers 403 and speaks of a user or a credential."""
    asks_who = any(matches("authentication.asks_who", node.text[:60]) for node in body.walk() if node.text)
    return _refuses(body) and (asks_who or says("authentication.who", body.words()))


def _refuses_an_origin(branch: Node) -> bool:
    test = branch.kids[0]
    return test.kind == "op" and says("authentication.origin", test.words()) and _refuses(branch)


def _turns_away(node: Node) -> bool:
    """Whether it is a branch that refuses the caller. `if reply.status == 401` is about another server."""
    if node.kind != "branch" or not _refuses_a_stranger(node) or _refuses(node.kids[0]):
        return False
    if says("authentication.not_who", node.kids[0].words()) and not says("authentication.who", node.kids[0].words()):
        return False
    return any(each.value.labels or each.kind == "call" for each in node.kids[0].walk())


def _reads_a_credential(node: Node) -> bool:
    """Whether it takes a credential or the signed-in user from the request."""
    if node.kind == "attr" and node.text == "user":
        return node.kids[0].text in ("req", "request", "session", "state", "locals")
    if node.kind not in ("attr", "call") or not node.value.labels:
        return False
    return matches("authentication.carriers", node.written) and says("authentication.credentials", node.words())
