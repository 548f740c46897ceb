"""The evaluators that exist: those built in, and those published to the registry."""

import asyncio
import platform
from collections.abc import Callable
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from uuid import UUID

from trustsweep.cycle.inputs.validation import did_you_mean
from trustsweep.gates.dataset import GateCase
from trustsweep.gates.evaluators.builtin import BUILT_IN, NAMESPACE
from trustsweep.gates.evaluators.builtin.base import Builtin
from trustsweep.gates.evaluators.contract import WIT, Actual, EvaluatorError, EvaluatorInput, EvaluatorOutput
from trustsweep.gates.evaluators.packages import Package, stamped_component
from trustsweep.gates.evaluators.sandbox import Misfit, Sandbox, limits_from_environment
from trustsweep.gates.identity import content_hash
from trustsweep.gates.profile import REF
from trustsweep.model.errors import InputError, Problem, TrustsweepError
from trustsweep.registry import evaluators as published
from trustsweep.registry.database import Registry
from trustsweep.registry.evaluators import EvaluatorRow
from trustsweep.registry.home import home
from trustsweep.text.plain import clean

RUNNABLE = ("active", "deprecated", "yanked")

Evaluator = type[Builtin] | Path
"""A built-in check, or the file of a component."""


def split_ref(ref: str) -> dict[str, str]:
    if not (parts := REF.fullmatch(ref)):
        raise TrustsweepError(f"`{ref}` must be `namespace/name:version`, such as `acme/polite:1.0.0`.")
    return dict(zip(("namespace", "name", "version"), parts.groups(), strict=True))


def publish(registry: Registry, package: Package, now: datetime) -> bool:
    """Stores a component under its version. False where the very same one is already there."""
    parts = split_ref(package.ref)
    if parts["namespace"] == NAMESPACE:
        raise TrustsweepError(f"The namespace `{NAMESPACE}` is for the built-in evaluators. Choose another.")
    wasm = stamped_component(package.file, parts["name"], parts["version"])
    digest = content_hash(wasm)
    if known := published.find(registry, package.ref):
        if known.content_hash != digest:
            raise TrustsweepError(f"`{package.ref}` is published with other content, for ever. Raise the version.")
        return False
    _try_out(package, _cached(digest, wasm))
    row = EvaluatorRow(
        ref=package.ref,
        content_hash=digest,
        wasm_size_bytes=len(wasm),
        runtime_version=version("wasmtime"),
        description=package.description and clean(package.description),
        tags=list(package.tags),
        details=package.metadata,
        created_at=now,
        updated_at=now,
    )
    published.add(registry, row, wasm)
    return True


def _try_out(package: Package, component: Path) -> None:
    """Compiles it into the cache, and calls it once. It may reject the input, but it must fit the contract."""
    sample = EvaluatorInput(case=GateCase(id="sample", task_type="sample", input={}), actual=Actual(text="Hello."))
    try:
        call_once(component, sample)
    except Misfit as error:
        for file in component.parent.glob(f"{component.stem}.*"):
            file.unlink()
        contract = f"{WIT['package']}@{WIT['version']}"
        raise InputError(Problem(package.file, f"is no evaluator on the contract {contract}: {error}")) from None
    except EvaluatorError:
        pass


def call_once(evaluator: Evaluator, given: EvaluatorInput, log: Callable[[str], object] = str) -> EvaluatorOutput:
    """Runs one evaluator on one input. Raises `EvaluatorError`."""

    async def call(component: Path) -> EvaluatorOutput:
        async with Sandbox(limits_from_environment(), log) as sandbox:
            return await sandbox.call(component, given)

    return asyncio.run(call(evaluator)) if isinstance(evaluator, Path) else evaluator.evaluate(given)


def resolve(registry: Registry, ref: str) -> Evaluator:
    """The evaluator that `ref` names. Raises `TrustsweepError` where it is unknown or may not run."""
    described = describe(registry, ref)
    if described["state"] not in RUNNABLE:
        why = f" ({described['state_reason']})" if described["state_reason"] else ""
        raise TrustsweepError(f"`{ref}` is {described['state']}{why}, so it does not run. Use another version.")
    digest = described["content_hash"]
    if digest is None:
        return BUILT_IN[ref]
    if _cache_file(digest).exists():
        return _cache_file(digest)
    wasm = published.component(registry, digest)
    if content_hash(wasm) != digest:
        raise TrustsweepError(f"`{ref}` no longer has the content that was published. Restore the registry.")
    return _cached(digest, wasm)


def _cache_file(digest: str) -> Path:
    return home() / "evaluators" / f"{digest}.wasm"


def _cached(digest: str, wasm: bytes) -> Path:
    path = _cache_file(digest)
    path.parent.mkdir(mode=0o700, exist_ok=True)  # what is compiled beside it is native code
    with NamedTemporaryFile(dir=path.parent, delete=False) as unfinished:
        unfinished.write(wasm)
    return Path(unfinished.name).replace(path)


def describe(registry: Registry, ref: str) -> dict[str, Any]:
    """The evaluator's record. A published one comes before a built-in one, so Vigilo's example can be published."""
    split_ref(ref)
    if (row := published.find(registry, ref)) or ref in BUILT_IN:
        return _description(ref, row)
    hint = did_you_mean(ref, _all(registry)) or " Publish it with `trustsweep evaluators publish`."
    raise TrustsweepError(f"There is no evaluator `{ref}`.{hint}")


def search(registry: Registry, text: str, namespace: str | None) -> list[dict[str, Any]]:
    """The evaluators that match: the newest first, and the built-in ones last."""

    def fits(each: dict[str, Any]) -> bool:
        words = str([each["namespace"], each["name"], each["description"] or "", each["tags"], each["metadata"]])
        return namespace in (None, each["namespace"]) and text.casefold() in words.casefold()

    return list(filter(fits, (_description(ref, row) for ref, row in _all(registry).items())))


def _all(registry: Registry) -> dict[str, EvaluatorRow | None]:
    rows = {row.ref: row for row in published.newest_first(registry)}
    return {ref: rows.get(ref) for ref in (*rows, *BUILT_IN)}


def _description(ref: str, row: EvaluatorRow | None) -> dict[str, Any]:
    runtime, runtime_version = ("wasmtime", row.runtime_version) if row else ("built-in", version("trustsweep"))
    return {
        "id": str(UUID(content_hash(ref)[:32], version=4)),
        **split_ref(ref),
        "content_hash": row and row.content_hash,
        "wasm_size_bytes": row and row.wasm_size_bytes,
        "interface_name": WIT["interface"],
        "interface_version": WIT["version"],
        "wit_world": WIT["world"],
        "runtime": runtime,
        "runtime_version": runtime_version,
        "runtime_fingerprint": f"{runtime}-{runtime_version}-{platform.machine()}",
        "description": row.description if row else BUILT_IN[ref].__doc__,
        "tags": row.tags if row else ["built-in"],
        "metadata": row.details if row else {},
        "state": row.state if row else "active",
        "state_reason": row and row.state_reason,
        "created_at": row and row.created_at,
        "updated_at": row and row.updated_at,
    }


def set_state(registry: Registry, ref: str, state: str, reason: str | None, now: datetime) -> None:
    if describe(registry, ref)["content_hash"] is None:
        raise TrustsweepError(f"`{ref}` is built in, so its state cannot change. Take it out of your profiles.")
    published.set_state(registry, ref, state, reason and clean(reason), now)
