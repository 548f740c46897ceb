"""One attempt at one case: call the agent, run the evaluators, score, and say what to store."""

import os
import socket
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from trustsweep.gates.calling import GateCaller
from trustsweep.gates.dataset import GateCase
from trustsweep.gates.evaluators.catalog import Evaluator
from trustsweep.gates.evaluators.contract import Actual, EvaluatorError, EvaluatorInput, error_result
from trustsweep.gates.evaluators.sandbox import Sandbox
from trustsweep.gates.identity import new_uuid
from trustsweep.gates.matching import plan_for
from trustsweep.gates.persistence import Redactor
from trustsweep.gates.profile import Binding, Profile
from trustsweep.gates.scoring import Aggregate, Graded, aggregate
from trustsweep.registry.gates import Attempted, ExecutionRow
from trustsweep.targets.base import NoVerdict

FIRST_BACKOFF = timedelta(seconds=5)
LONGEST_BACKOFF = timedelta(seconds=600)


def backoff(attempt_no: int) -> timedelta:
    return min(FIRST_BACKOFF * (1 << min(attempt_no - 1, 16)), LONGEST_BACKOFF)


@dataclass(frozen=True)
class Attempts:
    """Makes the attempts of one run."""

    profile: Profile
    evaluators: dict[str, Evaluator]
    sandbox: Sandbox
    redactor: Redactor
    worker_id: str = field(default_factory=lambda: f"{socket.gethostname()}:{os.getpid()}")

    async def make(self, caller: GateCaller, row: ExecutionRow) -> Attempted:
        case = GateCase.model_validate(row.payload)
        ids = {"run_id": row.run_id, "execution_id": row.id, "attempt_id": new_uuid()}
        try:
            actual = await caller.call(case, ids)
        except NoVerdict as failure:
            attempt, execution = self._failed(row, failure)
        else:
            attempt, execution = await self._graded(row, case, actual, ids)
        number = row.attempt_count + 1
        attempt |= {"id": ids["attempt_id"], "execution_id": row.id, "attempt_no": number, "worker_id": self.worker_id}
        return Attempted(
            attempt | {"completed_at": datetime.now(UTC)}, execution | {"id": row.id, "attempt_count": number}
        )

    def _failed(self, row: ExecutionRow, failure: NoVerdict) -> tuple[dict[str, Any], dict[str, Any]]:
        reason = self.redactor.safe(failure.reason)
        timed_out, number = failure.cause == "timeout", row.attempt_count + 1
        attempt = {"status": "timed_out" if timed_out else "failed_agent_call", "error_message": reason, "results": []}
        if number < self.profile.defaults.max_attempts and failure.cause != "budget":
            return attempt, {"status": "retry_scheduled", "retry_after": datetime.now(UTC) + backoff(number)}
        return attempt, self._ended(row, "timed_out" if timed_out else "failed", Aggregate("error", failure.reason))

    async def _graded(
        self, row: ExecutionRow, case: GateCase, actual: Actual, ids: dict[str, str]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        plan = plan_for(self.profile, case)
        graded = [
            await self._grade(binding, EvaluatorInput(**ids, case=case, actual=actual, evaluator_config=binding.config))
            for binding in plan.bindings
        ]
        scored = aggregate(plan, graded, self.profile.defaults)
        results = [result for each in graded for result in self.redactor.results(plan, each)]
        attempt = {
            "status": "completed",
            "agent_latency_ms": actual.metadata["vigilo_invocation"]["latency_ms"],
            "actual": self.redactor.reply(actual, scored.overall_status),
            "results": results,
        }
        return attempt, self._ended(row, "completed", scored) | {"evaluator_result_count": len(results)}

    async def _grade(self, binding: Binding, given: EvaluatorInput) -> Graded:
        evaluator = self.evaluators[binding.ref]
        try:
            output = (
                await self.sandbox.call(evaluator, given) if isinstance(evaluator, Path) else evaluator.evaluate(given)
            )
        except EvaluatorError as error:
            return Graded(binding, (error_result("evaluator_runtime_error", str(error)),))
        return Graded(binding, output.results or (error_result("empty_output", "it returned no result"),))

    def _ended(self, row: ExecutionRow, status: str, scored: Aggregate) -> dict[str, Any]:
        return {
            **vars(scored),
            "status": status,
            "reason": self.redactor.safe(scored.reason),
            "blocking_failures": list(map(self.redactor.values, scored.blocking_failures)),
            "blocking_failure_count": len(scored.blocking_failures),
            "payload": self.redactor.case(row.payload),
            "retry_after": None,
            "completed_at": datetime.now(UTC),
        }
