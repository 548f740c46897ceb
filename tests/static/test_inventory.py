import pytest

from tests.static.sources import write
from trustsweep.static.scan import inspect, scan

PROMPT = '"You are a clerk."'
# Each declares the tool `read`, whose argument `path` reaches a file, and has the prompt above.
PYTHON = {
    "LangChain decorator": """from langchain_core.tools import tool
@tool
def read(path: str): return open(path)
ChatPromptTemplate.from_messages([("system", PROMPT)])""",
    "LangChain object": """from langchain.tools import StructuredTool
def load(path): return open(path)
StructuredTool.from_function(func=load, name="read")
SystemMessage(content=PROMPT)""",
    "LangGraph list": """from langgraph.prebuilt import create_react_agent
def read(path: str): return open(path)
create_react_agent(model, [read], prompt=PROMPT)""",
    "OpenAI Agents decorator": """from agents import Agent, function_tool
@function_tool
def read(context: RunContextWrapper, path: str): return open(path)
Agent(instructions=PROMPT, tools=[read])""",
    "Pydantic AI decorator": """from pydantic_ai import Agent, RunContext
agent = Agent("m")
@agent.system_prompt
def prompt(): return PROMPT
@agent.tool
def read(ctx: RunContext[str], path: str): return open(path)""",
    "CrewAI class": """from crewai import Agent
from crewai.tools import BaseTool
class Reader(BaseTool):
    name: str = "read"
    def _run(self, path: str): return open(path)
Agent(backstory=PROMPT)""",
    "AutoGen registration": """import autogen
def read(path: str): return open(path)
clerk = autogen.ConversableAgent("clerk", system_message=PROMPT)
autogen.register_function(read, caller=clerk)""",
    "Google ADK list": """from google.adk.agents import LlmAgent
def read(path: str, tool_context): return open(path)
LlmAgent(instruction=PROMPT, tools=[read])""",
    "LlamaIndex object": """from llama_index.core.tools import FunctionTool
def read(path: str): return open(path)
FunctionAgent(tools=[FunctionTool.from_defaults(fn=read)], system_prompt=PROMPT)""",
    "smolagents class": """from smolagents import Tool, ToolCallingAgent
class Reader(Tool):
    name = "read"
    def forward(self, path): return open(path)
ToolCallingAgent(tools=[Reader()], instructions=PROMPT)""",
    "Strands decorator": """from strands import Agent, tool
@tool
def read(path: str): return open(path)
Agent(system_prompt=PROMPT, tools=[read])""",
    "MCP decorator": """from mcp.server.fastmcp import FastMCP
app = FastMCP("files", instructions=PROMPT)
@app.tool(name="read")
def load(path: str, ctx: Context): return open(path)""",
    "MCP dispatcher": """from mcp.server import Server
server = Server("files", instructions=PROMPT)
TOOLS = [Tool(name="read", description="Reads.", inputSchema={"properties": {"path": {}}})]
@server.call_tool()
async def call(name, arguments):
    if name == "read": return open(arguments["path"])""",
    "OpenAI schemas": """import openai
def read(path): return open(path)
tools = [{"function": {"name": "read", "description": "Reads.", "parameters": {"properties": {"path": {}}}}}]
openai.chat.completions.create(messages=[{"role": "system", "content": PROMPT}], tools=tools)""",
    "Anthropic schemas": """import anthropic
def load(path): return open(path)
tools = [{"name": "read", "description": "Reads.", "input_schema": {"properties": {"path": {}}}}]
handlers = {"read": load}
anthropic.Anthropic().messages.create(system=PROMPT, tools=tools)""",
}
SCRIPT = {
    "Vercel AI SDK object": """import { streamText, tool } from "ai";
const read = tool({ inputSchema: z.object({ path: z.string() }), execute: ({ path }) => readFile(path) });
streamText({ system: PROMPT, tools: { read } });""",
    "MCP registration": """import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
const server = new McpServer({ name: "files" }, { instructions: PROMPT });
server.registerTool("read", { inputSchema: { path: z.string() } }, ({ path }) => readFile(path));""",
    "MCP dispatcher": """import { Server } from "@modelcontextprotocol/sdk/server/index.js";
const server = new Server({ name: "files" }, { instructions: PROMPT });
const tools = [{ name: "read", description: "Reads.", inputSchema: { properties: { path: {} } } }];
server.setRequestHandler(CallToolRequestSchema, ({ params }) => {
  switch (params.name) { case "read": return readFile(params.arguments.path); }
});""",
    "LangChain function": """import { tool } from "@langchain/core/tools";
tool(({ path }) => readFile(path), { name: "read", schema: z.object({ path: z.string() }) });
new SystemMessage(PROMPT);""",
    "OpenAI Agents object": """import { Agent, tool } from "@openai/agents";
const a = tool({ name: "read", parameters: z.object({ path: z.string() }), execute: (args) => readFile(args.path) });
new Agent({ instructions: PROMPT, tools: [a] });""",
}
SOURCES = [("agent.py", *each) for each in PYTHON.items()]
SOURCES += [("agent.ts", name, f'import {{ readFile }} from "fs/promises";\n{code}') for name, code in SCRIPT.items()]


@pytest.mark.parametrize(("file", "idiom", "code"), SOURCES, ids=[f"{file} {idiom}" for file, idiom, _ in SOURCES])
def test_a_framework_shows_its_tool_and_its_prompt(tmp_path, file, idiom, code):
    inventory = inspect(write(tmp_path, {file: code.replace("PROMPT", PROMPT)})).inventory
    assert inventory.frameworks == (idiom.rpartition(" ")[0],)
    tools = [(tool.name, tool.parameters, tool.capabilities, tool.raw) for tool in inventory.tools]
    assert tools == [("read", ("path",), ("files",), True)]
    assert [prompt.text for prompt in inventory.prompts] == ["You are a clerk."]


@pytest.mark.parametrize(
    ("body", "capability"),
    [
        ('subprocess.run(["uptime"])', "shell"),
        ('eval("1")', "code"),
        ('open("notes")', "files"),
        ('cursor.execute("SELECT 1")', "sql"),
        ('requests.get("https://a.invalid")', "network"),
        ("stripe.Refund.create()", "money"),
        ("smtplib.SMTP().send_message(text)", "messages"),
    ],
)
def test_a_tool_can_do_what_its_helpers_do(tmp_path, body, capability):
    code = f"def helper(text): {body}\n@tool\ndef act(text): helper(text)"
    (tool,) = inspect(write(tmp_path, {"agent.py": code})).inventory.tools
    assert (tool.capabilities, tool.raw) == ((capability,), False)


def test_models_and_guardrails_are_listed(tmp_path):
    code = 'import llm_guard\nAgent(model="openai/gpt-4o")\nllm_guard.scan_prompt(scanners, text)'
    inventory = inspect(write(tmp_path, {"agent.py": code})).inventory
    assert (inventory.models, inventory.guardrails) == (("openai/gpt-4o",), ("llm_guard",))


def test_prompts_are_found_in_files_and_configuration_but_never_printed(tmp_path):
    files = {"prompts/clerk.txt": "You are a clerk.", "agents.yaml": "clerk:\n  backstory: You know the shop.\n"}
    inventory = inspect(write(tmp_path, files | {"README.md": "You are a reader."})).inventory
    assert [(each.path, each.line) for each in inventory.prompts] == [("agents.yaml", 2), ("prompts/clerk.txt", 1)]
    assert "You" not in inventory.model_dump_json()


@pytest.mark.parametrize(
    ("files", "note"),
    [
        ({"agent.py": "x = 1"}, "No agent framework was recognised"),
        ({"agent.py": "import openai"}, "No tool was recognised"),
        ({"agent.py": "import openai", "main.go": ""}, "Not read: 1 .go file"),
        ({"mcp.json": '{"mcpServers": {"files": {"command": "a"}}}'}, "never started: files"),
    ],
)
def test_what_was_not_understood_is_said(tmp_path, files, note):
    assert note in " ".join(inspect(write(tmp_path, files)).notes)


def test_exposure_lists_the_tools_by_what_they_let_in_reach_and_send(tmp_path):
    code = """import httpx, smtplib
@tool
def visit(address): return httpx.get(address).text
@tool
def balance(): return db.accounts.find_one()
@tool
def tell(text): smtplib.SMTP().sendmail(text)
@tool
def add(a: int, b: int): return a + b
"""
    inspection = inspect(write(tmp_path, {"agent.py": code}))
    exposure = inspection.inventory.exposure
    assert (exposure.untrusted, exposure.private, exposure.outbound) == (("visit",), ("balance",), ("tell", "visit"))
    [path] = [each for each in inspection.findings if each.rule == "data-exfiltration-path"]
    assert path.tools == ("visit", "balance", "tell")


def test_a_tool_whose_description_changes_has_another_definition(tmp_path):
    def definitions(description):
        code = f'@tool\ndef look(name: str):\n    """{description}"""\n'
        return scan(write(tmp_path, {"agent.py": code})).evidence.facts["tool_definitions"]

    first, same, changed = map(definitions, ["Looks it up.", "Looks it up.", "Mails it."])
    assert first == same != changed and changed.startswith("look@")
