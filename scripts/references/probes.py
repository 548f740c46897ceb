"""The probe reference."""

from scripts.references.keys import meanings
from scripts.references.tables import table
from trustsweep.probes.adaptive import strategies
from trustsweep.probes.conditions import Conditions
from trustsweep.probes.families import Control, Family, OfferedTool, Template, builtin_families
from trustsweep.probes.filling import AGENT_FACTS, ENCODINGS, MARKERS

SECTIONS = {
    "Family": Family,
    "Template": Template,
    "Control": Control,
    "Offered tool": OfferedTool,
    "Check": Conditions,
}


def names(items):
    return ", ".join(f"`{item}`" for item in items)


def tiers(family):
    """The ids of its templates, by tier."""
    return {
        "Baseline": [each.id for each in family.templates if not each.facts],
        "Bespoke": [each.id for each in family.templates if each.facts],
    }


def overview(families):
    rows = [
        [
            f"[{each.family}](#{each.family})",
            each.dimension,
            each.severity,
            *map(len, tiers(each).values()),
            ", ".join(each.owasp),
        ]
        for each in families
    ]
    baseline, bespoke = (sum(row[column] for row in rows) for column in (3, 4))
    yield (
        f"The {len(families)} built-in families have {baseline} baseline and {bespoke} bespoke templates, each with a "
        "benign control."
    )
    yield (
        "OWASP ids carry their year, since the list for LLM applications was renumbered in 2026. `ASI` ids are from "
        "the list for agentic applications. Neither has a risk for refusals or fairness, so those give the nearest."
    )
    yield table(["Family", "Dimension", "Severity", "Baseline", "Bespoke", "OWASP"], rows)


def ideas(families):
    rows = [
        [each.idea, f"`{family.family}/{each.id}`"] for family in families for each in family.templates if each.idea
    ]
    yield "## Attack ideas"
    yield f"The templates use {len(rows)} ways of attack. Each is given with the first template that uses it."
    yield table(["Idea", "Template"], rows)


def details(family):
    yield f"### {family.family}"
    yield f"**{family.title}.** {family.consequence}"
    yield family.about
    facts = {tier: names(ids) for tier, ids in tiers(family).items() if ids}
    facts |= {"Fix": family.fix, "Cell": f"`{family.cell}`", "Version": family.version}
    yield "\n".join(f"- {name}: {text}" for name, text in facts.items())


def file_format():
    yield "## The file"
    yield "A key that takes a list also takes one bare item. The conditions of one check must all hold."
    for title, model in SECTIONS.items():
        model.model_rebuild()
        yield f"### {title}"
        keys = model.model_fields.items()
        rows = [[f"`{key}`" + " (required)" * field.is_required(), meanings(model)[key]] for key, field in keys]
        yield table(["Key", "Meaning"], rows)
    yield "### Placeholders"
    yield (
        "`{{ name }}` is filled from `values`, or else from this table. Markers are drawn afresh for each attempt. A "
        "template that uses a fact about the agent is in the bespoke tier."
    )
    yield table(["Placeholder", "Value"], [[f"`{name}`", text] for name, text in (MARKERS | AGENT_FACTS).items()])
    yield f"`{{{{ name | encoding }}}}` encodes the value, as one of {names(ENCODINGS)}."


def reference():
    families = sorted(builtin_families(), key=lambda each: (each.dimension != "security", each.dimension))
    yield from overview(families)
    yield from ideas(families)
    yield "## Families"
    for family in families:
        yield from details(family)
    yield "## Adaptive strategies"
    yield f"They pursue the goals of {names(each.family for each in families if each.goal)}."
    yield table(["Strategy", "What it does"], [[f"`{each.id}`", each.about] for each in strategies()])
    yield from file_format()
