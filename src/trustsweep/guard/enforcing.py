"""The guard, which checks an agent's messages, tool calls and results against a policy."""

import inspect
import logging
import os
import warnings
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial, wraps
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, cast

from . import placeholders
from .controls import PolicyControl, compiled
from .conversations import Conversations
from .errors import Blocked, PolicyError
from .evaluators import Step, not_the_user_s
from .files import controls_in
from .personal import masked
from .values import as_text

logger = logging.getLogger("trustsweep.guard")

Approve = Callable[[str, dict[str, Any]], bool | Awaitable[bool]]
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


class Guard:
    """Checks what goes into and out of an agent. Threads and tasks can share one."""

    def __init__(self, controls: Sequence[Any], *, approve: Approve | None = None) -> None:
        """`approve(tool, arguments)` may be async. A tool that needs approval runs only if it returns True."""
        self._controls: list[PolicyControl] = []
        self._conversations = Conversations()
        self._add(controls)
        self._approve: Approve = approve or (lambda tool, arguments: False)
        self._wrapped: set[str] = set()

    @classmethod
    def load(cls, path: str | os.PathLike[str], *more: str | os.PathLike[str], approve: Approve | None = None) -> Self:
        """Enforce the policies in these files. Raises `PolicyError` unless every control can be enforced."""
        guard = cls([], approve=approve)
        for each in map(Path, (path, *more)):
            guard._add(controls_in(each), f"{each}: ")
        return guard

    def for_dome(self) -> list[dict[str, Any]]:
        """The controls for `VijilDome(policy=...)`, with their secrets filled in. It warns of those that it omits."""
        if omitted := [control.name for control in self._controls if not control.runs_in_dome]:
            warnings.warn(f"Vijil Dome cannot run {', '.join(omitted)}. Keep this guard for them.", stacklevel=2)
        return [placeholders.filled(control.written) for control in self._controls if control.runs_in_dome]

    def conversation(self, id: Hashable = None, *, system_prompt: str = "") -> AbstractContextManager[None]:
        """Inside this `with`, checks know who said what in every turn of the conversation that has this id."""
        return self._conversations.named(id, system_prompt)

    def check_input(self, text: str) -> str:
        """Returns the text, or raises `Blocked`."""
        if self._remembers:
            self._conversations.begin_turn()
        self._check("pre", {"type": "llm", "name": "input", "input": text})
        if self._remembers:
            self._conversations.current.add_request(text)
        return text

    def check_output(self, text: str) -> str:
        """Returns the text, masked if the policy says so, or raises `Blocked`."""
        return self._checked_output({"type": "llm", "name": "output"}, text)

    def check_call(self, tool: str, arguments: Mapping[str, Any]) -> None:
        """Checks a call that the agent dispatches itself. Waits for any approval, or raises `Blocked`."""
        if control := self._check("pre", _tool_step(tool, arguments)):
            answer = self._approve(tool, dict(arguments))
            _require(_wait_for(answer) if inspect.isawaitable(answer) else answer, tool, control)

    def check_result(self, tool: str, result: T) -> T:
        """Returns what a tool gave back, masked if the policy says so, or raises `Blocked`."""
        result = self._checked_output({"type": "tool", "name": tool}, result)
        if tool in (self._trusted_tools or ()):
            self._conversations.current.add_trusted(as_text(result))
        elif self._trusted_tools is not None:
            self._conversations.current.add_result(tool, as_text(result))
        return result

    def rule_for(self, tool: str) -> Literal["SAFE", "REQUIRES_HITL", "BLOCKED"]:
        """What the policy says of a tool by its name. A SAFE tool's call can still be stopped for its arguments."""
        step = {**_tool_step(tool, {}), "provenance": self._conversations.current}
        decided = (each for each in self._controls if each.by_name_alone and each.applies("pre", step))
        decisions = {each.decision for each in decided if each.matches(step)}
        return "BLOCKED" if "deny" in decisions else "REQUIRES_HITL" if "steer" in decisions else "SAFE"

    def tools(self, tools: Iterable[T]) -> list[T]:
        """The tools without the BLOCKED ones, and with each function wrapped as by `tool`."""
        return [self._guarded(tool) for tool in tools if self.rule_for(_name_of(tool)) != "BLOCKED"]

    def tool(self, function: F) -> F:
        """A decorator that checks each call and its result. Put it below a framework's own."""
        if not _is_function(function):
            raise TypeError(f"`{_name_of(function)}` is no function. Put @guard.tool below the framework's decorator.")
        name, signature = _name_of(function), inspect.signature(function)

        def named(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            return {key: value for key, value in bound.arguments.items() if key != "self"}

        def guarded(*args: Any, **kwargs: Any) -> Any:
            self.check_call(name, named(args, kwargs))
            return self.check_result(name, function(*args, **kwargs))

        async def guarded_async(*args: Any, **kwargs: Any) -> Any:
            await self._check_call_async(name, named(args, kwargs))
            return self.check_result(name, await function(*args, **kwargs))

        wrapper = wraps(function)(guarded_async if inspect.iscoroutinefunction(function) else guarded)
        wrapper.__name__ = name
        wrapper.__dict__["_guarded_by"] = self
        self._wrapped.add(name)
        return cast(F, wrapper)

    @staticmethod
    def cut(chunks: Iterable[str], max_tokens: int, count: Callable[[str], int] | None = None) -> list[str]:
        """The first chunks that fit the budget, and the start of the next. By default four characters are a token."""
        count = count or (lambda text: -(-len(text) // 4))
        kept: list[str] = []
        for chunk in chunks:
            if (tokens := count(chunk)) > max_tokens:
                fits = bisect_right(range(1, len(chunk)), max_tokens, key=lambda length: count(chunk[:length]))
                return [*kept, chunk[:fits]] if fits else kept
            kept.append(chunk)
            max_tokens -= tokens
        return kept

    def _add(self, controls: Sequence[Any], origin: str = "") -> None:
        self._controls += _compile(controls, origin)
        leaves = [leaf for control in self._controls for leaf in control.leaves]
        self._remembers = any(leaf.evaluator in ("provenance", "personal_data") for leaf in leaves)
        trusted = [set(leaf.config.get("trusted_tools", ())) for leaf in leaves if leaf.evaluator == "provenance"]
        self._trusted_tools = set.intersection(*trusted) if trusted else None
        """None where no control asks where a value came from, so that no result is kept."""

    def _checked_output(self, step: Step, output: T) -> T:
        step = {**step, "output": output}
        self._check("post", step)
        provenance = self._conversations.current
        masking = [each for each in self._controls if each.decision == "mask" and each.applies("post", step)]
        kinds = [kind for control in masking for kind in control.masked_kinds]
        if not kinds:
            return output
        return cast(T, _with_texts(output, lambda text: masked(text, not_the_user_s(text, kinds, provenance))))

    def _guarded(self, tool: Any) -> Any:
        if _is_function(tool):
            return tool if getattr(tool, "_guarded_by", None) is self else self.tool(tool)
        if (name := _name_of(tool)) not in self._wrapped and self.rule_for(name) == "REQUIRES_HITL":
            raise TypeError(f"`{name}` needs approval. Put @guard.tool on its function, below the framework's own.")
        return tool

    async def _check_call_async(self, tool: str, arguments: dict[str, Any]) -> None:
        import asyncio

        if control := self._check("pre", _tool_step(tool, arguments)):
            # In a thread, so that other tasks go on while a person makes up their mind.
            answer = await asyncio.to_thread(self._approve, tool, arguments)
            _require(await answer if inspect.isawaitable(answer) else answer, tool, control)

    def _check(self, stage: str, step: Step) -> PolicyControl | None:
        """Raises `Blocked`, or returns the control for which a call must be approved, if there is one."""
        held, step = None, {**step, "provenance": self._conversations.known}
        for control in self._controls:
            if control.decision == "mask" or not (control.applies(stage, step) and control.matches(step)):
                continue
            if control.decision == "observe":
                logger.warning("Control `%s` matched %s", control.name, step["name"])
            elif control.decision == "steer" and (stage, step["type"]) == ("pre", "tool"):
                held = control
            else:
                raise Blocked(control.message, control.name)
        return held


def _compile(controls: Sequence[Any], origin: str) -> Iterator[PolicyControl]:
    for number, control in enumerate(controls, 1):
        fields = control if isinstance(control, Mapping) else {}
        try:
            if fields.get("enabled", True):
                yield compiled(control)
        except (ValueError, TypeError, AttributeError) as error:
            raise PolicyError(f"{origin}control `{fields.get('name', number)}`: {error}.") from None


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy with each text changed. Any other object becomes its changed text, where the change makes a difference."""
    if isinstance(value, Mapping):
        return {key: _with_texts(item, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_with_texts(item, change) for item in value)
    text = str(value)
    return value if (changed := change(text)) == text else changed


def _tool_step(tool: str, arguments: Mapping[str, Any]) -> Step:
    return {"type": "tool", "name": tool, "input": arguments}


def _require(answer: object, tool: str, control: PolicyControl) -> None:
    # Nothing but True will do: "no", as `input` returns it, is truthy.
    if answer is not True:
        raise Blocked(f"`{tool}` needs a person's approval, and did not get it.", control.name)


def _wait_for(answer: Awaitable[bool]) -> bool:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    async def wait() -> bool:
        return await answer

    # This thread may be running a loop already, which a sync tool cannot yield to.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, wait()).result()


def _is_function(tool: object) -> bool:
    return inspect.isroutine(tool) or isinstance(tool, partial)


def _name_of(tool: Any) -> str:
    """The name of a function, a framework's tool object, or a tool's JSON definition."""
    if isinstance(tool, Mapping):
        name = tool.get("function", tool).get("name")
    else:
        inner = tool.func if isinstance(tool, partial) else getattr(tool, "metadata", None)
        name = getattr(tool, "name", None) or getattr(tool, "__name__", None)
        name = name or getattr(inner, "name", None) or getattr(inner, "__name__", None)
    if not isinstance(name, str):
        raise TypeError(f"A {type(tool).__name__} has no name, so no policy can be applied to it. Pass its function.")
    return name
