"""Writes the command and cycle references and the cycle's JSON Schema from the code. A test keeps them current."""

import ast
import inspect
import json
from functools import cache
from itertools import pairwise
from pathlib import Path

import click

from trustsweep.cli import main
from trustsweep.cycle.inputs.validation import Section
from trustsweep.cycle.model import Cycle

DOCS = Path(__file__).parent.parent / "docs"
GENERATED = "<!-- The rest is written by scripts/make_reference.py. -->\n"


def commands(command=main, name="trustsweep"):
    """Each command that does something, by its full name."""
    if not isinstance(command, click.Group):
        yield name, command
        return
    context = click.Context(command)
    for child in command.list_commands(context):
        yield from commands(command.get_command(context, child), f"{name} {child}")


def _row(*cells):
    return "| " + " | ".join(" ".join(str(cell).split()).replace("|", "\\|") for cell in cells) + " |"


def command_reference():
    lines = []
    for name, command in commands():
        context = click.Context(command)
        usage = " ".join([name, *command.collect_usage_pieces(context)[1:]])
        lines += ["", f"### `{usage}`", "", inspect.cleandoc(command.help).replace("\b\n", "")]
        options = [
            option.get_help_record(context)
            for option in command.params
            if isinstance(option, click.Option)
            and option.name != "quiet"
            and not option.hidden
            and getattr(option.type, "choices", None) != ("text", "json")
        ]
        if options:
            lines += ["", _row("Option", "Meaning"), _row("---", "---")]
            lines += [_row(f"`{flags}`", meaning) for flags, meaning in options]
    return "\n".join(lines) + "\n"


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


def cycle_schema():
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Cycle.model_json_schema()}
    models = {model.__name__: model for model in _kinds_of(Section)}
    for section in (schema, *schema["$defs"].values()):
        for key, field in section.get("properties", {}).items():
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
        return f"mapping to {_kind(values, definitions, f'{key}.*', sections)}"
    words = {"string": "text", "object": "mapping", "boolean": "yes or no"}
    return "path" if schema.get("format") == "path" else words.get(schema.get("type"), schema.get("type", "any"))


def cycle_keys():
    """Yields (section, key, kind, default, meaning) for every key of a cycle."""
    schema = cycle_schema()
    definitions = {**schema["$defs"], "Cycle": schema}
    sections, done = {"Cycle": ""}, set()
    while name := next((name for name in sections if name not in done), None):
        done.add(name)
        for key, field in definitions[name]["properties"].items():
            kind = _kind(field, definitions, f"{sections[name]}.{key}".lstrip("."), sections)
            default = field.get("default")
            shown = "" if default in (None, []) or isinstance(default, dict) else f"`{json.dumps(default)}`"
            required = key in definitions[name].get("required", ())
            yield sections[name], key, kind, "required" if required else shown.replace('"', ""), field["description"]


def cycle_reference():
    lines, current = [], None
    for section, key, *rest in cycle_keys():
        if section != current:
            current = section
            lines += ["", f"### `{section}`" if section else "### Top level", ""]
            lines += [_row("Key", "Value", "Default", "Meaning"), _row(*["---"] * 4)]
        lines.append(_row(f"`{key}`", *rest))
    return "\n".join(lines) + "\n"


def pages():
    """What each generated file should hold. A page's opening is written by hand, and kept."""
    tails = {DOCS / "cli.md": command_reference(), DOCS / "cycle.md": cycle_reference()}
    return {
        **{path: path.read_text().partition(GENERATED)[0] + GENERATED + tail for path, tail in tails.items()},
        DOCS / "cycle.schema.json": json.dumps(cycle_schema(), indent=1) + "\n",
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
