"""The record of every run: tables, migrations and queries."""
