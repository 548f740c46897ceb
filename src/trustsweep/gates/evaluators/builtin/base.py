"""What every built-in evaluator shares: where its keys come from, and how a fault becomes a result."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

from pydantic import ConfigDict, ValidationError

from trustsweep.cycle.inputs.validation import Section, did_you_mean
from trustsweep.gates.evaluators.contract import (
    Actual,
    Dimension,
    EvaluatorError,
    EvaluatorInput,
    EvaluatorOutput,
    RawScore,
    Result,
    Severity,
)
from trustsweep.model.errors import TrustsweepError
from trustsweep.targets.response import as_text

Shortfall = tuple[str, dict[str, Any]]
"""A reason, and its evidence. Only the evidence quotes the case or the reply, since a profile may forbid storing it."""


def text_of(actual: Actual) -> str:
    return actual.text or as_text(actual.structured)


class Builtin(Section):
    """A built-in evaluator. Its fields are its keys, and a case's `expected` overrides the binding's `config`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    dimension: ClassVar[str] = "correctness"
    severity: ClassVar[Severity] = "medium"
    needs: ClassVar[tuple[str, ...]] = ()
    """It has nothing to check without one of these keys. They are the ones that a case may set."""

    @classmethod
    def configured(cls, config: Any, expected: Any = None) -> Self:
        """The evaluator with these keys. Raises a `ValueError` that names the key at fault."""
        if not isinstance(config, dict):
            raise ValueError("takes a `config` of `key: value` lines.")
        try:
            return cls.model_validate(config | cls.from_case(expected, config))
        except ValidationError as failure:
            error = failure.errors()[0]
            key = str(error["loc"][0])
            if error["type"] == "extra_forbidden" and len(error["loc"]) == 1:
                keys = [field.alias or name for name, field in cls.model_fields.items()]
                raise ValueError(f"has no key `{key}`.{did_you_mean(key, keys) or f' Use {keys}.'}") from None
            raise ValueError(f"cannot use `{key}`: {error['msg'].removeprefix('Value error, ')}") from None

    @classmethod
    def from_case(cls, expected: Any, config: dict[str, Any]) -> dict[str, Any]:
        return {key: expected[key] for key in cls.needs if key in expected} if isinstance(expected, dict) else {}

    @classmethod
    def evaluate(cls, given: EvaluatorInput) -> EvaluatorOutput:
        try:
            check = cls.configured(given.evaluator_config, given.case.expected)
        except ValueError as error:
            raise EvaluatorError(f"it {error}") from None
        if check.is_idle:
            return EvaluatorOutput(
                results=(Result(dimension=check.source, status="skipped", reason="nothing to check"),)
            )
        if given.actual.is_blank:
            raise EvaluatorError("the reply has no text, structured output or tool call. Put the answer in `text`")
        try:
            return EvaluatorOutput(results=(check.result(given.actual),))
        except TimeoutError:
            raise EvaluatorError("a pattern took too long on this reply. Make it simpler") from None
        except TrustsweepError as error:  # a grader of another package
            raise EvaluatorError(str(error)) from None

    @property
    def source(self) -> Dimension:
        return Dimension(kind=self.dimension)

    @property
    def is_idle(self) -> bool:
        return bool(self.needs) and not self.model_dump(exclude_defaults=True, by_alias=True).keys() & set(self.needs)

    def result(self, actual: Actual) -> Result:
        fault = next(self.shortfalls(actual), None)
        score = RawScore(kind="binary", passed=fault is None)
        if fault is None:
            return Result(dimension=self.source, status="passed", score=score)
        reason, evidence = fault
        return Result(
            dimension=self.source,
            status="failed",
            score=score,
            severity=self.severity,
            reason=reason,
            evidence=evidence,
        )

    def shortfalls(self, actual: Actual) -> Iterator[Shortfall]:
        raise NotImplementedError
