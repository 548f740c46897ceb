"""A snapshot in each format."""

import csv
import io
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import quote

from trustsweep.cycle.reports import Format, ReportSettings
from trustsweep.model.errors import InputError, Problem
from trustsweep.proposals.wording import prose
from trustsweep.reports import pdf
from trustsweep.reports.snapshot import NO_OWNER, Snapshot
from trustsweep.reports.typesetting import forget_layouts
from trustsweep.reports.view import Report
from trustsweep.reports.wording.report import report_of
from trustsweep.text.plain import shorten
from trustsweep.text.templating import render

SUFFIXES: dict[Format, str] = {"markdown": ".md", "pdf": ".pdf", "json": ".json", "csv": ".csv"}

_LONGEST_CELL = 32_000  # Excel's limit is 32,767


class Rendering:
    """One snapshot under one set of settings."""

    def __init__(self, snapshot: Snapshot, settings: ReportSettings) -> None:
        self.snapshot = snapshot if settings.transcripts else snapshot.without_transcripts()
        self.settings = settings

    @cached_property
    def report(self) -> Report:
        return report_of(self.snapshot, self.settings.title, summary=self.snapshot.is_large and bool(self.owners))

    @property
    def owners(self) -> list[str]:
        """The owners who get a report of their own beside this one."""
        snapshot, per_owner = self.snapshot, self.settings.per_owner
        if snapshot.owner or not (snapshot.is_large if per_owner is None else per_owner):
            return []
        # A large fleet's report is only a summary, so every agent must be in some other.
        has_strays = snapshot.is_large and snapshot.owners and not all(agent.owner for agent in snapshot.agents)
        return [*snapshot.owners, NO_OWNER] if has_strays else snapshot.owners

    def plain(self) -> "Rendering":
        """The same rendering with none of the user's own files, any of which may be broken."""
        return Rendering(self.snapshot, self.settings.model_copy(update={"logo": None, "templates": None}))

    def render(self, format_: Format) -> bytes:
        match format_:
            case "pdf":
                self._check_templates()
                if self.snapshot.owner or self.snapshot.is_large:  # one of many, or a long one
                    forget_layouts()
                return pdf.render(self.report, self.settings, self.snapshot.at)
            case "markdown":
                return self.text("report.md.j2").encode()
            case "json":
                return self.report.model_dump_json(indent=2).encode() + b"\n"
            case "csv":
                # Without the mark, Excel reads it as Windows-1252.
                return _csv(self.snapshot).encode("utf-8-sig")

    def text(self, template: str, **values: object) -> str:
        self._check_templates()
        helpers = {"prose": prose, "target": _link_target}
        return render(template, self.settings.templates, report=self.report, **helpers, **values)

    def _check_templates(self) -> None:
        if (folder := self.settings.templates) and not folder.is_dir():
            raise InputError(Problem(folder, "is not a folder. Check `reports.templates`."))


def _link_target(url: str) -> str:
    """The URL with nothing in it that could end a Markdown link or a table's cell."""
    return quote(url, safe=":/?#&=%+@,;")


_COLUMNS = (
    *("run_id", "agent", "owner", "verdict", "lineage", "state", "change", "first_found", "severity", "origin", "rule"),
    *("title", "dimension", "owasp", "location", "judged", "evidence", "consequence", "suggested_fix", "issue_url"),
)


def _csv(snapshot: Snapshot) -> str:
    file = io.StringIO()
    csv.writer(file, quoting=csv.QUOTE_ALL).writerows([_COLUMNS, *(map(_cell, row) for row in _findings(snapshot))])
    return file.getvalue()


def _findings(snapshot: Snapshot) -> Iterator[tuple[object, ...]]:
    owned = [(agent, fault) for agent in snapshot.agents for fault in agent.causes]
    for agent, fault in sorted(owned, key=lambda each: (not each[1].is_open, -each[1].severity.rank)):
        first_found = fault.opened_at and fault.opened_at.date()
        for each in fault.findings:
            yield (
                *(snapshot.run_id, agent.id, agent.owner, agent.verdict, fault.id, fault.state, fault.change),
                *(
                    first_found,
                    each.severity,
                    fault.origin,
                    each.rule,
                    each.title,
                    each.dimension,
                    " ".join(each.owasp),
                ),
                *(each.location, "yes" if fault.judged else "no", each.evidence, each.consequence, each.suggested_fix),
                fault.issue and fault.issue.url,
            )


def _cell(value: object) -> str:
    """The value as a CSV cell that no spreadsheet will run as a formula."""
    text = shorten("" if value is None else str(value), _LONGEST_CELL)
    return (
        f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")) else text
    )
