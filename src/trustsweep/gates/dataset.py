"""A dataset: the cases of a gate. The format is Agent Vigilo's."""

from typing import Annotated, Any

from pydantic import AfterValidator

from trustsweep.cycle.inputs.validation import Many
from trustsweep.gates.profile import Name, Part


class GateCase(Part):
    id: Name
    """Unique in the dataset."""
    task_type: str
    """Chooses the groups that apply."""
    case_group: str | None = None
    """The one group to use. Without it, the case gets every group that applies, and they must agree."""
    input: Any
    """What the agent is sent. Any JSON."""
    expected: Any = None
    """Any JSON, for the evaluators. It is never sent to the agent. A key that looks like a slip for a built-in
    evaluator's gets a warning."""
    context: Any = None
    """Any JSON that goes with the input."""
    tags: Annotated[Many[str], AfterValidator(lambda tags: tuple(sorted(tags)))] = ()
    """For a group's `tags_any` and `tags_all`."""
    metadata: dict[str, Any] = {}
    """Any notes, which are passed on and kept."""


class Dataset(Part):
    dataset_id: Name | None = None
    """The dataset's name."""
    dataset_version: Name | None = None
    """Without it, a hash of the cases stands in."""
    cases: tuple[GateCase, ...] = ()
    """What the agent is asked."""
