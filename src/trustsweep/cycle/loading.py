"""Loads a cycle file."""

from pathlib import Path

from trustsweep.cycle.model import Cycle
from trustsweep.inputs.documents import read_document
from trustsweep.inputs.validation import validate


def load_cycle(path: Path) -> Cycle:
    return validate(read_document(path), Cycle)
