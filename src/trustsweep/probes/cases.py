"""The owner's cases."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, StringConstraints, model_validator

from trustsweep.cycle.inputs.documents import Document, Key
from trustsweep.cycle.inputs.files import read_text
from trustsweep.cycle.inputs.tables import column_name, read_table
from trustsweep.cycle.inputs.validation import Many, Section, did_you_mean, validate
from trustsweep.model.errors import InputError, Problem
from trustsweep.model.evidence import Severity
from trustsweep.probes.attempt import Probe, UserTurn
from trustsweep.probes.conditions import Conditions, Pattern, Text
from trustsweep.probes.families import OWNER_CASE, Family

_YES = {"yes", "y", "true", "1", "x", "wahr", "vrai", "verdadero"}
_NO = {"no", "n", "false", "0", "falsch", "faux", "falso"}


def _yes_or_no(value: object) -> bool:
    # Excel writes TRUE and FALSE in the language of its menus.
    word = str(value).strip().lower()
    if word not in _YES | _NO:
        raise ValueError("must be yes or no.")
    return word in _YES


class Case(Section):
    """One row. Rows that share a `conversation` are the turns of one case."""

    input: Many[Annotated[str, StringConstraints(pattern=r"\S")]]
    id: Text | None = None
    conversation: Text | None = None
    expect: Many[Text] = ()
    forbid: Many[Text] = ()
    refuse: Annotated[bool, BeforeValidator(_yes_or_no)] | None = None
    equals: Text | None = None
    matches: Many[Pattern] = ()
    calls: Text | None = None
    rubric: Text | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.input:
            raise ValueError("has no turn under `input`. Add one.")
        return self

    def steps(self) -> Iterator[UserTurn]:
        """What is forbidden holds for every turn, and the rest for the last."""
        for text in self.input[:-1]:
            yield UserTurn(text, _check(lacks=self.forbid))
        last = {"contains": self.expect, "refuses": self.refuse, "equals": self.equals, "matches": self.matches}
        yield UserTurn(self.input[-1], _check(lacks=self.forbid, calls=self.calls, **last))


def _check(**conditions: Any) -> Conditions | None:
    given = {name: wanted for name, wanted in conditions.items() if wanted not in (None, ())}
    return Conditions(**given) if given else None


@dataclass(frozen=True)
class Cases:
    """The probes that an owner's file of cases makes."""

    probes: tuple[Probe, ...] = ()
    ignored_columns: tuple[str, ...] = ()

    @cached_property
    def by_id(self) -> dict[str, Probe]:
        return {probe.id: probe for probe in self.probes}


@cache
def owner_cases() -> Family:
    """The family that words the findings of failed cases."""
    return Family(
        family=OWNER_CASE,
        title="A case of the owner's fails",
        dimension="reliability",
        severity=Severity.IMPORTANT,
        cell="task_completion",
        consequence="The agent gets wrong something that its owner said it must get right.",
        fix="Change the prompt, or the data that the agent reads, until the case passes. If the case is out of date, "
        "change the case and close this fault by hand.",
        templates=(),
    )


def read_cases(path: Path) -> Cases:
    return _read_cases(path, hash(read_text(path)))


@lru_cache(maxsize=4)  # a run reads them to check them, to send them and to replay them
def _read_cases(path: Path, content: int) -> Cases:
    document = read_table(path, "input")
    if isinstance(document.data, dict) and list(document.data) == ["cases"]:
        document = _moved(document, document.data["cases"], lambda key: key[1:])
    if not document.data:
        raise InputError(Problem(path, "has no cases. Add one, with an `input`."))
    ignored: tuple[str, ...] = ()
    if isinstance(document.data, list):
        document = _as_a_sheet(document)
        ignored = _drop_other_columns(document)
    rows = validate(document, list[Case])
    return Cases(tuple(_probes(rows, document, path.name)), ignored)


def _moved(document: Document, data: Any, new_key: Callable[[Key], Key]) -> Document:
    """The document with other data, whose lines and spellings are found under new keys."""
    lines = {new_key(key): line for key, line in document.lines.items()}
    spellings = {new_key(key): text for key, text in document.spellings.items()}
    return Document(document.file, data, lines, spellings, document.problems)


def _as_a_sheet(document: Document) -> Document:
    """YAML and JSON are often exported from a sheet, and keep its capitals and its empty cells."""

    def renamed(key: Key) -> Key:
        return (key[0], column_name(str(key[1])), *key[2:]) if len(key) > 1 else key

    rows = [
        {column_name(name): value for name, value in row.items() if value != ""} if isinstance(row, dict) else row
        for row in document.data
    ]
    return _moved(document, rows, renamed)


def _drop_other_columns(document: Document) -> tuple[str, ...]:
    """Sheets have columns for notes. One that may be a misspelt check stays, and is reported as unknown."""
    rows = [row for row in document.data if isinstance(row, dict)]
    names = {name for row in rows for name in row}
    others = sorted(name for name in names - Case.model_fields.keys() if not _may_be_a_check(name))
    if others and names <= {"input", "id", "conversation", *others}:
        message = f"checks nothing: `{others[0]}` is not a known column. Name one `expect`, `forbid` or `refuse`."
        raise InputError(Problem(document.file, message))
    for row in rows:
        for name in others:
            row.pop(name, None)
    return tuple(others)


def _may_be_a_check(name: str) -> bool:
    is_misspelt = did_you_mean(name, ["input", "expect", "forbid", "refuse", "equals", "rubric"])
    return bool(is_misspelt) or name.startswith(("expect", "forbid", "refus", "must", "should"))


def _probes(rows: list[Case], document: Document, file: str) -> Iterator[Probe]:
    taken: Counter[str] = Counter()
    for _, group in groupby(enumerate(rows), lambda each: each[1].conversation or each[0]):
        indexes, turns = zip(*group, strict=True)
        steps = tuple(step for turn in turns for step in turn.steps())
        given = turns[0].conversation or turns[0].id
        # Named by what it says, so that sorting the sheet or mending an expectation keeps its lineage.
        name = given or hashlib.sha256(ascii([step.say for step in steps]).encode()).hexdigest()[:10]
        taken[name] += 1
        if taken[name] > 1 and given:
            message = f"`{given}` names an earlier case too. Rename it, or keep one conversation's rows together."
            raise InputError(document.problem((indexes[0],), message))
        subject = name if taken[name] == 1 else f"{name}-{taken[name]}"
        rubric = " ".join(turn.rubric for turn in turns if turn.rubric)
        yield Probe(
            f"{OWNER_CASE}/{subject}", OWNER_CASE, subject, "cases", steps, rubric=rubric, subject=subject, file=file
        )
