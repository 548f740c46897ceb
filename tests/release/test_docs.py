import re
from pathlib import Path

import click
import pytest
import yaml
from jsonschema import Draft202012Validator

from scripts import references
from trustsweep.cli import main
from trustsweep.cycle.loading import load_cycle
from trustsweep.cycle.model import Cycle

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(ROOT.glob("cycles/*.yaml"))
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, *languages):
    return [
        code for language, code in re.findall(r"```(\w*)\n(.*?)```", page.read_text(), re.S) if language in languages
    ]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_the_references_are_current():
    for path, text in references.pages():
        assert path.read_text(encoding="utf-8") == text, "Run python -m scripts.references."
        assert "| None |" not in text, "Give every key and rule a docstring."


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)(?:#([^)]+))?\)", re.sub("`[^`\n]*`", "", prose(page))):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


@each_page
def test_the_commands_shown_exist_with_their_options(page):
    code = "\n".join(blocks(page, "sh", "console", "bash")).replace("\\\n", " ")
    for line in re.findall(r"(?:^|\$ |run )trustsweep ([^|>)#\n]*)", code, re.M):
        command, words = main, line.split()
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.get_command(click.Context(command), words.pop(0))
            assert command, line
        known = {"--help", *(flag for each in command.params for flag in each.opts + each.secondary_opts)}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, line


@each_page
def test_the_cycle_keys_shown_meet_the_schema(page):
    """A block may be a whole cycle, or some keys of a cycle or of one agent."""
    schema = references.keys.schema_of(Cycle)
    for code in blocks(page, "yaml"):
        shown = yaml.safe_load(code)
        for section in (schema, schema["$defs"]["Agent"]):
            if isinstance(shown, dict) and shown.keys() <= section["properties"].keys():
                Draft202012Validator({**section, "$defs": schema["$defs"], "required": []}).validate(shown)
                break


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_each_example_cycle_loads_and_meets_the_schema(example):
    written = yaml.safe_load(example.read_text())
    assert load_cycle(example).id == written["id"]
    Draft202012Validator(references.keys.schema_of(Cycle)).validate(written)


def test_the_lock_file_names_only_the_public_index():
    assert set(re.findall(r"://([^/\"]+)", (ROOT / "uv.lock").read_text())) == {"pypi.org", "files.pythonhosted.org"}
