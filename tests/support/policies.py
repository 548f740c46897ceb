"""Builders for guardrail policies, written apart from the code that proposes them."""

import json


def control(name, selector, evaluator, config, decision="deny", **scope):
    action = {"decision": decision, "message": f"Stopped by {name}."}
    if decision == "steer":
        action["steering_context"] = {"message": "Ask a person."}
    condition = {"selector": selector, "evaluator": {"name": evaluator, "config": config}}
    return {"name": name, "scope": scope, "condition": condition, "action": action}


def on_input(*patterns, **config):
    return control("in", "input", "regex", {"patterns": list(patterns), **config}, stages=["pre"], step_types=["llm"])


def on_output(*patterns):
    return control("out", "output", "regex", {"patterns": list(patterns)}, stages=["post"])


TOOLS = [
    control("unlisted", "name", "list", {"values": ["lookup", "refund"], "negate": True}, step_types=["tool"]),
    control("approval", "name", "list", {"values": ["refund"]}, "steer", step_types=["tool"], stages=["pre"]),
]


def write_policy(folder, *controls, name="policy.json"):
    (folder / name).write_text(json.dumps({"controls": controls}, indent=2))
    return folder / name
