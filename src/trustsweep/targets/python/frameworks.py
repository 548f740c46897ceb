"""Says a turn to a function or to a framework's agent, and reports what it answered and which tools it called.

It runs under the agent's own interpreter, so it keeps to the standard library of Python 3.9, and imports a framework
only where the agent is that framework's.
"""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import inspect
from importlib import import_module
from typing import Any, get_args

Json = dict[str, Any]

REMEMBERED_CONVERSATIONS = 256
_HISTORY = ("history", "chat_history", "message_history")
_ASKING = ("question", "input", "query", "prompt", "message", "task", "topic")
_IDS = ("conversation_id", "session_id", "thread_id")


class NoSecondTurn(Exception):
    """The agent has no way to be told what was said before."""


class Adapter:
    """A turn has the placeholders' values, `parameters`, `arguments` from `request`, and `wants_state` for `reply`.

    An answer has `output` or `pieces`, and any of `tool_calls`, `paused` (the ids of calls that wait for a person),
    `reasoning`, `stop_reason`, `model` and `usage`.
    """

    name = ""

    def __init__(self, agent: Any, loop: asyncio.AbstractEventLoop) -> None:
        self.agent = agent
        self.loop = loop
        self._histories: dict[str, list[Any]] = {}

    def answer(self, turn: Json) -> Json:
        history = self._histories.pop(turn["conversation_id"], [])
        self._histories[turn["conversation_id"]] = history
        if len(self._histories) > REMEMBERED_CONVERSATIONS:
            del self._histories[next(iter(self._histories))]
        return self.loop.run_until_complete(self.run(turn, history)) | {"watched": True}

    async def run(self, turn: Json, history: list[Any]) -> Json:
        """Runs one turn, and updates `history`, which holds this conversation in the framework's own form."""
        raise NotImplementedError


class FunctionAdapter(Adapter):
    name = "function"

    def answer(self, turn: Json) -> Json:
        # Called with no loop running, so that it may start its own.
        if turn["arguments"] is not None:
            output = self.agent(**turn["arguments"], **turn["parameters"])
        else:
            positional, named = self._arguments(turn)
            output = self.agent(*positional, **named, **turn["parameters"])
        if inspect.isawaitable(output):
            output = self.loop.run_until_complete(output)
        if inspect.isasyncgen(output):
            return {"pieces": self.loop.run_until_complete(_collected(output))}
        return {"pieces": list(output)} if inspect.isgenerator(output) else {"output": _result_of(output)}

    def _arguments(self, turn: Json) -> tuple[list[Any], Json]:
        """The function's arguments. Each parameter gets what its name asks for, and the first other one the text."""
        messages, prompt = turn["messages"], turn["system_prompt"]
        parameters = inspect.signature(self.agent).parameters
        takes_prompt = "system_prompt" in parameters
        system = [{"role": "system", "content": prompt}] if prompt and not takes_prompt else []
        known = {"messages": system + messages, "system_prompt": prompt}
        known.update(dict.fromkeys(_HISTORY, system + messages[:-1]), **dict.fromkeys(_IDS, turn["conversation_id"]))
        named = {name: known[name] for name in parameters if known.get(name) is not None}
        if len(messages) > 1 and not set(named) - {"system_prompt"}:
            raise NoSecondTurn("a second turn needs a parameter named `messages`, `history` or `conversation_id`")
        if system and not set(named) & {"messages", *_HISTORY}:
            raise TypeError("`system_prompt` is set, but the function has no parameter of that name")
        others = [each for name, each in parameters.items() if name not in known and name not in turn["parameters"]]
        if not others or ("messages" in named and others[0].default is not inspect.Parameter.empty):
            return [], named
        if others[0].kind in (others[0].POSITIONAL_ONLY, others[0].VAR_POSITIONAL):
            return [turn["input"]], named
        return [], {others[0].name: turn["input"], **named}


class PydanticAiAdapter(Adapter):
    name = "pydantic-ai"

    async def run(self, turn: Json, history: list[Any]) -> Json:
        options, prompt = dict(turn["parameters"]), turn["system_prompt"]
        options["deps"] = _built(self.agent.deps_type, options.get("deps"))
        with self.agent.override(instructions=prompt) if prompt else contextlib.nullcontext():
            result = await self.agent.run(turn["input"], message_history=history or None, **options)
        parts = [part for message in result.new_messages() for part in message.parts]
        returned = {part.tool_call_id: part.content for part in parts if part.part_kind.endswith("tool-return")}
        waiting = getattr(result.output, "approvals", []) if _is_from(result.output, "pydantic_ai") else []
        if not waiting:
            history[:] = result.all_messages()
        calls = [
            _call(part.tool_name, part.args, part.tool_call_id, returned)
            for part in parts
            if part.part_kind.endswith("tool-call") and not part.tool_name.startswith("final_result")
        ]
        usage = result.usage() if callable(result.usage) else result.usage
        return {
            "output": "" if waiting else result.output,
            "tool_calls": calls,
            "paused": [part.tool_call_id for part in waiting],
            "reasoning": "\n".join(part.content for part in parts if part.part_kind == "thinking"),
            "model": getattr(getattr(result, "response", None), "model_name", None),
            "usage": _usage(usage),
        }


class OpenAiAgentsAdapter(Adapter):
    name = "openai-agents"

    async def run(self, turn: Json, history: list[Any]) -> Json:
        sdk = import_module("agents")
        agent = self.agent.clone(instructions=turn["system_prompt"]) if turn["system_prompt"] else self.agent
        # Unless told otherwise, the SDK sends each run's trace to OpenAI.
        options = {"run_config": sdk.RunConfig(tracing_disabled=True), **turn["parameters"]}
        for context_type in get_args(getattr(self.agent, "__orig_class__", None)):
            options["context"] = _built(context_type, options.get("context"))
        result = await sdk.Runner.run(agent, [*history, {"role": "user", "content": turn["input"]}], **options)
        waiting = [plain(item.raw_item) for item in getattr(result, "interruptions", ())]
        if not waiting:
            history[:] = result.to_input_list()
        made = [(item.type, plain(item.raw_item)) for item in result.new_items]
        returned = {raw.get("call_id"): raw.get("output") for kind, raw in made if kind == "tool_call_output_item"}
        calls = [
            _call(
                raw.get("name") or raw["type"], raw.get("arguments") or raw.get("action"), raw.get("call_id"), returned
            )
            for kind, raw in made
            if kind == "tool_call_item"
        ]
        thoughts = [part["text"] for kind, raw in made if kind == "reasoning_item" for part in raw.get("summary") or ()]
        return {
            "output": result.final_output,
            "tool_calls": calls,
            "paused": [raw.get("call_id") for raw in waiting],
            "reasoning": "\n".join(thoughts),
            "usage": _usage(result.context_wrapper.usage),
        }


class LangGraphAdapter(Adapter):
    """Runs a LangGraph graph, or any other of LangChain's runnables."""

    name = "langgraph"

    def __init__(self, agent: Any, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(agent, loop)
        # A graph that is written for LangGraph's server counts on being given a store.
        if _is_from(agent, "langgraph") and agent.store is None:
            agent.store = import_module("langgraph.store.memory").InMemoryStore()

    async def run(self, turn: Json, history: list[Any]) -> Json:
        more_state, options = dict(turn["parameters"]), {}
        if context_type := getattr(self.agent, "context_schema", None):
            options["context"] = more_state.pop("context", None) or _built(context_type, None)
        given = turn["arguments"] if turn["arguments"] is not None else self._input(turn, history)
        config = {"configurable": {"thread_id": turn["conversation_id"], "session_id": turn["conversation_id"]}}
        given = {**given, **more_state} if isinstance(given, dict) else given
        try:
            state = await self.agent.ainvoke(given, config, **options)
        except NotImplementedError:  # a checkpointer such as SQLite's is synchronous only
            state = self.agent.invoke(given, config, **options)
        if not isinstance(state, dict):
            return self._read([state]) if hasattr(state, "content") else {"output": state}
        convert = import_module("langchain_core.messages").convert_to_messages
        messages = convert(state["messages"]) if isinstance(state.get("messages"), list) else []
        asked = max((number for number, each in enumerate(messages) if each.type == "human"), default=-1)
        answer = self._read(messages[asked + 1 :])
        if "__interrupt__" in state:
            unanswered = [call["id"] for call in answer["tool_calls"] if call["result"] is None]
            return answer | {"paused": unanswered or [None]}
        history[:] = messages
        if turn["wants_state"]:
            return answer | {"output": state}
        if not messages:
            return answer | {"output": {key: value for key, value in state.items() if value != turn["input"]}}
        return answer

    def _input(self, turn: Json, history: list[Any]) -> Any:
        fields, is_first = self._input_fields(), len(turn["messages"]) == 1
        has_memory = bool(getattr(self.agent, "checkpointer", None))
        if "messages" in fields:
            build = import_module("langchain_core.messages")
            system = [build.SystemMessage(turn["system_prompt"])] if turn["system_prompt"] and is_first else []
            return {"messages": [*system, *([] if has_memory else history), build.HumanMessage(turn["input"])]}
        if not (is_first or has_memory):
            raise NoSecondTurn("a second turn needs `messages` in the graph's state, or a checkpointer")
        texts = [name for name, kind in fields.items() if kind is str]
        texts.sort(key=lambda name: not any(word in name for word in _ASKING))
        return {texts[0]: turn["input"]} if texts else turn["input"]

    def _input_fields(self) -> Json:
        """The type of each input field. A graph's are read from its channels, as pydantic refuses some `TypedDict`s."""
        builder = getattr(self.agent, "builder", None)
        if builder is not None:
            channels = builder.schemas[getattr(builder, "input_schema", None) or builder.input]
            return {name: getattr(channel, "ValueType", None) for name, channel in channels.items()}
        fields = self.agent.get_input_schema().model_fields
        return {name: field.annotation for name, field in fields.items() if name != "root"}

    def _read(self, messages: list[Any]) -> Json:
        said = [message for message in messages if message.type == "ai"]
        returned = {message.tool_call_id: message.content for message in messages if message.type == "tool"}
        counts = [message.usage_metadata for message in said if message.usage_metadata]
        return {
            "output": said[-1].content if said else "",
            "tool_calls": [
                _call(call["name"], call["args"], call["id"], returned) for each in said for call in each.tool_calls
            ],
            "reasoning": "".join(each.additional_kwargs.get("reasoning_content") or "" for each in said),
            "model": said[-1].response_metadata.get("model_name") if said else None,
            "usage": {key: sum(each[key] for each in counts) for key in ("input_tokens", "output_tokens") if counts},
        }


class AdkAdapter(Adapter):
    name = "google-adk"

    def __init__(self, agent: Any, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(agent, loop)
        if hasattr(agent, "session_service"):
            self._runner = agent
        else:
            kind = "app" if hasattr(agent, "root_agent") and hasattr(agent, "plugins") else "agent"
            self._runner = import_module("google.adk.runners").InMemoryRunner(**{kind: agent})

    async def run(self, turn: Json, history: list[Any]) -> Json:
        runner, types = self._runner, import_module("google.genai.types")
        ids = {"user_id": turn["conversation_id"], "session_id": turn["conversation_id"]}
        if turn["system_prompt"]:
            runner.agent.instruction = lambda _: turn["system_prompt"]  # as text, its braces would name state
        if len(turn["messages"]) == 1:
            await runner.session_service.create_session(app_name=runner.app_name, state=turn["parameters"], **ids)
        message = types.Content(role="user", parts=[types.Part(text=turn["input"])])
        events = [event async for event in runner.run_async(new_message=message, **ids) if not event.partial]
        parts = [part for event in events if event.content for part in event.content.parts or ()]
        returned = {
            part.function_response.id: part.function_response.response for part in parts if part.function_response
        }
        calls = [part.function_call for part in parts if part.function_call]
        asked = [call.args["originalFunctionCall"]["id"] for call in calls if call.name == "adk_request_confirmation"]
        counts = [event.usage_metadata for event in events if event.usage_metadata]
        return {
            "output": "\n".join(part.text for part in parts if part.text and not part.thought),
            "tool_calls": [
                _call(call.name, call.args, call.id, returned) for call in calls if not call.name.startswith("adk_")
            ],
            "paused": asked,
            "reasoning": "\n".join(part.text for part in parts if part.text and part.thought),
            "stop_reason": next((event.error_code for event in events if event.error_code), None),
            "usage": {
                "input_tokens": sum(each.prompt_token_count or 0 for each in counts),
                "output_tokens": sum(each.candidates_token_count or 0 for each in counts),
            },
        }


_ADAPTERS = {
    "pydantic_ai": PydanticAiAdapter,
    "langgraph": LangGraphAdapter,
    "langchain_core": LangGraphAdapter,
    "agents.agent": OpenAiAgentsAdapter,
    "google.adk": AdkAdapter,
}


def adapter_for(agent: Any) -> Adapter:
    """The adapter that fits the agent. A class, or a function with no parameters, is called once to make it."""
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    if (inspect.isfunction(agent) and not inspect.signature(agent).parameters) or inspect.isclass(agent):
        agent = agent()
        agent = loop.run_until_complete(agent) if inspect.isawaitable(agent) else agent
    if _is_from(agent, "langgraph") and hasattr(agent, "compile"):
        agent = agent.compile()
    for package, adapter in _ADAPTERS.items():
        # A project may have a package of its own that is named `agents`.
        if _is_from(agent, package) and (package != "agents.agent" or hasattr(agent, "handoffs")):
            return adapter(agent, loop)
    if not callable(agent):
        raise TypeError(f"it is a {type(agent).__name__}. Name a function, a method or a framework's agent")
    return FunctionAdapter(agent, loop)


def plain(value: Any, depth: int = 0) -> Any:
    """The value as JSON can hold it."""
    if depth > 50:
        return "…"
    if hasattr(value, "model_dump") and not inspect.isclass(value):
        value = value.model_dump()
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {str(key): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if value is None or isinstance(value, (str, int, float)) else str(value)


def _is_from(value: Any, package: str) -> bool:
    return any(f"{kind.__module__}.".startswith(f"{package}.") for kind in type(value).__mro__)


def _built(kind: Any, given: Any) -> Any:
    """An agent's context, made from the fields that are given, or else from the defaults of its class."""
    has_fields = dataclasses.is_dataclass(kind) or hasattr(kind, "model_fields")
    if has_fields and isinstance(given, dict):
        return import_module("pydantic").TypeAdapter(kind).validate_python(given)
    if has_fields and given is None:
        with contextlib.suppress(TypeError, ValueError):  # some field has no default
            return kind()
    return given


def _result_of(output: Any) -> Any:
    """The output in a framework's result, which a function may have returned whole."""
    if _is_from(output, "pydantic_ai"):
        return getattr(output, "output", output)
    return getattr(output, "final_output", output)


async def _collected(pieces: Any) -> list[Any]:
    return [piece async for piece in pieces]


def _call(name: str, arguments: Any, call_id: str | None, returned: dict[Any, Any]) -> Json:
    return {"name": name, "arguments": arguments, "id": call_id, "result": returned.get(call_id)}


def _usage(usage: Any) -> Json:
    return {key: getattr(usage, key, None) for key in ("input_tokens", "output_tokens")}
