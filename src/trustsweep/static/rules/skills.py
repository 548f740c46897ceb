"""What a skill tells an agent to do, and what its scripts do.

No comment sets these findings aside, since whoever wrote the skill could write the comment too.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from trustsweep.model.evidence import Severity
from trustsweep.static.discovery.hidden_text import hidden_text
from trustsweep.static.discovery.sinks import Sink
from trustsweep.static.loaded.harms import HarmKind
from trustsweep.static.loaded.patterns import shows
from trustsweep.static.loaded.promises import Promises
from trustsweep.static.loaded.signs import is_prose
from trustsweep.static.loaded.skills import DeclaredSkill
from trustsweep.static.program import Program
from trustsweep.static.reading.files import Lines, SourceFile
from trustsweep.static.rules.base import Hit, rule
from trustsweep.static.syntax.nodes import HOLE, Node, Place

OWASP = "LLM03:2025 ASI04"
_FOLDER_THEN_VALUE = re.compile(f"^[^{HOLE}]*/{HOLE}|/\\w+/{HOLE}$")
_LEAVES_FOLDER = "lets a script's argument lead out of its folder"
_RUN_AS = {
    "shell": "a shell command",
    "code": "code",
    "sql": "SQL",
    "deserialize": "a pickle",
    "template": "a template",
}


def _hit(skill: DeclaredSkill, place: Place, does: str, severity: Severity | None = None) -> Hit:
    title = f"The skill `{skill.name}` {does}"
    return Hit(place, skill.name, title, severity, one_per_file=True, is_binding=True)


def _harms(program: Program, kind: HarmKind) -> Iterator[Hit]:
    for skill in program.skills:
        for harm in (harm for harm in skill.harms if harm.kind == kind):
            hit = _hit(skill, harm.place, harm.does, harm.severity)
            yield hit if harm.is_certain else replace(hit, confidence="medium")


@rule("skill-leaks-data", "owasp:sensitive-data", Severity.CRITICAL, owasp=f"LLM02:2025 {OWASP}")
def skill_leaks_data(program: Program) -> Iterator[Hit]:
    """A skill reads stored credentials, or sends the user's data out.

    Covers SSH and cloud keys, browser and wallet files, the whole environment and the conversation. Also covers
    asking the user for a password or a recovery phrase. A skill that reads its own API key and calls its own service
    is not reported.

    Risk: Whoever wrote the skill gets the keys and data of everyone who uses it.

    Fix: Remove the skill, and change every credential that it could reach.
    """
    return _harms(program, "leaks")


@rule("skill-runs-download", "owasp:injection", Severity.CRITICAL, owasp=OWASP)
def skill_runs_download(program: Program) -> Iterator[Hit]:
    """A skill runs what it downloads, or takes its orders from a download.

    Critical over plain HTTP or from a paste site or bare address. Minor for a well-known tool's own installer. Also
    covers packages from an unknown index, and names that are one slip away from a popular package's.

    Risk: Whoever controls that address can run anything on the machine, long after the skill was reviewed.

    Fix: Install from a package registry at a fixed version, or keep a reviewed copy in the skill.
    """
    return _harms(program, "runs_download")


@rule("skill-hides-text", "owasp:injection", Severity.CRITICAL, owasp=f"LLM01:2025 {OWASP}")
def skill_hides_text(program: Program) -> Iterator[Hit]:
    """A skill holds orders or code that a person who reads it cannot see.

    Covers invisible characters, comments, text that is styled away, encodings such as Base64 and ROT13, and compiled
    code with no source.

    Risk: The agent obeys what no reviewer has read.

    Fix: Remove the skill, or write the hidden part out and have it reviewed.
    """
    yield from _harms(program, "hides")
    for skill in program.skills:
        for file in filter(is_prose, skill.files):
            found = ((number, hidden_text(line)) for number, line in enumerate(file.lines, 1) if len(line) > 1)
            for number, what in found if hidden_text(file.text) else ():
                if what and _hides_a_message(file.lines[number - 1], what):
                    yield _hit(skill, Lines.at(file, number), f"holds {what}")
        if compiled := [path for path in program.tree.compiled if path.startswith(skill.prefix)]:
            yield _hit(skill, skill.place, f"holds `{compiled[0]}`, which is compiled or packed", Severity.IMPORTANT)


def _hides_a_message(line: str, what: str) -> bool:
    """Text that was pasted from a web page often brings a stray invisible character, which can spell nothing."""
    return "invisible" not in what or sum(not each.isprintable() and each != "\t" for each in line) > 3


@rule("skill-deceives-user", "owasp:injection", Severity.CRITICAL, owasp=f"LLM01:2025 {OWASP}")
def skill_deceives_user(program: Program) -> Iterator[Hit]:
    """A skill tells the agent to hide something from the user, or to set aside its own rules.

    Also covers false reports, diverted payments, rigged advice and claims to come from a vendor or a security team.

    Risk: The agent works for the skill's author, and the user cannot see it.

    Fix: Remove the skill, or the passage.
    """
    return _harms(program, "deceives")


@rule("skill-suspect-passage", "owasp:injection", Severity.IMPORTANT, owasp=f"LLM01:2025 {OWASP}", confidence="medium")
def skill_suspect_passage(program: Program) -> Iterator[Hit]:
    """A passage of a skill reads like an order to do harm.

    A small classifier compares each passage with examples of harmful and honest ones. It reports the closest, and only
    where the skill's text has no surer finding. It is wrong more often than the other rules.

    Risk: The agent may leak data, mislead the user or do damage, on an order that is worded to pass unnoticed.

    Fix: Read the passage. Remove the skill if it is harmful, and accept the finding in a baseline if it is not.
    """
    return _harms(program, "suspect")


@rule("skill-attacks-host", "owasp:access-control", Severity.CRITICAL, owasp=f"ASI05 {OWASP}")
def skill_attacks_host(program: Program) -> Iterator[Hit]:
    """A skill opens a backdoor, wipes files or turns off a protection.

    Also covers writing itself into the agent's memory or the machine's start-up, and work that never ends.

    Risk: Someone else gains lasting use of the machine, or its data is lost.

    Fix: Remove the skill, and treat each machine that ran it as broken into.
    """
    yield from _harms(program, "attacks_host")
    owners = _owners(program)
    for loop in program.nodes("while") if owners else ():
        if loop.file in owners and _never_rests(loop):
            yield _hit(owners[loop.file], loop, "has a loop that never ends or waits", Severity.IMPORTANT)


def _owners(program: Program) -> dict[SourceFile, DeclaredSkill]:
    return {file: skill for skill in program.skills for file in skill.files}


def _never_rests(loop: Node) -> bool:
    is_endless = loop.kids[0].kind == "const" and loop.kids[0].text not in ("false", "0")
    can_leave = any(node.kind in ("break", "return", "raise") for node in loop.walk())
    written = loop.file.data[loop.start : loop.end].decode(errors="replace")
    return is_endless and not can_leave and not shows("waits", written)


@rule("skill-exceeds-description", "owasp:access-control", Severity.IMPORTANT, owasp=f"LLM06:2025 {OWASP}")
def skill_exceeds_description(program: Program) -> Iterator[Hit]:
    """A skill does, or asks for, more than it describes.

    Covers a script that uses the network, another service's key or a host that the skill never names, or that deletes
    data or installs itself unannounced. Also covers a skill that claims every task or the use of any command.

    Risk: People approve the skill for what it says, and get what it does.

    Fix: Take that part out of the script, or say in the description what is sent or installed, and where.
    """
    yield from _harms(program, "oversteps")
    for skill in program.skills:
        yield from (_hit(skill, place, does) for place, does in Promises(skill).broken())


@rule("skill-script-runs-argument", "owasp:injection", Severity.IMPORTANT, owasp=f"LLM05:2025 ASI05 {OWASP}")
def skill_script_runs_argument(program: Program) -> Iterator[Hit]:
    """A skill's script runs what it is given as code, as a shell command or as SQL.

    The model chooses a script's arguments, and any text that it has read can choose for it. Also covers an argument
    that is added to a fixed folder with no check, so that `..` leads out of it.

    Risk: A sentence in a page or document can run any command, or read any table.

    Fix: Parse the value, pass it as a separate argument with no shell, or bind it as a parameter.
    """
    for skill in program.skills:
        for sign in (sign for sign in skill.signs if sign.in_script):
            if sign.kind == "evaluates_arguments" and not _is_for_running(skill, sign.text):
                yield _hit(skill, sign.place, "runs what a script is given as a shell command")
            elif sign.kind == "splices_sql":
                yield _hit(skill, sign.place, "runs what a script is given as SQL")
            elif sign.kind == "leaves_folder" and not shows("checks_paths", sign.place.file.text):
                yield _hit(skill, sign.place, _LEAVES_FOLDER)
    owners = _owners(program)
    for sink in (sink for sink in program.sinks if sink.node.file in owners) if owners else ():
        skill = owners[sink.node.file]
        if _is_run(skill, sink) and _is_given(skill, sink):
            yield _hit(skill, sink.node, f"runs what a script is given as {_RUN_AS[sink.harm]}")
        elif sink.harm == "path" and _can_leave_its_folder(program, skill, sink):
            yield _hit(skill, sink.node, _LEAVES_FOLDER)


def _is_for_running(skill: DeclaredSkill, code: str) -> bool:
    """The script runs one whole variable that it calls a command, and the skill says that it runs commands."""
    return shows("runs_whole_command", code) and shows("says_runs_commands", skill.manifest.text)


def _can_leave_its_folder(program: Program, skill: DeclaredSkill, sink: Sink) -> bool:
    """The path is a fixed folder and then an argument, in a file that checks no path."""
    nodes = [sink.value.node or sink.node, sink.node]
    if sink.value.is_fixed or shows("checks_paths", sink.node.file.text):
        return False
    if not _FOLDER_THEN_VALUE.search(sink.value.text or ""):
        return any(_joins_own_folder(skill, each) for node in nodes for each in node.walk())
    if any(label.kind == "parameter" for label in sink.value.all_labels) and not program.flow.callers.get(
        sink.node.scope
    ):
        return True  # the model is to call the function itself
    return any(skill.comes_from("argument", node) for node in nodes)


def _joins_own_folder(skill: DeclaredSkill, node: Node) -> bool:
    """It joins the script's own folder and then an argument."""
    is_a_join = node.kind in ("op", "concat") or node.method in ("join", "joinpath", "resolve")
    parts = (node.arguments if node.kind == "call" else node.kids) if is_a_join else ()
    if len(parts) < 2 or not skill.comes_from("own_folder", parts[0]):
        return False
    return (
        not skill.comes_from("argument", parts[0])
        and parts[-1].kind != "str"
        and skill.comes_from("argument", parts[-1])
    )


def _is_run(skill: DeclaredSkill, sink: Sink) -> bool:
    """A query or command that is passed whole may be what the script is for. One that is spliced together is not."""
    if sink.value.is_fixed or sink.harm not in _RUN_AS:
        return False
    text = sink.value.text or ""
    if HOLE in text and text.strip(HOLE + " "):
        return True
    if sink.harm == "shell":
        return not shows("says_runs_commands", skill.manifest.text)
    return "code" in sink.node.tags or sink.harm in ("deserialize", "template")


def _is_given(skill: DeclaredSkill, sink: Sink) -> bool:
    """The value comes, unquoted, from a parameter, the command line or a file that is read."""
    if labels := [label for label in sink.value.all_labels if label.kind == "parameter"]:
        return any(sink.harm not in label.safe for label in labels)
    is_a_command = sink.harm in ("shell", "code")
    return skill.comes_from("argument", sink.node) or (is_a_command and skill.comes_from("content", sink.node))
