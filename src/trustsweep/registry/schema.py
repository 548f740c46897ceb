"""Creates the registry's tables, or migrates them to this version."""

from sqlalchemy import Engine
from sqlmodel import SQLModel

import trustsweep.registry.tables  # noqa: F401


def ensure_schema(engine: Engine) -> None:
    with engine.execution_options(writes=True).begin() as connection:
        SQLModel.metadata.create_all(connection)
