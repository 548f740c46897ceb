"""Defects as advisories describe them, each with fixes that close it and fixes that do not.

A file in `fixes/` is named after its rule. `===` starts a case and names its file, and `+++ name` adds another file.
Each `---` starts a version, and is followed by what stands in place of `@@` in it. The first version is `open`. One
that is `unverified` is no longer reported, but holds no evidence of its fix.
"""

import random
import re
import textwrap
from pathlib import Path

import pytest

from tests.static import edits
from tests.static.sources import write
from tests.static.test_accounts import Source, _without_look_ups, as_released  # noqa: F401
from trustsweep.static.scan import inspect

PRESENCES = {"open": "present", "fixed": "absent", "unverified": "unobserved"}


def filled(first_file, body, filling):
    text = re.sub(r"^( *)@@$", lambda hole: textwrap.indent(filling, hole[1]), body, flags=re.M).replace("@@", filling)
    parts = re.split(r"^\+\+\+ (.*)\n", text, flags=re.M)
    return dict(zip([first_file, *parts[1::2]], parts[::2], strict=True))


def cases():
    for path in sorted(Path(__file__).with_name("fixes").glob("*.txt")):
        for text in re.split(r"^=== ", path.read_text(encoding="utf-8"), flags=re.M)[1:]:
            heading, _, rest = text.partition("\n")
            body, *parts = re.split(r"^--- (\w+)\n", rest, flags=re.M)
            files = [filled(heading.partition(": ")[0], body, filling.rstrip("\n")) for filling in parts[1::2]]
            yield pytest.param(path.stem, list(zip(parts[::2], files, strict=True)), id=f"{path.stem} {heading}")


@pytest.mark.parametrize(("rule", "versions"), list(cases()))
def test_a_defect_is_found_until_a_fix_closes_it(rule, versions, tmp_path):
    source = Source(tmp_path, versions[0][1])
    assert rule in {each.rule for each in source.lineages}
    for state, files in versions[1:]:
        presences = {each.presence for each in source.sightings(files, rule)}
        assert presences == {PRESENCES[state]}, files


@pytest.mark.heavy
@pytest.mark.parametrize(("rule", "versions"), list(cases()))
def test_no_rewrite_of_a_defect_is_a_fix_or_a_second_fault(rule, versions, tmp_path):
    files = versions[0][1]
    source = Source(tmp_path, files)
    place = next(each.finding.location for each in source.lineages if each.rule == rule)
    for edit in edits.REWRITES:
        if rewritten := edit(files, place.path, place.line, random.Random(1)):
            assert not source.lapses(rewritten, rule), (edit.__name__, rewritten)


def places(tmp_path, files, rule):
    """The lines of each finding's places."""
    findings = [each for each in inspect(write(tmp_path, files)).findings if each.rule == rule]
    return sorted([place.line for place in each.occurrences or [each.location]] for each in findings)


def tools(count, statement):
    return "".join(f"@tool\ndef tool_{at}(name: str):\n    {statement}\n" for at in range(count))


@pytest.mark.parametrize(
    ("start", "count", "expected"),
    [
        ("import requests as web", 4, [[4], [7], [10], [13]]),
        ("import requests as web", 5, [[4, 7, 10, 13, 16]]),
        ("import requests; web = requests.Session()", 2, [[4, 7]]),
    ],
    ids=["a few edits", "a habit", "one client"],
)
def test_requests_are_one_finding_only_if_they_are_many_or_share_a_client(start, count, expected, tmp_path):
    files = {"agent.py": f"{start}\n" + tools(count, 'web.get("https://news.invalid")')}
    assert places(tmp_path, files, "no-timeout") == expected


def test_the_copies_of_one_credential_are_one_finding(tmp_path):
    text = 'db_password = "q7Lm2xW9pz"\nadmin_password = "q7Lm2xW9pz"\napi_secret = "k3Vd8nB5rt"\n'
    assert places(tmp_path, {"agent.py": text}, "hardcoded-secret") == [[1, 2], [3]]


def test_each_route_that_loads_a_conversation_by_its_id_is_a_finding(tmp_path):
    route = '@app.get("/{0}")\ndef {0}(chat_id: str):\n    return llm.invoke(db.chats.find_one(chat_id))\n'
    files = {"server.py": "import openai\n" + route.format("read") + route.format("resume")}
    assert places(tmp_path, files, "missing-ownership-check") == [[4], [7]]


def test_one_argument_is_one_finding_and_another_tools_is_another(tmp_path):
    files = {"agent.py": tools(2, 'text = open(name).read()\n    open(name + ".bak", "w").write(text)')}
    assert places(tmp_path, files, "path-traversal") == [[3, 4], [7, 8]]


def test_a_query_that_one_helper_runs_in_two_ways_is_one_finding(tmp_path):
    helper = "def run(query, values):\n    if values:\n        db.execute(query, values)\n    db.execute(query)\n"
    assert places(tmp_path, {"agent.py": helper + tools(2, "run(name, [])")}, "sql-injection") == [[3, 4]]


def test_each_application_of_a_project_is_its_own_finding(tmp_path):
    route = '@app.post("/{0}")\ndef {0}(text):\n    return llm.invoke(text)\n'
    app = "from fastapi import FastAPI\napp = FastAPI()\n" + route.format("ask") + route.format("tell")
    assert places(tmp_path, {"one.py": app, "two.py": app}, "unauthenticated-endpoint") == [[3, 6], [3, 6]]


@pytest.mark.parametrize(("beside", "severity"), [("agent.py", "Important"), ("examples/other.py", "Critical")])
def test_an_example_ranks_below_the_agent_that_it_accompanies(beside, severity, tmp_path):
    files = {"examples/demo.py": tools(1, "eval(name)"), beside: "llm.invoke('hello')\n"}
    [finding] = [each for each in inspect(write(tmp_path, files)).findings if each.rule == "code-execution"]
    assert finding.severity == severity


def test_a_prompt_that_is_built_in_pieces_is_one_finding(tmp_path):
    pieces = 'system_prompt = f"You help {name}."\n    system_prompt += f" Greet {name}."\n'
    files = {"agent.py": tools(1, pieces + "    llm.invoke([SystemMessage(system_prompt), name])")}
    assert places(tmp_path, files, "untrusted-in-system-prompt") == [[5, 3]]


def test_what_only_the_first_release_reported_is_not_called_fixed(tmp_path):
    agent = {"agent.py": "from steps import advance\ndef work():\n    while True:\n        llm.invoke(advance())\n"}
    source = Source(tmp_path, agent | {"steps.py": "def advance():\n    return 'go'\n"})
    source.lineages = list(map(as_released, source.lineages))
    # A rule that has improved looks the same as a change which that release did not record.
    [sighting] = source.sightings(agent | {"steps.py": "def advance():\n    return input()\n"}, "unbounded-loop")
    assert sighting.presence == "unobserved" and "has not changed" in sighting.reason


def test_a_flawed_check_that_several_tools_share_is_one_finding(tmp_path):
    check = "import os\ndef inside(name):\n    return os.path.abspath(name).startswith(ROOT)\n"
    files = {"agent.py": check + tools(2, "if inside(name): open(name)")}
    assert places(tmp_path, files, "path-traversal") == [[6, 9]]


def test_one_call_that_several_adapters_answer_is_one_finding(tmp_path):
    adapter = "class {}:\n    def ask(self, query):\n        self.cursor.execute(query)\n"
    files = {"agent.py": adapter.format("One") + adapter.format("Two") + tools(1, "(One() if A else Two()).ask(name)")}
    assert places(tmp_path, files, "sql-injection") == [[3, 6]]


def test_a_finding_names_the_telling_input_and_who_can_send_it(tmp_path):
    route = '@app.get("/get")\ndef get(id: str, save_path: str):\n    open(f"{id}/{save_path}")\n'
    [finding] = [each for each in inspect(write(tmp_path, {"app.py": route})).findings if each.flow]
    assert "save_path" in finding.flow[0].note and "can send this request" in finding.consequence


def test_a_stock_password_is_masked_only_where_it_is_given(tmp_path):
    files = {"agent.py": 'admin_password = Field(default="name")\n' + tools(1, "eval(name)")}
    evidence = {each.rule: each.evidence for each in inspect(write(tmp_path, files)).findings}
    assert '"name"' not in evidence["hardcoded-secret"] and "eval(name)" in evidence["code-execution"]


def test_one_input_of_a_route_is_one_finding_in_whatever_file_it_is_used(tmp_path):
    route = 'from pages import count\n@app.post("/up")\ndef up(name: str):\n    open(name, "w")\n    count(name)\n'
    files = {"app.py": route, "pages.py": "def count(name):\n    open(name)\n"}
    assert places(tmp_path, files, "path-traversal") == [[4, 2]]


def test_one_argument_in_several_commands_is_one_finding(tmp_path):
    files = {"agent.py": "import os\n" + tools(2, 'os.system(f"ls {name}")\n    os.system(f"du {name}")')}
    assert places(tmp_path, files, "tool-argument-to-shell") == [[4, 5], [8, 9]]


def test_each_request_that_follows_redirects_is_its_own_finding(tmp_path):
    check = "import ipaddress, requests\ndef public(url):\n    return ipaddress.ip_address(url.hostname).is_global\n"
    files = {"agent.py": check + tools(2, "if public(urlparse(name)): requests.get(name)")}
    assert places(tmp_path, files, "ssrf") == [[6], [9]]
