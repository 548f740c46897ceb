"""The rule reference: what is looked for in source, in drills and in traces."""

import inspect

from scripts.references.tables import table
from trustsweep.drills.weaknesses import weaknesses
from trustsweep.static.rules import built_in_rules
from trustsweep.traces.signals import SIGNALS


def details(rule):
    yield f"### {rule.id}"
    yield f"**{rule.title}.** {rule.description}".strip()
    facts = {
        "Risk": rule.consequence,
        "Fix": rule.fix,
        "Predicts": f"`{rule.predicts_cell}`",
        "OWASP": ", ".join(rule.owasp),
    }
    yield "\n".join(f"- {name}: {text}" for name, text in facts.items() if text)


def reference():
    yield "## In drills"
    rows = [[f"`{rule}`", each.severity, each.method] for rule, each in weaknesses().items()]
    yield table(["Rule", "Severity", "How it is proven"], rows)
    yield "## In traces"
    yield table(["Rule", "Fires when"], [[f"`{each.rule}`", inspect.getdoc(each.check)] for each in SIGNALS])
    yield "## In source"
    rules = sorted(built_in_rules(), key=lambda each: (each.dimension != "security", each.dimension, each.cell))
    rows = [[f"[{each.id}](#{each.id})", each.title, each.severity, f"`{each.cell}`"] for each in rules]
    yield table(["Rule", "Finds", "Severity", "Cell"], rows)
    for rule in rules:
        yield from details(rule)
