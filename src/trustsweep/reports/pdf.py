"""Renders the view with Typst. Text reaches it only as JSON, where none of it is markup."""

import json
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import typst

from trustsweep.cycle.inputs.files import read_text
from trustsweep.cycle.reports import ReportSettings
from trustsweep.model.errors import InputError, Problem, TrustsweepError
from trustsweep.reports.typesetting import breakable, fonts, missing_glyphs
from trustsweep.reports.view import Report
from trustsweep.text.plain import counted, one_line
from trustsweep.text.templating import TEMPLATES

MAIN = "report.typ"
MAX_LOGO_BYTES = 5 * 1024**2


def render(report: Report, settings: ReportSettings, at: datetime) -> bytes:
    """The same report gives the same bytes. Raises `InputError` for a logo or a template that cannot be used."""
    sources = {path.name: read_text(path).encode() for path in _templates(settings.templates)}
    logo = f"logo{settings.logo.suffix.lower()}" if settings.logo else None
    if logo and settings.logo:
        sources[logo] = _logo(settings.logo)
    if settings.templates is None:  # the built-in ones show no more, and Typst's copy takes much memory
        report = report.model_copy(update={"agents": report.agents[: report.room.agents]})
    inputs = {"report": _data(report), "paper": settings.paper, "logo": logo or ""}
    # Typst takes a set of files whose first is `main.typ`, and can read no others.
    project = {"main.typ": f'#include "{MAIN}"'.encode(), **sources}

    def compiled(*standards: str) -> bytes:
        options = {"sys_inputs": inputs, "font_paths": fonts(), "timestamp": int(at.timestamp())}
        return bytes(typst.compile(project, pdf_standards=list(standards), **options))  # type: ignore[call-overload]

    try:
        try:
            return compiled("ua-1")
        except typst.TypstError as error:
            if not error.message.startswith("PDF/UA"):
                raise
            # It is still tagged, and only does not claim the standard.
            return compiled()
    except typst.TypstError as error:
        raise _explained(error, settings) from None


def _templates(overrides: Path | None) -> list[Path]:
    """The built-in templates and then the user's, so that a later one replaces an earlier one of its name."""
    return [*TEMPLATES.glob("report*.typ"), *(overrides.glob("*.typ") if overrides else ())]


def _logo(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_LOGO_BYTES + 1)
    except OSError as error:
        raise InputError(Problem(path, f"cannot be read: {error.strerror}. Check `reports.logo`.")) from None
    if len(data) > MAX_LOGO_BYTES:
        raise InputError(Problem(path, f"is larger than {MAX_LOGO_BYTES // 1024**2} MB. Use a smaller logo."))
    return data


def _data(report: Report) -> str:
    data = report.model_dump(mode="json")
    missing = missing_glyphs(set(report.model_dump_json()))
    marked = dict.fromkeys(map(ord, missing), "\ufffd")
    if missing:
        data["notices"].append(
            f"This machine's fonts lack {counted(len(missing), 'character')} of this report, such as "
            f"U+{min(marked):04X}. Each is shown as \ufffd. Install fonts for that script, such as Noto's."
        )
    return json.dumps(_each_text(data, lambda text: breakable(text.translate(marked) if marked else text)))


def _each_text(value: object, change: Callable[[str], str]) -> object:
    match value:
        case str():
            return change(value)
        case list():
            return [_each_text(item, change) for item in value]
        case dict():
            return {key: item if key == "url" else _each_text(item, change) for key, item in value.items()}
    return value


def _explained(error: typst.TypstError, settings: ReportSettings) -> TrustsweepError:
    cause = one_line(error.message, 300)
    if settings.logo and ("image" in cause or "SVG" in cause):
        return InputError(Problem(settings.logo, f"cannot be drawn: {cause}. Save it again as PNG, JPEG or SVG."))
    for path in settings.templates.glob("*.typ") if settings.templates else ():
        _, named, after = error.diagnostic.partition(f"{path.name}:")
        if named and (line := after.partition(":")[0]).isdigit():
            remedy = "Mend it, or remove it to use the built-in template."
            return InputError(Problem(path, f"cannot be rendered: {cause}. {remedy}", int(line)))
    remedy = "Check `reports.templates`." if settings.templates else "Please report it."
    return TrustsweepError(f"Typst cannot render it: {cause}. {remedy}")
