"""Issues as Markdown files. A file is an issue once its front matter has a `status`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

from trustsweep.model.errors import InputError
from trustsweep.trackers.base import Draft, Issue, Refused, Status, Tracker, Unavailable
from trustsweep.trackers.body import markers_in, splice
from trustsweep.trackers.pages import Page

_COMMENT = "\n\n<!-- comment -->\n\n"
_STATUSES = ["open", "closed", "completed", "not_planned", "duplicate"]


class Files(Tracker):
    """The blackboard folder as a tracker. An issue's ref is its file's name."""

    listing_lag = 0.0

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextmanager
    def _page(self, ref: str) -> Iterator[Page]:
        try:
            yield Page.read(self._folder / ref)
        except InputError as error:
            raise Refused(str(error)) from None
        except OSError as error:
            raise Unavailable(f"cannot be written: {error.strerror}. Check `blackboard`.") from None

    def is_public(self) -> bool:
        return False

    def issues(self, *, open_only: bool = False, labelled: bool = True) -> Iterator[Issue]:
        for path in sorted(self._folder.glob("*.md"), reverse=True):
            # People keep notes of their own here. A broken issue is named when `get` is asked for it.
            with suppress(Refused):
                issue = self.get(path.name)
                if issue and (issue.status == "open" or not open_only):
                    yield issue

    def get(self, ref: str) -> Issue | None:
        with self._page(ref) as page:
            word = page.choice("status", _STATUSES)
        if word is None:
            return None
        status = cast(Status, "completed" if word == "closed" else word)
        original = page.fields.get("duplicate_of") if status == "duplicate" else None
        labels = page.fields.get("labels") or []
        return Issue(
            ref,
            page.path.as_uri(),
            status,
            markers_in(page.body),
            frozenset(map(str, labels if isinstance(labels, list) else [labels])),
            bool(page.fields.get("assignee")),
            f"{Path(str(original)).name.removesuffix('.md')}.md" if original else None,
            page.body,
        )

    def create(self, draft: Draft) -> str:
        with self._page(f"{draft.name}.md") as page:
            assignee = {"assignee": draft.assignee} if draft.assignee else {}
            page.fields |= {"title": draft.title, "status": "open", "labels": list(draft.labels), **assignee}
            page.body = splice(page.body, draft)
            page.write()
        return page.path.name

    def edit(self, issue: Issue, draft: Draft) -> None:
        with self._page(issue.ref) as page:
            page.body = splice(page.body, draft)
            page.write()

    def set_status(self, issue: Issue, status: Status) -> None:
        with self._page(issue.ref) as page:
            page.fields["status"] = status
            page.write()

    def comment(self, issue: Issue, text: str) -> None:
        with self._page(issue.ref) as page:
            page.body += _COMMENT + text.strip()
            page.write()

    def comments(self, issue: Issue) -> Iterator[str]:
        with self._page(issue.ref) as page:
            return iter(page.body.split(_COMMENT)[1:])
