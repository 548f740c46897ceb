"""Shows long work on stderr."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from trustsweep.cli.frame import quiet


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: while bars are shown, rich puts itself in stderr's place.
        print(record.getMessage(), file=sys.stderr)


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    logger, handler = logging.getLogger("trustsweep"), _Lines()
    logger.propagate = False
    logger.setLevel(logging.ERROR if quiet() else logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def showing_progress() -> Iterator[Callable[[str, int, int], None]]:
    """Log lines, and on a terminal a bar for each agent that is being probed."""
    with logging_to_stderr():
        if quiet() or not sys.stderr.isatty():
            yield lambda agent_id, done, total: None
            return
        from rich.console import Console
        from rich.progress import Progress, TaskID

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
            shown: dict[str, TaskID] = {}

            def advance(agent_id: str, done: int, total: int) -> None:
                if agent_id not in shown:
                    shown[agent_id] = bars.add_task(agent_id)
                bars.update(shown[agent_id], completed=done, total=total, visible=done < total)

            yield advance
