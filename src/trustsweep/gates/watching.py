"""Follows a run to its end, and drives it whenever no other watcher does."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from trustsweep.gates.access import NoAccess, access_to, restored
from trustsweep.gates.profile import Profile
from trustsweep.gates.views import Progress, progress_of
from trustsweep.model.errors import TrustsweepError
from trustsweep.registry import gates as store
from trustsweep.registry.database import Registry
from trustsweep.registry.locks import Busy, is_held, lock

Drive = Callable[[Callable[[], bool]], object]
"""Works on the run until it has ended, or until its argument says to stop."""

POLL_SECONDS = 0.5
STOP_SECONDS = 20


def driver_lock(run_id: str) -> str:
    return f"gate run {run_id}"


def is_unattended(registry: Registry, seen: Progress) -> bool:
    return not (seen.has_ended or seen.row.dispatched_at or is_held(registry, driver_lock(seen.row.id)))


def watch(
    registry: Registry, run_id: str, drive: Drive, *, interval: float, timeout: float | None
) -> Iterator[Progress]:
    """Yields at each change, and last of all the run's end."""
    deadline = time.monotonic() + (timeout or math.inf)
    yield (last := progress_of(registry, run_id))
    if last.has_ended:
        return
    driver = _Driver(registry, run_id, drive)
    driver.start()
    try:
        while not last.has_ended:
            if driver.error:
                raise driver.error
            if (left := deadline - time.monotonic()) <= 0:
                raise TrustsweepError(f"Timed out while the run is {last.row.status}. `run watch {run_id}` resumes it.")
            driver.join(min(interval, left))
            seen = progress_of(registry, run_id)
            if (seen.row.status, seen.counts) != (last.row.status, last.counts):
                yield (last := seen)
    finally:
        driver.stopping.set()
        # A run that has not started has nothing to wind up, and its Prefect server ends with this process.
        driver.join(STOP_SECONDS if last.row.started_at else POLL_SECONDS)


class _Driver(threading.Thread):
    """Executes the run in a thread, so that the watch keeps to its interval and its timeout."""

    def __init__(self, registry: Registry, run_id: str, drive: Drive) -> None:
        super().__init__(daemon=True)
        self._registry, self._run_id, self._drive = registry, run_id, drive
        self.stopping = threading.Event()
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            while store.load_run(self._registry, self._run_id).status not in store.ENDED:
                with suppress(Busy), lock(self._registry, driver_lock(self._run_id)):
                    if self._has_access():
                        self._drive(self.stopping.is_set)
                        return
                if self.stopping.wait(POLL_SECONDS):
                    return
        except Exception as error:
            self.error = error

    def _has_access(self) -> bool:
        """Whether this process has the run's keys. A pool's workers may have some that it lacks."""
        run = store.load_run(self._registry, self._run_id)
        profile = Profile.model_validate(run.profile)
        try:
            access_to(profile, restored(profile, run.profile_file))
        except NoAccess:
            if not run.dispatched_at:
                raise
            return False
        return True
