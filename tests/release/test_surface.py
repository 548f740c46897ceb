"""`surface.txt` lists all that programs may rely on. A line may be added to it, and never removed or changed."""

import inspect
from pathlib import Path

import click

import trustsweep
from scripts.references.commands import commands
from scripts.references.keys import keys_of
from trustsweep import guard, plugins
from trustsweep.cycle.model import Cycle
from trustsweep.flows.sweep import trust_sweep
from trustsweep.model.results import EvaluationResult, SweepResult
from trustsweep.static.scan import Inspection

PINNED = Path(__file__).with_name("surface.txt")


def command_lines():
    for name, command in commands():
        arguments = [each.name.upper() for each in command.params if isinstance(each, click.Argument)]
        yield " ".join([name, *arguments])
        for option in (each for each in command.params if not getattr(each, "hidden", False)):
            if isinstance(option, click.Option):
                yield from (f"{name} {flag}" for flag in option.opts + option.secondary_opts)
            yield from (f"{name} {option.opts[-1]}={choice}" for choice in getattr(option.type, "choices", ()))


def json_lines(path, schema, definitions):
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    yield from (f"{path}={value}" for value in schema.get("enum", ()))
    for each in schema.get("anyOf", ()):
        yield from json_lines(path, each, definitions)
    for suffix, inner in (("[]", schema.get("items")), (".*", schema.get("additionalProperties"))):
        if isinstance(inner, dict):
            yield from json_lines(path + suffix, inner, definitions)
    for key, field in schema.get("properties", {}).items():
        yield f"{path}.{key}"
        yield from json_lines(f"{path}.{key}", field, definitions)


def parameter_lines(name, function):
    yield name
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        place = "" if each.kind is each.KEYWORD_ONLY else f"{position}: "
        yield f"{name}({place}{each.name}{'' if each.default is each.empty else f'={each.default!r}'})"


def python_lines():
    yield from (f"trustsweep.plugins.{name}" for name in plugins.__all__)
    for module in (trustsweep, guard):
        for name in module.__all__:
            value, name = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isfunction(value):
                yield from parameter_lines(name, value)
                continue
            yield name
            for method, function in inspect.getmembers(value, inspect.isroutine):
                if not method.startswith("_") and method in vars(value):
                    yield from parameter_lines(f"{name}.{method}", function)


def surface():
    yield from command_lines()
    yield from (f"cycle {section}.{key}".replace(" .", " ") for section, key, *_ in keys_of(Cycle))
    for name, model in (("inspect", Inspection), ("evaluate", EvaluationResult), ("sweep", SweepResult)):
        schema = model.model_json_schema(mode="serialization")
        yield from json_lines(f"json {name}", schema, schema["$defs"])
    yield from parameter_lines(f"flow {trust_sweep.name}", trust_sweep.fn)
    yield from python_lines()


def test_nothing_public_is_gone_and_nothing_is_public_by_accident():
    pinned, present = set(PINNED.read_text().splitlines()), set(surface())
    assert sorted(pinned - present) == [], "Programs rely on these. Keep them working."
    assert sorted(present - pinned) == [], "If these are meant to be public for good, add them to surface.txt."
