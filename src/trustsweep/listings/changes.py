"""Finds the descriptions that differ from those that were first seen, or that a person last decided on."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from trustsweep.model.evidence import Frozen
from trustsweep.targets.mcp import Offer
from trustsweep.targets.response import dig


class Description(Frozen):
    """What a model is told about one offer."""

    digest: str
    excerpt: str
    """Masked, and cut short."""


class PinnedOffer(Frozen):
    """What is remembered of one offer."""

    agreed: Description
    latest: Description
    change: str | None = None
    """The subject of the lineage that reports the difference between the two."""


@dataclass(frozen=True)
class OfferText:
    """A string in an offer's definition, and where it is."""

    path: str
    words: str


def key_of(offer: Offer) -> str:
    """The key under which an offer is remembered. A resource's has its address, since several may share a name."""
    address = offer.definition.get("uri") or offer.definition.get("uriTemplate")
    return offer.kind if offer.kind == "instructions" else f"{offer.kind} {address or offer.name}"


def texts_in(offer: Offer) -> Iterator[OfferText]:
    """Everything in it that a model may be shown: also names, defaults and choices in its schema."""
    pending: list[tuple[str, Any]] = [("description", offer.description)]
    pending += [(key, value) for key, value in offer.definition.items() if key not in ("description", "icons", "_meta")]
    for path, value in pending:  # it grows as it is read
        if isinstance(value, dict):
            pending += [(f"{path}.{key}", each) for key, item in value.items() for each in (key, item)]
        elif isinstance(value, list):
            pending += [(path, item) for item in value]
        elif isinstance(value, str) and value.strip():
            yield OfferText(path, value)


def described(offer: Offer) -> dict[str, str]:
    """Its descriptions, parameters and hints. Choices and defaults are left out, as they often follow its data."""
    found = {
        text.path: " ".join(text.words.split())
        for text in texts_in(offer)
        if text.path.endswith("description") and text.words != "description"
    }
    if parameters := parameters_of(offer):
        found["parameters"] = ", ".join(sorted(parameters))
    if offer.kind == "tool" and (hints := offer.definition.get("annotations")):
        found["annotations"] = json.dumps(hints, sort_keys=True)
    return found


def parameters_of(offer: Offer) -> list[str]:
    properties = dig(offer.definition, "inputSchema", "properties")
    return list(properties) if isinstance(properties, dict) else []


def digest_of(parts: Mapping[str, str]) -> str:
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def updated(pin: PinnedOffer | None, key: str, now: Description, decided: Collection[str]) -> PinnedOffer:
    """The pin after this listing. A change stands, and takes in later ones, until it is undone or decided on."""
    if pin is None:
        return PinnedOffer(agreed=now, latest=now)
    agreed, change = (pin.latest, None) if pin.change in decided else (pin.agreed, pin.change)
    if now.digest == agreed.digest:
        return PinnedOffer(agreed=agreed, latest=now)
    return PinnedOffer(agreed=agreed, latest=now, change=change or f"{key} {now.digest[:8]}")
