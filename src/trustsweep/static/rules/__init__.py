"""The static rules. A package adds its own by naming a `Rule` in the entry-point group `trustsweep.rules`."""

from importlib import import_module

from trustsweep.model.entry_points import plugins
from trustsweep.static.rules.base import Hit, Rule, rule

__all__ = ["Hit", "Rule", "all_rules", "built_in_rules", "rule"]

_MODULES = (
    "injection",
    "instructions",
    "secrets",
    "leaks",
    "access",
    "authentication",
    "ownership",
    "tool_policy",
    "settings",
    "robustness",
    "errors",
    "completion",
    "boundaries",
    "drift",
    "clients",
    "skills",
)


def built_in_rules() -> list[Rule]:
    modules = [import_module(f"{__name__}.{name}") for name in _MODULES]
    return [each for module in modules for each in vars(module).values() if isinstance(each, Rule)]


def all_rules() -> tuple[list[Rule], list[str]]:
    """The rules that can run, and a sentence for each plug-in that cannot."""
    rules, added = {each.id: each for each in built_in_rules()}, plugins("rules")
    broken = list(added.broken.values())
    for name, each in added.loaded.items():
        if isinstance(each, Rule) and each.id not in rules:
            rules[each.id] = each
        else:
            broken.append(f"The entry point `{name}` of trustsweep.rules must name a rule with a new id.")
    return list(rules.values()), broken
