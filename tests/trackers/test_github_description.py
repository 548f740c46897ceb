"""Holds the mock, and what the product sends it, to GitHub's OpenAPI description."""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from trustsweep.cycle.tracker import TrackerSettings
from trustsweep.trackers.base import Draft, File, Refused
from trustsweep.trackers.connect import open_tracker

DESCRIPTION = Path(__file__).parents[2] / ".tools/openapi/node_modules/@octokit/openapi/generated/api.github.com.json"
pytestmark = pytest.mark.heavy


@pytest.fixture(scope="module")
def description():
    if not DESCRIPTION.exists():
        pytest.fail("Run: npm install --prefix .tools/openapi --ignore-scripts @octokit/openapi@24")
    return json.loads(DESCRIPTION.read_bytes())


def resolved(description, node):
    while "$ref" in node:
        _, _, group, name = node["$ref"].split("/")
        node = description["components"][group][name]
    return node


def strict(description, schema, *, partial):
    """As JSON Schema in which unknown fields are errors. The mock's replies are `partial`: they leave fields out."""
    schema = dict(resolved(description, schema))
    if parts := [resolved(description, each) for each in schema.pop("allOf", ())]:
        schema["properties"] = {name: each for part in parts for name, each in part.get("properties", {}).items()}
    if "properties" in schema:
        fields = {name: strict(description, each, partial=partial) for name, each in schema["properties"].items()}
        schema |= {"properties": fields, "additionalProperties": False}
    if "items" in schema:
        schema["items"] = strict(description, schema["items"], partial=partial)
    if choices := schema.pop("oneOf", None) or schema.pop("anyOf", None):
        schema["anyOf"] = [strict(description, each, partial=partial) for each in choices]
    if partial:
        schema.pop("required", None)
    return {"anyOf": [schema, {"type": "null"}]} if schema.pop("nullable", False) else schema


def operation_of(description, request):
    for path, item in description["paths"].items():
        pattern = re.sub(r"\{\w+\}", "[^/]+", re.sub(r"\{(path|ref)\}$", ".+", path))
        if request.method.lower() in item and re.fullmatch(pattern, request.path):
            return item[request.method.lower()]
    return pytest.fail(f"GitHub has no {request.method} {request.path}")


def use_everything(github, tracker):
    draft = Draft("one", "A title", "A body", ("mark",), assignee="ada")
    first, moved, deleted = (tracker.get(tracker.create(draft)) for _ in range(3))
    with pytest.raises(Refused):
        tracker.create(Draft("one", "x" * 300, "", ()))
    tracker.edit(first, draft)
    tracker.comment(first, "text")
    for status in ("not_planned", "open", "duplicate", "open", "completed"):
        tracker.set_status(first, status)
    github.move(github.number(moved.ref))
    github.delete(github.number(deleted.ref))
    for issue in (first, moved, deleted):
        tracker.get(issue.ref)
    tracker.read_file("none", "main")
    tracker.create_branch("fix")
    tracker.write_file("README.md", "fix", File(b"new", tracker.read_file("README.md", "main").revision), "A message")
    tracker.open_pull("fix", "A title", "A body")
    github.end_pull(merged=True)
    tracker.find_pull("fix")
    github.page_size = 1
    list(tracker.issues(open_only=True))
    list(tracker.issues(labelled=False))


def test_every_exchange_is_one_that_github_describes(description, github, tmp_path):
    with open_tracker(TrackerSettings(**github.settings), tmp_path) as tracker:
        use_everything(github, tracker)
    used = set()
    for request in github.requests:
        operation = operation_of(description, request)
        used.add(operation["operationId"])
        parameters = {each["name"]: each for each in (resolved(description, one) for one in operation["parameters"])}
        for name, value in request.query.items():
            assert value in parameters[name]["schema"].get("enum", [value])
        if request.body is not None:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            Draft7Validator(strict(description, schema, partial=False)).validate(request.body)
        schema = resolved(description, operation["responses"][str(request.status)])["content"]["application/json"][
            "schema"
        ]
        Draft7Validator(strict(description, schema, partial=True)).validate(request.reply)
    assert len(used) == len(github._routes) - 1  # all but GraphQL, which the description does not cover
