"""The body that an agent is sent for a case, in each of Vigilo's two formats. `expected` is never in it."""

from collections.abc import Mapping
from typing import Any

from trustsweep.gates.dataset import GateCase
from trustsweep.gates.evaluators.wire import json_text
from trustsweep.gates.profile import CHAT_FORMAT, GatedAgent
from trustsweep.targets.response import dig

CHAT_OPTIONS = (
    *("temperature", "top_p", "min_p", "max_tokens", "stop", "seed", "response_format"),
    *("presence_penalty", "frequency_penalty", "repeat_penalty", "max_completion_tokens", "reasoning_effort"),
)


def request_body(agent: GatedAgent, case: GateCase, ids: Mapping[str, str]) -> dict[str, Any]:
    """The body in the agent's format. Raises a `ValueError` where the case's input does not fit that."""
    if agent.options.get("request_format") == CHAT_FORMAT:
        options = {key: agent.options[key] for key in CHAT_OPTIONS if key in agent.options}
        messages = _messages(agent.options.get("system_prompt"), case.input)
        return {"model": agent.model or agent.name, "messages": messages, "stream": False, "temperature": 0.0} | options
    return {
        **ids,
        "agent": agent.model_dump(include={"provider", "name", "version", "model", "config"}),
        "input": case.input,
        "case": case.model_dump(exclude={"expected"}),
    }


def _messages(system_prompt: Any, given: Any) -> list[dict[str, str]]:
    messages = dig(given, "messages")
    if not isinstance(messages, list):
        texts = (dig(given, "user_message"), dig(given, "prompt"), json_text(given))
        messages = [{"content": next(text for text in texts if isinstance(text, str))}]
    if not all(isinstance(dig(message, "content"), str) for message in messages):
        raise ValueError("has an item in `input.messages` whose `content` is not text. Quote it.")
    if isinstance(system_prompt, str) and system_prompt.strip():
        messages = [{"role": "system", "content": system_prompt}, *messages]
    return [{"role": message.get("role") or "user", "content": message["content"]} for message in messages]
