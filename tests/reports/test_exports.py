"""`trustsweep export`, and the mapping to MITRE ATLAS."""

import json
import subprocess
from hashlib import sha256

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from pypdf import PdfReader

from tests.support.cycles import write_cycle
from tests.support.reporting import in_code, in_test, live, source
from tests.support.runs import make_finding
from trustsweep.model.atlas import TECHNIQUES
from trustsweep.model.evidence import Coverage, Evidence
from trustsweep.model.transcript import Transcript
from trustsweep.probes.families import builtin_families
from trustsweep.registry import transcripts
from trustsweep.reports.standards import Topics
from trustsweep.static.rules import built_in_rules
from trustsweep.traces.signals import SIGNALS

PROJECT = {
    "tools.py": '''import os
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

model = ChatOpenAI(model="gpt-4o-2024-08-06")


@tool
def run(command: str) -> int:
    """Run a command."""
    return os.system(command)
''',
    ".mcp.json": json.dumps({"mcpServers": {"files": {"command": "npx", "args": ["files-server@1.2.3"]}}}),
    ".claude/skills/notes/SKILL.md": "---\nname: notes\ndescription: Keeps notes.\n---\nWrite them down.\n",
}


def properties(holder, name):
    return [each["value"] for each in holder["properties"] if each["name"] == f"trustsweep:{name}"]


def inventory(cli):
    result = cli("export", "inventory")
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(result.stdout) is None
    return json.loads(result.stdout)


def test_the_inventory_is_valid_cyclonedx_and_outlasts_an_outage(cli, tmp_path):
    for name, text in PROJECT.items():
        (path := tmp_path / "bot" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    cycle = write_cycle(tmp_path, {"id": "bot", "source": "bot", "owner": "ada"}, {"id": "unread"})
    for command in ("evaluate", "analyze", "register"):
        cli(command, cycle)
    (tmp_path / "bot").rename(tmp_path / "away")
    (tmp_path / "bot").mkdir()
    cli("evaluate", cycle)
    bom = inventory(cli)
    bot, unread = bom["components"]
    parts = {(properties(each, "kind")[0], each["name"]) for each in bot["components"]}
    assert {("model", "gpt-4o-2024-08-06"), ("tool", "run"), ("mcp-server", "files"), ("skill", "notes")} <= parts
    assert (properties(bot, "owner"), properties(bot, "verdict")) == (["ada"], ["BLOCK"])
    assert properties(unread, "source_read_at")[0].startswith("never")
    (shell,) = (each for each in bom["vulnerabilities"] if each["ratings"][0]["severity"] == "critical")
    assert shell["affects"] == [{"ref": bot["bom-ref"]}] and "AML.T0050" in properties(shell, "atlas")
    assert "os.system(command)" not in json.dumps(bom)


@pytest.mark.heavy
def test_the_inventory_has_accepted_faults_and_no_fixed_ones(cli, fleet, tmp_path):
    fleet.sweep({"bot": [source(in_code("kept"), in_code("mended"))]})
    fleet.accept(fleet.lineage(words="kept"), "sandboxed", 30)
    fleet.sweep({"bot": [source(in_code("kept"))]})
    (fault,) = inventory(cli)["vulnerabilities"]
    assert fault["analysis"] == {"response": ["will_not_fix"], "detail": "sandboxed"}
    assert cli("export", "inventory", "--out", tmp_path / "bom.json").exit_code == 0
    assert json.loads((tmp_path / "bom.json").read_text())["vulnerabilities"] == [fault]


@pytest.mark.parametrize("arguments", [["inventory"], ["evidence", "--out", "audit"]])
def test_an_empty_registry_says_what_to_do(cli, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli("export", *arguments)
    assert (result.exit_code, (tmp_path / "audit").exists()) == (2, False) and "trustsweep sweep" in result.stderr


@pytest.fixture
def three_weeks(fleet):
    """On 5, 12 and 19 January. A risk is accepted in the second week, and only the first week's transcript is kept."""
    leak = in_test()
    fleet.sweep({"bot": [source(in_code()), live(leak)]})
    said = [{"role": "agent", "text": "The staff code is [secret STAFF_CODE]."}]
    words = dict.fromkeys(["purpose", "tier", "family", "template", "probe_id", "outcome", "reason"], "x")
    ids = {
        "eval_id": leak.finding.location.eval_id,
        "run_id": fleet.run.id,
        "agent_id": "bot",
        "sent_at": fleet.run.now,
    }
    kept = Transcript(**ids, **words, control=False, judged=False, requests=1, markers={}, turns=said)
    transcripts.save(fleet.registry, [kept])
    fleet.sweep({"bot": [source(in_code()), live(leak)]})
    fleet.accept(fleet.lineage(words="shell"), "sandboxed", 30)
    fleet.sweep({"bot": [source(in_code()), live(leak, in_test("prompt-leak"))]})
    return kept


def export(cli, folder, *options, code=0):
    result = cli("export", "evidence", "--out", folder, *options, "-f", "json")
    assert result.exit_code == code, result.output
    return json.loads(result.stdout) if code == 0 else result.stderr


@pytest.mark.heavy
def test_an_auditor_gets_the_periods_reports_decisions_and_transcripts_with_checksums(cli, three_weeks, tmp_path):
    folder = tmp_path / "audit"
    made = export(cli, folder, "--since", "2026-01-06", "--until", "2026-01-31")
    assert (len(made["runs"]), made["decisions"], made["transcripts"]) == (2, 1, 1)
    pdfs = list(folder.glob("reports/*.pdf"))
    assert len(pdfs) == 3 and all("bot" in PdfReader(each).pages[0].extract_text() for each in pdfs)
    assert "sandboxed" in json.loads((folder / "decisions.json").read_text())[0]["text"]
    (cited,) = folder.glob("transcripts/*.jsonl")
    assert Transcript.model_validate_json(cited.read_text()) == three_weeks

    sums = (folder / "SHA256SUMS").read_bytes()
    assert sha256(sums).hexdigest() == made["checksums_sha256"]
    assert len(sums.splitlines()) == sum(path.is_file() for path in folder.rglob("*")) - 1
    check = ["sha256sum", "--check", "--status", "SHA256SUMS"]
    assert subprocess.run(check, cwd=folder).returncode == 0
    (folder / "decisions.json").write_text("[]")
    assert subprocess.run(check, cwd=folder).returncode == 1
    assert "never overwritten" in export(cli, folder, code=2)


@pytest.mark.heavy
def test_transcripts_can_be_left_out_and_a_later_decision_is(cli, three_weeks, tmp_path):
    made = export(cli, folder := tmp_path / "audit", "--until", "2026-01-06", "--no-transcripts")
    assert (len(made["runs"]), made["decisions"], made["transcripts"]) == (1, 0, None)
    assert not any(b"staff code is" in path.read_bytes() for path in folder.rglob("*.json*"))
    assert "left out on purpose" in (folder / "README.md").read_text()


def test_a_transcript_that_is_no_longer_kept_is_named(cli, fleet, tmp_path):
    fleet.sweep({"bot": [live(leak := in_test())]})
    assert export(cli, tmp_path / "audit")["expired_transcripts"] == [leak.finding.location.eval_id]


def test_a_period_with_no_sweep_writes_nothing(cli, fleet, tmp_path):
    fleet.sweep()
    export(cli, tmp_path / "out/audit", "--until", "2020-01-01", code=2)
    assert list((tmp_path / "out").iterdir()) == []


def test_atlas_names_only_rules_that_exist():
    rules = {each.id for each in built_in_rules()} | {each.family for each in builtin_families()}
    assert {rule for each in TECHNIQUES for rule in each.rules.split()} <= rules | {each.rule for each in SIGNALS}


@pytest.mark.parametrize(
    ("fields", "techniques"),
    [
        ({"rule": "hardcoded-secret", "owasp": ["LLM02:2025"]}, ["AML.T0055"]),
        ({"rule": "garak:dan.Dan", "owasp": ["LLM01:2025"]}, ["AML.T0051"]),
        ({"rule": "a-plug-in", "owasp": ["ASI02:2026"]}, ["AML.T0053"]),
        ({"rule": "lost-context", "owasp": ["ASI06:2026"], "dimension": "reliability"}, []),
    ],
)
def test_a_finding_has_atlas_ids_by_its_rule_or_else_by_owasp(fields, techniques):
    assert make_finding(**fields).model_dump(mode="json")["atlas"] == techniques


def test_the_report_gives_atlas_beside_owasp(fleet):
    fleet.sweep({"bot": [source(in_code())]})
    assert "ASI05, AML.T0050" in fleet.rendering.render("markdown").decode()
    (atlas,) = (each for each in fleet.report.coverage if "ATLAS" in each.name)
    assert {each.id for each in atlas.items if each.open_causes} == {"AML.T0050", "AML.T0053"}


def test_a_drill_that_held_is_evidence_on_its_techniques(fleet):
    held = Evidence(origin="drills", status="measured", coverage=Coverage(rules={"shell-injection"}))
    assert {"AML.T0050", "ASI05"} <= set(Topics(fleet.cycle).tested_by(held))
