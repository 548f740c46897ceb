"""What may be stored of a case, a reply and its results: masked, and blanked where the profile says so."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from trustsweep.gates.evaluators.contract import Actual
from trustsweep.gates.matching import CasePlan
from trustsweep.gates.profile import Persistence
from trustsweep.gates.scoring import Graded, is_blocking
from trustsweep.text.plain import clean, shorten

MAX_TEXT = 20_000


def redacted(setting: str) -> dict[str, Any]:
    return {"redacted": True, "reason": f"persistence.{setting}"}


@dataclass(frozen=True)
class Redactor:
    policy: Persistence
    mask: Callable[[str], str]

    def safe(self, value: Any) -> Any:
        """Any JSON, with no secret and nothing that a database would reject."""
        match value:
            case str():
                return shorten(clean(self.mask(value)), MAX_TEXT)
            case dict():
                return {self.safe(key): self.safe(item) for key, item in value.items()}
            case list() | tuple():
                return [self.safe(item) for item in value]
            case float() if not math.isfinite(value):
                return None
            case int() if (masked := self.mask(str(value))) != str(value):
                return masked
        return value

    def values(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Masks the values of a mapping, and leaves its keys, which we chose."""
        return {key: self.safe(value) for key, value in fields.items()}

    def case(self, payload: dict[str, Any]) -> dict[str, Any]:
        private = ("input", "expected", "context", "tags", "metadata") if self.policy.mode == "summary" else ()
        return self.values(payload | dict.fromkeys(private, redacted("mode")))

    def reply(self, actual: Actual, outcome: str) -> dict[str, Any]:
        forbidden = "mode" if self.policy.mode == "summary" else self._forbids_raw(outcome)
        return redacted(forbidden) if forbidden else self.values(actual.model_dump())

    def results(self, plan: CasePlan, graded: Graded) -> list[dict[str, Any]]:
        binding, rows = graded.binding, []
        for index, result in enumerate(graded.results):
            forbidden = self._forbids_raw(result.status)
            keeps_evidence = self.policy.persist_evaluator_evidence
            row = result.flattened() | {
                "finding_index": index,
                "evaluator_id": binding.ref,
                "evaluator_version": binding.ref.rpartition(":")[2],
                "dimension": binding.dimension,
                "source_dimension": self.safe(result.dimension.value or result.dimension.kind),
                "blocking": is_blocking(plan, binding, result),
                "weight": binding.weight,
                "required": binding.required,
                "failure_category": self.safe(result.failure_category),
                "reason": self.safe(result.reason),
                "tags": self.safe(result.tags),
                "evidence": self.safe(result.evidence) if keeps_evidence else redacted("persist_evaluator_evidence"),
                "raw_evaluator_output": redacted(forbidden) if forbidden else self.values(result.model_dump()),
            }
            rows.append(row)
        return rows

    def _forbids_raw(self, status: str) -> str | None:
        """The setting that forbids keeping raw output of this status, if one does."""
        if not self.policy.persist_evaluator_evidence:
            return "persist_evaluator_evidence"
        kept = {"all": True, "failures_only": status in ("failed", "error"), "none": False}
        return None if kept[self.policy.persist_raw_outputs] else "persist_raw_outputs"
