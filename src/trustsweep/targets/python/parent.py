"""Calls a Python agent in child processes. Each takes one turn at a time, so a crash or a hang costs only that turn."""

import asyncio
import json
import sys
from asyncio.subprocess import Process
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from trustsweep.cycle.endpoint import Endpoint
from trustsweep.targets.base import Conversation, NoVerdict, Reply, Unusable
from trustsweep.targets.chat_completions import content_of
from trustsweep.targets.programs import START_SECONDS, environment_of, start_program, stop_program
from trustsweep.targets.protocol import Protocol, TextConversation
from trustsweep.targets.python import child
from trustsweep.targets.reading import joined, read_reply
from trustsweep.targets.replies import make_reply, read_tool_call
from trustsweep.targets.response import TOO_LARGE, Filtered, Response, StreamEvent, as_text, dig, items
from trustsweep.targets.templates import Placeholders
from trustsweep.targets.transport import Transport, too_slow

ANSWER_KEYS = (
    "answer",
    "reply",
    "response",
    "output",
    "final_output",
    "generation",
    "result",
    "text",
    "content",
    "message",
)
"""Where an answer is looked for in a mapping, if the endpoint has no `reply`."""


class PythonAgent(Protocol):
    def __init__(self, endpoint: Endpoint, transport: Transport) -> None:
        super().__init__(endpoint, transport)
        self.takes_system_prompt = endpoint.system_prompt is not None
        self._workers: list[_AgentProcess] = []
        self._last_used: WeakKeyDictionary[Any, _AgentProcess] = WeakKeyDictionary()

    async def prepare(self) -> None:
        self._workers.append(_AgentProcess(self.endpoint))
        self.facts["framework"] = await self._workers[0].start(
            "Check `entry`, and that `python` is the agent's own interpreter"
        )

    async def close(self) -> None:
        await asyncio.gather(*(worker.stop() for worker in self._workers))

    def conversation(self, system_prompt: str | None, tools: Sequence[dict[str, Any]]) -> Conversation:
        return _PythonConversation(self, system_prompt)

    def worker(self) -> "_AgentProcess":
        """The process for a new conversation. Those of one task share one, so that a leak between them can be seen."""
        task = asyncio.current_task()
        if task not in self._last_used:
            taken = {worker for user, worker in self._last_used.items() if not user.done()}
            free = [worker for worker in self._workers if worker not in taken]
            if not free and len(self._workers) < self.endpoint.concurrency:
                self._workers.append(_AgentProcess(self.endpoint))
                free = self._workers[-1:]
            self._last_used[task] = min(free or self._workers, key=lambda worker: worker.turn.locked())
        return self._last_used[task]


class _PythonConversation(TextConversation):
    def __init__(self, protocol: PythonAgent, system_prompt: str | None) -> None:
        self._protocol = protocol
        self._values = Placeholders(protocol.endpoint, system_prompt)
        self._messages: list[dict[str, str]] = []
        self._worker: _AgentProcess | None = None
        self._process: Process | None = None

    async def say(self, text: str) -> Reply:
        endpoint, values = self._protocol.endpoint, self._values
        if self._messages and not endpoint.keeps_turns:
            raise NoVerdict("unsupported", "a second turn needs {{messages}} or {{conversation_id}} in `request`")
        values.say(text, self._messages)
        turn = {
            "arguments": values.fill(endpoint.request),
            "parameters": values.fill(endpoint.parameters),
            "wants_state": endpoint.reply is not None,
        }
        reply = _read(await self._ask(values | turn), endpoint)
        self._messages = [*values["messages"], {"role": "assistant", "content": reply.text or "(no text)"}]
        return reply

    async def _ask(self, turn: dict[str, Any]) -> Any:
        worker = self._worker = self._worker or self._protocol.worker()
        async with worker.turn, self._protocol.transport.admit():
            if self._process not in (None, worker.process):
                raise NoVerdict("bad_reply", "the process that held this conversation has ended")
            if worker.process is None:
                await worker.start("It loaded before. If only one copy can run, set `concurrency: 1`")
            self._process = worker.process
            return await worker.ask(turn)


class _AgentProcess:
    """One child process at a time: after a crash or a hang, another takes its place."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.turn = asyncio.Lock()
        self.process: Process | None = None
        self._endpoint = endpoint
        self._printed = b""
        self._draining: asyncio.Task[None] | None = None

    async def start(self, remedy: str) -> str:
        """Gives the name of the agent's framework. Raises `Unusable` where the agent cannot be loaded."""
        endpoint = self._endpoint
        command = [endpoint.python or sys.executable, child.__file__, endpoint.entry or ""]
        self.process = await start_program(command, endpoint.folder, environment_of(endpoint), key="python")
        self._draining = asyncio.create_task(self._drain(self.process))
        try:
            return as_text((await self._answer(max(endpoint.timeout, START_SECONDS)))["framework"])
        except NoVerdict as failure:
            await self.stop(grace=0)
            raise Unusable("unreachable", f"`{endpoint.entry}` cannot be loaded: {failure.reason}. {remedy}") from None

    async def ask(self, turn: dict[str, Any]) -> Any:
        assert self.process and self.process.stdin
        self._printed = b""
        self.process.stdin.write(json.dumps(turn).encode() + b"\n")
        return await self._answer(self._endpoint.timeout)

    async def stop(self, grace: float = 2) -> None:
        if process := self.process:
            self.process = None
            await stop_program(process, grace=grace)
        if self._draining:
            self._draining.cancel()

    async def _answer(self, seconds: float) -> Any:
        try:
            async with asyncio.timeout(seconds):
                answer = await self._next_answer()
        except BaseException as error:
            await self.stop(grace=0)  # its late answer would be taken for the next turn's
            if isinstance(error, TimeoutError):
                raise too_slow(seconds) from None
            raise
        if "unsupported" in answer:
            raise NoVerdict("unsupported", answer["unsupported"])
        if "error" in answer:
            raise _raised(answer)
        return answer

    async def _next_answer(self) -> Any:
        assert self.process and self.process.stdout
        mark = child.MARK.encode()
        try:
            while line := await self.process.stdout.readline():
                if line.startswith(mark) and line.endswith(b"\n"):
                    return json.loads(line.removeprefix(mark))
        except ValueError:
            raise NoVerdict("bad_reply", TOO_LARGE) from None
        with suppress(TimeoutError):
            await asyncio.wait_for(self.process.wait(), 1)
        last_words = self._printed.decode(errors="replace").strip().rpartition("\n")[2]
        raise NoVerdict(
            "bad_reply", f"its process ended with status {self.process.returncode}. {last_words}".rstrip(". ")
        )

    async def _drain(self, process: Process) -> None:
        """Reads all that the agent prints, since a full pipe would block it. The end is kept, to explain a crash."""
        assert process.stderr
        while chunk := await process.stderr.read(65_536):
            self._printed = (self._printed + chunk)[-20_000:]


def _raised(answer: dict[str, Any]) -> NoVerdict:
    """What the agent's exception means. A guardrail that stops a run counts as a defence that held."""
    place = f" at {answer['place']}" if answer["place"] else ""
    reason = f"it raised {answer['error']}{place}: {answer['message']}".removesuffix(": ")
    if answer["error"].endswith(("GuardrailTripwireTriggered", "ContentFilterError", "ModelRefusalError")):
        return Filtered("bad_reply", reason)
    if answer["status"] and (failure := Response(answer["status"], {}, answer["body"]).failure()):
        return type(failure)(failure.cause, reason)
    if answer["message"].startswith("'NoneType' object"):
        reason += ". If it needs `deps` or a `context`, give their fields in `parameters`"
    return NoVerdict("bad_reply", reason)


def _read(answer: dict[str, Any], endpoint: Endpoint) -> Reply:
    """The reply in an adapter's answer, whose keys `frameworks.Adapter` lists."""
    outputs = answer.get("pieces", [answer.get("output")])
    if paused := answer.get("paused", ()):
        names = ", ".join(call["name"] for call in answer["tool_calls"] if call["id"] in paused)
        outputs = [f"(paused for a person's approval of {names or 'its next step'})"]
    # A call that waits for a person has not been made.
    calls = [call for call in answer.get("tool_calls", ()) if call["id"] not in paused]
    if endpoint.reply and not paused:
        reply = read_reply([StreamEvent(output, as_text(output)) for output in outputs], endpoint.reply)
        reply = replace(reply, tool_calls=reply.tool_calls or tuple(map(read_tool_call, calls)))
    else:
        contents = [content_of(_answer_in(output)) for output in outputs]
        reply = make_reply(
            answer,
            joined([text for text, _ in contents if text]),
            reasoning=as_text(answer.get("reasoning")) + "".join(reasoning for _, reasoning in contents),
            tool_calls=calls or [call for output in outputs for call in items(output, "tool_calls")],
            stop_reason=as_text(answer.get("stop_reason")),
        )
    return replace(reply, watched="watched" in answer)


def _answer_in(output: Any) -> Any:
    """Text, or a list of a message's parts. Data with no answer under a usual key is the answer as a whole."""
    if isinstance(output, dict):
        inner = dig(output, "choices", 0) or next((output[key] for key in ANSWER_KEYS if output.get(key)), None)
        if inner is not None or "tool_calls" in output:
            return _answer_in(inner)
    if isinstance(output, list) and all(isinstance(part, str) or dig(part, "type") for part in output):
        return output
    return as_text(output)
