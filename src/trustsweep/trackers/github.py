"""GitHub, on github.com or Enterprise."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlsplit

from trustsweep.cycle.tracker import TrackerSettings
from trustsweep.trackers.api import Api
from trustsweep.trackers.base import (
    LABEL,
    Draft,
    File,
    Forbidden,
    Forge,
    Hidden,
    Issue,
    Pull,
    Refused,
    Status,
    status_by_label,
)
from trustsweep.trackers.body import markers_in, splice
from trustsweep.web.credentials import credential

_DUPLICATE_OF = re.compile(r"\s*duplicate of:? (?:([\w.-]+/[\w.-]+))?#(\d+)", re.IGNORECASE)
_ORIGINAL_QUERY = "query($id: ID!) { node(id: $id) { ... on Issue { duplicateOf { url } } } }"


class GitHub(Forge):
    """GitHub's issues and pulls. A ref is `owner/name/issues/number`, since an issue can move to another repository."""

    PAGE: dict[str, Any] = {"per_page": 100}

    def __init__(self, settings: TrackerSettings) -> None:
        self._repo = f"repos/{settings.project}"
        self.api = self._connect(settings, {"Authorization": f"Bearer {credential(settings.token_env)}"})

    def _connect(self, settings: TrackerSettings, headers: dict[str, str]) -> Api:
        root = settings.url or "https://github.com"
        host = urlsplit(root).hostname or ""
        if host in ("github.com", "www.github.com"):
            root = "https://api.github.com"
        # The hosted service allows 80 writes a minute, and asks for a second between them.
        hosted = f".{host}".endswith((".github.com", ".ghe.com"))
        headers["Accept"] = "application/vnd.github+json"
        return Api(settings, root, headers, seconds_between_writes=1 if hosted else 0)

    def close(self) -> None:
        self.api.client.close()

    @cached_property
    def _project(self) -> Any:
        return self.api.call("GET", self._repo)

    def is_public(self) -> bool:
        if self._project.get("has_issues") is False:
            raise Refused("has issues turned off. Turn them on in the repository's settings.")
        return not self._project.get("private")

    def issues(self, *, open_only: bool = False, labelled: bool = True) -> Iterator[Issue]:
        return self._list(state="open" if open_only else "all", labels=LABEL if labelled else None)

    def _list(self, **query: Any) -> Iterator[Issue]:
        # Never the search API, which lags and omits issues.
        listed = self.api.pages(f"{self._repo}/issues", **query, **self.PAGE)
        return (self._issue(each) for each in listed if not each.get("pull_request"))

    def get(self, ref: str) -> Issue | None:
        response = self.api.send("GET", f"repos/{ref}")
        if response.status_code in (404, 410):
            if self._proves_deletion(response.status_code, ref):
                return None
            raise Hidden
        issue = self._issue(data := self.api.read(response))
        if issue.status != "open" and (original := self._original(issue, data)):
            return replace(issue, status="duplicate", duplicate_of=original)
        return issue

    def _proves_deletion(self, status: int, ref: str) -> bool:
        """Whether the status shows a deletion. A hidden issue gives 404 too, and turned-off issues give 410."""
        repository = self.api.call("GET", f"repos/{ref.rsplit('/', 2)[0]}", absent=(404,)) if status == 410 else None
        return repository is not None and repository.get("has_issues") is not False

    def _original(self, issue: Issue, data: Any) -> str | None:
        if data.get("state_reason") == "duplicate":
            # Only GraphQL names the issue that was picked in the dialog, and older servers lack the field.
            with suppress(Refused, Forbidden, KeyError, TypeError):
                path = "../graphql" if self.api.client.base_url.path.endswith("/v3/") else "graphql"
                reply = self.api.call("POST", path, {"query": _ORIGINAL_QUERY, "variables": {"id": data["node_id"]}})
                return _ref(reply["data"]["node"]["duplicateOf"]["url"])
        comments = list(self.comments(issue)) if data.get("comments") else []
        for text in reversed(comments if issue.status == "duplicate" else comments[-1:]):
            if named := _DUPLICATE_OF.match(text):
                return f"{named[1] or issue.ref.rsplit('/', 2)[0]}/issues/{named[2]}"
        return None

    def _issue(self, data: Any) -> Issue:
        labels = frozenset(each if isinstance(each, str) else each["name"] for each in data.get("labels") or ())
        reason = data.get("state_reason")
        closed: Status = reason if reason in ("not_planned", "duplicate") else status_by_label(labels)
        body = data.get("body") or ""
        status: Status = "open" if data["state"] == "open" else closed
        url = data["html_url"]
        return Issue(_ref(url), url, status, markers_in(body), labels, bool(data.get("assignees")), body=body)

    def create(self, draft: Draft) -> str:
        fields = {"title": draft.title, "body": splice("", draft), "labels": self._labels(draft.labels)}
        assignees = {"assignees": [draft.assignee]} if draft.assignee else {}
        return _ref(self.api.call("POST", f"{self._repo}/issues", fields | assignees)["html_url"])

    def _labels(self, names: tuple[str, ...]) -> list[Any]:
        return list(names)

    def edit(self, issue: Issue, draft: Draft) -> None:
        self.api.call("PATCH", f"repos/{issue.ref}", {"body": splice(str(issue.body), draft)})

    def set_status(self, issue: Issue, status: Status) -> None:
        state, reason = ("open", "reopened") if status == "open" else ("closed", status)
        # `duplicate` wants the original's id, and Enterprise servers may not know it at all.
        fields = {"state": state, "state_reason": "not_planned" if reason == "duplicate" else reason}
        self.api.call("PATCH", f"repos/{issue.ref}", fields)

    def comment(self, issue: Issue, text: str) -> None:
        self.api.call("POST", f"repos/{issue.ref}/comments", {"body": text})

    def comments(self, issue: Issue) -> Iterator[str]:
        return (each.get("body") or "" for each in self.api.pages(f"repos/{issue.ref}/comments", **self.PAGE))

    def default_branch(self) -> str:
        return str(self._project["default_branch"])

    def read_file(self, path: str, branch: str) -> File | None:
        data = self.api.call("GET", f"{self._repo}/contents/{quote(path)}", absent=(404,), ref=branch)
        if not isinstance(data, dict) or data.get("encoding") != "base64":
            return None
        return File(b64decode(data["content"]), data["sha"])

    def create_branch(self, branch: str) -> None:
        head = self.api.call("GET", f"{self._repo}/git/ref/heads/{quote(self.default_branch())}")
        self.api.call("POST", f"{self._repo}/git/refs", {"ref": f"refs/heads/{branch}", "sha": head["object"]["sha"]})

    def write_file(self, path: str, branch: str, file: File, message: str) -> None:
        content = b64encode(file.content).decode()
        fields = {"branch": branch, "content": content, "sha": file.revision, "message": message}
        self.api.call("PUT", f"{self._repo}/contents/{quote(path)}", fields)

    def find_pull(self, branch: str) -> Pull | None:
        owner = self._project["owner"]["login"]
        return next(map(as_pull, self.api.pages(f"{self._repo}/pulls", head=f"{owner}:{branch}", state="all")), None)

    def open_pull(self, branch: str, title: str, body: str) -> None:
        fields = {"title": title, "body": body, "head": branch, "base": self.default_branch(), "draft": True}
        self.api.call("POST", f"{self._repo}/pulls", fields)


def _ref(url: str) -> str:
    owner, name, _, number = url.split("/")[-4:]
    return f"{owner}/{name}/issues/{number}"


def as_pull(data: Any) -> Pull:
    return Pull(data["html_url"], "merged" if data.get("merged_at") else data["state"])
