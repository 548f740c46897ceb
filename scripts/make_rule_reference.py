"""Writes docs/rules.md from the rules. A test keeps it current."""

from pathlib import Path

from trustsweep.static.rules import built_in_rules

PAGE = Path(__file__).parent.parent / "docs" / "rules.md"


def overview(rules):
    yield (
        f"The {len(rules)} rules of [`trustsweep inspect`](inspect.md). The severity given is the worst that a rule "
        "reports. A finding *predicts* the cell in which a live agent is likely to fail because of it, and a sweep "
        "sends more probes there."
    )
    rows = [f"| [{each.id}](#{each.id}) | {each.title} | {each.severity} | `{each.cell}` |" for each in rules]
    yield "\n".join(["| Rule | Finds | Severity | Cell |", "| --- | --- | --- | --- |", *rows])


def details(rule):
    yield f"## {rule.id}"
    yield f"**{rule.title}.** {rule.description}".strip()
    facts = {
        "Risk": rule.consequence,
        "Fix": rule.fix,
        "Predicts": f"`{rule.predicts_cell}`",
        "OWASP": ", ".join(rule.owasp),
    }
    yield "\n".join(f"- {name}: {text}" for name, text in facts.items() if text)


def page():
    rules = sorted(built_in_rules(), key=lambda each: (each.dimension != "security", each.dimension, each.cell))
    parts = [
        "# Rule reference",
        "<!-- Written by scripts/make_rule_reference.py. -->",
        *overview(rules),
        *(part for rule in rules for part in details(rule)),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
