"""Creates the registry's tables, or migrates them to this version."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Column, Connection, Engine, MetaData, String, Table, inspect, select

from trustsweep.model.errors import TrustsweepError
from trustsweep.registry.tables import all_tables

if TYPE_CHECKING:
    from alembic.config import Config

MIGRATIONS = Path(__file__).parent / "migrations"

# Alembic's own table. It is read and stamped here, since importing Alembic would slow every command.
_VERSION = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))
_MIGRATION_LOCK = 0x7472757374


def revisions() -> list[str]:
    """The migrations' revisions, oldest first, read from the start of their files' names."""
    return sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def ensure_schema(engine: Engine) -> None:
    """Creates or migrates the tables in one transaction. Several processes may call it at once."""
    newest = revisions()[-1]
    with engine.connect() as connection:
        if _revision(connection) == newest:
            return
    with engine.execution_options(writes=True).connect() as connection:
        if connection.dialect.name == "sqlite":
            # Altering a table drops and remakes it, which would cascade. The pragma works only between transactions.
            connection.connection.cursor().execute("PRAGMA foreign_keys=OFF")
            connection.detach()
        else:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        if (revision := _revision(connection)) is None:
            all_tables().create_all(connection)
            _VERSION.create(connection)
            connection.execute(_VERSION.insert().values(version_num=newest))
        elif revision != newest:
            from alembic.command import upgrade

            upgrade(alembic_config(connection), newest)
        connection.commit()


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(_VERSION.name):
        return None
    revision: str = connection.execute(select(_VERSION.c.version_num)).scalar_one()
    if revision not in revisions():
        raise TrustsweepError(
            "A newer trustsweep, or another program, wrote this registry. It is left as it is. "
            "Upgrade trustsweep, or point TRUSTSWEEP_HOME or TRUSTSWEEP_DATABASE_URL at another."
        )
    return revision
