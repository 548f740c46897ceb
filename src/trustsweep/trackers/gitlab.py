"""GitLab, on gitlab.com or self-managed."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any
from urllib.parse import quote

from trustsweep.cycle.tracker import TrackerSettings
from trustsweep.trackers.api import Api
from trustsweep.trackers.base import (
    CLOSING_LABELS,
    LABEL,
    Draft,
    File,
    Forge,
    Hidden,
    Issue,
    Pull,
    Status,
    status_by_label,
)
from trustsweep.trackers.body import markers_in, splice
from trustsweep.web.credentials import credential

_MOVED_TO = re.compile(r"moved to ([\w./-]+)#(\d+)")
_MAX_MOVES = 5


class GitLab(Forge):
    """GitLab's issues and merge requests. A ref is `project number/issues/iid`."""

    def __init__(self, settings: TrackerSettings) -> None:
        root = (settings.url or "https://gitlab.com").rstrip("/").removesuffix("/api/v4")
        self._by_name = f"projects/{quote(str(settings.project), safe='')}"
        self.api = Api(settings, f"{root}/api/v4", {"PRIVATE-TOKEN": credential(settings.token_env)})

    def close(self) -> None:
        self.api.client.close()

    @cached_property
    def _project(self) -> Any:
        return self.api.call("GET", self._by_name)

    @property
    def _repo(self) -> str:
        """The project's path by number, since under an old name a project redirects reads and refuses writes."""
        return f"projects/{self._project['id']}"

    def is_public(self) -> bool:
        return self._project.get("visibility") not in ("private", "internal")

    def issues(self, *, open_only: bool = False, labelled: bool = True) -> Iterator[Issue]:
        query = {"state": "opened" if open_only else None, "labels": LABEL if labelled else None}
        listed = self.api.pages(f"{self._by_name}/issues", per_page=100, **query)
        return (_issue(each) for each in listed)

    def get(self, ref: str) -> Issue | None:
        """The issue where it is now, and never None: a deleted one gives the same 404 as a confidential one."""
        for _ in range(_MAX_MOVES):
            data = self.api.call("GET", f"projects/{ref}", absent=(404,))
            if data is None:
                break
            if not data.get("moved_to_id"):
                return _issue(data)
            # Only an administrator can look up `moved_to_id`, but a system note names the new place.
            notes = (note["body"] for note in self._notes(ref) if note.get("system"))
            moved = next(filter(None, map(_MOVED_TO.match, notes)), None)
            if moved is None:
                break
            project = moved[1] if "/" in moved[1] else f"{self._project['namespace']['full_path']}/{moved[1]}"
            ref = f"{quote(project, safe='')}/issues/{moved[2]}"
        raise Hidden

    def create(self, draft: Draft) -> str:
        description = splice("", replace(draft, body=_inert(draft.body)))
        fields = {"title": draft.title, "description": description, "labels": ",".join(draft.labels)}
        users = self.api.call("GET", "users", username=draft.assignee) if draft.assignee else []
        extra = {"confidential": True, "assignee_ids": [user["id"] for user in users]}
        return _issue(self.api.call("POST", f"{self._repo}/issues", fields | extra)).ref

    def edit(self, issue: Issue, draft: Draft) -> None:
        description = splice(str(issue.body), replace(draft, body=_inert(draft.body)))
        self.api.call("PUT", f"projects/{issue.ref}", {"description": description})

    def set_status(self, issue: Issue, status: Status) -> None:
        # There is no reason for closing, so a label stands for it.
        if status == "open":
            stale = ",".join(name for name in issue.labels if status_by_label([name]) != "completed")
            fields = {"state_event": "reopen", "remove_labels": stale}
        else:
            fields = {"state_event": "close", "add_labels": CLOSING_LABELS.get(status, "")}
        self.api.call("PUT", f"projects/{issue.ref}", {name: value for name, value in fields.items() if value})

    def comment(self, issue: Issue, text: str) -> None:
        self.api.call("POST", f"projects/{issue.ref}/notes", {"body": _inert(text)})

    def comments(self, issue: Issue) -> Iterator[str]:
        return (note["body"] for note in self._notes(issue.ref) if not note.get("system"))

    def _notes(self, ref: str) -> Iterator[Any]:
        return self.api.pages(f"projects/{ref}/notes", per_page=100, sort="asc")

    def default_branch(self) -> str:
        return str(self._project["default_branch"])

    def _file(self, path: str) -> str:
        return f"{self._repo}/repository/files/{quote(path, safe='')}"

    def read_file(self, path: str, branch: str) -> File | None:
        data = self.api.call("GET", self._file(path), absent=(404,), ref=branch)
        return File(b64decode(data["content"]), data["last_commit_id"]) if data else None

    def create_branch(self, branch: str) -> None:
        self.api.call("POST", f"{self._repo}/repository/branches", {"branch": branch, "ref": self.default_branch()})

    def write_file(self, path: str, branch: str, file: File, message: str) -> None:
        content = {"encoding": "base64", "content": b64encode(file.content).decode()}
        fields = {"branch": branch, "last_commit_id": file.revision, "commit_message": message}
        self.api.call("PUT", self._file(path), fields | content)

    def find_pull(self, branch: str) -> Pull | None:
        for each in self.api.pages(f"{self._repo}/merge_requests", source_branch=branch, state="all"):
            return Pull(each["web_url"], each["state"] if each["state"] in ("merged", "closed") else "open")
        return None

    def open_pull(self, branch: str, title: str, body: str) -> None:
        branches = {"source_branch": branch, "target_branch": self.default_branch()}
        fields = {"title": f"Draft: {title}", "description": _inert(body)}
        self.api.call("POST", f"{self._repo}/merge_requests", fields | branches)


def _inert(text: str) -> str:
    """Disarms lines that start with a slash, which older servers obey as quick actions even inside a code fence."""
    return re.sub(r"^([ \t]*)/", "\\1\u200b/", text, flags=re.MULTILINE)


def _issue(data: Any) -> Issue:
    body, labels = data.get("description") or "", frozenset(data.get("labels") or ())
    link = (data.get("_links") or {}).get("closed_as_duplicate_of") if data["state"] == "closed" else None
    original = link.rpartition("/projects/")[2] if link else None
    status: Status = "open" if data["state"] != "closed" else "duplicate" if original else status_by_label(labels)
    ref = f"{data['project_id']}/issues/{data['iid']}"
    return Issue(ref, data["web_url"], status, markers_in(body), labels, bool(data.get("assignees")), original, body)
