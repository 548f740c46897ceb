"""Prefect flows: the sweep, a shard of a sweep and a gate run."""
