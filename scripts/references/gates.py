"""The keys of a gate's two files, and the built-in evaluators."""

from scripts.references import keys
from scripts.references.tables import table
from trustsweep.gates.dataset import Dataset
from trustsweep.gates.evaluators.builtin import BUILT_IN
from trustsweep.gates.profile import Profile


def _evaluator(ref, evaluator):
    names = [field.alias or name for name, field in evaluator.model_fields.items()]
    in_cases = evaluator.from_case(dict.fromkeys(evaluator.needs), {})
    either = [f"`{name}`" for name in names if name in in_cases]
    config = [f"`{name}`" for name in names if name not in in_cases]
    return f"`{ref}`", evaluator.__doc__, ", ".join(either), ", ".join(config)


def reference():
    yield from ["## Profile", *keys.reference(Profile), "## Dataset", *keys.reference(Dataset)]
    yield "## Built-in evaluators"
    head = ["Evaluator", "Checks", "Keys of `config` or `expected`", "Keys of `config` only"]
    yield table(head, [_evaluator(*each) for each in BUILT_IN.items()])
