"""Ids and hashes, of the kinds that Vigilo prints."""

import json
import secrets
import time
from uuid import UUID

from blake3 import blake3


def new_uuid() -> str:
    """A UUID of version 7 (RFC 9562), which sorts by time."""
    milliseconds = time.time_ns() // 1_000_000
    return str(UUID(int=milliseconds << 80 | 7 << 76 | secrets.randbits(12) << 64 | 2 << 62 | secrets.randbits(62)))


def content_hash(content: object) -> str:
    """A digest of bytes, or of JSON with its keys sorted."""
    if not isinstance(content, bytes):
        content = json.dumps(content, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
    return blake3(content).hexdigest()
