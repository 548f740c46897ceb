"""The pages' addresses, and what stands before every one of them: the sign-in, and the check of a form's origin."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime
from urllib.parse import parse_qsl, unquote

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from trustsweep.model.errors import TrustsweepError
from trustsweep.registry.database import Registry
from trustsweep.reports.typesetting import FONT_FOLDER
from trustsweep.serving.review import forms, pages
from trustsweep.serving.review.layout import FOLDER, ROOT, Visitor, address, page
from trustsweep.serving.review.sign_in import COOKIE, Sessions, is_from_elsewhere
from trustsweep.text.failures import explain
from trustsweep.text.plain import clean

logger = logging.getLogger(__name__)

LARGEST_FORM = 16 * 1024

_Handler = Callable[..., Response]
_SHOWN: dict[str, _Handler] = {
    f"{ROOT}/": pages.fleet,
    f"{ROOT}/agents/{{agent_id}}": pages.agent,
    f"{ROOT}/faults/{{lineage_id}}": pages.fault,
    f"{ROOT}/due": pages.due,
    f"{ROOT}/proposals": pages.waiting_proposals,
    f"{ROOT}/proposals/{{proposal_id}}": pages.proposal,
    f"{ROOT}/runs": pages.runs,
    f"{ROOT}/runs/{{run_id}}.pdf": pages.pdf,
    f"{ROOT}/runs/{{run_id}}": pages.past_run,
    f"{ROOT}/compare": pages.comparison,
    "/reports/{run_id}.pdf": pages.pdf,
}
_POSTED: dict[str, _Handler] = {
    f"{ROOT}/faults/{{lineage_id}}": forms.decide_on_fault,
    f"{ROOT}/proposals/{{proposal_id}}": forms.decide_on_proposal,
}


class ReviewSite:
    """The routes of the review pages, for Prefect's server or for one of their own."""

    def __init__(self, registry: Registry, password: str, *, beside_prefect: bool = False) -> None:
        self._registry, self._sessions, self._beside_prefect = registry, Sessions(password), beside_prefect

    def routes(self) -> list[BaseRoute]:
        return [
            Route(ROOT, lambda request: RedirectResponse(address())),
            Mount(f"{ROOT}/static", StaticFiles(directory=FOLDER / "static")),
            Mount(f"{ROOT}/fonts", StaticFiles(directory=FONT_FOLDER)),
            Route(f"{ROOT}/sign-in", self._sign_in, methods=["POST"]),
            self._guarded(f"{ROOT}/sign-out", _sign_out, "POST"),
            *(self._guarded(path, handler, "GET") for path, handler in _SHOWN.items()),
            *(self._guarded(path, handler, "POST") for path, handler in _POSTED.items()),
            self._guarded(f"{ROOT}/{{rest:path}}", _not_found, "GET"),
        ]

    def _guarded(self, path: str, handler: _Handler, method: str) -> Route:
        async def endpoint(request: Request) -> Response:
            sessions, is_a_form = self._sessions, method == "POST"
            if not sessions.is_signed_in(request) and (is_a_form or not sessions.has_password_header(request)):
                return self._sign_in_page(request, f"{request.url.path}?{request.url.query}".rstrip("?"))
            form = await _form_of(request) if is_a_form else {}
            if form is None:
                return page("error", None, 413, message="That is too long. Go back, and shorten it.")
            if is_a_form and not sessions.is_own_form(request, form.get("token", "")):
                message = "That form is out of date, or from another site. Nothing was changed. Load the page again."
                return page("error", None, 403, message=message)
            visitor = Visitor(
                self._registry,
                datetime.now(UTC),
                query={key: clean(value) for key, value in request.query_params.items()},
                token=sessions.form_token(request),
                name=unquote(request.cookies.get(forms.NAME_COOKIE, "")),
                form=form,
                beside_prefect=self._beside_prefect,
            )
            return await run_in_threadpool(_answer, handler, visitor, *map(clean, request.path_params.values()))

        return Route(path, endpoint, methods=[method])

    async def _sign_in(self, request: Request) -> Response:
        form = await _form_of(request) or {}
        wanted = form.get("next", "")
        wanted = wanted if wanted.startswith((f"{ROOT}/", "/reports/")) else address()
        if is_from_elsewhere(request) or not self._sessions.is_password(form.get("password", "")):
            return self._sign_in_page(request, wanted, refused=True)
        response = RedirectResponse(wanted, 303)
        self._sessions.start(request, response)
        return response

    def _sign_in_page(self, request: Request, wanted: str, *, refused: bool = False) -> Response:
        response = page("sign_in", None, 401, wanted=wanted, refused=refused, beside_prefect=self._beside_prefect)
        # A browser would answer the challenge with a form of its own.
        if "text/html" not in request.headers.get("Accept", ""):
            response.headers["WWW-Authenticate"] = 'Basic realm="trustsweep"'
        return response


def _sign_out(visitor: Visitor) -> Response:
    response = page("signed_out", None)
    response.delete_cookie(COOKIE)
    return response


def _not_found(visitor: Visitor, path: str) -> Response:
    raise TrustsweepError("There is no such page.")


async def _form_of(request: Request) -> dict[str, str] | None:
    """The form's fields, or None where it is too large."""
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > LARGEST_FORM:
            return None
    return dict(parse_qsl(body.decode(errors="replace")))


def _answer(handler: _Handler, visitor: Visitor, *path_values: str) -> Response:
    try:
        return handler(visitor, *path_values)
    except TrustsweepError as error:
        return page("error", visitor, 404, message=str(error))
    except Exception as error:
        logger.error("%s", explain(error))
        return page("error", visitor, 500, message=explain(error))
