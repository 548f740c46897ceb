"""Alembic's entry point. `registry.schema` hands it the connection."""

from alembic import context

from trustsweep.registry.tables import all_tables

context.configure(
    connection=context.config.attributes["connection"], target_metadata=all_tables(), render_as_batch=True
)
with context.begin_transaction():
    context.run_migrations()
