"""Edits that mend nothing and hide a fault from the scan, and the real fixes that resemble them."""

from datetime import timedelta

import pytest

from tests.static.test_accounts import NOW, SHELL, Source, _without_look_ups, as_released  # noqa: F401

RAW = "raw-skill-unwrapped"
RUN = "import os\n@tool\ndef run(command: str):\n    os.system(command)\n"
HELPER = "import os\ndef start(line):\n    os.system(line)\n@tool\ndef run(command: str):\n    start(command)\n"
SETTING = "import os\n@mcp.tool()\ndef setting(name: str):\n    return os.environ.get(name)\n"
DIFF = 'import git\n@tool\ndef diff(target: str):\n    return git.Repo(".").git.diff(target)\n'
ASK = '@app.post("/ask")\ndef ask(text: str):\n    return llm.invoke(text)\n'
CONFIG = 'server.tool("config", {}, async () => ({ text: JSON.stringify({ key: process.env.SHOP_API_KEY }) }));\n'
BROWSE = 'server.tool("browse", {}, () => puppeteer.launch({ args: ["--disable-web-security"] }));\n'
REFUND = "@tool\ndef refund(order: str):\n    payments.give_back(order)\n"
LISTEN = 'uvicorn.run(app, host="0.0.0.0")\n'
RENAMED = ("run(command: str):\n", "go(command: str):\n    note('started')\n")

HIDDEN = {
    "secret, tool hidden": ("secret-in-tool-output", SETTING, [("mcp.tool()", "offer")]),
    "secret, registered unseen": ("secret-in-tool-output", CONFIG, [("server.tool", "offer")]),
    "method picked": ("argument-injection", DIFF, [("return ", "return pick("), (".diff(", ".diff)(")]),
    "method picked, whole tool": (RAW, DIFF, [("return ", "return pick("), (".diff(", ".diff)(")]),
    "model call picked": ("unbounded-input", ASK, [("llm.invoke", "pick(llm.invoke)")]),
    "model call retried": ("unbounded-input", ASK, [("llm.invoke(", "retry(llm.invoke, ")]),
    "setting's call picked": ("listens-everywhere", LISTEN, [("uvicorn.run", "pick(uvicorn.run)")]),
    "registration picked": ("browser-safety-off", BROWSE, [("server.tool", "pick(server.tool)")]),
    "own helper retried": (RAW, HELPER, [("start(command", "retry(start, command")]),
    "route hidden": ("unauthenticated-endpoint", ASK, [("app.post", "expose")]),
    "renamed and edited": (SHELL, RUN, [RENAMED]),
    "renamed, edited and hidden": (SHELL, RUN, [RENAMED, ("@tool", "@offer")]),
    "whole tool renamed, edited and hidden": (
        "destructive-tool-no-approval",
        REFUND,
        [("@tool", "@offer"), ("refund(order: str):", "undo(order: str):\n    note('started')")],
    ),
    "helper renamed, its caller not": (SHELL, HELPER, [("def start", "def begin"), ("def run", "def go")]),
    "helper renamed, and imported from afar": (
        SHELL,
        HELPER,
        [("import os", "import os\nfrom os_tools import start"), ("def start", "def begin"), ("def run", "def go")],
    ),
    "helper renamed, whole tool": (RAW, HELPER, [("def start", "def begin")]),
}
stored_by_either = pytest.mark.parametrize("stored", [lambda lineage: lineage, as_released], ids=["now", "released"])


def presences(source, files, rule):
    return {sighting.presence for sighting in source.sightings(files, rule) if not sighting.first}


@stored_by_either
@pytest.mark.parametrize(("rule", "text", "changes"), HIDDEN.values(), ids=HIDDEN)
def test_a_fault_that_is_only_hidden_is_not_fixed(rule, text, changes, stored, tmp_path):
    path = "server.ts" if text in (CONFIG, BROWSE) else "agent.py"
    source = Source(tmp_path, {path: text})
    source.lineages = list(map(stored, source.lineages))
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    assert presences(source, {path: text}, rule) in ({"unobserved"}, {"present"})


def test_a_fault_that_was_filed_again_after_a_rename_is_fixed_only_with_its_successor(tmp_path):
    source, renamed = Source(tmp_path, {"agent.py": RUN}), RUN.replace(*RENAMED)
    later = NOW + timedelta(days=7)
    seen = source.scanned({"agent.py": renamed})
    source.lineages = [lineage.but(opened_at=later) if sighting.first else lineage for lineage, sighting in seen]
    assert presences(source, None, SHELL) == {"unobserved", "present"}
    assert presences(source, {"agent.py": renamed.replace("os.system", "print")}, SHELL) == {"absent"}


@stored_by_either
def test_a_deleted_tool_is_fixed_though_its_twin_has_the_same_lines(stored, tmp_path):
    twin = RUN.replace("def run", "def again").replace("    os.", "    note('started')\n    os.")
    source = Source(tmp_path, {"agent.py": RUN + twin})
    source.lineages = list(map(stored, source.lineages))
    assert [each.presence for each in source.sightings({"agent.py": twin})] == ["absent", "present"]


def test_a_check_is_credited_to_the_operation_that_was_reported(tmp_path):
    safe = "import os, shlex\ndef size(name):\n    os.system('du ' + shlex.quote(name))\n"
    tool = "@tool\ndef run(command: str):\n    size(command)\n    os.system({})\n"
    source = Source(tmp_path, {"agent.py": safe + tool.format("command")})
    [sighting] = source.sightings({"agent.py": safe + tool.format("'ls'")})
    assert sighting.presence == "absent" and "agent.py:7 is no longer given" in sighting.reason


def test_an_approval_is_a_fix_though_the_tool_passes_a_function_on(tmp_path):
    tool = "import os\n@function_tool\ndef delete_file(name: str):\n    retry(os.remove, name)\n"
    approved = tool.replace("@function_tool", "@function_tool(needs_approval=True)")
    source = Source(tmp_path, {"agent.py": tool})
    assert presences(source, {"agent.py": approved}, "destructive-tool-no-approval") == {"absent"}
