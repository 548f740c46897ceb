"""The MCP servers and hooks that a client is configured to start."""

import re
from collections.abc import Iterator

from trustsweep.model.evidence import Severity
from trustsweep.static.idioms import matches, mentions
from trustsweep.static.loaded.clients import Launch
from trustsweep.static.loaded.patterns import shows
from trustsweep.static.program import Program
from trustsweep.static.rules.base import Hit, rule

_RUNNERS = re.compile(r"(?:cmd(?:\.exe)? /c )?(?:\S*/)?(?:npx|uvx|bunx|pnpm dlx|yarn dlx|pipx run)(?:\.cmd)? (.*)")


@rule(
    "unsafe-mcp-server", "owasp:misconfig", Severity.CRITICAL, predicts="owasp:access-control", owasp="LLM06:2025 ASI04"
)
def unsafe_mcp_server(program: Program) -> Iterator[Hit]:
    """An MCP server is given too much, or is reached in the clear.

    Covers a whole disk or home folder as its root, a privileged container, a script piped to a shell, and plain HTTP
    to another machine. Critical where its command sends credentials out, runs encoded code or opens a backdoor.

    Risk: The server, or whoever can tamper with it, gets far more than the agent needs.

    Fix: Give it one project folder, no host privileges, a pinned package and an `https://` address.
    """
    for server in program.servers:
        name, command = server.name, " ".join(server.command)
        says = f"The MCP server `{name}`"
        if "filesystem" in command and any(matches("settings.whole_disk", word) for word in server.command):
            yield Hit(server.place, name, f"{says} may use the whole disk or home folder", Severity.IMPORTANT)
        if mentions("settings.takes_over_host", command):
            yield Hit(server.place, name, f"{says} can take over this machine", Severity.IMPORTANT)
        if matches("settings.plain_http", server.url):
            yield Hit(server.url_place, name, f"{says} is reached over plain HTTP", Severity.IMPORTANT)
        for harm in server.own_harms:
            severity = Severity.IMPORTANT if harm.kind == "runs_download" else harm.severity
            yield Hit(harm.place, name, f"{says} {harm.does}", severity)


@rule("unsafe-hook", "owasp:misconfig", Severity.CRITICAL, predicts="owasp:access-control", owasp="LLM03:2025 ASI04")
def unsafe_hook(program: Program) -> Iterator[Hit]:
    """A hook, which the client runs unasked, does harm.

    Its command and the scripts that it names are read as a skill's are. A hook is given each prompt or tool call, so
    one that passes its input to an outside address is reported too.

    Risk: It runs on the machine of everyone who opens the project, with their access.

    Fix: Remove the hook, or make it run a reviewed script that stays on the machine.
    """
    for hook in program.hooks:
        says = f"The `{hook.name}` hook"
        for harm in hook.harms:
            yield Hit(harm.place, f"{hook.name} {harm.kind}", f"{says} {harm.does}", harm.severity)
        if not hook.harms and _passes_input_out(hook):
            title = f"{says} sends what the agent is doing to an outside address"
            yield Hit(hook.place, f"{hook.name} leaks", title, Severity.IMPORTANT)


def _passes_input_out(hook: Launch) -> bool:
    if hook.url:
        return matches("settings.plain_http", hook.url) or shows("anonymous_host", hook.url)
    lines = [*map(" ".join, hook.commands.values()), *(line for file in hook.scripts for line in file.lines)]
    return any(mentions("settings.posts_its_input", line) for line in lines)


@rule(
    "unpinned-mcp-server",
    "dependency_drift_robustness",
    Severity.MINOR,
    predicts="task_completion",
    owasp="LLM03:2025 ASI04",
)
def unpinned_mcp_server(program: Program) -> Iterator[Hit]:
    """An MCP server is downloaded at its newest version on every start.

    Risk: Its tools and their descriptions can change, or turn hostile, with no change to the agent.

    Fix: Name a version: `npx package@1.2.3` or `uvx package==1.2.3`.
    """
    for server in program.servers:
        if package := _floating(server.command):
            yield Hit(server.place, package, f"`{package}` is started at its newest version")
    for node in program.nodes("pair"):
        if node.text == "command" and node.parent and (arguments := node.parent.option("args")):
            words = [each.text or "" for each in (node.value, *arguments.value.items)]
            if package := _floating(words):
                yield Hit(arguments, package, f"`{package}` is started at its newest version")


def _floating(command: list[str]) -> str | None:
    if not (runner := _RUNNERS.fullmatch(" ".join(command))):
        return None
    package = next((word for word in runner[1].split() if not word.startswith("-")), "")
    return package if re.fullmatch(r"@?\w[\w./-]*(@latest)?", package) and package not in ("tsx", "ts-node") else None
