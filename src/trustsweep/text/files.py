"""Writes a file whole or not at all."""

import shutil
from pathlib import Path
from secrets import token_hex


def write_whole(path: Path, content: str | bytes) -> None:
    """Writes a file so that a crash or a full disk leaves the old one or the new one. It keeps its rights."""
    data = content.encode() if isinstance(content, str) else content
    if path.is_fifo() or path.is_char_device():  # such as /dev/stdout, which must not be replaced
        path.write_bytes(data)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{token_hex(4)}.partial")
    try:
        partial.touch(0o600 if path.exists() else 0o666)
        partial.write_bytes(data)
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
