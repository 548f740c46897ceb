"""A Jira Cloud on loopback, with the limits and oddities that its users report."""

import json
from base64 import b64encode
from collections import defaultdict
from itertools import count

from tests.support.mock_api import TOKEN_ENV, MockApi, Reply, route

USER, USER_ENV = "sweep@example.test", "TRACKER_USER"
ISSUE = r"/rest/api/3/issue/(\d+)"
STATUSES = {"11": ("To Do", "new"), "21": ("In Progress", "indeterminate"), "31": ("Done", "done")}
BLOCKS = {"doc", "paragraph", "heading", "codeBlock", "bulletList", "orderedList", "listItem"}


def _status(transition):
    name, category = STATUSES[transition]
    return {"name": name, "statusCategory": {"key": category}}


def _is_valid(node):
    if node.get("type") == "text":
        return bool(node["text"])
    return node.get("type") in BLOCKS and all(map(_is_valid, node["content"]))


def _checked(document):
    if not isinstance(document, dict) or document.get("version") != 1 or not _is_valid(document):
        raise Reply(400, {"errorMessages": ["INVALID_INPUT"]})
    if len(json.dumps(document, separators=",:", ensure_ascii=False)) > 32_767:
        raise Reply(400, {"errorMessages": ["CONTENT_LIMIT_EXCEEDED"]})
    return document


def _text(node):
    return node.get("text", "") + "".join(map(_text, node.get("content", ()))) + ("" if "text" in node else "\n")


class MockJira(MockApi):
    def __init__(self):
        super().__init__()
        self.issues, self.comments = {}, defaultdict(list)
        self.private = True
        self.lagging = False
        self._numbers = count(10001)

    @property
    def settings(self):
        return {"kind": "jira", "url": self.url, "project": "SEC", "token_env": TOKEN_ENV, "user_env": USER_ENV}

    def open_issue(self, title="By a person"):
        number = next(self._numbers)
        fields = {"summary": title, "description": None, "labels": [], "status": _status("11"), "resolution": None}
        self.issues[number] = {"id": str(number), "key": f"SEC-{number - 10000}", "fields": fields}
        return number

    def close(self, number, reason="completed"):
        name = {"completed": "Done", "not_planned": "Won't Do", "duplicate": "Duplicate"}[reason]
        self.issues[number]["fields"] |= {"status": _status("31"), "resolution": {"name": name}}

    def reopen(self, number):
        self.issues[number]["fields"] |= {"status": _status("11"), "resolution": None}

    def label(self, number, name):
        self.issues[number]["fields"]["labels"].append(name)

    def append_to_body(self, number, text):
        paragraph = {"type": "paragraph", "content": [{"type": "text", "text": text}]}
        self.issues[number]["fields"]["description"]["content"].append(paragraph)

    def delete(self, number):
        del self.issues[number]

    def move(self, number):
        self.issues[number]["key"] = "OPS-9"
        return number

    def mark_duplicate(self, number, original):
        self.close(number, "duplicate")
        link = {"type": {"name": "Duplicate"}, "outwardIssue": {"id": str(original)}}
        self.issues[number]["fields"]["issuelinks"] = [link]

    def numbers(self):
        return list(self.issues)

    def is_open(self, number):
        return self.issues[number]["fields"]["status"]["name"] != "Done"

    def body(self, number):
        return _text(self.issues[number]["fields"]["description"] or {})

    def said(self, number):
        return [_text(each) for each in self.comments[number]]

    def authorize(self, request):
        """A bad token makes an anonymous visitor, who is told of no error but sees nothing."""
        if request.headers.get("Authorization") == f"Basic {b64encode(f'{USER}:{self.token}'.encode()).decode()}":
            return
        if request.path.endswith("/myself"):
            raise Reply(401, "Client must be authenticated to access this resource.")
        if request.path.endswith("/search/jql"):
            raise Reply(200, {"issues": [], "isLast": True})
        if self.private or request.method != "GET":
            raise Reply(404, {"errorMessages": ["It does not exist, or you do not have permission to see it."]})

    def _find(self, number):
        if int(number) not in self.issues:
            raise Reply(404, {"errorMessages": ["Issue does not exist"]})
        return self.issues[int(number)]

    @route("GET", "/rest/api/3/(?:myself|project/SEC)")
    def _exists(self, request):
        return Reply(200, {})

    @route("GET", "/rest/api/3/search/jql")
    def _search(self, request):
        jql, start = request.query["jql"], int(request.query.get("nextPageToken", 0))
        found = [
            each | {"fields": {name: each["fields"].get(name) for name in request.query["fields"].split(",")}}
            for number, each in reversed(self.issues.items())
            if each["key"].startswith("SEC-")
            and not self.lagging
            and ("labels" not in jql or "trustsweep" in each["fields"]["labels"])
            and ("statusCategory != Done" not in jql or self.is_open(number))
        ]
        end = start + self.page_size
        return Reply(200, {"issues": found[start:end]} | ({"nextPageToken": str(end)} if end < len(found) else {}))

    @route("POST", "/rest/api/3/issue")
    def _create(self, request):
        fields = request.body["fields"]
        _checked(fields["description"])
        unknown = fields.get("assignee") not in (None, {"accountId": "ada"})
        if unknown or len(fields["summary"]) > 255 or any(" " in label for label in fields["labels"]):
            return Reply(400, {"errors": {"field": "is not valid"}})
        issue = self.issues[self.open_issue()]
        issue["fields"] |= fields
        return Reply(201, {"id": issue["id"], "key": issue["key"]})

    @route("GET", ISSUE)
    def _get(self, request, number):
        return Reply(200, self._find(number))

    @route("PUT", ISSUE)
    def _update(self, request, number):
        fields = self._find(number)["fields"]
        if "fields" in request.body:
            fields["description"] = _checked(request.body["fields"]["description"])
        for change in request.body.get("update", {}).get("labels", ()):
            fields["labels"] = [
                name for name in (*fields["labels"], change.get("add")) if name not in (None, change.get("remove"))
            ]
        return Reply(204)

    @route("GET", f"{ISSUE}/transitions")
    def _transitions(self, request, number):
        return Reply(200, {"transitions": [{"id": name, "to": _status(name)} for name in reversed(STATUSES)]})

    @route("POST", f"{ISSUE}/transitions")
    def _transition(self, request, number):
        {"11": self.reopen, "31": self.close}[request.body["transition"]["id"]](int(number))
        return Reply(204)

    @route("GET", f"{ISSUE}/comment")
    def _list_comments(self, request, number):
        assert request.query["orderBy"] == "-created"
        return Reply(200, {"comments": [{"body": each} for each in reversed(self.comments[int(number)])]})

    @route("POST", f"{ISSUE}/comment")
    def _comment(self, request, number):
        self.comments[int(number)].append(_checked(request.body["body"]))
        return Reply(201, {})
