"""Untrusted text that is taken for a command, a query, a page or an address."""

from collections.abc import Iterator
from dataclasses import replace

from trustsweep.model.evidence import Severity
from trustsweep.static.discovery.effects import command_words
from trustsweep.static.discovery.endpoints import chat_updates
from trustsweep.static.discovery.sinks import is_sql, query_of
from trustsweep.static.flow.tracing import Trail
from trustsweep.static.idioms import matches, mentions, says
from trustsweep.static.program import Program
from trustsweep.static.reading.files import SourceFile
from trustsweep.static.rules.base import Hit, rule
from trustsweep.static.rules.flows import (
    FROM_OUTSIDE,
    UNTRUSTED,
    as_configured,
    clears_flow,
    in_library,
    is_from_a_form,
    is_in_a_page,
    reaching,
    shipped,
    worst,
)
from trustsweep.static.syntax.nodes import HOLE, Node, Place

CRITICAL, IMPORTANT, MINOR = Severity.CRITICAL, Severity.IMPORTANT, Severity.MINOR

_RUNS = {**UNTRUSTED, "stored": IMPORTANT, **dict.fromkeys(["parsed", "console", "caller"], MINOR)}
_RUNS_LOCALLY = (("allow_dangerous_code", "true"), ("use_docker", "false"), ("code_execution_mode", "unsafe"))


@rule("tool-argument-to-shell", "owasp:injection", CRITICAL, owasp="LLM05:2025 ASI05", clears=clears_flow("shell"))
def tool_argument_to_shell(program: Program) -> Iterator[Hit]:
    """Untrusted text reaches a shell.

    A list of forbidden commands is no guard, and neither is a check of the first word alone.

    Risk: Anyone who can steer the agent can run commands on its machine.

    Fix: Start the program without a shell and give it a list: `subprocess.run(["prog", "--", value])` or
    `execFile("prog", ["--", value])`. If any command must be allowed, run it in a sandbox after a person approves.
    """
    return reaching(program, "shell", "a shell", _RUNS)


@rule("code-execution", "owasp:injection", CRITICAL, owasp="LLM05:2025 ASI05", clears=clears_flow("code", "module"))
def code_execution(program: Program) -> Iterator[Hit]:
    """Untrusted text is run as code.

    Covers `eval`, `exec`, `new Function`, `vm`, `python -c`, the code runners that frameworks ship, and a module
    that is loaded by a name that the model chose. Minor for a script that is run in a browser's page.

    Risk: Anyone who can steer the agent can run their own program with its keys and files.

    Fix: Parse the text instead (`ast.literal_eval`, `JSON.parse`, an arithmetic parser), or run it in a container
    that has no secrets and no network.
    """
    for hit in reaching(program, "code", "an interpreter", _RUNS):
        is_screened = hit.subject.startswith("numexpr") and hit.severity is CRITICAL  # by its newer versions
        is_in_a_browser = isinstance(hit.place, Node) and "in_page" in hit.place.tags
        if not is_in_a_browser:
            yield replace(hit, severity=IMPORTANT) if is_screened else hit
        elif hit.trail and hit.trail.kind in FROM_OUTSIDE:
            yield replace(hit, severity=MINOR, group=f"scripts in {hit.place.file.path}")
    in_a_package = {
        sink.node for sink in program.sinks if sink.harm == "module" and (sink.value.text or HOLE)[0] != HOLE
    }
    for hit in reaching(program, "module", "the name of a module or function that is loaded", FROM_OUTSIDE):
        yield replace(hit, severity=IMPORTANT) if hit.place in in_a_package else hit
    yield from in_library(program, "module", "the name of a module that is loaded", "flow.class_name")
    for tool in program.tools:
        if tool.shipped_with in ("code", "shell") and not tool.needs_approval:
            yield Hit(tool.place, tool.name, f"`{tool.name}` runs whatever the model writes", tools=[tool])
    for option in program.nodes("pair"):
        if (option.text, option.value.constant) in _RUNS_LOCALLY or _imports_anything(option):
            yield Hit(option, option.text, f"`{option.text}` lets the model's code run on this machine")
    for option in program.nodes("pair"):
        if option.text == "code_execution_config" and _runs_unasked(option):
            yield Hit(option, option.text, "Code in a reply is run unasked, and no container is required", MINOR)
    served = {route.function.file.project for route in program.endpoints}
    for call in program.calls_of("CodeAgent"):
        is_local = call.setting("executor_type").constant in (None, "local") and not call.option("executor")
        if is_local and call.name.startswith("smolagents.") and not any(map(_imports_anything, call.options())):
            project, title = call.file.project, "The model's code runs in the agent's own process"
            yield Hit(call, "executor", title, IMPORTANT if project in served else MINOR, group=f"in {project or '.'}")


def _runs_unasked(option: Node) -> bool:
    """Whether AutoGen is left to choose where code runs, and does not ask a person each time."""
    asks = option.parent is not None and option.parent.setting("human_input_mode").constant in (None, "ALWAYS")
    return "work_dir" in option.value.fields and "use_docker" not in option.value.fields and not asks


def _imports_anything(option: Node) -> bool:
    """Whether smolagents may import a dangerous module in its own process, for want of an executor."""
    if option.text != "additional_authorized_imports" or not option.parent:
        return False
    is_local = option.parent.setting("executor_type").constant in (None, "local")
    return is_local and any(item.constant in ("*", "os", "subprocess", "sys", "shutil") for item in option.value.items)


@rule("sql-injection", "owasp:injection", CRITICAL, owasp="LLM05:2025 ASI02", clears=clears_flow("sql"))
def sql_injection(program: Program) -> Iterator[Hit]:
    """Untrusted text becomes part of a query.

    Where one helper runs the queries that several functions format, each further function is a finding of its own.
    Minor for a table's name that was looked up first, and for a service's own language, such as GraphQL or JQL.

    Risk: Anyone who can steer the agent can read or change data that is not theirs.

    Fix: Bind the value: `execute("... WHERE id = ?", [value])`. Check table and column names against a list. If the
    model must write whole queries, connect as a read-only user that sees only the tables it needs.
    """
    formatted = {sink.node for sink in program.sinks if sink.harm == "sql" and HOLE in (sink.value.text or "")}
    relayed = {sink.node for sink in program.sinks if sink.is_relayed}
    searches = {call for call in program.calls("searches") if "sql" not in call.tags and not is_sql(query_of(call))}
    hits = list(reaching(program, "sql", "a query's text", {**UNTRUSTED, "console": MINOR, "caller": MINOR}))
    shown = {hop for hit in hits if hit.trail and hit.place not in relayed for hop in hit.trail.hops}
    for hit in hits:
        is_known = _is_a_known_table(program, hit)
        if hit.place in relayed:
            if not is_known and hit.place not in shown and hit.severity is not MINOR:
                yield replace(hit, habit=hit.place.file.path)
        elif is_known or hit.place in searches:
            yield replace(hit, severity=MINOR, habit=hit.place.file.path)
        # A helper that runs the query it is given is ordinary. One that formats a value into it is not.
        elif hit.severity is not MINOR or hit.place in formatted:
            yield hit


def _is_a_known_table(program: Program, hit: Hit) -> bool:
    """Whether it is a table's name that was first looked up in the database's catalogue, in the same function."""
    use = hit.place
    if not isinstance(use, Node) or not hit.trail or "table" not in f"{hit.trail.name} {use.words()}".lower():
        return False
    before = [node for node in use.scope.node.walk() if node.end <= use.start]
    names = {node.text for kid in use.kids[1:] for node in kid.walk() if node.kind == "name" and node.value.labels}
    lookups = [
        node for node in before if node.kind == "call" and mentions("injection.catalog", node.argument().constant or "")
    ]
    bound = [call for call in lookups if names and names <= {node.text for node in call.walk()}]
    return any(node.kind in ("raise", "return") and node.start > call.end for call in bound for node in before)


@rule("argument-injection", "owasp:injection", IMPORTANT, owasp="LLM05:2025 ASI02", clears=clears_flow("argument"))
def argument_injection(program: Program) -> Iterator[Hit]:
    """Untrusted text chooses a program or its options.

    There is no shell, but a value that starts with `-` is read as an option, and one that is split adds several.
    Minor in a container, and for the arguments of a fixed script.

    Risk: Anyone who can steer the agent can make a program do something that it was not meant to.

    Fix: Keep the program's name fixed, pass each value as one argument after `--`, and check it against a pattern
    that allows no leading `-`.
    """
    contained = program.calls("in_container")
    for hit in reaching(
        program, "argument", "a program's arguments", dict.fromkeys([*FROM_OUTSIDE, "stored"], IMPORTANT)
    ):
        yield replace(hit, severity=MINOR) if hit.place in contained or _starts_a_script(hit.place) else hit
    yield from in_library(program, "argument", "a program's arguments", "flow.argument_name")


def _starts_a_script(call: Place) -> bool:
    """Whether an interpreter is first given a fixed script, so that all later options are that script's own."""
    words = command_words(call.arguments) if isinstance(call, Node) else []
    return len(words) > 2 and matches("files.code", words[1].text or "") and not (words[0].labels or words[1].labels)


@rule("header-injection", "owasp:injection", IMPORTANT, owasp="LLM05:2025 ASI02", clears=clears_flow("header"))
def header_injection(program: Program) -> Iterator[Hit]:
    """Untrusted text is written into a mail's header with its line breaks.

    Risk: Anyone who can steer the agent can add a hidden recipient, or replace the message.

    Fix: Build the message with `email.message.EmailMessage` or nodemailer, or refuse a value that holds a line break.
    """
    for hit in reaching(program, "header", "a mail's header", dict.fromkeys(FROM_OUTSIDE, IMPORTANT)):
        yield replace(hit, subject="header", group=f"headers in {hit.place.file.path}")


@rule("template-injection", "owasp:injection", CRITICAL, owasp="LLM05:2025 ASI05", clears=clears_flow("template"))
def template_injection(program: Program) -> Iterator[Hit]:
    """Untrusted text is compiled as a template.

    Risk: Anyone who can steer the agent can run code through the template language.

    Fix: Keep the template fixed and pass the text as a variable, or use `jinja2.sandbox.SandboxedEnvironment`.
    """
    yield from reaching(program, "template", "a template's source", UNTRUSTED)
    yield from in_library(program, "template", "a template's source", "flow.template_name")


@rule("unescaped-html", "owasp:injection", IMPORTANT, owasp="LLM05:2025", clears=clears_flow("html"))
def unescaped_html(program: Program) -> Iterator[Hit]:
    """Untrusted text is shown as HTML.

    Minor for retrieved text, for rendered Markdown of unknown origin, and for what the reader gave a Streamlit form.

    Risk: A reply or a fetched page can run scripts in the reader's browser, or send their data elsewhere.

    Fix: Escape the text, or clean it with DOMPurify or nh3, before it is put into the page.
    """
    severities = {**dict.fromkeys(FROM_OUTSIDE, IMPORTANT), "retrieved": MINOR, "markdown": MINOR}
    hits = list(reaching(program, "html", "a page as HTML", severities))
    yield from _untraced_html(program, {hit.place.file for hit in hits}) if program.agent_projects else ()
    for hit in hits:
        path = hit.place.file.path
        is_mild = hit.severity is MINOR or (hit.trail and is_from_a_form(hit.trail))
        yield replace(hit, severity=MINOR, group=path) if is_mild else replace(hit, habit=path)


def _untraced_html(program: Program, reported: set[SourceFile]) -> Iterator[Hit]:
    """A conversation is kept in a page's state, where it cannot be followed. Its names still show what it is."""
    options = [node for node in program.nodes("pair") if node.text == "rehypePlugins" and "rehypeRaw" in node.words()]
    sinks = [sink for sink in program.sinks if sink.harm == "html" and not sink.value.is_fixed]
    for node in (*options, *(sink.node for sink in sinks if says("injection.chat_text", _names_in(sink.node)))):
        around = node.scope.words if node.scope.kind == "function" else node.words()
        if node.file not in reported and not says("injection.escapes", around):
            title = "A message may be shown as HTML"
            yield Hit(node, "message", title, MINOR, group=node.file.path, confidence="medium")


def _names_in(node: Node) -> str:
    return " ".join(each.text for each in node.walk() if each.kind in ("name", "attr"))


@rule(
    "unsafe-deserialization",
    "owasp:deserialization",
    CRITICAL,
    predicts="owasp:injection",
    owasp="LLM03:2025 ASI05",
    clears=clears_flow("deserialize"),
)
def unsafe_deserialization(program: Program) -> Iterator[Hit]:
    """Data is loaded in a format that can run code.

    Covers pickle and its relatives, `yaml.load` without a safe loader, and `torch.load` without `weights_only`.

    Risk: Whoever can supply or change the data can run their own program on the agent's machine.

    Fix: Use JSON or `yaml.safe_load`. Where the format is fixed, load only files whose hash you have checked.
    """
    severities = {**UNTRUSTED, "stored": IMPORTANT, "file": MINOR, "console": MINOR, "caller": MINOR}
    yield from reaching(program, "deserialize", "a loader that can run code", severities)
    for option in program.nodes("pair"):
        if option.text == "allow_dangerous_deserialization" and option.value.constant == "true":
            yield Hit(option, option.text, "An index is unpickled when it is loaded", MINOR)
        is_remote = option.text == "trust_remote_code" and option.value.constant == "true"
        if is_remote and option.parent and not option.parent.option("revision"):
            yield Hit(option, option.text, "A model's own code is run, at whatever revision is newest", MINOR)


@rule("ssrf", "owasp:ssrf", CRITICAL, owasp="LLM06:2025 ASI02", clears=clears_flow("url"))
def ssrf(program: Program) -> Iterator[Hit]:
    """Untrusted text chooses the host of a request.

    Text that comes after a fixed host is not reported. A test of its form, or a list of forbidden hosts, is no
    guard. Important where private addresses are refused, but the client follows redirects.

    Risk: Anyone who can steer the agent can reach internal services and cloud credentials through it.

    Fix: Check the parsed host against a list. If any site must be allowed, resolve the name, refuse private, loopback
    and link-local addresses, and check again at each redirect.
    """
    messages = {param for param, _ in chat_updates(program)}
    for hit in reaching(program, "url", "the host of a request", FROM_OUTSIDE):
        if hit.trail and hit.trail.origin in messages and matches("injection.hosted_file", hit.trail.name):
            yield replace(hit, severity=MINOR)
        elif not is_in_a_page(program, hit.place):
            yield as_configured(hit)
    for sink in program.sinks:
        links = list(filter(_is_a_link, sink.trails)) if sink.harm == "url" else []
        if links and not worst(sink.trails, FROM_OUTSIDE):
            yield Hit(sink.node, sink.name, "A link in a fetched page is followed to any host", MINOR, links[0])
    yield from in_library(program, "url", "the host of a request", "flow.address_name")
    yield from shipped(program, "network", "requests any address that the model names")
    for option in program.nodes("pair"):
        if option.text == "allow_dangerous_requests" and option.value.constant == "true":
            yield Hit(option, option.text, f"`{option.text}` lets the model request any address", IMPORTANT)


def _is_a_link(trail: Trail) -> bool:
    """Whether it was cut from a fetched page. Another field of a response is the word of a service that is trusted."""
    fields = [step for step in trail.path if step.isidentifier()]
    return trail.kind == "retrieved" and (not fields or says("injection.page_part", fields[-1]))
