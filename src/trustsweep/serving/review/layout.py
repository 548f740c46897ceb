"""Renders the pages' templates. Everything is escaped, and nothing may load from elsewhere."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape
from starlette.responses import HTMLResponse

from trustsweep.registry.database import Registry
from trustsweep.reports.wording.phrases import VERDICTS
from trustsweep.text.plain import clean, counted
from trustsweep.text.templating import TEMPLATES

ROOT = "/review"
FOLDER = TEMPLATES / "review"
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "font-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Visitor:
    """One request of a person who has signed in."""

    registry: Registry
    now: datetime
    query: dict[str, str]
    token: str
    """What their forms must send back."""
    name: str = ""
    """The one that they last gave with a decision."""
    form: dict[str, str] = field(default_factory=dict)
    beside_prefect: bool = False


def address(*path: str, **query: str | None) -> str:
    given = urlencode({key: value for key, value in query.items() if value})
    place = "/".join(quote(part, safe="") for part in path)
    return f"{ROOT}/{place}?{given}" if given else f"{ROOT}/{place}"


def page(name: str, visitor: Visitor | None, status: int = 200, **values: object) -> HTMLResponse:
    html = _environment().get_template(f"{name}.html").render({"cycle": None, "cycles": []} | values, visitor=visitor)
    return HTMLResponse(clean(html), status, HEADERS)


def _prose(text: str | None) -> Markup:
    """Names in backticks become code."""
    parts = (text or "").split("`")
    if len(parts) % 2 == 0:
        return escape(text)
    return Markup().join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts))


@cache
def _environment() -> Environment:
    jinja = Environment(
        loader=FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.filters.update(prose=_prose, counted=counted)
    jinja.globals.update(address=address, verdicts=VERDICTS)
    return jinja
