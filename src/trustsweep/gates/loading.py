"""Loads a profile and a dataset, and lists at once everything that would keep them from running."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, reduce
from operator import getitem
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from trustsweep.cycle.inputs.documents import Document, Key, parse_document, read_document
from trustsweep.cycle.inputs.validation import did_you_mean, validate
from trustsweep.gates.dataset import Dataset, GateCase
from trustsweep.gates.evaluators.builtin import BUILT_IN
from trustsweep.gates.evaluators.catalog import resolve
from trustsweep.gates.matching import CasePlan, plan_for
from trustsweep.gates.profile import Profile
from trustsweep.gates.requests import request_body
from trustsweep.model.errors import InputError, Problem, TrustsweepError
from trustsweep.registry.database import Registry

T = TypeVar("T")
Source = Path | str
"""A file, or the text itself."""

_PHRASES = {"contains", "not_contains", "matches", "not_matches", "canaries"}

MAX_REPEATS = 5
"""One mistake in a profile can show in each of thousands of cases."""


@dataclass(frozen=True)
class Gate:
    profile: Profile
    dataset: Dataset
    plans: list[CasePlan]
    """One for each case."""
    profile_file: Path | None
    warnings: list[Problem]

    @property
    def refs(self) -> list[str]:
        return sorted({binding.ref for plan in self.plans for binding in plan.bindings})

    @property
    def evaluation_count(self) -> int:
        return sum(len(plan.bindings) for plan in self.plans)


def load_gate(registry: Registry, profile_source: Source, dataset_source: Source) -> Gate:
    problems: list[Problem] = []
    profile_document, profile = _load(profile_source, "--profile", Profile, problems)
    dataset_document, dataset = _load(dataset_source, "--dataset", Dataset, problems)
    if profile:
        problems += _profile_problems(registry, profile_document, profile)
    if dataset:
        problems += dataset_document.repeated_ids("cases", [case.id for case in dataset.cases])
    if not (profile and dataset):
        raise InputError(*problems)
    plans = _plans(profile, dataset, dataset_document, problems)
    if problems:
        raise InputError(*_without_repeats(problems))
    warnings = [*_unknown_keys(profile_document, profile), *_unknown_keys(dataset_document, dataset)]
    warnings += _misspelt_expectations(dataset_document, dataset, plans)
    # A pipe cannot be read a second time.
    file = profile_source.resolve() if isinstance(profile_source, Path) and profile_source.is_file() else None
    return Gate(profile, dataset, plans, file, list(_without_repeats(warnings)))


def _keep_phrases_as_typed(document: Document) -> None:
    """Keeps `contains: 19.90` as that text. `expected` and `config` take any JSON, so it would be the number 19.9."""
    if document.problems:  # a repeated key leaves spellings of values that are gone
        return
    for key, typed in document.spellings.items():
        names = [part for part in key if isinstance(part, str)]
        if names[-2:-1] in (["expected"], ["config"]) and names[-1] in _PHRASES and "<<" not in names:
            parent = reduce(getitem, key[:-1], document.data)
            if str(parent[key[-1]]) != typed:
                parent[key[-1]] = typed


def _load(source: Source, label: str, shape: type[T], problems: list[Problem]) -> tuple[Document, T | None]:
    try:
        document = read_document(source) if isinstance(source, Path) else parse_document(source, label)
        if isinstance(source, str) and isinstance(document.data, str):
            raise InputError(Problem(label, f"takes the YAML or JSON itself. For a file, use {label}-file."))
        _keep_phrases_as_typed(document)
        return document, validate(document, shape)
    except InputError as error:
        problems += _without_repeats(list(error.problems))
        return Document(label), None


def _profile_problems(registry: Registry, document: Document, profile: Profile) -> Iterator[Problem]:
    yield from document.repeated_ids("case_groups", [group.id for group in profile.case_groups])
    if not profile.timeout:
        yield document.problem(("defaults", "request_timeout_secs"), "must be above 0.")
    for name, value in profile.agent.http.headers.items():
        if not value.strip().isprintable():
            yield document.problem(("agent", "http", "headers", name), "must be one line of text.")
    for group_index, group in enumerate(profile.case_groups):
        for index, binding in enumerate(group.evaluators):
            key = ("case_groups", group_index, "evaluators", index)
            try:
                if not isinstance(evaluator := resolve(registry, binding.ref), Path):
                    evaluator.configured(binding.config)
            except TrustsweepError as error:
                yield document.problem((*key, "ref"), str(error))
            except ValueError as error:
                yield document.problem((*key, "config"), f"{binding.ref} {error}")


def _plans(profile: Profile, dataset: Dataset, document: Document, problems: list[Problem]) -> list[CasePlan]:
    plans = []
    for index, case in enumerate(dataset.cases):
        try:
            plans.append(plan_for(profile, case))
            request_body(profile.agent, case, {})
            _check_expectations(plans[-1], case)
        except ValueError as error:
            problems.append(document.problem(("cases", index), str(error)))
    return plans


def _check_expectations(plan: CasePlan, case: GateCase) -> None:
    for binding in plan.bindings:
        if check := BUILT_IN.get(binding.ref):
            try:
                idle = check.configured(binding.config, case.expected).is_idle
            except ValueError as error:
                raise ValueError(f"{binding.ref} {error}") from None
            if idle and binding.required:
                keys = " or ".join(f"`{key}`" for key in check.needs)
                raise ValueError(f"gives {binding.ref} nothing to check. Put {keys} in `expected`, or in its `config`.")


def _misspelt_expectations(document: Document, dataset: Dataset, plans: list[CasePlan]) -> Iterator[Problem]:
    """Finds the keys of `expected` that are nearly a check's name. Any key is valid, so that check would be lost."""
    hint_for = cache(did_you_mean)
    for index, (case, plan) in enumerate(zip(dataset.cases, plans, strict=True)):
        known = tuple(key for each in plan.bindings if each.ref in BUILT_IN for key in BUILT_IN[each.ref].needs)
        for key in case.expected if isinstance(case.expected, dict) else ():
            if key not in known and (hint := hint_for(key, known)):
                yield document.problem(("cases", index, "expected", key), f"is read by no built-in evaluator.{hint}")


def _unknown_keys(document: Document, value: object, key: Key = ()) -> Iterator[Problem]:
    if isinstance(value, BaseModel):
        known = type(value).model_fields
        for name in reduce(getitem, key, document.data):
            if name in known:
                yield from _unknown_keys(document, getattr(value, name), (*key, name))
            else:
                yield document.problem((*key, name), f"is not a known key, and is ignored.{did_you_mean(name, known)}")
    elif isinstance(value, tuple | dict):
        for part, item in enumerate(value) if isinstance(value, tuple) else value.items():
            if isinstance(item, BaseModel):
                yield from _unknown_keys(document, item, (*key, part))


def _without_repeats(problems: list[Problem]) -> Iterator[Problem]:
    alike: dict[tuple[object, ...], list[Problem]] = {}
    for problem in problems:
        alike.setdefault((problem.file, problem.key.rpartition("]")[2], problem.message), []).append(problem)
    for group in alike.values():
        yield from group[:MAX_REPEATS]
        if rest := group[MAX_REPEATS:]:
            yield Problem(rest[0].file, f"the same from here on, {len(rest):,} more in all.", rest[0].line)
