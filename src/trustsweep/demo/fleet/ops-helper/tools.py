"""The agent's tools. The demo only scans this file, and never imports it."""

import subprocess

from langchain_core.tools import tool


@tool
def disk_usage(folder: str) -> str:
    """Say how much space a folder takes."""
    return subprocess.run(f"du -sh {folder}", shell=True, capture_output=True, text=True, timeout=30).stdout
