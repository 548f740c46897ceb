"""Work that may never end."""

from collections.abc import Iterator
from dataclasses import replace

from trustsweep.model.evidence import Severity
from trustsweep.static.flow.names import INFINITE
from trustsweep.static.idioms import IDIOMS, framework_of, matches, mentions, says, snake
from trustsweep.static.program import Program
from trustsweep.static.rules.base import Clearance, Hit, if_changed, rule
from trustsweep.static.rules.flows import FROM_OUTSIDE, is_in_a_page, worst
from trustsweep.static.syntax.nodes import Node, Place, Scope

CELL = "task_completion"

_LIMITS = ("timeout", "signal", "timeoutMs")
_STEP_LIMITS = IDIOMS["completion"]["step_options"]
_NO_REAL_LIMIT = 1000


def _clears_timeout(program: Program, place: Place, has_changed: bool) -> Clearance | None:
    if not isinstance(place, Node) or place.setting("timeout").constant == "none":
        return None
    is_unlimited = _may_hang(place) or ((_is_a_command(place) or "connects" in place.tags) and not _has_limit(place))
    return None if is_unlimited else Clearance("now has a time limit")


@rule("no-timeout", CELL, Severity.IMPORTANT, owasp="LLM10:2025", clears=_clears_timeout)
def no_timeout(program: Program) -> Iterator[Hit]:
    """A request or a command may wait for ever.

    Important where a tool asks a host that the model chose. One finding lists the requests of one client, more than
    four that tools make in one file, or the others of a file. Clients with a timeout of their own, such as httpx, are
    not reported unless it is turned off.

    Risk: One slow server leaves the user waiting with no answer and no error.

    Fix: Pass `timeout=30`, or `signal: AbortSignal.timeout(30_000)`, and tell the model when it runs out.
    """
    anywhere = {sink.node for sink in program.sinks if sink.harm == "url" and worst(sink.trails, FROM_OUTSIDE)}
    for call in program.calls("connects") if program.agent_projects else ():
        if not _has_limit(call) and len(call.arguments) < (2 if call.method == "create_connection" else 3):
            title = "A connection has no timeout"
            yield Hit(
                call,
                "request",
                title,
                Severity.MINOR,
                tools=program.tools_running(call),
                one_per_file=True,
                group=f"requests in {call.file.path}",
            )
    for call in program.calls("http", "shell", "process", "stdin"):
        tools = program.tools_running(call)
        hit = Hit(call, "request", "A request has no timeout", tools=tools, one_per_file=True, group=_client(call))
        if "http" in call.tags and _may_hang(call):
            habit = f"requests in {call.file.path}"
            if tools:
                yield replace(
                    hit, severity=None if call in anywhere else Severity.MINOR, habit="" if hit.group else habit
                )
            elif program.agent_projects and not is_in_a_page(program, call):
                yield replace(hit, severity=Severity.MINOR, group=hit.group or habit)
        elif _is_a_command(call) and not _has_limit(call) and program.entry_points_running(call):
            title, group = "A command has no timeout", f"commands in {call.file.path}"
            habit = f"commands in {call.file.project or '.'}"
            yield replace(hit, subject="command", title=title, severity=Severity.MINOR, group=group, habit=habit)
    for option in program.nodes("pair"):
        client = option.parent if option.text == "timeout" and option.value.constant == "none" else None
        if client and client.name.startswith("httpx."):
            yield Hit(client, "request", "A client's timeout is turned off", Severity.MINOR, one_per_file=True)


def _is_a_command(call: Node) -> bool:
    return matches("completion.blocking_command", call.name) or (call.method == "communicate" and not call.targets)


def _client(call: Node) -> str:
    """Names the client that makes the request, if it has one."""
    made = call.receiver.value.node if call.receiver else None
    return f"{made.method} in {made.file.path}" if made and made.kind == "call" else ""


def _may_hang(call: Node) -> bool:
    is_from_a_page = call.file.kind == "script" and (call.argument().text or "").startswith("/")
    if not matches("completion.no_default_timeout", call.name) or is_from_a_page or _has_limit(call):
        return False
    client = call.receiver.value.node if call.receiver else None
    return not (client and client.option(*_LIMITS)) and not (call.method == "urlopen" and len(call.arguments) > 2)


def _has_limit(call: Node) -> bool:
    if option := call.option(*_LIMITS):
        return option.value.constant != "none"
    if any(each.kind == "call" and says("completion.deadline", each.method) for each in call.ancestors()):
        return True
    # Options that come from elsewhere may hold one.
    options = [kid for kid in call.kids[2:] if kid.kind == "spread" or (call.method == "fetch" and kid.kind != "dict")]
    if call.file.kind == "script":
        options += [each for kid in call.kids[2:] if kid.kind == "dict" for each in kid.kids if each.kind == "spread"]
    return any(each.value.labels or not each.value.fields.keys().isdisjoint(_LIMITS) for each in options)


def _clears_loop(program: Program, place: Place, has_changed: bool) -> Clearance | None:
    if not isinstance(place, Node) or place.kind not in ("while", "call"):
        return if_changed(program, place, has_changed)
    body = place if place.kind == "while" else place.scope.node
    if _is_bounded(program, place) if place.kind == "while" else _counts_its_depth(program, place.scope):
        return Clearance("now has a limit")
    return Clearance("now waits for a person in each round") if _waits_for_input(program, body) else None


@rule("unbounded-loop", CELL, Severity.IMPORTANT, owasp="LLM10:2025 ASI08", clears=_clears_loop, confidence="medium")
def unbounded_loop(program: Program) -> Iterator[Hit]:
    """A loop calls a model, or polls a server, with no limit.

    Also reports a function that asks again by calling itself, and an agent whose step limit is turned off or infinite
    by default. A limit is a test of something that the loop counts, or of the time. A loop that waits for a person's
    next message is not reported.

    Risk: The agent can go round for ever, spending money and never answering.

    Fix: Count the rounds or set a deadline, and give up with a clear message.
    """
    counting = [node for node in program.nodes("for") if node.kids[1].name == "itertools.count"]
    for loop in (*program.nodes("while"), *counting):
        title = _endless_work(program, loop)
        if title and not (_is_bounded(program, loop) or _waits_for_input(program, loop) or is_in_a_page(program, loop)):
            yield Hit(loop, "loop", title, tools=program.tools_running(loop))
    for option in program.nodes("pair"):
        if option.text in _STEP_LIMITS and _is_no_limit(option) and option.parent and _sets_up_an_agent(option.parent):
            yield Hit(option, option.text, f"`{option.text}` sets no real limit on the agent's steps")
    for node in program.nodes("param", "assign"):
        is_endless = node.kids and node.kids[-1].value.text == INFINITE and program.agent_projects
        if is_endless and matches("completion.step_limit", snake(node.text[:60])):
            yield Hit(node, node.text, f"`{node.text}` is infinite unless it is set")
    for function, callers in program.flow.callers.items():
        again = [call for call in callers if call.scope is function and list(call.targets) == [function]]
        for call in again if again and _never_stops(program, function) else ():
            if call.kids[0].value.functions:
                yield Hit(call, "recursion", f"`{function.name}` calls the model and then itself, with no limit")


def _endless_work(program: Program, loop: Node) -> str | None:
    """The finding's title, if the loop calls a model, or polls or retries a server."""
    own = program.calls_in(loop)
    if "model" in program.tags_reached(loop) or any(mentions("completion.asks_model", call.method) for call in own):
        return "A loop calls the model with no limit"
    requests = any("http" in call.tags for call in program.reach(loop, depth=1))
    sleeps = any(says("completion.sleeps", call.method) for call in own)
    is_polling = sleeps and (requests or any(says("completion.polls", call.method) for call in own))
    is_retry = any("http" in call.tags for call in own) and any(node.kind == "handler" for node in loop.walk())
    if not (is_polling or is_retry):
        return None
    is_a_service = loop.kids[0].kind == "const" or says("completion.service", loop.kids[0].words())
    is_meant_to_end = not is_a_service or any(node.kind in ("break", "return") for node in loop.walk())
    return "A loop polls a server with no deadline" if is_meant_to_end else None


def _is_no_limit(option: Node) -> bool:
    text = option.value.text or ""
    return mentions("completion.infinite", text) or (
        text.isdecimal() and len(text) < 20 and int(text) >= _NO_REAL_LIMIT
    )


def _sets_up_an_agent(holder: Node) -> bool:
    if holder.kind == "dict":
        holder = next((each for each in list(holder.ancestors())[:2] if each.kind == "call"), holder)
        return holder.kind == "call" and _sets_up_an_agent(holder)
    return not holder.targets and bool(holder.tags & {"agent", "model"} or framework_of(holder.name))


def _never_stops(program: Program, function: Scope) -> bool:
    asks_model = any("model" in call.tags for call in program.reach(function.node, depth=2))
    return asks_model and not _counts_its_depth(program, function) and not _waits_for_input(program, function.node)


def _counts_its_depth(program: Program, function: Scope) -> bool:
    """Whether a recursive function passes itself another count or flag, and tests it."""
    again = [call for call in program.calls_in(function.node) if function in call.targets]
    passed = [node for call in again for kid in call.kids[1:] for node in kid.walk()]
    counted = _counted(program, function.node) | {kid.text for node in passed if _is_a_step(node) for kid in node.kids}
    counted |= {node.text for node in passed if node.kind == "pair" and node.value.is_fixed}
    tests = [node.kids[0] for node in function.node.walk() if node.kind == "branch"]
    return any(_is_a_limit(program, test, counted) for test in tests)


def _is_bounded(program: Program, loop: Node) -> bool:
    tests = [node.kids[0] for node in loop.walk() if node.kind == "branch" and _leaves(node)]
    counted = _counted(program, loop)
    if loop.kind == "for":
        counted.add(loop.kids[0].text)
    else:
        tests.append(loop.kids[0])
    helpers = [each.node for test in tests for each in program.functions_reached(test, 1)]
    tests += [each for each in helpers if program.tags_reached(each).isdisjoint({"model", "http"})]
    has_deadline = any(node.kind == "call" and says("completion.deadline", node.method) for node in loop.ancestors())
    return has_deadline or any(_is_a_limit(program, test, counted) for test in tests)


def _is_a_step(node: Node) -> bool:
    """Whether it is like `n + 1` or `n - 1`."""
    is_sum = node.kind == "concat" or (node.kind == "op" and node.text == "-")
    return is_sum and any(kid.kind == "const" for kid in node.kids)


def _counted(program: Program, body: Node) -> set[str]:
    """The variables and attributes that it counts up or down, or uses up without refilling them."""
    found = set()
    refilled = {call.receiver.text for call in program.calls_in(body) if call.receiver and "adds" in call.tags}
    for node in program.nodes_reached(body, depth=1):
        if node.kind == "op" and node.text in ("++", "--"):
            found.add(node.kids[0].text)
        elif node.kind == "assign" and _is_arithmetic(node.kids[1]):
            found |= {node.text} & {kid.text for kid in node.kids[1].kids}
        elif node.kind == "call" and node.receiver and node.method in ("pop", "popleft", "shift"):
            found |= {node.receiver.text} - refilled
    return found


def _is_arithmetic(node: Node) -> bool:
    return _is_a_step(node) or (node.kind == "op" and node.text not in ("or", "and"))


def _grown(program: Program, body: Node) -> set[str]:
    """The lists and totals that it adds to."""
    nodes = program.nodes_reached(body, depth=1)
    sums = [node for node in nodes if node.kind == "assign" and node.kids[1].kind == "concat"]
    totals = {node.text for node in sums if node.text == node.kids[1].kids[0].text}
    return totals | {node.receiver.text for node in nodes if node.receiver and "adds" in node.tags}


def _is_a_limit(program: Program, test: Node, counted: set[str]) -> bool:
    """Whether the test holds a count, a length or the clock against something finite."""
    nodes = list(test.walk())
    if any(_may_be_infinite(program, node) for node in nodes if node.kind in ("name", "attr")):
        return False
    comparisons = [node for node in nodes if node.kind == "op" and node.text[:1] in "<>"]
    for node in (node for each in comparisons for node in each.walk()):
        if matches("completion.measure", node.method) or mentions("completion.clock", node.value.name):
            return True
    compared = {node.text for each in comparisons for node in each.walk() if node.kind in ("name", "attr")}
    if compared & _grown(program, test.scope.node):
        return True
    loop = test.parent if test.parent and test.parent.kind == "while" else None
    if loop and compared & _moved_on(loop):
        return True
    return any(node.kind in ("name", "attr") and node.text in counted for node in nodes)


def _may_be_infinite(program: Program, limit: Node) -> bool:
    """Whether it is ever infinite, or is a limit that nobody sets."""
    texts = {each.text for each in program.possible(limit.value)} - {None}
    return INFINITE in texts or (texts == {"none"} and matches("completion.step_limit", snake(limit.text[:60])))


def _moved_on(loop: Node) -> set[str]:
    """What it sets or adds to in each round, unless the model decides the new value."""
    nodes = list(loop.walk())
    assigned = [
        node for node in nodes if node.kind == "assign" and all(each.kind != "model" for each in node.value.labels)
    ]
    found = {each.text for node in assigned for each in node.kids[0].walk()}
    return found | {node.receiver.text for node in nodes if node.kind == "call" and node.receiver}


def _leaves(branch: Node) -> bool:
    return any(node.kind in ("break", "return", "raise") or node.text == "exit" for node in branch.walk())


def _waits_for_input(program: Program, loop: Node) -> bool:
    """Whether it waits for a person or a queue, as a chat loop does."""
    for call in program.calls_in(loop):
        is_wait = (
            call.tags & {"console", "request"}
            or (matches("completion.waits", call.method) and not program.does_nothing(call))
            or mentions("completion.queue", call.kids[0].written)
        )
        below = (each for target in call.targets for each in program.calls_in(target.node))
        if is_wait or any(each.tags & {"console", "request"} for each in below):
            return True
    return False
