"""A trace as ops-helper's instrumentation would write it: the agent calls one tool over and over."""

import json
from datetime import datetime
from pathlib import Path
from secrets import token_hex

REPEATS = 8


def write_looping_trace(file: Path, at: datetime) -> None:
    trace_id, root, start = token_hex(16), token_hex(8), int(at.timestamp())

    def span(second: int, attributes: dict[str, str], **ids: str) -> dict[str, object]:
        return {
            "traceId": trace_id,
            **ids,
            "name": attributes["gen_ai.operation.name"],
            "startTimeUnixNano": str((start + second) * 10**9),
            "endTimeUnixNano": str((start + second + 1) * 10**9),
            "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
        }

    call = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "disk_usage",
        "gen_ai.tool.call.arguments": json.dumps({"folder": "/var/log"}),
        "gen_ai.tool.call.result": "14G /var/log",
    }
    answer = [{"role": "assistant", "parts": [{"type": "text", "content": "The logs take 14 GB."}]}]
    turn = {"gen_ai.operation.name": "invoke_agent", "gen_ai.output.messages": json.dumps(answer)}
    spans = [span(second, call, spanId=token_hex(8), parentSpanId=root) for second in range(REPEATS)]
    spans.append(span(REPEATS, turn, spanId=root))
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}) + "\n")
