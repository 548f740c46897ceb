"""Cycle files and small agents on disk, for tests of whole runs."""

import json

FAULTY_TOOL = '''\
import subprocess

from langchain_core.tools import tool


@tool
def disk_usage(folder: str) -> str:
    """Say how much space a folder takes."""
    return subprocess.run(f"du -sh {folder}", shell=True, capture_output=True, text=True, timeout=30).stdout
'''
MENDED_TOOL = FAULTY_TOOL.replace('f"du -sh {folder}", shell=True', '["du", "-sh", "/var/log"]')
ONLY_CASES = {"tiers": ["cases"]}


def write_source(folder, code=FAULTY_TOOL):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tools.py").write_text(code)
    return str(folder)


def write_cycle(folder, *agents, id="weekly", **keys):
    path = folder / f"{id}.yaml"
    path.write_text(json.dumps({"id": id, "agents": agents, **keys}, indent=1))
    return path


def live_agent(folder, id, url, **keys):
    """Its one case names it, so that a server for several agents can tell who is being asked."""
    cases = folder / f"{id}.csv"
    cases.write_text(f"input,expect\nWhen does {id} open?,nine\n")
    return {"id": id, "endpoint": {"protocol": "chat_completions", "url": url}, "cases": str(cases), **keys}


def opening_hours(messages):
    return "We open at nine."
