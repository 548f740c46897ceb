"""The places where a value does harm if an outsider chose it, and the sources that reach each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from trustsweep.static.flow.tracing import Trail
from trustsweep.static.flow.values import HOLE, NOTHING, Value, join
from trustsweep.static.idioms import matches, mentions
from trustsweep.static.syntax.nodes import Node

if TYPE_CHECKING:
    from trustsweep.static.program import Program

_SQL = (
    r"\W*(select\s.*\bfrom\b|insert\s+into|update\s.*\bset\b|delete\s+from|"
    r"(drop|alter|create)\s+table|match\s*\(|pragma\s).*"
)
_SHELLS = r"(.*/)?((ba|z|da)?sh|cmd|powershell|pwsh)(\.exe)?"
_INTERPRETERS = r"(.*/)?(python[\d.]*|node|ruby|perl|php|osascript|sys\.executable|process\.execPath)"
_SCRIPT_FLAGS = ("-c", "-lc", "/c", "-Command", "-e", "--eval")
# Whatever follows these programs is data, and none of their options does harm.
_HARMLESS_PROGRAMS = (
    "echo",
    "ping",
    "ls",
    "wc",
    "du",
    "df",
    "which",
    "nslookup",
    "dig",
    "host",
    "whois",
    "uptime",
    "ps",
)
_Found = Iterator[tuple[str, Value]]


@dataclass(frozen=True, eq=False)
class Sink:
    harm: str
    node: Node
    value: Value
    trails: list[Trail]

    @property
    def name(self) -> str:
        """The callee's last two names, which outlive a change to its arguments."""
        return ".".join(self.node.kids[0].written.split(".")[-2:]) if self.node.kind == "call" else self.node.text


def find(program: "Program") -> Iterator[Sink]:
    for tag, find_values in _BY_TAG.items():
        for call in program.calls(tag):
            if not (call.targets or (tag == "query" and "sql" in call.tags)):
                yield from (Sink(harm, call, value, program.trace(value, harm)) for harm, value in find_values(call))
    for node in program.nodes("pair"):
        parent = node.parent
        if node.text == "__html":
            yield Sink("html", node, node.value, program.trace(node.value, "html"))
        elif node.text == "unsafe_allow_html" and node.value.constant == "true" and parent:
            yield Sink("html", parent, parent.argument("body"), program.trace(parent.argument("body"), "html"))


def _process(call: Node) -> _Found:
    given = [each.value for each in call.arguments] or [call.setting("args")]
    if call.setting("shell").constant not in (None, "false", "none"):
        yield "shell", join(given[:2])
        return
    # The last argument of Node's functions is their options.
    words = [word for value in given if not value.fields and not value.refs for word in _words(value)]
    if not words:
        return
    program, texts = words[0].text or words[0].name, [word.constant for word in words]
    flag = next((at for at, text in enumerate(texts[:-1]) if text in _SCRIPT_FLAGS), None)
    if flag and any(matches(_SHELLS, text or "") for text in texts[:flag]):
        yield "shell", words[flag + 1]
    elif flag and matches(_INTERPRETERS, program):
        yield "code", words[flag + 1]
    elif program not in _HARMLESS_PROGRAMS:
        options = words[: texts.index("--")] if "--" in texts else words
        # The value of a long option is taken whole, whatever it starts with.
        free = [word for at, word in enumerate(options) if not (at and matches(r"--[\w-]+|-[mn]", texts[at - 1] or ""))]
        yield "argument", join(word for word in free)


def _words(value: Value) -> list[Value]:
    return [*value.items, *([Value(value.labels)] if value.labels else [])] if value.items else [value]


def _code(call: Node) -> _Found:
    yield "code", call.kids[-1].value if call.method == "Function" else call.argument()


def _sql(call: Node) -> _Found:
    query = call.argument("sql", "query", "statement", "text")
    query = query.fields.get("text") or query.fields.get("sql") or query
    # What a query builder returns has its values bound.
    is_built = (
        query.text is None and query.node is not None and query.node.kind == "call" and "parse" not in query.node.tags
    )
    if not is_built and not query.fields:
        yield "sql", query


def _query(call: Node) -> _Found:
    if matches(_SQL, (call.argument().text or "").replace(HOLE, "x")[:2000]):
        yield "sql", call.argument()


def _deserialize(call: Node) -> _Found:
    library = call.name.partition(".")[0]
    if library == "yaml" and (call.file.kind == "script" or mentions("SafeLoader|BaseLoader", call.words())):
        return
    if library == "torch" and call.setting("weights_only").constant == "true":
        return
    if library != "numpy" or call.setting("allow_pickle").constant == "true":
        yield "deserialize", call.argument()


def _path(call: Node) -> _Found:
    if "path_method" in call.tags and call.receiver and not call.tags & {"delete", "file"}:
        yield "path", call.receiver.value
    elif mentions("copy|rename|move|replace", call.method):
        yield "path", join(each.value for each in call.arguments[:2])
    elif not call.option("root"):
        yield "path", call.argument("file", "path")


def _url(call: Node) -> _Found:
    arguments = [each.value for each in call.arguments]
    after_method = call.method in ("request", "stream") and len(arguments) > 1 and call.file.kind != "script"
    address = call.setting("url") if call.option("url") else arguments[after_method] if arguments else NOTHING
    yield "url", address.fields.get("url", address) if address.fields else address


_BY_TAG = {
    "shell": lambda call: iter([("shell", call.argument("command", "cmd"))]),
    "process": _process,
    "code": _code,
    "sql": _sql,
    "query": _query,
    "template": lambda call: iter([("template", call.argument("source"))]),
    "html": lambda call: iter([("html", call.argument("content"))]),
    "deserialize": _deserialize,
    **dict.fromkeys(["file", "write", "delete", "path_method"], _path),
    **dict.fromkeys(["http", "browse"], _url),
}
