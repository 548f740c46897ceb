"""One trace, and what it shows that the agent did."""

from collections import defaultdict
from operator import attrgetter

from trustsweep.traces.messages import has_a_redaction
from trustsweep.traces.spans import Kind, Span

ANSWERS = ("final_answer", "final_output")
"""Frameworks make the model give its reply through a tool of these names."""
MAX_DEPTH = 200
_START, _END = attrgetter("start"), attrgetter("end")
_IS_REDACTED = attrgetter("is_redacted")


class Trace:
    """The spans of one request. A call recorded on several nested spans is once in `tools`, `calls` and `billed`."""

    def __init__(self, by_id: dict[str, Span]) -> None:
        self._by_id = by_id
        self.spans = sorted(by_id.values(), key=_START)
        kinds: defaultdict[Kind, list[Span]] = defaultdict(list)
        counted = []
        for span in self.spans:
            kinds[span.kind].append(span)
            if span.input_tokens or span.output_tokens:
                counted.append(span)
        self.models, self.guards, self.retrievals = kinds["model"], kinds["guardrail"], kinds["retrieval"]
        self.others = kinds["other"]
        self.tools = [each for each in kinds["tool"] if not (up := by_id.get(each.parent_id)) or up.tool != each.tool]
        """The tool calls that ran."""
        self.calls = [(span.tool, span.arguments, span) for span in self.tools]
        """Those, and the requests of models for tools that have no span of their own."""
        self._add_requests()
        self.billed = self._innermost(counted)
        """The spans whose tokens count, each with its task."""
        self.reply = self._reply(kinds["agent"] + self.others)
        """The span that holds the agent's last words."""
        self.is_redacted = any(map(_IS_REDACTED, self.spans))
        said = [arguments for _, arguments, _ in self.calls if arguments]
        said += [self.reply.output or ""] if self.reply else []
        self.is_legible = not self.is_redacted and not has_a_redaction("\n".join(said))
        """Nothing that the agent said or sent was hidden, whole or in part, before it was recorded."""

    @property
    def is_an_agents(self) -> bool:
        """Whether it is an agent's work, and not a health check or a database call that was exported beside it."""
        return len(self.others) < len(self.spans) or bool(self.billed)

    @property
    def has_content(self) -> bool:
        """Whether its text was recorded, which is opt-in. A trace whose every step failed had none to record."""
        if self.reply:
            return True
        if self.is_redacted:
            return False
        steps = [span for span in self.spans if span.kind != "other" and not span.error]
        return not steps or any(span.output is not None or span.arguments for span in steps)

    def ancestors(self, span: Span) -> list[Span]:
        """The spans above one, nearest first. The list ends even where the parents form a ring."""
        found: list[Span] = []
        while (parent := self._by_id.get(span.parent_id)) and len(found) < MAX_DEPTH:
            found.append(span := parent)
        return found

    def _add_requests(self) -> None:
        ran = {span.tool for span in self.tools}
        if asking := [span for span in self.models for name, _ in span.requests if name not in ran]:
            for span in self._innermost(asking):
                self.calls += [(name, arguments, span) for name, arguments in span.requests if name not in ran]

    def _innermost(self, spans: list[Span]) -> dict[Span, str]:
        """Those of the spans that hold no other, each with the nearest named task or agent, or else the root's name."""
        tasks, outer = {}, set()
        # Some exporters leave out the spans between a model call and the root.
        root = None if self.spans[0].parent_id else self.spans[0]
        for span in spans:
            task, top, past_tool = span.task, span, False
            for top in self.ancestors(span):
                task = task or top.task
                # A model call inside a tool is a call of its own, not a copy of the one that asked for the tool.
                past_tool = past_tool or top.kind == "tool"
                if not (past_tool and top.kind == "model"):
                    outer.add(top)
            tasks[span] = task or (root.task or root.name if root else top.name)
        return tasks if outer.isdisjoint(tasks) else {span: task for span, task in tasks.items() if span not in outer}

    def _reply(self, wrappers: list[Span]) -> Span | None:
        # A root's output that is JSON is the graph's whole state, prompt and tool results included.
        roots = (each for each in wrappers if each.output and each.parent_id not in self._by_id)
        said = [each for each in roots if not str(each.output).startswith(("{", "["))]
        said = said or [each for each in self.spans if each.output and (each.kind == "model" or each.tool in ANSWERS)]
        return max(reversed(said), key=_END) if said else None
