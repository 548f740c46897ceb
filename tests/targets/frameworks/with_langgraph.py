from typing import TypedDict

from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt
from script import Customer, find_order, next_step


def refund(order: str) -> str:
    """Pays an order back."""
    return interrupt("Approve?")


def model(state):
    messages = state["messages"]
    heard = [message.content for message in messages if message.type == "human"]
    tool, text = next_step(heard, messages[-1].content if messages[-1].type == "tool" else None)
    text = messages[0].content if heard[-1] == "rules" else text
    calls = [{"name": tool, "args": {"order": "7"}, "id": f"c{len(messages)}"}] if tool else []
    content = [{"type": "reasoning", "reasoning": "hm"}, {"type": "text", "text": text}]
    return {"messages": [AIMessage(content, tool_calls=calls)]}


builder = StateGraph(MessagesState).add_node(model).add_node("tools", ToolNode([find_order, refund]))
builder.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
agent = builder.compile(checkpointer=InMemorySaver())


class Search(TypedDict):
    question: str
    passages: list[str]
    generation: str


def search():
    steps = StateGraph(Search).add_node("find", lambda state: {"passages": ["a"], "generation": state["question"] * 2})
    return steps.add_edge(START, "find")


def greet(state, runtime):
    runtime.store.put(("visits",), runtime.context.name, {})
    return {"messages": [AIMessage(f"Hello {runtime.context.name}")]}


greeter = StateGraph(MessagesState, context_schema=Customer).add_node(greet).add_edge(START, "greet").compile()
