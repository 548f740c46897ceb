"""Records that one user can reach by naming another's."""

from collections.abc import Iterator
from itertools import islice

from trustsweep.model.evidence import Severity
from trustsweep.static.discovery.tools import DeclaredTool
from trustsweep.static.flow.tracing import Trail
from trustsweep.static.idioms import matches, mentions, pattern, says, snake
from trustsweep.static.program import Program
from trustsweep.static.rules.base import Clearance, Hit, rule
from trustsweep.static.syntax.nodes import Node, Place, Value

_LEAVES = ("return", "raise", "continue", "assign")
_DEPTH = 3
"""Helpers that are followed, for a lookup and for a check."""


def _clears(program: Program, place: Place, has_changed: bool) -> Clearance | None:
    if not isinstance(place, Node):
        return None
    bodies = [entry.body for entry in program.entry_points_running(place)]
    if bodies and all(_checks_owner(program, body) or _is_scoped(program, body) for body in bodies):
        return Clearance("is now limited to the signed-in user's own records")
    given = [node.value for kid in place.kids[place.kind != "pair" :] for node in kid.walk()]
    is_chosen = any(
        each.kind in ("tool", "request", "caller") for value in given for each in program.trace(value, "owner")
    )
    return None if is_chosen else Clearance("no longer takes its id from the caller", is_check=False)


@rule(
    "missing-ownership-check",
    "owasp:access-control",
    Severity.IMPORTANT,
    owasp="LLM06:2025 ASI03",
    clears=_clears,
    confidence="medium",
)
def missing_ownership_check(program: Program) -> Iterator[Hit]:
    """A record is fetched or changed by an id that the caller chose.

    Reported for the id of a person, or for any id where the source has signed-in users, unless the owner is
    compared or is part of the lookup, there or in a helper. Minor for the id of an order or the like, where nothing
    shows that it has an owner, and for a conversation on a server where nobody signs in. More than four routes of a
    file make one finding.

    Risk: One user can read or change another's data by naming its id.

    Fix: Take the user from the session, never from an argument. Filter the lookup by that user, or compare the
    record's owner with them before using it.
    """
    with_users = {node.file.project for node in program.nodes("name", "attr") if _is_signed_in_user(node)}
    told = {tool.place.file.project for tool in program.tools if tool.body and _is_told_the_user(tool.body)}
    entries: list[tuple[Node, list[DeclaredTool]]] = [(tool.body, [tool]) for tool in program.tools if tool.body]
    entries += [(each.function.node, []) for each in program.endpoints if each.function.file.project in with_users]
    for body, tools in entries:
        has_users = body.file.project in with_users
        for lookup, trail in _lookups(program, body):
            name = snake(trail.name)
            is_owned = has_users or matches("ownership.person", name) or _has_an_owner(program, lookup)
            changes = body.file.project in told and any(mentions("ownership.changes", tool.name) for tool in tools)
            if not (is_owned or changes or matches("ownership.record", name)):
                continue
            if not (_checks_owner(program, body) or _is_scoped(program, body) or _is_published(lookup)):
                title = f"`{trail.name}` selects a record, and its owner is not checked"
                habit = "" if tools else f"routes in {body.file.path}"
                yield Hit(lookup, trail.name, title, None if is_owned else Severity.MINOR, trail, tools, habit=habit)
            break
    for route in program.endpoints if program.is_for_agents else ():
        if route.function.file.project not in with_users:
            yield from islice(_by_the_callers_word(program, route.function.node), 1)
    for option in program.nodes("pair"):
        if option.text == "thread_id" and option.file.project not in with_users and _selects_a_thread(option):
            trails = [each for each in program.trace(option.value, "owner", _DEPTH) if each.kind == "request"]
            yield from (_unowned(option, "thread_id", trail) for trail in trails[:1])


def _by_the_callers_word(program: Program, body: Node) -> Iterator[Hit]:
    """Lookups of a person's conversations, on a server that has no signed-in users to compare them with."""
    for call in program.calls_in(body):
        given = [each for kid in call.kids[1:] for each in kid.walk() if each.kind in ("name", "attr")]
        ids = [each for each in given if matches("ownership.personal", snake(each.text))]
        trails = [(each, t) for each in ids for t in program.trace(each.value, "owner", 0) if t.kind == "request"]
        if not trails or mentions("ownership.creates", call.method) or _checks_owner(program, body):
            continue
        if any(_reads_records(program, each) for each in program.reach(call, _DEPTH)):
            yield _unowned(call, trails[0][0].text, trails[0][1])


def _selects_a_thread(option: Node) -> bool:
    """Whether it is LangGraph's `{"configurable": {"thread_id": ...}}`, which loads a stored conversation."""
    return any(each.kind == "pair" and each.text == "configurable" for each in option.ancestors())


def _unowned(place: Node, name: str, trail: Trail) -> Hit:
    """Each route needs a check of its own, and that one check covers all that the route does with the id."""
    title, route = f"`{name}` selects a conversation, and nothing shows whose it is", trail.origin.scope
    group, habit = f"route at {route.symbol or route.shape} in {route.file.path}", f"in {place.file.project or '.'}"
    return Hit(place, name, title, Severity.MINOR, trail, group=group, habit=habit)


def _is_published(lookup: Node) -> bool:
    """Whether it finds only records that are marked as public."""
    for node in lookup.walk():
        column = node.kids[0] if (node.kind, node.text) == ("op", "==") else node if node.kind == "pair" else None
        if column and node.kids and node.kids[-1].text == "true" and says("ownership.published", column.text):
            return True
    return False


def _is_signed_in_user(node: Node) -> bool:
    if node.kind == "attr" and node.text == "user":
        return node.kids[0].text in ("session", "req", "request", "state", "locals")
    if node.kind == "attr" and node.text == "getUser":
        return node.kids[0].text == "auth"
    return len(node.text) > 10 and pattern("ownership.session").search(node.text) is not None


def _is_told_the_user(body: Node) -> bool:
    """Whether a tool reads a person's id from the context of its run."""
    for node in body.walk():
        owner = node.receiver if node.kind in ("call", "attr") else None
        if owner and matches("ownership.run_context", owner.text[:20]):
            name = node.argument().constant if node.kind == "call" else node.text
            if matches("ownership.person", snake(name or "")):
                return True
    return False


def _checks_owner(program: Program, body: Node) -> bool:
    decorators = body.defines.decorators if body.defines else []
    for call in (*program.reach(body, depth=1), *decorators):
        if matches("ownership.access_check", snake(call.method)) and not program.does_nothing(call):
            return True
    return any(_compares_owner(program, node) for node in program.nodes_reached(body, _DEPTH) if node.kind == "op")


def _compares_owner(program: Program, test: Node) -> bool:
    """Whether the test compares an owner with someone whom the caller did not name, and something depends on it."""
    sides = [kid for kid in test.kids if kid.kind not in ("str", "const")]
    if test.text not in ("==", "!=", "not in", "in") or len(sides) != 2:
        return False
    if not all(says("ownership.owner", kid.words()) for kid in sides):
        return False
    if any(
        trail.kind == "tool" and not trail.path for kid in sides for trail in program.trace(kid.value, "owner", _DEPTH)
    ):
        return False
    statement = next((each for each in test.ancestors() if each.kind in ("if", "return", "assign", "call")), None)
    if statement and statement.kind == "call":
        return statement.method not in ("filter", "where", "and_") and "log" not in statement.tags
    return statement is not None and (statement.kind != "if" or _decides(statement))


def _decides(choice: Node) -> bool:
    is_a_filter = choice.parent is not None and choice.parent.kind in ("for", "return", "assign")
    below = (node for branch in choice.kids for kid in branch.kids[1:] for node in kid.walk())
    return is_a_filter or any(
        node.kind in _LEAVES or (node.kind == "call" and "log" not in node.tags) for node in below
    )


def _is_scoped(program: Program, body: Node) -> bool:
    """Whether a lookup by the id that the caller chose also filters by the signed-in user."""
    for node in program.nodes_reached(body, _DEPTH):
        if node.kind not in ("call", "index") or not _reads_records(program, node):
            continue
        trails = _given(program, node, _DEPTH)
        # In `Order.user_id == user_id`, the column says nothing of who is signed in.
        chosen = {each.parent for each in trails if trails[each] and each.parent is not node}
        own = [each for each in trails if not trails[each] and not (each.kind == "attr" and each.parent in chosen)]
        if _ids(trails) and (any(matches("ownership.scope", each.text) for each in own) or _is_filtered(program, node)):
            return True
    return False


def _is_filtered(program: Program, lookup: Node) -> bool:
    """Whether another link of its chain, such as `.eq("user_id", user.id)`, names a user whom the caller did not."""
    last = lookup
    while last.parent and last.parent.kind in ("attr", "call") and last.parent.kids[0] is last:
        last = last.parent
    links = [each for each in program.calls_in(last) if matches("ownership.scope", each.argument().constant or "")]
    return any(not any(_given(program, each, _DEPTH).values()) for each in links)


def _given(program: Program, lookup: Node, max_hops: int) -> dict[Node, list[Trail]]:
    """Its arguments, each with the ways in which the caller chooses it."""
    given = [each for kid in lookup.kids[1:] for each in kid.walk() if each.kind in ("name", "attr")]
    return {
        each: [t for t in program.trace(each.value, "owner", max_hops) if t.kind in ("tool", "request")]
        for each in given
    }


def _ids(given: dict[Node, list[Trail]]) -> list[Trail]:
    return [trail for trails in given.values() for trail in trails if matches("ownership.id", snake(trail.name))]


def _lookups(program: Program, body: Node) -> Iterator[tuple[Node, Trail]]:
    for node in body.walk():
        if node.kind in ("call", "index") and (ids := _ids(_given(program, node, 0))):
            is_personal = matches("ownership.person", snake(ids[0].name))
            below = program.nodes_reached(node, _DEPTH) if node.targets else [node]
            is_remote = is_personal and any("http" in each.tags for each in below)
            if not mentions("ownership.creates", node.method) and (
                is_remote
                or any(
                    _reads_records(program, each) and _is_given(program, each, ids[0])
                    for each in below
                    if not each.targets
                )
            ):
                yield node, ids[0]


def _is_given(program: Program, lookup: Node, id: Trail) -> bool:
    """Whether the id gets to this lookup, or to its chain. A helper may read other records, such as its own token."""
    last = lookup
    while last.parent and last.parent.kind in ("attr", "call") and last.parent.kids[0] is last:
        last = last.parent
    values = (node.value for node in last.walk() if node.kind in ("name", "attr"))
    return any(each.origin is id.origin for value in values for each in program.trace(value, "owner", _DEPTH + 1))


def _table(node: Node) -> Value | None:
    """The records that it looks up in memory: a dict of dicts, or what another function loaded from a file."""
    is_get = node.kind == "call" and node.method in ("get", "pop") and not node.targets
    holder = node.kids[0] if node.kind == "index" else node.receiver if is_get else None
    if not holder:
        return None
    table = holder.value
    files = [label.origin for label in table.labels if label.kind == "file"]
    is_loaded = any(isinstance(each, Node) and each.scope is not node.scope for each in files)
    return table if is_loaded or (table.fields and all(each.fields for each in table.fields.values())) else None


def _reads_records(program: Program, node: Node) -> bool:
    if node.kind != "call":
        return _table(node) is not None
    is_filter = node.method in ("where", "filter_by", "eq") or (node.method == "filter" and "query" in node.name)
    calls = [node, *program.reach(node, depth=2)] if node.targets else [node]
    return is_filter or _table(node) is not None or any(call.tags & {"sql", "stored"} for call in calls)


def _has_an_owner(program: Program, lookup: Node) -> bool:
    tables = filter(None, map(_table, program.nodes_reached(lookup, _DEPTH)))
    columns = (name for table in tables for record in table.fields.values() for name in record.fields)
    return any(matches("ownership.owner_column", snake(name)) for name in columns)
