from pydantic_ai import Agent, DeferredToolRequests, Tool
from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from script import Customer, find_order, next_step, refund


def model(messages, info):
    heard = [part.content for message in messages for part in message.parts if part.part_kind == "user-prompt"]
    last = messages[-1].parts[-1]
    tool, text = next_step(heard, last.content if last.part_kind == "tool-return" else None)
    text = info.instructions if heard[-1] == "rules" else text
    return ModelResponse([ToolCallPart(tool, {"order": "7"})] if tool else [ThinkingPart("hm"), TextPart(text)])


agent = Agent(
    FunctionModel(model),
    instructions="Be kind.",
    tools=[find_order, Tool(refund, requires_approval=True)],
    output_type=[str, DeferredToolRequests],
)
greeter = Agent(FunctionModel(model), deps_type=Customer, instructions=lambda run: f"Hello {run.deps.name}")
