"""Gives flows that are called from a shell a Prefect API to report to."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from trustsweep.cycle.reports import REVIEW_URL
from trustsweep.model.errors import TrustsweepError
from trustsweep.serving.process import Server, embedded_server, last_ui_port, serving
from trustsweep.serving.settings import BESIDE_UI, configure_prefect, silence_prefect


@contextmanager
def prefect_session() -> Iterator[None]:
    """Uses PREFECT_API_URL, else a running `serve`, else a server of its own. Enter it before importing a flow."""
    silence_prefect()  # what a person needs from a run is printed without Prefect's tracebacks
    configure_prefect()
    with ExitStack() as stack:
        if os.environ.get("PREFECT_API_URL"):
            require_api()
        else:
            stack.enter_context(connected_to(serving() or stack.enter_context(embedded_server())))
            stack.callback(flush)
        yield


@contextmanager
def connected_to(server: Server) -> Iterator[None]:
    """Points this process, and those that it starts, at the server."""
    from prefect import settings

    others = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    changes = {
        "PREFECT_API_URL": f"{server.url}/api",
        "PREFECT_API_AUTH_STRING": server.password,
        BESIDE_UI: "1",
        "no_proxy": ",".join(filter(None, [others, f"127.0.0.1:{server.port}"])),
    }
    # A server that lives for one sweep has a port that no link may name.
    if (port := last_ui_port()) and not os.environ.get(REVIEW_URL):
        changes[REVIEW_URL] = f"http://127.0.0.1:{port}/review"
    before = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ.update(changes)
    try:
        with settings.temporary_settings(
            {settings.PREFECT_API_URL: f"{server.url}/api", settings.PREFECT_API_AUTH_STRING: server.password}
        ):
            yield
    finally:
        for name in changes:
            del os.environ[name]
        os.environ.update(before)


def require_api() -> None:
    """Fails at once, and in words, where the API that the user named cannot be used."""
    from prefect.client.orchestration import get_client

    try:
        with get_client(sync_client=True) as client:
            client.read_flows(limit=1)  # Prefect Cloud has no `/admin/version`
    except Exception as error:
        raise TrustsweepError(
            f"The Prefect server at PREFECT_API_URL cannot be used ({type(error).__name__}). "
            "Check that it is up, and that PREFECT_API_AUTH_STRING holds its password (for Cloud, PREFECT_API_KEY)."
        ) from None


def flush() -> None:
    """Sends the task runs and logs that still wait in the background, before the server stops."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    # Under a running event loop, as in a notebook, these would only return coroutines.
    with ThreadPoolExecutor(1) as thread:
        for worker in (EventsWorker, APILogWorker):
            thread.submit(worker.drain_all, timeout=10).result()
