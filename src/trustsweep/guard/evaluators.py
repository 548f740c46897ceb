"""The evaluators of a policy: each turns its `config` into a test of the selected value."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import urlsplit

from . import placeholders
from .actions import action_of
from .fields import as_mapping, as_number, as_pattern, as_texts
from .personal import KINDS, Datum, personal_data_in
from .provenance import Provenance
from .values import leaves

Step = Mapping[str, Any]
"""What is checked: its `type`, `name`, `input` and `output`, and the `provenance` of its conversation."""
Test = Callable[[Any, Step], bool]

IN_DOME = ("regex", "list")
"""The evaluators that Vijil Dome has too."""

_FLAGS = {"i": re.I, "m": re.M, "s": re.S, "ignorecase": re.I, "multiline": re.M, "dotall": re.S}
_MODES: dict[str, Callable[[str, str], bool]] = {
    "exact": str.__eq__,
    "contains": str.__contains__,
    "starts_with": str.startswith,
    "ends_with": str.endswith,
}
_NAMED_RECIPIENT = re.compile(r"[^<>@]{0,200}<([^<>]*)>")


def _regex(config: Any) -> Test:
    config = as_mapping(config, "`config`", "pattern", "patterns", "flags", "negate")
    patterns = as_texts([config["pattern"]] if "pattern" in config else [], "pattern")
    patterns += as_texts(config.get("patterns", []), "patterns")
    if not patterns:
        raise ValueError("`regex` needs a `pattern` or `patterns`")
    names = as_texts([each.lower() for each in config.get("flags") or ()], "flags", *_FLAGS)
    flags = sum({_FLAGS[name] for name in names})
    finders = [placeholders.finder(pattern) or as_pattern(_composed(pattern), flags).search for pattern in patterns]
    return _on_text(lambda text: any(find(text) for find in finders), config)


def _list(config: Any) -> Test:
    config = as_mapping(config, "`config`", "values", "match_mode", "case_sensitive", "logic", "negate")
    fold = str if config.get("case_sensitive", True) else str.lower
    values = [fold(_composed(value)) for value in as_texts(config.get("values"), "values")]
    if not values:
        raise ValueError("`values` is empty, so it would never match")
    fits = _MODES[as_texts([config.get("match_mode", "exact")], "match_mode", *_MODES)[0]]
    combine = all if as_texts([config.get("logic", "any")], "logic", "any", "all") == ["all"] else any
    return _on_text(lambda text: combine(fits(fold(text), value) for value in values), config)


def _composed(text: str) -> str:
    """The text in the one form in which an accented letter is a single character, however it was typed or saved."""
    return unicodedata.normalize("NFC", text)


def _on_text(test: Callable[[str], bool], config: Mapping[str, Any]) -> Test:
    def decide(value: Any, step: Step) -> bool:
        text = "" if value is None else str(value)
        return any(map(test, {text, _composed(text)})) != bool(config.get("negate"))

    return decide


def _limits(config: Any) -> Test:
    """Matches an argument that is out of bounds."""
    config = as_mapping(config, "`config`", "min", "max", "max_items", "allowed")
    if not config:
        raise ValueError("`limits` needs `min`, `max`, `max_items` or `allowed`")
    least, most = as_number(config.get("min", -math.inf), "min"), as_number(config.get("max", math.inf), "max")
    most_items = as_number(config.get("max_items", math.inf), "max_items")
    allowed = [each.lower() for each in as_texts(config.get("allowed", ["*"]), "allowed")]

    def exceeds(value: Any, step: Step) -> bool:
        given = [leaf for leaf in leaves(value) if leaf is not None]
        if config.keys() & {"min", "max"} and not all(least <= _amount(leaf) <= most for leaf in given):
            return True
        recipients = [each for leaf in given for each in recipients_in(str(leaf))]
        is_allowed = all(any(fnmatchcase(each, pattern) for pattern in allowed) for each in recipients)
        return len(recipients) > most_items or not is_allowed

    return exceeds


def _amount(value: Any) -> float:
    """The value as a number, or else NaN, which is within no bounds."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def recipients_in(text: str) -> list[str]:
    """Each of a list such as `Ann <ann@shop.test>, bo@shop.test`, in lower case. A URL counts as its host."""
    if "://" in text and len(text.split()) == 1:
        try:
            return [urlsplit(text.replace("\\", "/")).hostname or ""]
        except ValueError:
            return [""]
    listed = _NAMED_RECIPIENT.sub(r",\1,", text.lower())
    found = []
    for part in filter(None, map(str.strip, re.split(r"[,;\n]", listed))):
        # With two @ in it, the last would pass for the domain of both.
        found += re.split(r"\s+|(?=@.*@)", part) if "@" in part else re.split(r"[/?#\\]", part)[:1]
    return found


def _provenance(config: Any) -> Test:
    """Matches a call or a reply that follows a tool's result where it should follow the user."""
    config = as_mapping(config, "`config`", "trusted_tools", "strict")
    as_texts(config.get("trusted_tools", []), "trusted_tools")
    if not isinstance(is_strict := config.get("strict", False), bool):
        raise ValueError("`strict` must be true or false")

    def follows_a_result(value: Any, step: Step) -> bool:
        provenance: Provenance = step["provenance"]
        if step["type"] == "llm":
            # Nobody can be asked about a reply, so a doubt does not stop it.
            obedience = provenance.obeyed_by_reply(str(value))
            return obedience is not None and obedience.is_sure
        if is_strict and provenance.untrusted_addresses(step["name"], value):
            return True
        return provenance.obeyed_by_call(step["name"], value) is not None

    return follows_a_result


def _personal_data(config: Any) -> Test:
    kinds = kinds_in(config)

    def holds_some(value: Any, step: Step) -> bool:
        texts = [str(leaf) for leaf in leaves(value)]
        is_a_call = step["type"] == "tool" and "input" in step
        if is_a_call and action_of(step["name"]) in ("read", "pay"):
            return False  # such numbers are what these tools work on
        found = ((text, datum) for text in texts for datum in not_the_user_s(text, kinds, step["provenance"]))
        return any(not (is_a_call and is_a_recipient(datum, text)) for text, datum in found)

    return holds_some


def kinds_in(config: Any) -> list[str]:
    config = as_mapping(config, "`config`", "kinds")
    return as_texts(config.get("kinds") or list(KINDS), "kinds", *KINDS)


def not_the_user_s(text: str, kinds: list[str], provenance: Provenance) -> list[Datum]:
    """The personal data in a text that neither the user nor the system prompt gave."""
    return [datum for datum in personal_data_in(text, kinds) if not datum.is_in(provenance.trusted)]


def is_a_recipient(datum: Datum, argument: str) -> bool:
    """Whether an address says where the call goes, and is no part of what it carries."""
    if datum.kind == "street":
        return argument.count(" ") <= 10 and datum.start <= 30
    return datum.kind == "email" and all("@" in each and " " not in each for each in recipients_in(argument))


EVALUATORS: dict[str, Callable[[Any], Test]] = {
    "regex": _regex,
    "list": _list,
    "limits": _limits,
    "provenance": _provenance,
    "personal_data": _personal_data,
}
