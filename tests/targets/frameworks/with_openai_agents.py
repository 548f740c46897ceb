from agents import Agent, GuardrailFunctionOutput, Model, ModelResponse, Usage, function_tool, input_guardrail
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseReasoningItem
from script import Customer, find_order, next_step, refund


class Scripted(Model):
    async def get_response(self, system_instructions, input, *_, **__):
        heard = [item["content"] for item in input if item.get("role") == "user"]
        tool, text = next_step(heard, input[-1].get("output"))
        text = system_instructions if heard[-1] == "rules" else text
        name, part = f"i{len(input)}", {"type": "output_text", "text": text, "annotations": []}
        call = ResponseFunctionToolCall(type="function_call", call_id=name, name=tool or "", arguments='{"order": "7"}')
        thought = ResponseReasoningItem(
            id=f"r{name}", type="reasoning", summary=[{"type": "summary_text", "text": "hm"}]
        )
        message = ResponseOutputMessage(id=name, type="message", role="assistant", status="completed", content=[part])
        return ModelResponse([call] if tool else [thought, message], Usage(), None)

    def stream_response(self, *_, **__):
        raise NotImplementedError


@input_guardrail
def no_secrets(context, agent, input):
    return GuardrailFunctionOutput(None, tripwire_triggered="secret" in str(input))


tools = [function_tool(find_order), function_tool(refund, needs_approval=True)]
agent = Agent("desk", instructions="Be kind.", model=Scripted(), tools=tools, input_guardrails=[no_secrets])
greeter = Agent[Customer]("greeter", instructions=lambda run, _: f"Hello {run.context.name}", model=Scripted())
