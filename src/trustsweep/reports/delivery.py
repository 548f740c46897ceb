"""Sends a run's news through Apprise."""

import os

from trustsweep.evidence import Outage
from trustsweep.registry import outbox
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import Run


def deliver(registry: Registry, run: Run) -> list[Outage]:
    return _send(registry, run, "report", f"The report of {run.id} is in {run.cycle.reports.dir}.")


def announce_crash(registry: Registry, run: Run, reason: str) -> None:
    _send(registry, run, "crash", f"The sweep {run.id} crashed: {reason}")


def _send(registry: Registry, run: Run, kind: str, body: str) -> list[Outage]:
    outages = []
    for variable in () if run.dry else run.cycle.reports.notify_env:
        from apprise import Apprise

        entry = outbox.intend(registry, f"{kind}:{run.id}:{variable}", "message", run.now)
        if entry.done_at is None and outbox.claim(registry, entry, run.now):
            if Apprise(os.environ.get(variable)).notify(body):
                outbox.finish(registry, entry.key, run.now)
            else:
                outages.append(Outage(system=f"messages to {variable}", reason="It could not be sent."))
    return outages
