"""Record ids: opaque, and short enough to type."""

from secrets import token_hex


def new_id(prefix: str) -> str:
    return f"{prefix}-{token_hex(6)}"
