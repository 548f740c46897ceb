"""One name for each attribute that matters, whichever convention wrote it."""

import re
from itertools import starmap
from typing import Any

from trustsweep.traces.messages import parsed
from trustsweep.traces.wire import AnyValue, Attribute, Attributes, plain_attributes

_CALL = r"(?:gen_ai\.completion|llm\.output_messages)\.(\d+)\.(?:message\.)?tool_calls\.(\d+)\.(?:\w+\.)*"
_NAMES = {
    "operation": r"gen_ai\.operation\.name",
    "kind": r"openinference\.span\.kind|traceloop\.span\.kind|langfuse\.observation\.type|ai\.operationId",
    "asked_model": r"gen_ai\.request\.model|ai\.model\.id",
    "model": r"gen_ai\.response\.model|llm\.model_name|embedding\.model_name"
    r"|ai\.response\.model|langfuse\.observation\.model(?:\.name)?",
    "input_tokens": r"gen_ai\.usage\.(?:input|prompt)_tokens|llm\.token_count\.prompt"
    r"|ai\.usage\.(?:input|prompt)Tokens",
    "output_tokens": r"gen_ai\.usage\.(?:output|completion)_tokens|llm\.token_count\.completion"
    r"|ai\.usage\.(?:output|completion)Tokens",
    "cached_tokens": r"gen_ai\.usage\.cache_read[._]input_tokens|llm\.token_count\.prompt_details\.cache_read"
    r"|ai\.usage\.cachedInputTokens",
    "usage": r"langfuse\.observation\.usage_details",
    "agent": r"(?:gen_ai\.)?agent\.name",
    "task": r"(?:gen_ai\.)?task\.(?:name|type)|ai\.telemetry\.functionId",
    "tool": r"(?:gen_ai\.)?tool\.name|ai\.toolCall\.name",
    "entity": r"traceloop\.entity\.name",
    "arguments": r"gen_ai\.tool\.(?:call\.arguments|args)|gcp\.vertex\.agent\.tool_call_args"
    r"|ai\.toolCall\.(?:args|input)|tool_arguments",
    "result": r"gen_ai\.tool\.call\.result|gcp\.vertex\.agent\.tool_response|gen_ai\.retrieval\.documents"
    r"|ai\.toolCall\.(?:result|output)|tool_response",
    "input": r"input\.value|traceloop\.entity\.input|langfuse\.(?:observation|trace)\.input",
    "output": r"output\.value|gen_ai\.output|traceloop\.entity\.output|langfuse\.(?:observation|trace)\.output",
    "prompt": r"gen_ai\.input\.messages|gen_ai\.prompt|gcp\.vertex\.agent\.llm_request|ai\.prompt(?:\.messages)?",
    "system": r"gen_ai\.system_instructions|system_prompt",
    "messages": r"gen_ai\.output\.messages|gen_ai\.completion|gcp\.vertex\.agent\.llm_response",
    "reply": r"ai\.(?:response|result)\.(?:text|object)",
    "requests": r"ai\.(?:response|result)\.toolCalls",
    "error_type": r"error\.type",
    "error_text": r"exception\.message|otel\.status_description|langfuse\.observation\.status_message",
    "failed": r"error|otel\.status_code|langfuse\.observation\.level|gen_ai\.tool\.status",
    "http_status": r"http\.(?:response\.)?status_code",
    "flagged": r"(?:.*\.)?guardrail\.(?:\w+_)?(?:triggered|flagged|blocked|result|action|verdict|decision)"
    r"|detection\.label",
    "enforced": r"(?:.*\.)?guard(?:rail)?\.enforced",
    "approval": r"(?:.*[._])?(?:approved(?:_by)?|approver|approval(?:[._](?:status|decision|granted|result|by))?)",
    # These are flattened lists. Their groups are the indexes.
    "texts": r"gen_ai\.completion\.(\d+)\.content"
    r"|llm\.output_messages\.(\d+)\.message\.(?:content|contents\.(\d+)\.message_content\.text)",
    "prompt_parts": r"(?:gen_ai\.prompt|llm\.input_messages)\.\d+\..*",
    "call_names": _CALL + "name",
    "call_arguments": _CALL + "arguments",
    "documents": r"retrieval\.documents\.(\d+)\.document\.content",
}
_FAILED = ("true", "1", "error")
_ROLE_OF_EVENT = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_ROLE_OF_EVENT["gen_ai.choice"] = "choice"
_PATTERNS = {name: re.compile(pattern) for name, pattern in _NAMES.items()}


Meaning = tuple[str, tuple[int, ...]] | None


class _Meanings(dict[str, Meaning]):
    """A cache by attribute key. It is read for every attribute, and a dict is quicker at that than `lru_cache`."""

    def __missing__(self, key: str) -> Meaning:
        if len(self) > 20_000:
            self.clear()
        matches = ((name, match) for name, pattern in _PATTERNS.items() if (match := pattern.fullmatch(key)))
        meaning = next(((name, tuple(map(int, filter(None, match.groups())))) for name, match in matches), None)
        return self.setdefault(key, meaning)


_MEANINGS = _Meanings()


def read_event(name: str, attributes: Attributes, body: Any, into: dict[str, Any]) -> None:
    """Adds what a span's event or a log record holds. Each may be one message of a model call."""
    role = _ROLE_OF_EVENT.get(name)
    if role is None:
        read_attributes(attributes, into)
        if isinstance(body, dict):
            read_attributes(body, into)
        return
    given = plain_attributes(attributes)
    body = parsed(body or given.get("gen_ai.event.content")) or {key: parsed(value) for key, value in given.items()}
    message = body if isinstance(body, dict) else {"content": body}
    if role != "choice":
        into.setdefault("told", []).append({**message, "role": role})
    elif said := {key: message[key] for key in ("message", "content", "tool_calls") if message.get(key)}:
        into["choice"] = said


def read_attributes(attributes: Attributes, into: dict[str, Any]) -> None:
    """Adds those that matter, by our name for them. A flattened list becomes a mapping from its indexes."""
    pairs = starmap(Attribute, attributes.items()) if isinstance(attributes, dict) else attributes or ()
    for attribute in pairs:
        if meaning := _MEANINGS[attribute.key]:
            name, indexes = meaning
            value = attribute.value
            if type(value) is AnyValue:
                value = value.stringValue or value.intValue or value.plain()
            if name == "prompt_parts":
                into.setdefault(name, {})[attribute.key] = value
            elif indexes:
                into.setdefault(name, {})[indexes] = value
            elif name != "failed" or str(value).lower() in _FAILED:  # one mark of failure outweighs all others
                into[name] = value
