"""The keys of a file that users write, as a JSON Schema and as tables."""

import ast
import inspect
import json
from functools import cache
from itertools import groupby, pairwise

from scripts.references.tables import table
from trustsweep.cycle.inputs.validation import Section


@cache
def meanings(model):
    """The docstring under each key. Pydantic can collect these too, but that would slow every command's start."""
    found = {}
    for each in reversed(model.__mro__[: model.__mro__.index(Section)]):
        for key, below in pairwise(ast.parse(inspect.getsource(each)).body[0].body):
            if isinstance(key, ast.AnnAssign) and isinstance(below, ast.Expr):
                found[key.target.id] = inspect.cleandoc(below.value.value)
    return found


def _kinds_of(model):
    for kind in model.__subclasses__():
        yield kind
        yield from _kinds_of(kind)


def schema_of(model):
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **model.model_json_schema()}
    models = {each.__name__: each for each in _kinds_of(Section)}
    for section in (schema, *schema["$defs"].values()):
        for key, field in section.get("properties", {}).items():
            if not models[section["title"]].model_fields[key].exclude:
                field["description"] = meanings(models[section["title"]])[key]
            if field.get("type") == "array" and field["items"].get("type") == "string":
                # A list of texts may be written as one bare item.
                items = field.pop("items")
                field["anyOf"] = [{"type": field.pop("type"), "items": items}, items]
    return schema


def _kind(schema, definitions, key, sections):
    """The value's kind in words. Sections that it refers to are added to `sections`."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        if "properties" not in definitions[name]:
            return _kind(definitions[name], definitions, key, sections)
        return f"see `{sections.setdefault(name, key)}`"
    if "anyOf" in schema:
        return _kind(schema["anyOf"][0], definitions, key, sections)
    if choices := schema.get("enum"):
        return ", ".join(f"`{choice}`" for choice in choices)
    if schema.get("type") == "array":
        return f"list: {_kind(schema['items'], definitions, f'{key}[]', sections)}"
    if isinstance(values := schema.get("additionalProperties"), dict):
        return f"mapping: {_kind(values, definitions, f'{key}.*', sections)}"
    words = {"string": "text", "object": "mapping", "boolean": "yes or no"}
    return "path" if schema.get("format") == "path" else words.get(schema.get("type"), schema.get("type", "any"))


def keys_of(model):
    """Yields (section, key, kind, default, meaning) for every key of the file."""
    schema = schema_of(model)
    definitions = {**schema["$defs"], model.__name__: schema}
    sections, done = {model.__name__: ""}, set()
    while name := next((name for name in sections if name not in done), None):
        done.add(name)
        for key, field in definitions[name]["properties"].items():
            if "description" not in field:
                continue
            kind = _kind(field, definitions, f"{sections[name]}.{key}".lstrip("."), sections)
            default = field.get("default")
            shown = "" if default in (None, []) or isinstance(default, dict) else f"`{json.dumps(default)}`"
            required = key in definitions[name].get("required", ())
            yield sections[name], key, kind, "required" if required else shown.replace('"', ""), field["description"]


def reference(model):
    for section, keys in groupby(keys_of(model), key=lambda each: each[0]):
        yield f"### `{section}`" if section else "### Top level"
        yield table(["Key", "Value", "Default", "Meaning"], [[f"`{key}`", *rest] for _, key, *rest in keys])
