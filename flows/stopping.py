"""Pause and Cancel in Prefect's UI. By itself Prefect obeys them only between tasks, and not on a task's threads."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from typing import Any, NoReturn
from uuid import UUID

import httpx
from prefect import State, get_client, get_run_logger
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.sorting import FlowRunSort
from prefect.context import FlowRunContext
from prefect.exceptions import Abort, ObjectNotFound, PrefectSignal
from prefect.runtime import flow_run

from trustsweep.cycle.limits import Limits
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import Run, last_sweep, mark_cancelled
from trustsweep.targets.budget import Budget

POLL_SECONDS = 2


class Stopped(PrefectSignal):
    """The flow run was cancelled. Like Ctrl-C it is no `Exception`, so no pass records it as an agent's failure."""


class StopButton:
    """Tells every thread of the current flow run when a person has paused or cancelled it."""

    def __init__(self) -> None:
        context = FlowRunContext.get()
        assert context is not None
        self._pause = context.flow_run_suspension_request
        self._polled = time.monotonic()
        self._signal: PrefectSignal | None = None

    def press(self, signal: PrefectSignal) -> None:
        self._signal = self._signal or signal

    def check(self) -> None:
        """Raises once it has been pressed. It asks nobody, so it may come before each request."""
        self._pause.raise_if_requested()
        if self._signal:
            raise self._signal

    def poll(self) -> None:
        """As `check`, and now and then asks Prefect: no runner ends a cancelled sweep that a shell started."""
        if time.monotonic() - self._polled > POLL_SECONDS:
            if _is_cancelled():
                self.press(Stopped())
            self._polled = time.monotonic()
        self.check()


class StoppableBudget(Budget):
    """Allows no request once the button has been pressed."""

    def __init__(self, limits: Limits, button: StopButton) -> None:
        super().__init__(limits)
        self._button = button

    def take_request(self) -> None:
        self._button.check()
        super().take_request()


@contextmanager
def over_if_cancelled(registry: Registry, run: Run) -> Iterator[None]:
    """Keeps any later sweep from resuming this one, if a person cancels it."""
    try:
        yield
    except BaseException:
        if _is_cancelled():
            mark_cancelled(registry, run.id)
        raise


def end_stopped_sweep(registry: Registry, cycle_id: str) -> None:
    """Ends the cycle's unfinished sweep if a person stopped it, as only a crash resumes. Hold the cycle's lock.

    A paused sweep goes on if its own flow run comes back before another starts.
    """
    last = last_sweep(registry, cycle_id)
    if last is None or last.finished_at:
        return
    tagged = FlowRunFilter.model_validate({"tags": {"all_": [last.id]}})
    with get_client(sync_client=True) as client:
        for latest in client.read_flow_runs(flow_run_filter=tagged, sort=FlowRunSort.START_TIME_DESC, limit=1):
            states = sorted(client.read_flow_run_states(latest.id), key=lambda state: state.timestamp, reverse=True)
            since_it_ran = takewhile(lambda state: not state.is_running(), states)
            if any(map(_is_a_stop, since_it_ran)):
                mark_cancelled(registry, last.id)


def end_as(state: State[Any]) -> NoReturn:
    """Ends the flow run. Had the flow returned such a state, Prefect would put a traceback in the run's log."""
    get_run_logger().error("%s", state.message)  # the run's page shows its log, and not its state's message
    with get_client(sync_client=True) as client:
        client.set_flow_run_state(UUID(flow_run.id), state, force=True)
    raise Abort


def _is_a_stop(state: State[Any]) -> bool:
    return state.is_paused() or state.is_cancelling() or state.is_cancelled()


def _is_cancelled() -> bool:
    with suppress(httpx.HTTPError, ObjectNotFound), get_client(sync_client=True) as client:
        state = client.read_flow_run(UUID(flow_run.id)).state
        return state is not None and (state.is_cancelling() or state.is_cancelled())
    return False
