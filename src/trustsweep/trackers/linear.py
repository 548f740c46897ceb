"""Linear, through its GraphQL API."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from trustsweep.cycle.tracker import TrackerSettings
from trustsweep.trackers.api import Api, page_numbers
from trustsweep.trackers.base import LABEL, Draft, Forbidden, Hidden, Issue, Refused, Status, Tracker, TrackerError
from trustsweep.trackers.body import VISIBLE, markers_in, splice
from trustsweep.web.credentials import credential

_STATUSES: dict[str, Status] = {"completed": "completed", "canceled": "not_planned", "duplicate": "duplicate"}
"""By the type of an issue's state. Every other type is open."""
_STATE_TYPES = {
    "open": ("unstarted", "backlog", "triage", "started"),
    "completed": ("completed",),
    "not_planned": ("canceled",),
    "duplicate": ("duplicate", "canceled"),
}
"""The types of state that can stand for each status, the fittest first."""
_HTTP_STATUSES = {"authentication error": 401, "forbidden": 403, "ratelimited": 429, "internal error": 500}
"""What other APIs would answer for each type of error. Linear answers 200 or 400 for all of them."""

_FIELDS = "id url description trashed state { type } assignee { id } labels { nodes { name } }"
_PAGE = "pageInfo { hasNextPage endCursor }"
_TEAM = "query Team($key: String!) { teams(filter: {key: {eq: $key}}) { nodes { id } } }"
_ISSUES = f"""query Issues($filter: IssueFilter!, $after: String) {{
  issues(filter: $filter, first: 50, after: $after, orderBy: createdAt, includeArchived: true) {{
    nodes {{ {_FIELDS} }} {_PAGE} }} }}"""
_ISSUE = f"""query Issue($id: String!) {{
  issue(id: $id) {{ {_FIELDS} relations {{ nodes {{ type relatedIssue {{ id }} }} }} }} }}"""
_WORKFLOW = """query Workflow($id: String!) {
  issue(id: $id) { archivedAt team { states { nodes { id type position } } } } }"""
_LABEL = """query Label($name: String!, $team: ID!) {
  issueLabels(filter: {name: {eqIgnoreCase: $name}, or: [{team: {null: true}}, {team: {id: {eq: $team}}}]}) {
    nodes { id } } }"""
_USER = """query User($name: String!) {
  users(filter: {or: [{email: {eqIgnoreCase: $name}}, {displayName: {eqIgnoreCase: $name}}]}) { nodes { id } } }"""
_COMMENTS = f"""query Comments($filter: CommentFilter!, $after: String) {{
  comments(filter: $filter, first: 100, after: $after, includeArchived: true) {{
    nodes {{ body createdAt }} {_PAGE} }} }}"""
_ADD_LABEL = """mutation AddLabel($input: IssueLabelCreateInput!) {
  issueLabelCreate(input: $input) { issueLabel { id } } }"""
_CREATE = "mutation Create($input: IssueCreateInput!) { issueCreate(input: $input) { issue { id } } }"
_UPDATE = "mutation Update($id: String!, $input: IssueUpdateInput!) { issueUpdate(id: $id, input: $input) { success } }"
_UNARCHIVE = "mutation Unarchive($id: String!) { issueUnarchive(id: $id) { success } }"
_COMMENT = "mutation Comment($input: CommentCreateInput!) { commentCreate(input: $input) { success } }"


class Linear(Tracker):
    """Linear's issues. A ref is the issue's UUID, which a move to another team leaves as it is."""

    def __init__(self, settings: TrackerSettings) -> None:
        self._key = str(settings.project).upper()
        token = credential(settings.token_env)
        root = (settings.url or "https://api.linear.app").rstrip("/").removesuffix("/graphql")
        self.api = Api(settings, root, {"Authorization": f"Bearer {token}" if "_oauth_" in token else token})

    def close(self) -> None:
        self.api.client.close()

    def _ask(self, query: str, **variables: object) -> Any:
        """The value of the query's one field."""
        response = self.api.send("POST", "graphql", {"query": query, "variables": variables})
        with suppress(ValueError):
            for error in response.json().get("errors") or ():
                raise self._failure(error)
        (value,) = self.api.read(response)["data"].values()
        if value.get("success") is False:
            raise Refused("did not make the change.")
        return value

    def _failure(self, error: dict[str, Any]) -> TrackerError:
        details = error.get("extensions") or {}
        said = f"{error['message']} {details.get('userPresentableMessage', '')}"
        if re.match(r"Entity not found\b.*\bIssue\b", said):
            return Hidden()
        kind = details.get("type") or details.get("code", "").lower().replace("_", " ")
        return self.api.failure(_HTTP_STATUSES.get(kind, 400), said)

    def _pages(self, query: str, wanted: dict[str, object]) -> Iterator[Any]:
        after = None
        for _ in page_numbers():
            page = self._ask(query, filter=wanted, after=after)
            yield from page["nodes"]
            if not page["pageInfo"]["hasNextPage"]:
                return
            after = page["pageInfo"]["endCursor"]

    @cached_property
    def _team(self) -> str:
        if not (teams := self._ask(_TEAM, key=self._key)["nodes"]):
            raise Refused(f"has no team {self._key} that the token can see. Check the tracker's `project`.")
        return str(teams[0]["id"])

    def is_public(self) -> bool:
        """Never: even a team that Linear calls public is open only to its workspace."""
        _ = self._team  # names a team that does not exist
        return False

    def issues(self, *, open_only: bool = False, labelled: bool = True) -> Iterator[Issue]:
        wanted: dict[str, object] = {"team": {"key": {"eq": self._key}}}
        if labelled:
            wanted["labels"] = {"some": {"name": {"eqIgnoreCase": LABEL}}}
        if open_only:
            wanted["state"] = {"type": {"nin": list(_STATUSES)}}
        return (_issue(each) for each in self._pages(_ISSUES, wanted) if not each["trashed"])

    def get(self, ref: str) -> Issue | None:
        data = self._ask(_ISSUE, id=ref)
        return None if data["trashed"] else _issue(data)

    def create(self, draft: Draft) -> str:
        fields = {"teamId": self._team, "title": draft.title, "description": splice("", draft, VISIBLE)}
        labels = {"labelIds": [label for name in draft.labels if (label := self._label_id(name))]}
        users = self._ask(_USER, name=draft.assignee)["nodes"] if draft.assignee else []
        assignee = {"assigneeId": users[0]["id"]} if users else {}
        return str(self._ask(_CREATE, input=fields | labels | assignee)["issue"]["id"])

    def _label_id(self, name: str) -> str | None:
        """The id of the label, which is created if need be. None where the token may not create it."""
        if known := self._ask(_LABEL, name=name, team=self._team)["nodes"]:
            return str(known[0]["id"])
        with suppress(Forbidden):
            return str(self._ask(_ADD_LABEL, input={"name": name, "teamId": self._team})["issueLabel"]["id"])
        return None

    def edit(self, issue: Issue, draft: Draft) -> None:
        self._ask(_UPDATE, id=issue.ref, input={"description": splice(str(issue.body), draft, VISIBLE)})

    def set_status(self, issue: Issue, status: Status) -> None:
        data = self._ask(_WORKFLOW, id=issue.ref)
        states = sorted(data["team"]["states"]["nodes"], key=lambda state: state["position"])
        fitting = [state["id"] for kind in _STATE_TYPES[status] for state in states if state["type"] == kind]
        if not fitting:
            raise Refused(f"has no state of the type {_STATE_TYPES[status][0]} for {issue.url}.")
        # Linear archives an issue some months after it was closed.
        if status == "open" and data["archivedAt"]:
            self._ask(_UNARCHIVE, id=issue.ref)
        self._ask(_UPDATE, id=issue.ref, input={"stateId": fitting[0]})

    def comment(self, issue: Issue, text: str) -> None:
        self._ask(_COMMENT, input={"issueId": issue.ref, "body": text})

    def comments(self, issue: Issue) -> Iterator[str]:
        found = self._pages(_COMMENTS, {"issue": {"id": {"eq": issue.ref}}})
        return (each["body"] for each in sorted(found, key=lambda each: each["createdAt"]))


def _issue(data: Any) -> Issue:
    body, status = data["description"] or "", _STATUSES.get(data["state"]["type"], "open")
    relations = data["relations"]["nodes"] if "relations" in data and status != "open" else ()
    original = next((each["relatedIssue"]["id"] for each in relations if each["type"] == "duplicate"), None)
    return Issue(
        ref=data["id"],
        url=data["url"],
        status="duplicate" if original else status,
        markers=markers_in(body, VISIBLE),
        labels=frozenset(each["name"] for each in data["labels"]["nodes"]),
        assigned=bool(data["assignee"]),
        duplicate_of=original,
        body=body,
    )
