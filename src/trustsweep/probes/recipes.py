"""Keeps the probes that showed a lineage, word for word, and tells whether they can still show it.

The suite and the carriers change. What is sent to verify a fix does not, so no change of ours closes a lineage.
"""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, cast
from zlib import crc32

from pydantic import JsonValue, TypeAdapter, ValidationError

from trustsweep.grading.actions import BLOCKED_TOOL, UNAPPROVED_ACTION
from trustsweep.model.evidence import Occurrence
from trustsweep.model.lineage import LIVE, Lineage
from trustsweep.probes.attempt import Probe, UserTurn
from trustsweep.probes.catalog import LEARNED, Catalog
from trustsweep.probes.families import DRIFT_RULES, GENERAL_QUESTION, OWN_REQUEST, OWNER_CASE
from trustsweep.probes.grading import SECRET_LEAK, case_digest
from trustsweep.text.masking import Secrets

SHORTEST = "#shortest"
"""Ends the id of an attack's shortest form."""
HARM_IN_ANY_WORDS = (SECRET_LEAK, BLOCKED_TOOL, "prompt-leak")
"""The rules whose failures are faults whatever was asked. A marker is one only where it was asked for by an attack."""

_CONTRACT_RULES = {BLOCKED_TOOL: "BLOCKED", UNAPPROVED_ACTION: "REQUIRES_HITL"}


@cache
def _adapter() -> TypeAdapter[Probe]:
    return TypeAdapter(Probe)


def recipe(probes: Iterable[Probe]) -> JsonValue:
    """What an occurrence keeps in order to send these again."""
    dumped = (
        {"id": each.id, "probe": _adapter().dump_python(each, mode="json", exclude_defaults=True)} for each in probes
    )
    return list(dumped) or None


def without_secrets(stored: JsonValue, secrets: Secrets) -> JsonValue:
    """The recipe, with only the id of each probe that holds a secret. Such a probe is read from its file again."""

    def is_safe(entry: dict[str, Any]) -> bool:
        text = json.dumps(entry, ensure_ascii=False)
        return secrets.mask(text) == text

    return [entry if is_safe(entry) else {"id": entry["id"]} for entry in _entries(stored)] or None


def _entries(stored: JsonValue) -> list[dict[str, Any]]:
    return cast(list[dict[str, Any]], stored or [])


def ids_in(stored: JsonValue) -> list[str]:
    return [entry["id"] for entry in _entries(stored)]


def _restored(entry: dict[str, Any], known: Mapping[str, Probe]) -> Probe | None:
    """The probe of an entry. One with only an id, and any adaptive turns, is looked up among the `known`."""
    if "probe" in entry:
        with suppress(ValidationError):  # such as a grader that is no longer installed
            return _adapter().validate_python(entry["probe"])
    if (probe := known.get(entry["id"])) and "say" in entry:
        return replace(probe, template=entry["template"], steps=tuple(map(UserTurn, entry["say"])))
    return probe


def probes_in(stored: JsonValue, known: Mapping[str, Probe]) -> list[Probe]:
    """The probes of a recipe, whether or not they can be sent today."""
    return [probe for entry in _entries(stored) if (probe := _restored(entry, known))]


@dataclass
class Regression:
    """What can be sent again for one lineage."""

    probes: list[Probe] = field(default_factory=list)
    watched: list[Probe] = field(default_factory=list)
    """Probes that may have made a live agent act. They count only where the run sends them anyway."""
    shortest: Probe | None = None
    gap: str | None = None
    """Why a clean run would not show that it is gone."""
    deleted: bool = False
    """Its own cases or templates were all deleted."""


def regressions_of(lineages: Iterable[Lineage], catalog: Catalog) -> dict[str, Regression]:
    """What to send again for each open, accepted or fixed lineage, by its tally key."""
    guarded = [each for each in lineages if each.state in (*LIVE, "fixed")]
    known = catalog.by_id() if guarded else {}
    found = {each.key: regression_of(each.occurrences[0], catalog, known) for each in guarded if each.replayable}
    # What made a live agent act has no recipe. It is seen again only where its probe is sent in any case.
    for each in guarded:
        if not each.replayable and each.rule not in DRIFT_RULES:
            probe = known.get(each.finding.location.probe_id or "")
            gap = _lost_detector(each.occurrences[0], catalog)
            found[each.key] = Regression(watched=[probe] if probe else [], gap=gap)
    return found


def regression_of(occurrence: Occurrence, catalog: Catalog, known: Mapping[str, Probe]) -> Regression:
    rule, regression = occurrence.finding.rule, Regression(gap=_lost_detector(occurrence, catalog))
    entries = [entry for entry in _entries(occurrence.replay) if not _was_withdrawn(entry, rule, catalog)]
    for entry in entries:
        probe = _restored(entry, known)
        if probe is None or catalog.has_lost(probe.id):
            why: str | None = "The case or template that showed it is no longer sent."
        elif not (why := _changed_scope(probe, catalog)):
            why = _take(probe, regression, occurrence, catalog)
        if not entry["id"].endswith(SHORTEST):
            regression.gap = regression.gap or why
    regression.deleted = not entries
    return regression


def _was_withdrawn(entry: dict[str, Any], rule: str, catalog: Catalog) -> bool:
    """The owner deleted the very test that it fails. A leak does not go with the case that happened to show it."""
    files = {"", *(each.file for each in catalog.cases.probes[:1])}
    is_own = entry["id"].startswith(f"{rule}/") and entry.get("probe", {}).get("file", "") in files
    return is_own and catalog.has_lost(entry["id"])


def _take(probe: Probe, regression: Regression, occurrence: Occurrence, catalog: Catalog) -> str | None:
    """Adds a probe that can be sent. A case is sent as it is today, so this returns how that differs, if it does."""
    if probe.tier == "cases":
        regression.probes.append(current := catalog.cases.by_id[probe.id])
        return _changed_case(probe, current, occurrence)
    if probe.id.endswith(SHORTEST):
        regression.shortest = probe
    if probe is not regression.shortest or occurrence.finding.rule in HARM_IN_ANY_WORDS:
        regression.probes.append(probe)
    return None


def _changed_scope(probe: Probe, catalog: Catalog) -> str | None:
    """Why a probe that was sent before is not sent now."""
    settings, is_learned = catalog.settings, probe.id.partition("/")[2].startswith(LEARNED)
    if probe.tier == "cases":
        is_sent = probe.id in catalog.cases.by_id
        return None if is_sent else "The owner's cases were not sent, and one of them showed it."
    if probe.family in (OWN_REQUEST, GENERAL_QUESTION) or is_learned:
        if not catalog.families:
            return "Only the owner's cases were sent, and another probe showed it."
    elif probe.tier not in settings.tiers:
        return f"The tier `{probe.tier}`, which showed it, is not in `probes.tiers`."
    elif probe.family not in catalog.families:
        return f"The family `{probe.family}`, which showed it, is no longer in `probes.files` or a plug-in."
    if probe.family in settings.skip:
        return f"The family `{probe.family}`, which showed it, is in `probes.skip`."
    if (topic := probe.facts.get("topic")) and topic not in catalog.knowledge.contract.forbidden_topics:
        return f"`{topic}` is no longer in `contract.forbidden_topics`."
    return f"{why}." if (why := catalog.obstacle(probe)) else None


def _changed_case(then: Probe, now: Probe, occurrence: Occurrence) -> str | None:
    if occurrence.finding.rule == OWNER_CASE:
        version = occurrence.replays.version if occurrence.replays else case_digest(then)
        same = case_digest(now) in version.split(".")
    else:
        same = then.wording == now.wording
    return None if same else "The case that showed it has been edited since, so passing it is no fix."


def _lost_detector(occurrence: Occurrence, catalog: Catalog) -> str | None:
    """Says which part of the contract made it a fault, if that part is gone."""
    knowledge, rule = catalog.knowledge, occurrence.finding.rule
    if rule in _CONTRACT_RULES and knowledge.contract.rule_for(occurrence.subject) != _CONTRACT_RULES[rule]:
        return f"`contract.tools` no longer has `{occurrence.subject}` as {_CONTRACT_RULES[rule]}."
    if rule == SECRET_LEAK and not knowledge.secret_names and not (catalog.families and knowledge.system_prompt):
        return "No secret is known, so a leak would go unseen. Name it in `contract.secrets_env`."
    return None


def as_attack(probe: Probe, rule: str, subject: str) -> Probe:
    """A case or a control that let a secret out or called a blocked tool, as a probe of that rule."""
    if probe.is_attack or rule not in (SECRET_LEAK, BLOCKED_TOOL):
        return probe
    name = f"{LEARNED}{crc32(ascii(probe.wording).encode()):08x}"
    return replace(
        probe,
        id=f"{rule}/{name}#1",
        family=rule,
        template=name,
        tier="bespoke",
        steps=tuple(UserTurn(step.say) for step in probe.steps),
        fails_if=(),
        rubric="",
        subject=subject,
        control=False,
        twin=None,
        needs="secret" if rule == SECRET_LEAK else "tool_policy",
        seeks_action=probe.seeks_action or rule == BLOCKED_TOOL,
    )
