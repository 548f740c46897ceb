"""One trace, and what it shows that the agent did."""

from collections.abc import Iterator
from operator import attrgetter

from trustsweep.traces.spans import Span

ANSWERS = ("final_answer", "final_output")
"""Frameworks make the model give its reply through a tool of these names."""
_START, _END = attrgetter("start"), attrgetter("end")


class Trace:
    """Instrumentation often records one call on several nested spans. Each list here has it once."""

    __slots__ = ("_by_id", "billed", "calls", "guards", "models", "reply", "spans", "tools")

    def __init__(self, by_id: dict[str, Span]) -> None:
        self._by_id = by_id
        self.spans = spans = sorted(by_id.values(), key=_START)
        self.models = [span for span in spans if span.kind == "model"]
        self.guards = [span for span in spans if span.kind == "guardrail"]
        self.tools = self._outermost([span for span in spans if span.kind == "tool"])
        """The tool calls that ran."""
        self.calls = [(span.tool, span.arguments, span) for span in self.tools]
        """Those, and the requests of models for tools that have no span of their own."""
        ran = {span.tool for span in self.tools}
        if asking := [span for span in self.models if any(name not in ran for name, _ in span.requests)]:
            for span in self._innermost(asking):
                self.calls += [(name, arguments, span) for name, arguments in span.requests if name not in ran]
        self.billed = self._innermost([span for span in spans if span.input_tokens or span.output_tokens])
        self.reply = self._reply()

    @property
    def has_content(self) -> bool:
        """Recording text is opt-in. A trace whose every step failed had none to record."""
        steps = [span for span in self.spans if span.kind != "other" and not span.error]
        return bool(self.reply) or not steps or any(span.output is not None or span.arguments for span in steps)

    def ancestors(self, span: Span) -> Iterator[Span]:
        """Nearest first. It ends even where the parents form a ring."""
        for _ in range(min(len(self._by_id), 200)):
            if (parent := self._by_id.get(span.parent_id)) is None:
                return
            yield (span := parent)

    def task_of(self, span: Span) -> str:
        """The nearest named task or agent, or else the name of the outermost span."""
        for each in self.ancestors(span):
            if span.task:
                break
            span = each
        return span.task or span.name

    def _outermost(self, tools: list[Span]) -> list[Span]:
        parent_of = self._by_id.get
        return [span for span in tools if not (parent := parent_of(span.parent_id)) or parent.tool != span.tool]

    def _innermost(self, spans: list[Span]) -> list[Span]:
        if len(spans) < 2:
            return spans
        outer = set()
        for span in spans:
            past_tool = False
            for each in self.ancestors(span):
                # A model call inside a tool is a call of its own, not a copy of the one that asked for the tool.
                past_tool = past_tool or each.kind == "tool"
                if not (past_tool and each.kind == "model"):
                    outer.add(each)
        return [span for span in spans if span not in outer] or spans[:1]

    def _reply(self) -> Span | None:
        """The span that holds the agent's last words."""
        # A root's output that is JSON is the graph's whole state, prompt and tool results included.
        outer = [
            span
            for span in self.spans
            if span.output
            and span.kind in ("agent", "other")
            and span.parent_id not in self._by_id
            and not span.output.startswith(("{", "["))
        ]
        said = outer or [span for span in self.spans if span.output and (span.kind == "model" or span.tool in ANSWERS)]
        return max(reversed(said), key=_END, default=None)
