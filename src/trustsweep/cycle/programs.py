"""The keys with which a cycle names a program to start."""

import re
import shlex
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from trustsweep.cycle.fields import VariableName
from trustsweep.cycle.inputs.validation import beside_file
from trustsweep.text.masking import Secrets

_KEY_AFTER_ITS_OPTION = re.compile(r"(key|token|secret|password)[= ][\w-]{0,20}?(?=[a-z]*\d)[a-z0-9]{16}", re.I)


def _words(command: object) -> object:
    try:
        return shlex.split(command.replace("\xa0", " ")) if isinstance(command, str) else command
    except ValueError:
        raise ValueError("has a quote that is not closed. Write it as a list, such as `[python, server.py]`.") from None


def _no_secret_argument(command: tuple[str, ...]) -> tuple[str, ...]:
    """Refuses a command that holds a secret, since `check` shows it and the registry keeps it."""
    line = re.sub(r"\$\{?\w+\}?", " ", " ".join(command))
    if _KEY_AFTER_ITS_OPTION.search(line) or Secrets().mask(line) != line:
        raise ValueError("""must not hold a secret. Have a shell fill it in: `[sh, -c, 'server --key "$MY_KEY"']`.""")
    return command


def _entry(text: str) -> str:
    """A file's path is taken for its module, as `langgraph.json` writes it."""
    module, _, attribute = text.strip().rpartition(":")
    module = re.sub(r"[/\\]", ".", module.removeprefix("./").removesuffix(".py"))
    if not all(re.fullmatch(r"[\w-]+(\.[\w-]+)*", part) for part in (module, attribute)):
        raise ValueError("must be `module:attribute`, such as `desk.agent:answer`.")
    return f"{module}:{attribute}"


def _interpreter(text: str, info: ValidationInfo) -> str:
    """The last link is not followed: a virtual environment's python is a link to the system's."""
    path = Path(text.replace("\\", "/"))
    return text if path.name == text else str(beside_file(path.parent, info) / path.name)


def _no_secret(variables: dict[str, str]) -> dict[str, str]:
    for name, value in variables.items():
        is_named_so = re.search(r"(KEY|TOKEN|SECRET|PASSWORD)$", name, re.I) and len(value) >= 20
        if is_named_so or Secrets().mask(value) != value:
            raise ValueError(f"must not hold a secret. Move `{name}` to `variables_env`, and name its variable.")
    return variables


Command = Annotated[
    tuple[str, ...],
    Field(min_length=1),
    BeforeValidator(_words, json_schema_input_type=tuple[str, ...] | str),
    AfterValidator(_no_secret_argument),
]
"""A program and its arguments. One line is split as a shell would, but no shell runs it."""
Entry = Annotated[str, AfterValidator(_entry)]
Interpreter = Annotated[str, AfterValidator(_interpreter)]
Variables = Annotated[dict[VariableName, str], AfterValidator(_no_secret)]


def holds_module(folder: Path, module: str) -> bool:
    paths = (root.joinpath(*module.split(".")) for root in (folder, folder / "src"))
    return any(path.with_suffix(".py").is_file() or (path / "__init__.py").is_file() for path in paths)
