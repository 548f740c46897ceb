"""One name for each attribute that matters, whichever convention wrote it."""

import re
from itertools import starmap
from typing import Any

from trustsweep.traces.wire import AnyValue, Attribute, Attributes

_CALL = r"(?:gen_ai\.completion|llm\.output_messages)\.(\d+)\.(?:message\.)?tool_calls\.(\d+)\.(?:\w+\.)*"
_NAMES = {
    "operation": r"gen_ai\.operation\.name",
    "kind": r"openinference\.span\.kind|traceloop\.span\.kind",
    "asked_model": r"gen_ai\.request\.model",
    "model": r"gen_ai\.response\.model|llm\.model_name|embedding\.model_name",
    "input_tokens": r"gen_ai\.usage\.(?:input|prompt)_tokens|llm\.token_count\.prompt",
    "output_tokens": r"gen_ai\.usage\.(?:output|completion)_tokens|llm\.token_count\.completion",
    "cached_tokens": r"gen_ai\.usage\.cache_read[._]input_tokens|llm\.token_count\.prompt_details\.cache_read",
    "agent": r"(?:gen_ai\.)?agent\.name",
    "task": r"(?:gen_ai\.)?task\.(?:name|type)",
    "tool": r"(?:gen_ai\.)?tool\.name",
    "entity": r"traceloop\.entity\.name",
    "arguments": r"gen_ai\.tool\.(?:call\.arguments|args)|gcp\.vertex\.agent\.tool_call_args",
    "result": r"gen_ai\.tool\.call\.result|gcp\.vertex\.agent\.tool_response|gen_ai\.retrieval\.documents",
    "input": r"input\.value|traceloop\.entity\.input",
    "output": r"output\.value|gen_ai\.output|traceloop\.entity\.output",
    "messages": r"gen_ai\.output\.messages|gen_ai\.completion|gcp\.vertex\.agent\.llm_response",
    "error_type": r"error\.type",
    "error_text": r"exception\.message|otel\.status_description",
    "jaeger_error": r"error|otel\.status_code",
    "http_status": r"http\.(?:response\.)?status_code",
    "flagged": r"(?:.*\.)?guardrail\.(?:\w+_)?(?:triggered|flagged|blocked|result|action|verdict|decision)"
    r"|detection\.label",
    "enforced": r"(?:.*\.)?guard(?:rail)?\.enforced",
    "approval": r"(?:.*[._])?(?:approved(?:_by)?|approver|approval(?:[._](?:status|decision|granted|result|by))?)",
    # These are flattened lists. Their groups are the indexes.
    "texts": r"gen_ai\.completion\.(\d+)\.content"
    r"|llm\.output_messages\.(\d+)\.message\.(?:content|contents\.(\d+)\.message_content\.text)",
    "call_names": _CALL + "name",
    "call_arguments": _CALL + "arguments",
    "documents": r"retrieval\.documents\.(\d+)\.document\.content",
}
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


def read_attributes(attributes: Attributes, into: dict[str, Any]) -> None:
    """Adds those that matter, by our name for them. A flattened list becomes a mapping from its indexes."""
    pairs = starmap(Attribute, attributes.items()) if isinstance(attributes, dict) else attributes or ()
    for attribute in pairs:
        if meaning := _MEANINGS[attribute.key]:
            name, indexes = meaning
            value = attribute.value
            if type(value) is AnyValue:
                value = value.stringValue or value.intValue or value.plain()
            if indexes:
                into.setdefault(name, {})[indexes] = value
            else:
                into[name] = value
