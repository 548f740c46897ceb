"""Run by an interpreter that has vijil-dome: what Dome decides for each step, under each policy."""

import json
import sys

from vijil_dome import VijilDome
from vijil_dome.controls.errors import ControlSteerError, ControlViolationError


def decide(dome, kind, name, text):
    try:
        if kind == "call":
            dome.guard_tool_call(name, {"query": text})
        else:
            (dome.guard_input if kind == "input" else dome.guard_output)(text)
    except ControlViolationError:
        return "deny"
    except ControlSteerError:
        return "ask"
    return "allow"


policies, steps = json.load(sys.stdin)
domes = [VijilDome(policy=policy) for policy in policies]
print(json.dumps([[decide(dome, *step) for step in steps] for dome in domes]))
