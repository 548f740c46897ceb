"""The six beats of a sweep, as thin Prefect tasks over plain functions."""
