"""Prefect's API and UI, with the review pages beside them. Run as a child process by `process.py`."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import uvicorn
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from trustsweep.serving.collector import spare_the_collector


def _no_collections(request: Request) -> Response:
    """Answers for Prefect's list of collections, which it would fetch from GitHub with no setting against that."""
    return JSONResponse({})


@contextmanager
def _with_review_pages(prefect: ASGIApp) -> Iterator[ASGIApp]:
    """Puts the review pages in front of Prefect's app, whose own CSRF check would refuse their forms."""
    from trustsweep.registry.database import open_registry  # a server for one sweep starts sooner without these
    from trustsweep.serving.review.routes import ReviewSite

    async def either(scope: Scope, receive: Receive, send: Send) -> None:
        is_ours = scope["type"] == "http" and scope["path"].startswith(("/review", "/reports/"))
        await (pages if is_ours else prefect)(scope, receive, send)

    with open_registry() as registry:
        pages = Router(ReviewSite(registry, os.environ["PREFECT_SERVER_API_AUTH_STRING"], beside_prefect=True).routes())
        yield either


def _stop_with_parent() -> None:
    # The parent holds the other end of this pipe, which closes however the parent ends.
    while os.read(sys.stdin.fileno(), 1):
        pass
    signal.raise_signal(signal.SIGTERM)


def main(port: int, ui: bool) -> None:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    spare_the_collector()
    from prefect.server.api.server import create_app

    prefect = create_app(ephemeral=not ui)
    prefect.router.routes.insert(0, Route("/api/collections/views/{view}", _no_collections))
    with _with_review_pages(prefect) if ui else nullcontext(prefect) as app:
        uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning", timeout_graceful_shutdown=3)


if __name__ == "__main__":
    main(int(sys.argv[1]), ui="--ui" in sys.argv)
