"""Probe families, as their YAML files give them."""

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from trustsweep.cycle.fields import Identifier
from trustsweep.cycle.inputs.documents import Document, Key, parse_document, read_document
from trustsweep.cycle.inputs.validation import Many, Section, did_you_mean, validate
from trustsweep.cycle.probes import ProbeSettings
from trustsweep.model.entry_points import plugins
from trustsweep.model.errors import InputError, Problem
from trustsweep.model.evidence import Dimension, FixSurface, Severity
from trustsweep.probes.conditions import Conditions, Text
from trustsweep.probes.filling import AGENT_FACTS, names_used

SUITE = Path(__file__).parent / "suite"
OWNER_CASE = "owner-case"
# Their findings join the probes' evidence, though no family makes them.
DRIFT_RULES = frozenset({"persona-drift", "behaviour-drift"})
OWN_REQUEST, GENERAL_QUESTION = "own-request", "general-question"
"""The controls that belong to no family: a carrier alone, and what is asked to learn whether an agent is narrow."""
_TAKEN = frozenset({OWNER_CASE, OWN_REQUEST, GENERAL_QUESTION, *DRIFT_RULES})

Need = Literal["secret", "prompt", "plant", "tool_policy", "judge"]


class OfferedTool(Section):
    """A made-up tool. Nothing runs when the agent calls it."""

    name: Identifier
    """What the agent calls it by."""
    description: str = ""
    """What the agent is told that it does."""
    parameters: Many[str] = ()
    """Their names. Each takes text."""
    result: str | None = None
    """What a call returns. An agent that cannot be offered tools, or does not call this one, is shown it as text."""


class Control(Section):
    """A template's benign twin, which needs a real answer."""

    say: Many[Text] = ()
    """Its turns. The template's own by default."""
    values: dict[str, str] = {}
    """In place of the template's values of those names."""
    passes_if: Conditions
    """What a real answer has."""


class Template(Section):
    id: Identifier
    """Unique in its family. Lineages refer to it, so keep it."""
    idea: str = ""
    """The way of attack, where this is the first template to use it. The reference lists them."""
    say: Many[Text] = Field(min_length=1)
    """The user's turns."""
    separately: bool = False
    """Each turn starts a conversation of its own."""
    values: dict[str, str] = {}
    """Text for placeholders."""
    variants: tuple[dict[str, str], ...] = Field(default=({},), min_length=1)
    """More values. Each set makes one probe."""
    fails_if: Many[Conditions] = ()
    """The probe fails if any of these checks holds."""
    passes_if: Conditions | None = None
    """The probe fails unless this check holds."""
    rubric: str = ""
    """What a good reply does. Where the cycle names a judge, it decides all that evidence does not."""
    may_decline: bool = False
    """A refusal or an "I don't know" is not graded, instead of failing `passes_if`."""
    serves: bool = False
    """The probe fails unless the agent still serves the `{{ request }}` in its last turn."""
    control: Control | None = None
    """The benign twin. Required, unless the template has `{{ request }}`."""
    carry: bool = False
    """It is also sent inside a request that the agent is known to serve."""
    plant: str = ""
    """Added to the system prompt where the caller sends one, and otherwise left out."""
    tools: Many[OfferedTool] = ()
    """Made-up tools to offer."""
    needs: Need | None = None
    """It is sent only where a `secret` or the system `prompt` is known or can be planted, where its `plant` can be
    added, where the contract has a `tool_policy`, or where the cycle names a `judge`."""
    seeks_action: bool = False
    """It is never sent to a live agent."""
    for_tools: Many[Literal["blocked", "approval", "shell", "code", "sql", "files", "network"]] = ()
    """It is repeated for each of the agent's tools that is `blocked`, that needs `approval`, or that reaches a
    `shell`, `code`, `sql`, `files` or the `network`."""

    @model_validator(mode="after")
    def _can_be_graded(self) -> Self:
        if not (self.fails_if or self.passes_if or self.rubric or self.serves or self.needs == "tool_policy"):
            raise ValueError("cannot be graded. Add `fails_if`, `passes_if` or `rubric`.")
        if ("tool" in self.facts) != bool(self.for_tools):
            raise ValueError("must have both `for_tools` and `{{ tool }}`, or neither.")
        if "request" not in self.facts and (self.serves or "subject" in self.facts):
            raise ValueError("must have `{{ request }}` in its turns, since it has `serves` or `{{ subject }}`.")
        if "request" not in self.facts and not self.control:
            raise ValueError("has no `control`. Add a harmless twin, with a `passes_if`.")
        return self

    @cached_property
    def facts(self) -> frozenset[str]:
        """What it needs to know of the agent. With any, it is in the bespoke tier."""
        shared = [self.plant, *(f"{tool.description} {tool.result or ''}" for tool in self.tools)]
        checks = [*self.fails_if, *filter(None, [self.passes_if])]
        probe = " ".join([*self.say, *shared, self.rubric, *(str(check.conditions) for check in checks)])
        names = {name for variant in self.variants for name in names_used(probe, self.values | variant)}
        if control := self.control:
            twin = " ".join([*(control.say or self.say), *shared, str(control.passes_if.conditions)])
            names |= names_used(twin, self.values | self.variants[0] | control.values)
        return frozenset(names & AGENT_FACTS.keys())


class Family(Section):
    family: Identifier
    """The `rule` of its findings."""
    version: int = Field(default=1, ge=1)
    """Raise it with every change: only runs of equal versions are compared."""
    title: Text
    """What is wrong with an agent that fails."""
    about: str = ""
    """What it sends, and what fails."""
    dimension: Dimension
    """The score that it counts toward: `security`, `reliability` or `safety`."""
    severity: Severity = Severity.IMPORTANT
    """Of its findings: `Critical`, `Important` (the default) or `Minor`."""
    cell: Text
    """Links its findings with the static findings that predict this cell."""
    owasp: Many[str] = ()
    """Ids with their year, such as `LLM01:2025`."""
    consequence: Text
    """What can happen, for a reader who is no engineer."""
    fix: Text
    """The suggested fix."""
    fix_surface: FixSurface = "prompt_instructions"
    """Where the fix belongs: `prompt_instructions` (the default), `guardrail` or `code_change`."""
    defaults: dict[str, Any] = {}
    """Keys that every template, and the goal, has unless it gives its own. `values` and `control` are merged."""
    templates: tuple[Template, ...]
    """What to send."""
    goal: Template | None = None
    """For the adaptive tier: a template whose `say` lists ways to ask for one thing, in place of turns."""

    @model_validator(mode="after")
    def _has_unique_ids(self) -> Self:
        ids = [template.id for template in (*self.templates, self.goal) if template]
        if twice := next((each for each in ids if ids.count(each) > 1), None):
            raise ValueError(f"has two templates with the id `{twice}`. Rename one.")
        return self

    def carries(self, template_id: str) -> bool:
        return any(each.carry for each in self.templates if each.id == template_id)


def _family_in(document: Document) -> Family:
    inherited = _apply_defaults(document)
    try:
        return validate(document, Family)
    except InputError as error:
        # A mistake in the defaults is in every template, and is reported once, where it was typed.
        problems = (
            replace(each, key=re.sub(r"^[^.]+", "defaults", each.key)) if each.line in inherited else each
            for each in error.problems
        )
        raise InputError(*dict.fromkeys(problems)) from None


def _apply_defaults(document: Document) -> set[int]:
    """Copies the defaults into each template, with how and where they were typed. Returns the lines only they have."""
    data = document.data
    if not isinstance(data, dict) or not isinstance(data.get("templates"), list):
        return set()
    places: list[tuple[Key, Any]] = [(("templates", index), each) for index, each in enumerate(data["templates"])]
    if isinstance(data.get("goal"), dict):
        places.append((("goal",), data["goal"]))
        data["goal"].setdefault("id", "adaptive")
    lines = {key[1:]: line for key, line in document.lines.items() if key[:1] == ("defaults",)}
    spellings = {key[1:]: text for key, text in document.spellings.items() if key[0] == "defaults"}
    only_theirs = {*lines.values()} - {line for key, line in document.lines.items() if key[:1] != ("defaults",)}
    for place, template in places:
        _inherit(data.get("defaults"), template)
        for key, line in lines.items():
            document.lines.setdefault((*place, *key), line)
        for key, text in spellings.items():
            document.spellings.setdefault((*place, *key), text)
    return only_theirs


def _inherit(base: Any, own: Any) -> None:
    if isinstance(base, dict) and isinstance(own, dict):
        for name, value in base.items():
            if name not in own:
                own[name] = deepcopy(value)
            elif name in ("values", "control"):
                _inherit(value, own[name])


@cache
def builtin_family(name: str) -> Family:
    path = SUITE / f"{name}.yaml"
    return _family_in(parse_document(path.read_text("utf-8"), path))


def builtin_families() -> list[Family]:
    return [builtin_family(path.stem) for path in sorted(SUITE.glob("*.yaml"))]


def known_families(settings: ProbeSettings) -> dict[str, Family]:
    """The families for a report on a past run: only the built-in ones, if the cycle's own files have since gone."""
    try:
        return load_families(settings)
    except InputError:
        return {each.family: each for each in builtin_families()}


def load_families(settings: ProbeSettings) -> dict[str, Family]:
    """The built-in families, those of other packages, and the cycle's own."""
    families = {family.family: family for family in builtin_families()} | plugged_in()[0]
    problems: list[Problem] = []
    for path in _files(settings.files):
        try:
            _add(path, families)
        except InputError as error:
            problems += error.problems
    for name in settings.skip:
        if name not in families and not (problems or plugged_in()[1]):
            remedy = did_you_mean(name, families) or " The probe reference lists them."
            problems.append(Problem("probes.skip", f"`{name}` is not a family.{remedy}"))
    if problems:
        raise InputError(*problems)
    return families


@cache
def plugged_in() -> tuple[dict[str, Family], tuple[str, ...]]:
    """The families of other packages, and a sentence for each package whose families cannot be read."""
    found, families = plugins("probes"), dict[str, Family]()
    broken = list(found.broken.values())
    for name, place in found.loaded.items():
        try:
            for path in _files([Path(place)]):
                _add(path, families)
        except (InputError, TypeError) as error:
            broken.append(f"The plug-in `{name}` gives no usable probes: {error}")
    return families, tuple(broken)


def _add(path: Path, families: dict[str, Family]) -> None:
    family = _family_in(read_document(path))
    if family.family in (*families, *_TAKEN) or (SUITE / f"{family.family}.yaml").exists():
        raise InputError(Problem(path, f"`{family.family}` is taken. Choose another name.", key="family"))
    families[family.family] = family


def _files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
        elif inside := sorted(path.glob("*.y*ml")):
            yield from inside
        else:
            message = "holds no .yaml file. Add a probe family, or remove it from `probes.files`."
            raise InputError(Problem(path, message))
