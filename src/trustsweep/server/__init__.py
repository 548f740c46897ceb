"""The embedded Prefect server: its settings, its process, and how a shell reaches one."""
