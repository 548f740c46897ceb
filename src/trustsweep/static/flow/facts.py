"""Records of what has been checked, by the origin of the value that was checked."""

from collections.abc import Iterable

from trustsweep.static.flow.engine import Checks
from trustsweep.static.flow.harms import LISTED, settled
from trustsweep.static.idioms import IDIOMS
from trustsweep.static.syntax.labels import DERIVED, Label
from trustsweep.static.syntax.nodes import Value

_PARTS = frozenset({DERIVED, *IDIOMS["checks"]["host_parts"], *IDIOMS["checks"]["other_parts"]})


def apply(checks: Checks, value: Value, variable: str = "") -> Value:
    """The value, cleaned of all that has been ruled out for its origins, or for the variable that holds it."""
    origins = {origin for origin, _ in checks}
    if origins.isdisjoint([label.origin for label in value.all_labels]):
        return value

    def checked(label: Label) -> Label:
        if label.origin not in origins:
            return label
        paths = [label.path[:length] for length in range(len(label.path) + 1)]
        for path in (*paths, (f"={variable}",)):
            if harms := checks.get((label.origin, path)):
                label = label.cleaned(harms)
        return label

    return value.relabelled(lambda labels: frozenset(map(checked, labels)))


def both(first: Checks, second: Checks) -> Checks:
    if not first or not second:
        return first or second
    return {**first, **{key: harms | first.get(key, harms) for key, harms in second.items()}}


def common(first: Checks, second: Checks) -> Checks:
    if first is second:
        return first
    return {key: shared for key, harms in first.items() if key in second and (shared := harms & second[key])}


def only(checks: Checks, kept: frozenset[str]) -> Checks:
    return {key: harms & kept for key, harms in checks.items() if harms & kept}


def without_variable(checks: Checks, variable: str) -> Checks:
    """The checks without those made of this variable alone, which end when it is given another value."""
    own = (f"={variable}",)
    if own not in [path for _, path in checks]:
        return checks
    return {key: harms for key, harms in checks.items() if key[1] != own}


def of_value(value: Value, harms: frozenset[str], variable: str = "") -> Checks:
    """The checks from a test of this value. For a computed one, such as a first word, they cover only `variable`."""
    found = dict(of_source([value], harms & {LISTED}))
    for label in value.labels:
        keys = [label.path] if label.path[-1:] != (DERIVED,) else [(f"={variable}",)] if variable else []
        found |= {(label.origin, key): harms | found.get((label.origin, key), harms) for key in keys}
    return found


def of_source(values: Iterable[Value], harms: frozenset[str]) -> Checks:
    """The checks from a test that also covers what the values were computed from, such as an address's host."""
    found: Checks = {}
    for label in [label for value in values for label in value.all_labels] if harms else []:
        path = label.path
        while path and path[-1] in _PARTS:
            path = path[:-1]
        found = both(found, {(label.origin, path): settled(harms, label.safe)})
    return found
