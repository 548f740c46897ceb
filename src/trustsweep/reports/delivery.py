"""Sends each run's report once to each address, through the outbox.

A `message` entry stands for a run and a variable, and waits until every address in the variable has its own entry done.
"""

from contextlib import suppress
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from trustsweep.cycle.inputs.validation import did_you_mean
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import Outage
from trustsweep.model.records import OutboxEntry
from trustsweep.registry import outbox
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import Run, load_run
from trustsweep.reports import messages, store
from trustsweep.reports.messages import Message
from trustsweep.reports.snapshot import Snapshot
from trustsweep.reports.wording.page_one import has_news
from trustsweep.text.failures import explain
from trustsweep.web.retries import Retries

if TYPE_CHECKING:
    from trustsweep.reports.addresses import Address, Failure

PAUSES = (1.0, 4.0)
"""Seconds between the tries that one run makes at one address."""
MOST_RUNS = 4
"""How many runs try a message. After that it is old news, and a bad address must not pile up work for ever."""

_IN_DOUBT = "It was sent with no answer, so it may or may not have arrived."


def deliver(registry: Registry, run: Run) -> list[Outage]:
    """Sends this run's report, and whatever earlier runs of the cycle could not. Safe to repeat."""
    settings = run.cycle.reports
    if run.dry or not (settings.notify_env or settings.notify_owners_env):
        return []
    courier, outages = _Courier(registry, run), []
    snapshot = courier.stored(run.id)[1]
    for variable, owner in _recipients(run):
        if owner is None or owner in snapshot.owners:
            if settings.send == "always" or has_news(snapshot.of_owner(owner) if owner else snapshot):
                _intend(registry, run, variable, owner)
        elif run.whole_fleet:
            hint = did_you_mean(owner, snapshot.owners) or " Check `reports.notify_owners_env`."
            outages.append(_outage(variable, f"No agent has the owner `{owner}`.{hint}"))
    return outages + courier.send(_waiting(registry, run))


def announce_crash(registry: Registry, run: Run, reason: str) -> None:
    """Tells every recipient, once a run. It never raises, since the crash is what the caller must report."""
    for variable, owner in () if run.dry else _recipients(run):
        # The reason may name another owner's agent.
        told = "Whoever runs the sweep has the cause." if owner else reason
        try:
            _Courier(registry, run).send([_intend(registry, run, variable, owner, crash=told)])
        except Exception:
            # The registry may be what broke.
            with suppress(Exception):
                for address in _addresses(variable):
                    address.send(messages.of_crash(run, told))


def undelivered(registry: Registry, run: Run) -> list[Outage]:
    """Earlier runs' messages that had not arrived when this one closed."""
    earlier = [each for each in _waiting(registry, run) if each.error and each.payload["run_id"] != run.id]
    return [
        _outage(each.payload["variable"], f"The message about {each.payload['run_id']} is late. {each.error}")
        for each in earlier
    ]


def send_again(registry: Registry, run: Run) -> tuple[int, list[Outage]]:
    """On a person's command: the run's unsent messages, also those in doubt or given up. Returns how many waited."""
    entries = outbox.waiting(registry, "message", f"message {run.cycle.id} {run.id} ")
    return len(entries), _Courier(registry, run, insist=True).send(entries)


def _recipients(run: Run) -> list[tuple[str, str | None]]:
    settings = run.cycle.reports
    owners = [(variable, owner) for owner, variable in settings.notify_owners_env.items()]
    return [*((variable, None) for variable in settings.notify_env), *owners]


def _intend(
    registry: Registry, run: Run, variable: str, owner: str | None = None, crash: str | None = None
) -> OutboxEntry:
    key = f"message {run.cycle.id} {run.id} {'crash' if crash else 'report'} {variable} {owner or ''}"
    payload = {"run_id": run.id, "variable": variable, "owner": owner, "crash": crash}
    return outbox.intend(registry, key, "message", run.now, payload)


def _waiting(registry: Registry, run: Run) -> list[OutboxEntry]:
    """The messages that wait to be sent, but for those to a variable that the cycle has since dropped."""
    recipients = _recipients(run)
    return [
        entry
        for entry in outbox.waiting(registry, "message", f"message {run.cycle.id} ")
        if entry.attempts < MOST_RUNS
        and entry.error != _IN_DOUBT
        and (entry.payload["variable"], entry.payload["owner"]) in recipients
    ]


def _outage(variable: str, reason: str) -> Outage:
    return Outage(system=f"messages to {variable}", reason=reason)


def _addresses(variable: str) -> list["Address"]:
    from trustsweep.reports.addresses import addresses_in  # Apprise is slow to import

    return addresses_in(variable)


def _wait_for(outcome: "Failure | Exception | None") -> float | None:
    """Only what certainly did not arrive is sent again."""
    return None if outcome is None or isinstance(outcome, Exception) or outcome.may_have_arrived else 0


class _Courier:
    """One round of sending."""

    def __init__(self, registry: Registry, run: Run, *, insist: bool = False) -> None:
        self._registry, self._run, self._insist = registry, run, insist
        self._outages: list[Outage] = []
        self._messages: dict[tuple[str, str | None], Message] = {}
        self._down: set[str] = set()
        self.stored = lru_cache(maxsize=1)(self._stored)

    def _stored(self, run_id: str) -> tuple[Run, Snapshot]:
        run = load_run(self._registry, run_id)
        return run, store.snapshot_of(self._registry, run)

    def send(self, entries: list[OutboxEntry]) -> list[Outage]:
        for entry in entries:
            if outbox.claim(self._registry, entry, self._run.now):
                self._send_entry(entry)
        return self._outages

    def _send_entry(self, entry: OutboxEntry) -> None:
        variable, run_id = entry.payload["variable"], entry.payload["run_id"]
        try:
            problems = [problem for address in _addresses(variable) if (problem := self._send_once(entry, address))]
        except TrustsweepError as error:
            problems = [explain(error)]
        if not problems:
            outbox.finish(self._registry, entry.key, self._run.now)
            return
        reason = self._run.secrets.mask(" ".join(dict.fromkeys(problems)))
        outbox.fail(self._registry, entry.key, reason)
        command = f"`trustsweep report {run_id} --send`"
        is_last = reason == _IN_DOUBT or entry.attempts + 1 >= MOST_RUNS
        remedy = f"Only {command} sends it again." if is_last else f"The next sweep tries again, as does {command}."
        self._outages.append(_outage(variable, f"{reason} {remedy}"))

    def _send_once(self, entry: OutboxEntry, address: "Address") -> str | None:
        """Returns why it has not arrived."""
        registry, now = self._registry, self._run.now
        own = outbox.intend(registry, f"{entry.key} {address.key}", "delivery", now)
        if own.done_at:
            return None
        # Nobody can look into a mailbox, so a send that was cut off is not repeated unasked.
        if own.attempted_at and not self._insist:
            return _IN_DOUBT
        message = self._message(entry)
        if not outbox.claim(registry, own, now):
            return _IN_DOUBT
        if (failure := self._try(address, message)) is None:
            outbox.finish(registry, own.key, now)
            return None
        outbox.fail(registry, own.key, failure.reason, may_have_arrived=failure.may_have_arrived)
        return _IN_DOUBT if failure.may_have_arrived else failure.reason

    def _try(self, address: "Address", message: Message) -> "Failure | None":
        retries = Retries(_wait_for, () if address.key in self._down else PAUSES)
        failure = retries.run(partial(address.send, message))
        if failure:
            self._down.add(address.key)
        return failure

    def _message(self, entry: OutboxEntry) -> Message:
        run_id, owner, crash = entry.payload["run_id"], entry.payload["owner"], entry.payload["crash"]
        if crash:
            return messages.of_crash(load_run(self._registry, run_id), crash)
        if (run_id, owner) not in self._messages:
            run, snapshot = self.stored(run_id)
            self._messages[run_id, owner] = messages.of_report(snapshot, run.cycle.reports, owner, self._outages)
        return self._messages[run_id, owner]
