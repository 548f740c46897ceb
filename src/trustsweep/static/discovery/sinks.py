"""The places where a value does harm if an outsider chose it, and the sources that reach each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, takewhile

from trustsweep.static.discovery.code import Code
from trustsweep.static.flow.harms import ENDS_OPTIONS, PUBLIC
from trustsweep.static.flow.strings import split
from trustsweep.static.flow.tracing import Trail
from trustsweep.static.idioms import IDIOMS, matches, mentions, snake
from trustsweep.static.syntax.labels import straight_from
from trustsweep.static.syntax.nodes import HOLE, NOTHING, Node, Value, join

_REDIRECTS = ("allow_redirects", "follow_redirects", "redirect", "maxRedirects", "followRedirect")
_SCRIPT_FLAGS = ("-c", "-lc", "/c", "-Command", "-e", "--eval")
_SERVER_OPTIONS = frozenset(IDIOMS["sinks"]["server_options"])
_TAKE_A_VERB = ("request", "stream", "Request", "build_request")

_Found = Iterator[tuple[str, Value]]
"""Each harm that a call can do, with the value that would do it."""
_Finder = Callable[[Code, Node], _Found]


@dataclass(frozen=True, eq=False)
class Sink:
    harm: str
    node: Node
    value: Value
    trails: list[Trail]
    is_relayed: bool = False
    """It is a call of the source's own helper, which holds another sink."""

    @property
    def name(self) -> str:
        """The callee's last two names, which outlive a change to its arguments."""
        if self.node.kind != "call":
            return self.node.text
        callee = self.node.kids[0]
        return ".".join((self.node.name if callee.kind in ("call", "index") else callee.written).split(".")[-2:])


def find(code: Code, trace: Callable[[Value, str], list[Trail]]) -> Iterator[Sink]:
    found = [*_by_tag(code), *_by_syntax(code)]
    formatted: dict[Node, Value] = {}
    queries = {value.node for _, harm, value in found if harm == "sql"}
    for node, harm, value in (*found, *(each for each in _filters(code) if each[2].node not in queries)):
        yield (sink := Sink(harm, node, value, trace(value, harm)))
        if harm == "sql" and sink.trails and not (value.text or "").strip(HOLE):
            formatted |= dict(_formatted_on_the_way(sink))
    yield from (Sink("sql", call, query, trace(query, "sql"), is_relayed=True) for call, query in formatted.items())


def _formatted_on_the_way(helper: Sink) -> Iterator[tuple[Node, Value]]:
    """The calls that format a query and hand it to a helper which only runs it. Each needs a fix of its own."""
    for trail in helper.trails:
        given = ((hop, kid.value) for hop in trail.hops if hop.kind == "call" for kid in hop.kids[1:])
        queries = ((hop, each) for hop, each in given if HOLE in (each.text or "") and each.labels)
        yield from islice(((hop, each) for hop, each in queries if is_sql(each)), 1)


def is_sql(value: Value) -> bool:
    return matches("sinks.sql", (value.text or "")[:2000].replace(HOLE, "x"))


def _by_tag(code: Code) -> Iterator[tuple[Node, str, Value]]:
    """Calls of libraries that idioms.toml lists."""
    for tag, find_values in _BY_TAG.items():
        for call in code.calls(tag):
            if not call.targets:
                yield from ((call, harm, value) for harm, value in find_values(code, call))


def _filters(code: Code) -> Iterator[tuple[Node, str, Value]]:
    """Pieces of a query, such as a vector store's filter, that have a value formatted into a comparison."""
    for call in code.calls("filters"):
        for kid in call.kids[1:] if not call.targets else ():
            if mentions("sinks.comparison", (kid.value.text or "")[:2000]):
                yield call, "sql", kid.value


def _by_syntax(code: Code) -> Iterator[tuple[Node, str, Value]]:
    for node in code.nodes("index"):
        if node.kids[0].value.name == "globals()":
            yield node, "code", node.kids[1].value
    for call in code.calls_of("getattr", "format"):
        if call.name == "getattr" and len(call.kids) > 2 and matches("sinks.powerful_modules", call.argument().name):
            yield call, "module", call.kids[2].value
        elif call.method == "format" and call.receiver and call.receiver.value.labels and _gives_objects(code, call):
            yield call, "template", call.receiver.value
    for node in (each for each in code.nodes("concat") if each.value.labels):
        if ": " in (text := node.value.text or "") and mentions("sinks.mail_header", text[:300]) and _builds_mail(node):
            yield node, "header", node.value
        elif "<" in text and _is_a_flask_answer(node) and mentions("sinks.tag", text[:2000]):
            yield node, "html", node.value
    for node in code.nodes("assign", "pair"):
        if node.text in ("innerHTML", "outerHTML", "__html"):
            yield node, "html", node.value
        elif node.text in _SERVER_OPTIONS and _is_given_to_a_library(node):
            yield node, "url", node.value
        elif node.text == "unsafe_allow_html" and node.value.constant == "true" and node.parent:
            yield node.parent, "html", node.parent.argument("body")


def _is_a_flask_answer(text: Node) -> bool:
    """Flask sends the text that a route returns as a page."""
    holder = text.parent.parent if text.parent and text.parent.kind == "list" else text.parent
    is_returned = holder is not None and holder.kind == "return"
    return is_returned and any(each.name.startswith(("flask.", "quart.")) for each in text.scope.decorators)


def _builds_mail(header: Node) -> bool:
    """Whether its function ends lines as mail does, or sends it. Text for a reader has a `Subject:` too."""
    nodes = list(header.scope.node.walk()) if header.scope.kind == "function" else []
    return any(
        "\r\n" in node.text or node.text.startswith("MIME-Version") or node.method == "sendmail" for node in nodes
    )


def _is_given_to_a_library(option: Node) -> bool:
    holder = option.parent.parent if option.parent and option.parent.kind == "dict" else option.parent
    if option.kind != "pair" or not holder or holder.kind != "call" or holder.tags & {"http", "log"}:
        return False
    callee = holder.kids[0].value
    return not callee.refs and "." in callee.name and not callee.labels


def _gives_objects(code: Code, call: Node) -> bool:
    """Whether `str.format` is given an object of the program's own, whose attributes its template can read."""
    return call.file.kind != "script" and any(each.types for kid in call.kids[1:] for each in code.possible(kid.value))


def _process(code: Code, call: Node) -> _Found:
    yield from _input(code, call)
    given = [each.value for each in call.arguments] or [call.setting("args")]
    # A wrapper's list of words is written by its callers.
    passed = [each for value in given if value.labels for each in code.possible(value) if each is not value]
    if code.constants(call.setting("shell")) - {"false", "none"} or any(_runs_a_script(each.items) for each in passed):
        yield "shell", join(given[:2])
        yield from _script_of(code, call, given[0])
    # The last argument of Node's functions is their options.
    elif words := [word for value in given if not value.fields and not value.refs for word in _words(value)]:
        yield from _command(code, call, words)


def _shell(code: Code, call: Node) -> _Found:
    yield "shell", (command := call.argument("command", "cmd"))
    yield from _script_of(code, call, command)


def _script_of(code: Code, call: Node, command: Value) -> _Found:
    """What was written to the script that a command such as `python job.py` runs."""
    program, _, script = (command.text or "").partition(" ")
    if script and not command.labels and (harm := _harm_of_running(program)):
        written = _written_to(code, Value(text=script.strip("\"'")), call)
        yield from [(harm, written)] if written.all_labels else []


def _command(code: Code, call: Node, words: list[Value]) -> _Found:
    program, texts = words[0].text or words[0].name, [word.constant for word in words]
    flag = next((at for at, text in enumerate(texts[:-1]) if text in _SCRIPT_FLAGS), None)
    if flag and any(matches("sinks.shells", text or "") for text in texts[:flag]):
        yield "shell", words[flag + 1]
    elif flag and matches("sinks.interpreters", program):
        yield "code", words[flag + 1]
    elif not matches("sinks.harmless_programs", program):
        scripts = [word for word in words[1:] if word.constant != "run" and not (word.text or "").startswith("-")]
        if scripts and (harm := _harm_of_running(program)):
            yield harm, _written_to(code, scripts[0], call)
        yield "argument", _options(words)


def _input(code: Code, call: Node) -> _Found:
    value = call.argument("input") if "stdin" in call.tags else call.setting("input")
    if value.all_labels and (harm := _harm_of_input(code, call)):
        yield harm, value


def _runs_a_script(words: Sequence[Value]) -> bool:
    return len(words) > 2 and matches("sinks.shells", words[0].text or "") and words[1].constant in _SCRIPT_FLAGS


def _options(words: list[Value]) -> Value:
    """Those words that a program may take for its options."""
    return join(takewhile(lambda word: word.constant not in ENDS_OPTIONS, words))


def _harm_of_running(program: str) -> str | None:
    return "shell" if matches("sinks.shells", program) else "code" if matches("sinks.interpreters", program) else None


def _written_to(code: Code, script: Value, call: Node) -> Value:
    """What the function or its caller wrote before, where that may be the script that it now runs."""
    ends = [call, *list(code.flow.callers.get(call.scope, ()))[:4]]
    before = [node for end in ends for node in code.calls_in(end.scope.node) if node.start < end.start]
    paths = [each.value.text for node in before for each in (node.receiver, *node.arguments[:1]) if each]
    if script.text is not None and script.text not in paths:
        return NOTHING
    writes = [node for node in before if matches("sinks.writes", node.method)]
    return join(each.value for node in writes for each in node.arguments["File" in node.method :][:1])


def _harm_of_input(code: Code, call: Node) -> str | None:
    """A shell or an interpreter that is given no script runs what it reads."""
    child = call.receiver if "stdin" in call.tags else call
    child = child.kids[0] if child and child.kind == "attr" and child.text == "stdin" else child
    starts = [each.node for each in code.possible(child.value) if each.node] if child else []
    for start in (each for each in starts if each.tags & {"process", "shell"}):
        words = [word for each in start.arguments if not each.value.fields for word in _words(each.value)]
        if words and all((word.text or "").startswith("-") and word.text not in _SCRIPT_FLAGS for word in words[1:]):
            return _harm_of_running(words[0].text or words[0].name)
    return None


def _words(value: Value) -> list[Value]:
    return [*value.items, *([Value(value.labels)] if value.labels else [])] if value.items else [value]


def _first(harm: str, *keywords: str) -> _Finder:
    """A finder of the sink in a call whose first argument does this harm."""
    return lambda code, call: iter([(harm, call.argument(*keywords))])


def _git(code: Code, call: Node) -> _Found:
    yield "argument", _options([word for each in call.arguments for word in _words(each.value)])


def _server(code: Code, call: Node) -> _Found:
    yield "argument", call.setting("command")


def _code(code: Code, call: Node) -> _Found:
    """What it is given and, where that was read from a file, what had been written to the file."""
    text = call.kids[-1].value if call.method == "Function" else call.argument()
    reads = [label.origin for label in text.labels if label.kind == "file" and isinstance(label.origin, Node)]
    scripts = {
        each: each.receiver.value if "path_method" in each.tags and each.receiver else each.argument()
        for each in sorted(reads, key=lambda each: each.rank)
    }
    scripts |= {call: text} if call.method == "run_path" else {}
    yield "code", join([text, *(_written_to(code, script, read) for read, script in scripts.items())])


def _loaded_file(code: Code, call: Node) -> _Found:
    yield "module", call.kids[-1].value


def _prompt_template(code: Code, call: Node) -> _Found:
    if call.setting("template_format").constant == "jinja2":
        yield "template", call.argument("template")


def _html(code: Code, call: Node) -> _Found:
    yield "html", call.kids[-1].value if call.file.kind == "script" else call.argument("content", "value", "body")


def _answer(code: Code, call: Node) -> _Found:
    if mentions("sinks.tag", (call.argument().text or "")[:2000]):
        yield "html", call.argument()


def _search(code: Code, call: Node) -> _Found:
    query = call.argument()
    if (
        call.tags.isdisjoint({"sql", "http"})
        and not is_sql(query)
        and mentions("sinks.quoted_term", (query.text or "")[:2000])
    ):
        yield "sql", query


def _in_page(code: Code, call: Node) -> _Found:
    if not call.argument().refs:
        yield "code", call.argument()


def _in_container(code: Code, call: Node) -> _Found:
    """Running the model's code is what a container is for. Choosing the options of a fixed program is not."""
    command = call.argument("cmd")
    words = _words(command if command.items else split(command))
    if words[0].constant and not _harm_of_running(words[0].constant):
        yield from (each for each in _command(code, call, words) if each[0] == "argument")


def query_of(call: Node) -> Value:
    query = call.argument("sql", "query", "statement", "text")
    return query.fields.get("text") or query.fields.get("sql") or query


def _sql(code: Code, call: Node) -> _Found:
    query = query_of(call)
    if "kusto" in call.name and len(call.arguments) > 1:  # its first argument is the database
        query = call.arguments[1].value
    # What a query builder returns has its values bound.
    made = query.node
    is_built = query.text is None and made is not None and made.kind == "call" and "parse" not in made.tags
    is_bound = ".prepare()." in call.name  # a prepared statement is given its values
    if not (is_built or is_bound or query.fields):
        yield "sql", query


def _query(code: Code, call: Node) -> _Found:
    """The SQL sink of a call on an unknown receiver, if it is given SQL here or by a caller."""
    if "sql" in call.tags or not call.kids[1:]:
        return
    query = query_of(call)
    values = code.possible(query) if matches("sinks.query_name", snake(call.kids[1].text[:40])) else [query]
    if any(map(is_sql, values)):
        yield "sql", query


def _deserialize(code: Code, call: Node) -> _Found:
    library = call.name.partition(".")[0]
    if library == "yaml" and (call.file.kind == "script" or mentions("sinks.safe_loader", call.words())):
        return
    if library == "torch" and call.setting("weights_only").constant == "true":
        return
    if call.method == "recv_pyobj":  # it unpickles what a socket receives
        yield "deserialize", Value(straight_from("request", call))
    elif library != "numpy" or call.setting("allow_pickle").constant == "true":
        yield "deserialize", call.argument()


def _path(code: Code, call: Node) -> _Found:
    if "path_method" in call.tags and call.receiver and not call.tags & {"delete", "file"}:
        yield "path", call.receiver.value
    elif mentions("sinks.two_paths", call.method):
        yield "path", join(each.value for each in call.arguments[:2])
    elif not call.option("root") and not call.argument("file", "path").fields:
        yield "path", call.argument("file", "path")


def _named_file(code: Code, call: Node) -> _Found:
    given = call.argument("path")
    if not given.fields and call.method != "sendMail":
        yield "path", given
        return
    holders = [given, *given.fields.get("attachments", NOTHING).items]
    yield "path", join(each.fields["path"] for each in holders if "path" in each.fields)


def _url(code: Code, call: Node) -> _Found:
    arguments = [each.value for each in call.arguments]
    if call.method in _TAKE_A_VERB and call.file.kind != "script":
        arguments = arguments[1:] or arguments
    address = call.setting("url") if call.option("url") else arguments[0] if arguments else NOTHING
    parts = [address.fields[name] for name in ("url", "hostname", "host", "baseURL") if name in address.fields]
    yield "url", join(parts) if parts else address


def _client(code: Code, call: Node) -> _Found:
    if "http" not in call.tags and call.arguments and mentions("sinks.address_name", call.arguments[0].text):
        yield "url", call.argument()


_BY_TAG: dict[str, _Finder] = {
    "process": _process,
    "shell": _shell,
    "imports": _first("module", "name"),
    "loads_file": _loaded_file,
    "git": _git,
    "starts_server": _server,
    "code": _code,
    "sql": _sql,
    "query": _query,
    "template": _first("template", "source"),
    "prompt_template": _prompt_template,
    "html": _html,
    "answers": _answer,
    "searches": _search,
    "in_page": _in_page,
    "in_container": _in_container,
    "deserialize": _deserialize,
    **dict.fromkeys(["file", "write", "delete", "path_method"], _path),
    "names_file": _named_file,
    **dict.fromkeys(["http", "browse", "builds_request"], _url),
    "stdin": _input,
    "client": _client,
}


def _option_of(request: Node, *names: str) -> Node | None:
    """An option of the request, or else of the client that makes it."""
    client = request.receiver.value.node if request.receiver else None
    options = (each.option(*names) for each in (request, client) if each and each.kind == "call")
    return next(filter(None, options), None)


def _follows_redirects(request: Node) -> bool:
    """Whether the request follows redirects. Most clients do by default, and httpx does not."""
    if option := _option_of(request, *_REDIRECTS):
        return option.value.constant not in ("false", "0", "manual", "error")
    return not matches("sinks.stays_put", request.name)


def _checks_each_connection(request: Node) -> bool:
    """Whether its client is given a hook, an agent or a transport that refuses private addresses."""
    option = _option_of(request, *IDIOMS["sinks"]["connection_options"])
    values = [node.value for node in option.walk()] if option else []
    values += [node.value for value in values if value.node for node in value.node.walk()]
    words = [each.words for value in values for each in (*value.refs, *value.types) if each.kind != "module"]
    return mentions("sinks.refuses_private", " ".join([*words, *(value.name for value in values)]))


def without_public_hosts(sink: Sink) -> Sink:
    """The sink without the trails whose address was shown to be public, unless a redirect may lead elsewhere."""
    if sink.harm != "url" or not sink.trails or sink.node.kind != "call":
        return sink
    if _checks_each_connection(sink.node):
        return replace(sink, trails=[])
    if _follows_redirects(sink.node):
        return sink
    return replace(sink, trails=[trail for trail in sink.trails if PUBLIC not in trail.marks])


def writes(call: Node) -> bool:
    modes = [each.value.constant or "" for each in call.kids[2:]] if call.method == "open" else []
    is_opened_to_write = any(matches("sinks.write_mode", mode) for mode in modes)
    return is_opened_to_write or not call.tags.isdisjoint({"write", "delete"}) or call.method.startswith("write_")
