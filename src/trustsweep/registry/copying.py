"""Copies a registry: for a backup, a move to another database, or a dry run."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, Table, func, select

from trustsweep.model.errors import TrustsweepError
from trustsweep.registry.database import Registry, open_registry
from trustsweep.registry.tables import all_tables

_BATCH = 500


def copy_registry(source: Registry, target: Registry, *, skip: Collection[str] = ()) -> dict[str, int]:
    """Copy one consistent snapshot into an empty registry, all or nothing. Returns the rows copied by table."""
    tables = [table for table in all_tables().sorted_tables if table.name not in skip]
    isolation = {"isolation_level": "REPEATABLE READ"} if source.engine.dialect.name == "postgresql" else {}
    with source.engine.connect().execution_options(**isolation) as reader, target.transaction() as session:
        writer = session.connection()
        if any(_count(writer, table) for table in tables):
            raise TrustsweepError("The registry to copy into is not empty. Give a new file or database.")
        for table in tables:
            rows = reader.execute(select(table).order_by(*table.primary_key).execution_options(yield_per=_BATCH))
            for batch in rows.mappings().partitions():
                writer.execute(table.insert(), [dict(row) for row in batch])
            if writer.dialect.name == "postgresql" and (serial := table.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(table.name, serial.name)
                writer.execute(select(func.setval(sequence, func.max(serial))))
        return {table.name: _count(writer, table) for table in tables}


def _count(connection: Connection, table: Table) -> int:
    return connection.execute(select(func.count()).select_from(table)).scalar_one()


@contextmanager
def scratch_copy(registry: Registry) -> Iterator[Registry]:
    """A temporary registry with the same history. Old transcripts are most of its size, and no sweep needs them."""
    with TemporaryDirectory() as folder, open_registry(f"sqlite:///{folder}/registry.db") as scratch:
        copy_registry(registry, scratch, skip={"attempt", "gate_attempt", "gate_execution"})
        yield scratch
