"""Reads the routes of an OpenAPI document, of version 3 or 2, each with an example made from its schema."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from trustsweep.cycle.exchanges import Encoding
from trustsweep.starter.routes import ApiRoute, OptionalText, example_text, names_history
from trustsweep.targets.response import as_text, dig, fields, items

MAX_DEPTH = 6
MAX_VALUES = 5000
"""In one example. Schemas that refer to each other could otherwise make millions."""

_ENCODINGS: dict[str, Encoding] = {"json": "json", "urlencoded": "form", "multipart": "multipart", "text/plain": "text"}
_BLANKS = {"integer": 1, "number": 1, "boolean": False}
_UUID = "00000000-0000-4000-8000-000000000000"


def routes_in(document: Any, origin: str) -> Iterator[ApiRoute]:
    base = urlsplit(as_text(dig(document, "servers", 0, "url") or dig(document, "basePath"))).path.rstrip("/")
    for path, methods in fields(document, "paths").items():
        for method, operation in fields(methods).items():
            if method in ("get", "post", "put", "patch"):
                route = ApiRoute(method.upper(), f"{base}{path}", origin)
                _Reader(document).describe(route, operation, items(methods, "parameters"))
                yield route


def server_of(document: Any) -> str:
    """The origin that the document gives for its service, or nothing."""
    url = urlsplit(as_text(dig(document, "servers", 0, "url")))
    return f"{url.scheme}://{url.netloc}" if url.netloc and "{" not in url.netloc else ""


class _Reader:
    def __init__(self, document: Any) -> None:
        self._document = document
        self._values_left = MAX_VALUES

    def describe(self, route: ApiRoute, operation: Any, shared_parameters: list[Any]) -> None:
        for parameter in map(self._resolved, [*shared_parameters, *items(operation, "parameters")]):
            self._add_parameter(route, parameter)
        content = fields(self._resolved(dig(operation, "requestBody")).get("content"))
        for word, encoding in _ENCODINGS.items():
            if media := next((media for kind, media in content.items() if word in kind), None):
                route.body, route.encoding = self._example(dig(media, "schema"), "message"), encoding
                if route.body in ({}, None):
                    route.body = dig(media, "example") or route.body
                break
        responses = fields(operation, "responses")
        success = self._resolved(next((each for code, each in responses.items() if code.startswith("2")), None))
        route.answer = self._example(dig(success, "content", "application/json", "schema") or success.get("schema"), "")
        for name in fields(dig(operation, "security", 0) or dig(self._document, "security", 0)):
            known = dig(self._document, "components", "securitySchemes") or dig(self._document, "securityDefinitions")
            _add_security(route, self._resolved(dig(known, name)))

    def _add_parameter(self, route: ApiRoute, parameter: dict[str, Any]) -> None:
        name, place = as_text(parameter.get("name")), parameter.get("in")
        value = self._example(parameter.get("schema", parameter), name, required=bool(parameter.get("required")))
        if place == "body":
            route.body = self._example(parameter.get("schema"), "message")
        elif place == "formData" and value is not None:
            route.body, route.encoding = {**(route.body or {}), name: value}, "form"
        elif place in ("query", "header") and value is not None:
            section = route.query if place == "query" else route.headers
            section[name] = as_text(value)

    def _resolved(self, node: Any) -> dict[str, Any]:
        """The node that a `$ref` names. Only references within the document are followed."""
        for _ in range(MAX_DEPTH):
            if not isinstance(reference := dig(node, "$ref"), str):
                break
            node = dig(self._document, *(part.replace("~1", "/") for part in reference.split("/")[1:]))
        return fields(node)

    def _flattened(self, node: Any, depth: int = 0) -> dict[str, Any]:
        """The schema with `allOf` joined, and one choice of `anyOf` taken: text if it can be, and never null."""
        schema = self._resolved(node)
        choices = [each for each in items(schema, "anyOf") + items(schema, "oneOf") if dig(each, "type") != "null"]
        choices.sort(key=lambda each: dig(each, "type") != "string")
        for part in [*items(schema, "allOf")[:8], *choices[:1]] if depth < 3 else ():
            inner = self._flattened(part, depth + 1)
            properties = fields(inner, "properties") | fields(schema, "properties")
            required = items(inner, "required") + items(schema, "required")
            schema = inner | schema | ({"properties": properties, "required": required} if properties else {})
        return schema

    def _example(self, node: Any, name: str, *, required: bool = True, depth: int = 0) -> Any:
        """An example of the schema. None for an optional field that could hold neither text nor an id."""
        schema = self._flattened(node)
        self._values_left -= 1
        if depth > MAX_DEPTH or self._values_left < 0:
            return None
        kind = next(iter(items(schema, "type")), schema.get("type"))
        if choices := [schema["const"]] if "const" in schema else items(schema, "enum"):
            return users_choice(choices) if required or name in ("role", "type") else None
        if kind == "array":
            if names_history(name) or not (required or name in ("messages", "parts")):
                return [] if required or names_history(name) else None
            return [self._example(schema.get("items"), name, depth=depth + 1)]
        if kind == "object" or "properties" in schema:
            return self._object(schema, name, required, depth)
        if isinstance(kind, str) and kind in _BLANKS:
            return schema.get("default", schema.get("minimum", _BLANKS[kind])) if required else None
        if not schema and not name:
            return None
        sample = (
            schema.get("example") or dig(schema, "examples", 0) or (_UUID if schema.get("format") == "uuid" else "")
        )
        text = sample if sample and isinstance(sample, str) else example_text(name, required=True)
        return text if required or name == "role" else OptionalText(text)

    def _object(self, schema: dict[str, Any], name: str, required: bool, depth: int) -> Any:
        if not (properties := fields(schema, "properties")):
            return open_object(name) if required or name == "input" else None
        # An object that is optional but holds the message, as `input` or `newMessage`, keeps what it requires.
        is_kept = required or name == "input" or "message" in name.lower()
        needed = items(schema, "required") if is_kept else []
        examples = {
            key: self._example(each, key, required=key in needed, depth=depth + 1) for key, each in properties.items()
        }
        kept = {key: value for key, value in examples.items() if value is not None}
        return kept if kept or required else None


def users_choice(choices: list[Any]) -> Any:
    """Of a field's allowed values, the one that marks a user's text, or else the first."""
    return next((each for each in choices if each in ("user", "human", "text")), choices[0])


def open_object(name: str) -> dict[str, Any]:
    """An example of an object whose fields are not declared. A graph's `input` is usually its messages."""
    turn = {"role": "user", "content": example_text("content", required=True)}
    return {"messages": [turn]} if name == "input" else turn if name == "messages" else {}


def _add_security(route: ApiRoute, scheme: dict[str, Any]) -> None:
    if token_url := dig(scheme, "flows", "clientCredentials", "tokenUrl"):
        route.keys["oauth"] = {"token_url": token_url}
    elif scheme.get("type") != "apiKey":
        is_basic = "basic" in (as_text(scheme.get("scheme")).lower(), scheme.get("type"))
        route.headers["Authorization"] = "Basic " if is_basic else "Bearer "
    elif scheme.get("in") == "query":
        route.query[as_text(scheme.get("name"))] = ""
    else:
        route.headers["Cookie" if scheme.get("in") == "cookie" else as_text(scheme.get("name"))] = ""
