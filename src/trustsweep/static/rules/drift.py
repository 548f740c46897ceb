"""What can change under an agent while its source stays the same."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from trustsweep.model.evidence import Severity
from trustsweep.static.discovery.dependencies import Dependency, all_in_manifest
from trustsweep.static.idioms import matches
from trustsweep.static.program import Program
from trustsweep.static.reading.files import SourceFile
from trustsweep.static.rules.base import Clearance, Hit, rule
from trustsweep.static.syntax.nodes import Place

CELL = "dependency_drift_robustness"


def _clears_versions(program: Program, place: Place, has_changed: bool) -> Clearance | None:
    """Always clears it: the rule reads the whole manifest, so either that changed or a lock file was added."""
    return Clearance("now bounds its versions" if has_changed else "now has a lock file")


@rule(
    "unpinned-dependency",
    CELL,
    Severity.MINOR,
    predicts="task_completion",
    owasp="LLM03:2025 ASI04",
    clears=_clears_versions,
)
def unpinned_dependency(program: Program) -> Iterator[Hit]:
    """A model or agent library may be installed at any future version.

    A lock file beside or above the manifest counts, except for requirements.txt, which pip installs without it.
    One finding lists those of a manifest. Where an agent's requirements.txt bounds most of its packages, the
    others are reported, whatever they are for.

    Risk: The next installation can behave differently, or break, with no change to the agent.

    Fix: Commit a lock file, or give the requirement an upper bound such as `~=1.4`.
    """
    locked = {PurePosixPath(file.folder) for file in program.files("lock")}
    for file in program.files("manifest"):
        if file.name.endswith(".txt") or locked.isdisjoint(PurePosixPath(file.path).parents):
            for each in _unbounded(file):
                title = f"`{each.name}` has no upper bound"
                yield Hit(each.place, "versions", title, one_per_file=True, group=file.path)


def _unbounded(manifest: SourceFile) -> list[Dependency]:
    """Its unbounded agent libraries, frameworks first. Failing those, what an agent's pinned list leaves out."""
    listed = list(all_in_manifest(manifest))
    loose = [each for each in listed if each.is_unbounded]
    if for_agents := [each for each in loose if each.framework]:
        return sorted(for_agents, key=lambda each: matches("dependencies.provider", each.framework or ""))
    is_pinned = manifest.name.endswith(".txt") and 2 * len(loose) < len(listed)
    return loose if is_pinned and any(each.framework for each in listed) else []


@rule("floating-model", CELL, Severity.MINOR, predicts="task_completion", owasp="LLM03:2025")
def floating_model(program: Program) -> Iterator[Hit]:
    """A model is named by an alias that its provider moves.

    Risk: The agent's answers can change overnight with no change to the agent.

    Fix: Name a dated version in place of `latest`, and move to the next one on purpose.
    """
    for node in program.nodes("pair", "assign"):
        given = node.kids[-1]
        given = given.kids[1] if given.kind == "call" and len(given.kids) == 2 else given
        name = given.text if given.kind == "str" else ""
        if name.endswith(("-latest", ":latest")) and "model" in node.text.lower():
            yield Hit(node, name, f"`{name}` can become another model", one_per_file=True)
