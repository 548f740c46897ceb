"""Jira Cloud."""

import json
from base64 import b64encode
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from trustsweep.cycle.tracker import TrackerSettings
from trustsweep.trackers import adf
from trustsweep.trackers.api import Api, page_numbers
from trustsweep.trackers.base import (
    CLOSING_LABELS,
    LABEL,
    Draft,
    Hidden,
    Issue,
    Refused,
    Status,
    Tracker,
    status_by_label,
)
from trustsweep.trackers.jira_workflow import meaning, transition_request
from trustsweep.web.credentials import credential

_FIELDS = "description,labels,status,resolution,assignee,issuelinks"
# Jira has no hidden text, so two plain paragraphs delimit the sweep's part, and the second holds the markers.
_BEGIN = "trustsweep rewrites what follows, down to its line of markers."
_END = "trustsweep markers:"
_IN_ENGLISH = {"Accept-Language": "en", "X-Force-Accept-Language": "true"}
"""Without these, built-in resolutions are named in the language of the token's account."""


class Jira(Tracker):
    """Jira's issues. A ref is the issue's numeric id, which a move to another project leaves as it is."""

    listing_lag = 300.0  # only the search index can list issues

    def __init__(self, settings: TrackerSettings) -> None:
        self._settings = settings
        self._root = str(settings.url).rstrip("/").removesuffix("/rest/api/3")
        self._key = str(settings.project).upper()
        login = b64encode(f"{credential(settings.user_env)}:{credential(settings.token_env)}".encode()).decode()
        self.api = Api(settings, f"{self._root}/rest/api/3", {"Authorization": f"Basic {login}"} | _IN_ENGLISH)

    def close(self) -> None:
        self.api.client.close()

    def fits(self, markdown: str) -> bool:
        # The limit of 32,767 counts the document's JSON.
        return len(json.dumps(adf.from_markdown(markdown))) <= 28_000

    def _check_access(self) -> None:
        # Other paths treat a bad token as an anonymous visitor, to whom every issue is hidden.
        self.api.call("GET", "myself")
        self.api.call("GET", f"project/{self._key}")

    @cached_property
    def _site(self) -> str:
        """Where people open issues. A scoped token works only through Atlassian's gateway, which has no pages."""
        if self._settings.site_url or "/ex/jira/" not in self._root:
            return (self._settings.site_url or self._root).rstrip("/")
        return str(self.api.call("GET", "serverInfo")["baseUrl"]).rstrip("/")

    def is_public(self) -> bool:
        """Asks the site as a stranger would. That the gateway turns a stranger away says nothing of the project."""
        self._check_access()
        if self._settings.site_url or urlsplit(self._site).hostname == urlsplit(self._root).hostname:
            return self.api.answers_anyone(f"{self._site}/rest/api/3/project/{self._key}")
        if self._settings.allow_public:
            return True
        raise Refused(f"cannot be shown to be private through the gateway. Add `site_url: {self._site}` to `tracker`.")

    def issues(self, *, open_only: bool = False, labelled: bool = True) -> Iterator[Issue]:
        terms = {f'project = "{self._key}"': True, f'labels = "{LABEL}"': labelled, "statusCategory != Done": open_only}
        jql = " AND ".join(term for term, wanted in terms.items() if wanted) + " ORDER BY created DESC"
        token = None
        for _ in page_numbers():
            page = self.api.call("GET", "search/jql", jql=jql, fields=_FIELDS, maxResults=100, nextPageToken=token)
            if not page["issues"]:
                self._check_access()
            yield from map(self._issue, page["issues"])
            if not (token := page.get("nextPageToken")):
                return

    def get(self, ref: str) -> Issue | None:
        data = self.api.call("GET", f"issue/{ref}", absent=(404,), fields=_FIELDS)
        if data is None:
            self._check_access()
            raise Hidden  # deleted, or behind a security level
        return self._issue(data)

    def _issue(self, data: Any) -> Issue:
        fields = data["fields"]
        nodes = (fields.get("description") or {}).get("content") or []
        end = _find(nodes, _END)
        markers = frozenset(() if end is None else adf.plain(nodes[end]).removeprefix(_END).split())
        links = [link for link in fields.get("issuelinks") or () if link["type"]["name"] == "Duplicate"]
        original = next((link["outwardIssue"]["id"] for link in links if "outwardIssue" in link), None)
        labels = frozenset(fields.get("labels") or ())
        status: Status = "open"
        if fields["status"]["statusCategory"]["key"] == "done":
            named = meaning((fields.get("resolution") or {}).get("name"), fields["status"]["name"])
            status = "duplicate" if original else named if named != "completed" else status_by_label(labels)
        url = f"{self._site}/browse/{data['key']}"
        original = original if status == "duplicate" else None
        return Issue(data["id"], url, status, markers, labels, bool(fields.get("assignee")), original, nodes)

    def create(self, draft: Draft) -> str:
        fields = {
            "project": {"key": self._key},
            "issuetype": {"name": self._settings.issue_type},
            "summary": draft.title,
            "description": _splice([], draft),
            "labels": ["-".join(label.split()) for label in draft.labels],
        }
        assignee = {"assignee": {"accountId": draft.assignee}} if draft.assignee else {}
        return str(self.api.call("POST", "issue", {"fields": fields | assignee})["id"])

    def edit(self, issue: Issue, draft: Draft) -> None:
        nodes = issue.body if isinstance(issue.body, list) else []
        self.api.call("PUT", f"issue/{issue.ref}", {"fields": {"description": _splice(nodes, draft)}})

    def set_status(self, issue: Issue, status: Status) -> None:
        offered = self.api.call("GET", f"issue/{issue.ref}/transitions", expand="transitions.fields")["transitions"]
        current = self.api.call("GET", f"issue/{issue.ref}")["fields"]
        request = transition_request(offered, status, current, self._settings.transition_fields, issue.url)
        # Workflows differ, and many have one way to close, so a label keeps the reason.
        changes = [{"remove": name} for name in issue.labels if status_by_label([name]) != "completed"]
        changes = [{"add": CLOSING_LABELS[status]}] if status in CLOSING_LABELS else changes
        if changes:
            self.api.call("PUT", f"issue/{issue.ref}", {"update": {"labels": changes}})
        self.api.call("POST", f"issue/{issue.ref}/transitions", request)

    def comment(self, issue: Issue, text: str) -> None:
        self.api.call("POST", f"issue/{issue.ref}/comment", {"body": adf.document(adf.from_markdown(text))})

    def comments(self, issue: Issue) -> Iterator[str]:
        newest = self.api.call("GET", f"issue/{issue.ref}/comment", orderBy="-created", maxResults=100)["comments"]
        return (adf.plain(each["body"]) for each in reversed(newest))


def _find(nodes: list[adf.Node], start: str) -> int | None:
    found = (n for n, node in enumerate(nodes) if node["type"] == "paragraph" and adf.plain(node).startswith(start))
    return next(found, None)


def _splice(nodes: list[adf.Node], draft: Draft) -> adf.Node:
    # A zero-width space keeps quoted text from passing for a delimiter.
    body = adf.from_markdown(draft.body.replace(_END, f"\u200b{_END}"))
    part = [adf.paragraph(_BEGIN), *body, adf.paragraph(" ".join([_END, *draft.markers]))]
    begin, end = _find(nodes, _BEGIN), _find(nodes, _END)
    if begin is None or end is None or end < begin:
        return adf.document([node for n, node in enumerate(nodes) if n not in (begin, end)] + part)
    return adf.document(nodes[:begin] + part + nodes[end + 1 :])
