"""Gitea and Forgejo, by where they differ from GitHub."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from trustsweep.cycle.tracker import TrackerSettings
from trustsweep.trackers.api import Api
from trustsweep.trackers.base import CLOSING_LABELS, LABEL, Issue, Pull, Status, status_by_label
from trustsweep.trackers.github import GitHub, as_pull


class Gitea(GitHub):
    PAGE: dict[str, Any] = {"limit": 50}
    listing_lag = 3.0

    def _connect(self, settings: TrackerSettings, headers: dict[str, str]) -> Api:
        return Api(settings, f"{str(settings.url).rstrip('/').removesuffix('/api/v1')}/api/v1", headers)

    def is_public(self) -> bool:
        return super().is_public() and not self._project.get("internal")

    def issues(self, *, open_only: bool = False, labelled: bool = True) -> Iterator[Issue]:
        # Filtering by a label that does not exist lists everything.
        listed = self._list(state="open" if open_only else "all", labels=LABEL if labelled else None, type="issues")
        return (issue for issue in listed if LABEL in issue.labels or not labelled)

    def _proves_deletion(self, status: int, ref: str) -> bool:
        """Gitea neither moves nor hides single issues, so one that is missing from a readable list was deleted."""
        listing = f"repos/{ref.rpartition('/')[0]}"
        return self.api.call("GET", listing, absent=(403, 404), limit=1, type="issues") is not None

    @cached_property
    def _label_ids(self) -> dict[str, int]:
        return {each["name"]: each["id"] for each in self.api.pages(f"{self._repo}/labels", **self.PAGE)}

    def _labels(self, names: tuple[str, ...]) -> list[Any]:
        """The ids of these labels, which are created if need be. One that the token may not create is left out."""
        for name in names:
            if name not in self._label_ids:
                # Forgotten first: were the reply lost, creating it again would make two.
                del self._label_ids
                self.api.call("POST", f"{self._repo}/labels", {"name": name, "color": "#b60205"}, absent=(403,))
        return [self._label_ids[name] for name in names if name in self._label_ids]

    def set_status(self, issue: Issue, status: Status) -> None:
        # There is no reason for closing, so a label stands for it.
        if status in CLOSING_LABELS and (ids := self._labels((CLOSING_LABELS[status],))):
            self.api.call("POST", f"repos/{issue.ref}/labels", {"labels": ids})
        for name in issue.labels if status == "open" else ():
            if status_by_label([name]) != "completed" and name in self._label_ids:
                self.api.call("DELETE", f"repos/{issue.ref}/labels/{self._label_ids[name]}")
        self.api.call("PATCH", f"repos/{issue.ref}", {"state": "open" if status == "open" else "closed"})

    def create_branch(self, branch: str) -> None:
        fields = {"new_branch_name": branch, "old_ref_name": self.default_branch()}
        self.api.call("POST", f"{self._repo}/branches", fields)

    def find_pull(self, branch: str) -> Pull | None:
        data = self.api.call("GET", f"{self._repo}/pulls/{self.default_branch()}/{branch}", absent=(404,))
        return as_pull(data) if data else None

    def open_pull(self, branch: str, title: str, body: str) -> None:
        super().open_pull(branch, f"WIP: {title}", body)
