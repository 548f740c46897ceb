"""The process in which components run. `sandbox.py` starts it, and sends it one line of JSON for each call.

It is a process of its own since nothing inside wasmtime interrupts a guest that sleeps.
"""

import faulthandler
import json
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock
from wasmtime import Config, Engine, Store, WasiConfig, WasmtimeError
from wasmtime.component import Component, Linker, Record, Variant

IMPORT = "vigilo:evaluator/executor@0.1.0"
EXPORT = "vigilo:evaluator/evaluator@0.1.0"
MAX_LOG_LINES = 128
MAX_LOG_CHARACTERS = 4096
# Vigilo allows 3 instances, which is too few for a component built from Python.
STRUCTURE = {"memories": 1, "tables": 2, "table_elements": 10_000, "instances": 32}


class ComponentHost:
    def __init__(self, fuel: int, memory_bytes: int, seconds: float) -> None:
        self._fuel, self._memory_bytes, self._seconds = fuel, memory_bytes, seconds
        self._logs: list[str] = []
        self._component = cache(self._load)
        config = Config()
        config.consume_fuel = True
        self._engine = Engine(config)
        self._linker = Linker(self._engine)
        self._linker.add_wasip2()
        with self._linker.root() as root, root.add_instance(IMPORT) as executor:
            for level in ("trace", "debug", "warn", "error"):
                executor.add_func(level, lambda _, message, level=level: self._log(level, message))
            executor.add_func("send-http-request", lambda _, request: "evaluators have no network")

    def answer(self, path: str, value: Any) -> dict[str, Any]:
        """Has `output`, or `error` where the call failed, or `misfit` where the component is no evaluator."""
        self._logs = []
        try:
            component = self._component(path)
            print(flush=True)  # compiled: the time limit starts here
            faulthandler.dump_traceback_later(self._seconds, exit=True)
            return {**self._call(component, value), "logs": self._logs}
        except (WasmtimeError, AttributeError, TypeError, ValueError) as error:
            return {"misfit": _cause(error)}
        finally:
            faulthandler.cancel_dump_traceback_later()

    def _load(self, path: str) -> Component:
        compiled = Path(path).with_suffix(f".{version('wasmtime')}.cwasm")
        with FileLock(f"{path}.lock"):
            with suppress(WasmtimeError):  # missing, or made for another processor
                return Component.deserialize_file(self._engine, str(compiled))
            unfinished = compiled.with_suffix(".part")
            unfinished.write_bytes(Component.from_file(self._engine, path).serialize())
            return Component.deserialize_file(self._engine, str(unfinished.replace(compiled)))

    def _call(self, component: Component, value: Any) -> dict[str, Any]:
        with Store(self._engine) as store:  # a new one each time, so that no case can affect another
            store.set_wasi(WasiConfig())  # no files, network or environment; without one, wasmtime aborts
            store.set_limits(memory_size=self._memory_bytes, **STRUCTURE)
            store.set_fuel(self._fuel)
            instance = self._linker.instantiate(store, component)
            interface = instance.get_export_index(store, EXPORT)
            index = interface and instance.get_export_index(store, "evaluate", interface)
            if not (evaluate := index and instance.get_func(store, index)):
                return {"misfit": f"it does not export `evaluate` in `{EXPORT}`"}
            try:
                output = evaluate(store, value)
            except WasmtimeError as error:
                return {"error": self._explain(error)}
        return {"error": f"it returned an error: {output}"} if isinstance(output, str) else {"output": output}

    def _explain(self, trap: WasmtimeError) -> str:
        if "all fuel consumed" in str(trap):
            return f"it used all of its {self._fuel:,} units of fuel (TRUSTSWEEP_WASM_FUEL)"
        memory = f"{self._memory_bytes / 1024**2:g} MiB of memory (TRUSTSWEEP_WASM_MAX_MEMORY_BYTES)"
        return f"it crashed, or needed more than {memory}: {_cause(trap)}"

    def _log(self, level: str, message: str) -> None:
        if len(self._logs) < MAX_LOG_LINES:
            self._logs.append(f"{level}: {message[:MAX_LOG_CHARACTERS]}")


def _cause(error: Exception) -> str:
    """The error's message on one line, without wasmtime's backtrace."""
    heading, _, causes = str(error).partition("Caused by:")
    return " ".join(f"{'' if 'backtrace' in heading else heading} {causes}".split())[:400]


def record(fields: dict[str, Any]) -> Record:
    record = Record()
    vars(record).update(fields)
    return record


def _plain(value: object) -> object:
    return [value.tag, value.payload] if isinstance(value, Variant) else getattr(value, "__dict__", None)


def main() -> None:
    host = ComponentHost(*json.loads(sys.argv[1]))
    for line in sys.stdin.buffer:
        answer = host.answer(*json.loads(line, object_hook=record))
        try:
            text = json.dumps(answer, default=_plain, allow_nan=False)
        except ValueError:
            text = json.dumps({"error": "it gave a score that is not a finite number"})
        print(text, flush=True)


if __name__ == "__main__":
    main()
