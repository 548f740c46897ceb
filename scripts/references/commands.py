"""The command reference."""

import inspect

import click

from scripts.references.tables import table
from trustsweep.cli import main


def commands(command=main, name="trustsweep"):
    """Each command that does something, by its full name."""
    if not isinstance(command, click.Group):
        yield name, command
        return
    context = click.Context(command)
    for child in command.list_commands(context):
        yield from commands(command.get_command(context, child), f"{name} {child}")


def _is_its_own(option):
    """The page's opening explains the options that every command has."""
    is_common = option.name == "quiet" or getattr(option.type, "choices", None) == ("text", "json")
    return isinstance(option, click.Option) and not option.hidden and not is_common


def reference():
    for name, command in commands():
        context = click.Context(command)
        yield f"### `{' '.join([name, *command.collect_usage_pieces(context)[1:]])}`"
        yield inspect.cleandoc(command.help).replace("\b\n", "")
        if options := [each.get_help_record(context) for each in command.params if _is_its_own(each)]:
            yield table(["Option", "Meaning"], [[f"`{flags}`", meaning] for flags, meaning in options])
