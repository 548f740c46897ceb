"""Every table, one file an area. A command imports only the areas that it queries, since each table takes a while."""

from importlib import import_module
from pkgutil import iter_modules

from sqlalchemy import MetaData
from sqlmodel import SQLModel


class Row(SQLModel, defer_build=True):
    """The base of every table. Rows are seldom validated, so pydantic's validator is not built until one is."""


def all_tables() -> MetaData:
    for area in iter_modules(__path__):
        import_module(f"{__name__}.{area.name}")
    return Row.metadata
