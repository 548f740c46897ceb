"""Creates a gate run, and ends one early."""

import math
from datetime import datetime
from typing import Any
from uuid import UUID

from trustsweep.gates.access import withheld
from trustsweep.gates.identity import content_hash, new_uuid
from trustsweep.gates.loading import Gate
from trustsweep.gates.persistence import Redactor
from trustsweep.gates.profile import Persistence
from trustsweep.model.errors import TrustsweepError
from trustsweep.registry import gates as store
from trustsweep.registry.database import Registry
from trustsweep.registry.gates import GateRunRow
from trustsweep.text.masking import Secrets

CHUNK_SIZE = 100


def create_run(
    registry: Registry, gate: Gate, now: datetime, *, key: str | None = None, agent_id: str | None = None
) -> GateRunRow:
    if not gate.dataset.cases:
        raise TrustsweepError("The dataset has no cases, and a gate with none would pass. Add one under `cases`.")
    run_id, cases = new_uuid(), gate.dataset.model_dump()["cases"]
    profile = withheld(gate.profile).model_dump(mode="json")
    run = GateRunRow(
        id=run_id,
        run_key=key or run_id,
        agent_id=agent_id,
        profile=profile,
        profile_file=str(gate.profile_file) if gate.profile_file else None,
        summary=_summary(gate, profile, content_hash(cases)),
        created_at=now,
        updated_at=now,
    )
    executions = [
        {
            "id": new_uuid(),
            "run_id": run_id,
            "ordinal": ordinal,
            "chunk": ordinal // CHUNK_SIZE,
            "case_id": case["id"],
            "group_id": plan.group_id,
            "payload": case,
        }
        for ordinal, (case, plan) in enumerate(zip(cases, gate.plans, strict=True))
    ]
    store.add_run(registry, run, executions)
    return run


def _summary(gate: Gate, profile: dict[str, Any], dataset_hash: str) -> dict[str, Any]:
    dataset_version_id = str(UUID(dataset_hash[:32], version=4))
    return {
        "profile_id": gate.profile.profile_id,
        "profile_version_id": f"{gate.profile.profile_id}/{gate.profile.profile_version}",
        "profile_hash": content_hash(profile),
        "aggregation_policy_hash": content_hash({each["id"]: each["aggregation"] for each in profile["case_groups"]}),
        "dataset_id": gate.dataset.dataset_id,
        "dataset_version": gate.dataset.dataset_version or dataset_version_id,
        "dataset_version_id": dataset_version_id,
        "dataset_hash": dataset_hash,
        "chunk_count": math.ceil(len(gate.plans) / CHUNK_SIZE),
    }


def abandon(registry: Registry, run_id: str, status: str, reason: str, now: datetime) -> int | None:
    """Ends the run as `cancelled` or `failed`. Returns the executions cancelled, or None where it had already ended."""
    persistence = Persistence.model_validate(store.load_run(registry, run_id).profile["persistence"])
    return store.end_early(registry, run_id, status, reason, now, Redactor(persistence, Secrets().mask).case)
