"""Makes the references in docs/ from the code. `python -m scripts.references` writes them."""

import json
from pathlib import Path

from scripts.references import commands, gates, keys, probes, rules
from trustsweep.cycle.model import Cycle

DOCS = Path(__file__).parents[2] / "docs"
GENERATED = "<!-- The rest is written by scripts/references. -->"


def pages():
    """What each file should hold. A page's opening is written by hand, and kept."""
    references = {
        "cli.md": commands.reference(),
        "cycle.md": keys.reference(Cycle),
        "gate-reference.md": gates.reference(),
        "rules.md": rules.reference(),
        "probe-reference.md": probes.reference(),
    }
    for name, paragraphs in references.items():
        opening = (DOCS / name).read_text(encoding="utf-8").partition(GENERATED)[0]
        yield DOCS / name, opening + "\n\n".join([GENERATED, *paragraphs]) + "\n"
    yield DOCS / "cycle.schema.json", json.dumps(keys.schema_of(Cycle), indent=1) + "\n"
