"""The sweep's part of a Markdown body: between two hidden lines, of which the first holds the markers."""

import re

from trustsweep.trackers.base import Draft

_BEGIN = re.compile(r"^<!-- trustsweep:begin([^>\n]*)-->", re.MULTILINE)
_END = "<!-- trustsweep:end -->"


def markers_in(body: str) -> frozenset[str]:
    begin = _BEGIN.search(body)
    return frozenset(begin[1].split() if begin else ())


def splice(body: str, draft: Draft) -> str:
    """`body` with the sweep's part replaced. Where a person removed a hidden line, nothing of theirs is lost."""
    # A zero-width space keeps quoted text from passing for a hidden line.
    text = draft.body.strip().replace("<!-- trustsweep", "<!-- \u200btrustsweep")
    part = f"<!-- trustsweep:begin {' '.join(draft.markers)} -->\n\n{text}\n\n{_END}"
    begin = _BEGIN.search(body)
    if begin is None:
        return f"{body.rstrip()}\n\n{part}".lstrip("\n")
    _, end, after = body[begin.end() :].partition(_END)
    return body[: begin.start()] + part + (after if end else body[begin.end() :])
