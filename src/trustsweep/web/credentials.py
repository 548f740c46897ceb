"""Reads a credential from the environment variable that a cycle names."""

import os

from trustsweep.model.errors import TrustsweepError


class NoCredential(TrustsweepError):
    """The variable is not set, or holds nothing that could be sent."""

    def __init__(self, reason: str, variable: str | None) -> None:
        super().__init__(reason)
        self.variable = variable


def credential(variable: str | None, *, any_script: bool = False) -> str:
    """The variable's value, in ASCII unless `any_script`. Raises `NoCredential`, which never holds the value."""
    value = os.environ.get(variable or "", "").strip()  # a key read from a file ends in a line break
    if not value:
        raise NoCredential(f"{variable} is not set. Set it where the sweep runs.", variable)
    if not (value.isprintable() and (any_script or value.isascii())):
        raise NoCredential(
            f"{variable} holds a line break or another character that no key has. Copy it again.", variable
        )
    return value
