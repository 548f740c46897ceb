"""Reads what a Jira workflow's names mean, and picks the transition that gives an issue a status. Pure."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from trustsweep.trackers.base import Refused, Status

_DECLINED = re.compile(
    r"\b(?:won.?t(?:fix|do)?|can.?t|cannot|unable|not|no (?:action|longer|fix|plans?|issue|bug)|declined?|reject(?:ed)?"
    r"|cancel(?:l?ed)?|invalid|incomplete|obsolete|abandon(?:ed)?|discard(?:ed)?|withdrawn|dropped|defer(?:red)?"
    r"|postponed?|later|stale|ignored?|by design|as (?:designed|intended|expected)|(?:expected|intended) behaviou?r"
    r"|works ?for ?me|false positive|out of scope|risk accepted|accepted risk|known error)\b",
    re.IGNORECASE,
)
_DONE = re.compile(r"\b(?:done|fixed|resolved|completed?)\b", re.IGNORECASE)
_AIMS = {"open": "reopens {}", "completed": "closes {} as done"}


def meaning(*names: str | None) -> Status:
    """Why an issue was closed, going by the names of its resolution, status or transition."""
    given = [name for name in names if name]
    if any("duplicate" in name.lower() for name in given):
        return "duplicate"
    return "not_planned" if any(map(_declines, given)) else "completed"


def _declines(name: str) -> bool:
    """The first telling word decides: "Not fixed" declines, and "Fixed, not released" does not."""
    declined, done = _DECLINED.search(name), _DONE.search(name)
    return declined is not None and (done is None or declined.start() < done.start())


class _Way(NamedTuple):
    """A transition, with its screen filled in as far as it can be."""

    transition: dict[str, Any]
    fields: dict[str, Any]
    missing: list[str]
    means: Status


def transition_request(
    offered: list[dict[str, Any]], status: Status, current: dict[str, Any], given: Mapping[str, object], url: str
) -> dict[str, Any]:
    """The request that gives an issue a status. `current` are its fields, and `given` the cycle's values for more."""
    ways = [_fill(each, status, current, given) for each in offered if each.get("isAvailable", True)]
    # Many workflows have only one way to close. A label then says "not planned", but nothing can say "fixed".
    usable = [way for way in ways if way.means == status or (status not in _AIMS and way.means != "open")]
    if not usable:
        raise Refused(f"offers no transition that {_AIMS.get(status, 'closes {}').format(url)}. Do that by hand.")
    way = min(usable, key=lambda way: (bool(way.missing), way.means != status, _category(way.transition) != "new"))
    if way.missing:
        raise Refused(f"requires {', '.join(way.missing)} to change {url}. Give a value under `transition_fields`.")
    return {"transition": {"id": way.transition["id"]}} | ({"fields": way.fields} if way.fields else {})


def _category(transition: dict[str, Any]) -> str:
    return str(transition["to"]["statusCategory"]["key"])


def _fill(transition: dict[str, Any], status: Status, current: dict[str, Any], given: Mapping[str, object]) -> _Way:
    screen = transition.get("fields") or {}
    fields = {name: value for name, value in given.items() if name in screen}
    names, closes = [transition.get("name"), transition["to"]["name"]], _category(transition) == "done"
    if closes and (allowed := screen.get("resolution", {}).get("allowedValues")):
        chosen = min(allowed, key=lambda each: _unfitness(each["name"], status))
        fields["resolution"] = {"id": chosen["id"]}
        names.append(chosen["name"])
    missing = [
        f"`{name}` ({field['name']})"
        for name, field in screen.items()
        if field["required"] and not (name in fields or field.get("hasDefaultValue") or current.get(name))
    ]
    return _Way(transition, fields, missing, meaning(*names) if closes else "open")


def _unfitness(resolution: str, status: Status) -> tuple[bool, bool, bool]:
    means = meaning(resolution)
    usual = _DONE.search(resolution) if status == "completed" else resolution.lower().startswith("won")
    return means != status, means == "completed", not usual
