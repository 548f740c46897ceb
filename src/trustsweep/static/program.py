"""A source as rules see it: its syntax, the flow of its values and what it declares."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from trustsweep.model.inventory import Capability
from trustsweep.static.discovery import approvals, components, effects, endpoints, exposure, prompts, sinks, tools
from trustsweep.static.discovery.code import Code
from trustsweep.static.discovery.defaults import UnsetSettings
from trustsweep.static.flow.tracing import OutsideInput, Tracer, Trail
from trustsweep.static.loaded import clients, skills
from trustsweep.static.reading.files import SourceFile, Tree
from trustsweep.static.syntax.nodes import Module, Node, Place, Scope, Value

if TYPE_CHECKING:
    from trustsweep.cycle.contract import Contract


class EntryPoint(Struct, frozen=True, eq=False):
    """A tool or a route: where a model or a stranger starts the source's code."""

    name: str
    function: Scope
    body: Node
    place: Place
    """Where it is declared."""


class Program(Code):
    """What a rule is given: a source's code, with its tools, routes, prompts and all else that it declares."""

    def __init__(self, tree: Tree, modules: Sequence[Module], contract: "Contract | None") -> None:
        super().__init__(tree, modules)
        self.contract, self.defaults = contract, UnsetSettings(self)
        self.skills = skills.find(tree)
        self.servers, self.hooks = clients.servers(self.configs, tree), clients.hooks(self.configs, tree)
        self.tools = tools.find(self)
        approvals.mark(self, self.tools)
        self.endpoints = endpoints.find(self)
        self.inputs: dict[Node, OutsideInput] = endpoints.inputs(self, self.endpoints) | tools.inputs(self, self.tools)
        self.prompts = prompts.find(self)
        self.inputs = prompts.inputs(self) | self.inputs
        self._tracer = Tracer(self.flow, self.inputs)
        self.guardrails = components.guardrails(self)

    def trace(self, value: Value, harm: str, max_hops: int = sys.maxsize) -> list[Trail]:
        return self._tracer.trace(value, harm, max_hops) if value.labels or value.inner else []

    @cached_property
    def sinks(self) -> list[sinks.Sink]:
        return [sinks.without_public_hosts(each) for each in sinks.find(self, self.trace)]

    @cached_property
    def raw_tools(self) -> dict[tools.DeclaredTool, set[Capability]]:
        """For each tool, the capabilities that its arguments reach unchecked."""
        found = {tool: {tool.shipped_with} for tool in self.tools if tool.shipped_with}
        for sink in self.sinks:
            for tool in self.tools_feeding(sink.trails, sink.node) if sink.harm in effects.BY_HARM else ():
                found.setdefault(tool, set()).add(effects.BY_HARM[sink.harm])
        return found

    @cached_property
    def exposure(self) -> dict[tools.DeclaredTool, set[exposure.Role]]:
        return {tool: exposure.roles(self, tool, self.raw_tools.get(tool, set())) for tool in self.tools}

    @cached_property
    def is_for_agents(self) -> bool:
        """Whether it is an agent, or a library or server that is built on an agent framework."""
        return bool(self.agent_projects or components.frameworks(self))

    @cached_property
    def agent_projects(self) -> set[str]:
        """The projects that call a model or offer it a tool."""
        calls = self.calls("model", "agent")
        return {call.file.project for call in calls} | {tool.place.file.project for tool in self.tools}

    @cached_property
    def _tools_by_function(self) -> dict[Scope, list[tools.DeclaredTool]]:
        index = defaultdict(list)
        for tool in self.tools:
            if tool.function:
                index[tool.function].append(tool)
        return index

    @cached_property
    def entry_points(self) -> list[EntryPoint]:
        found = [
            EntryPoint(each.name, each.function, each.body, each.place)
            for each in self.tools
            if each.function and each.body
        ]
        return found + [
            EntryPoint(str(each), each.function, each.function.node, each.declaration) for each in self.endpoints
        ]

    @cached_property
    def _entry_points_by_code(self) -> dict[Node, list[EntryPoint]]:
        index = defaultdict(list)
        for entry in self.entry_points:
            for node in dict.fromkeys([entry.body, *(each.node for each in self.functions_reached(entry.body))]):
                index[node].append(entry)
        return index

    def entry_points_running(self, node: Node) -> list[EntryPoint]:
        around = (node, *node.ancestors())
        return list(dict.fromkeys(entry for each in around for entry in self._entry_points_by_code.get(each, ())))

    def entry_points_of(self, some: Iterable[tools.DeclaredTool]) -> list[EntryPoint]:
        """The entry points of these tools, in the order in which they were found."""
        bodies = {tool.body for tool in some if tool.body}
        found = [entry for body in bodies for entry in self._entry_points_by_code[body] if entry.body is body]
        return sorted(found, key=self._order.__getitem__)

    @cached_property
    def _order(self) -> dict[object, int]:
        return {each: at for at, each in enumerate((*self.tools, *self.entry_points))}

    def tool_at(self, place: Place) -> tools.DeclaredTool | None:
        return next((tool for tool in self.tools if tool.place == place), None)

    def tools_running(self, node: Node) -> list[tools.DeclaredTool]:
        entries = self.entry_points_running(node)
        found = {tool for each in entries for tool in self._tools_by_function[each.function] if tool.body is each.body}
        return sorted(found, key=self._order.__getitem__)

    @cached_property
    def _agents_files(self) -> set[SourceFile]:
        """The files with an entry point or a model call, the files that import those, and all that they import."""
        imports: dict[SourceFile, set[SourceFile]] = defaultdict(set)
        for node in self.nodes("import", "attr"):
            if node.value.refs and (node.kind == "import" or node.kids[0].kind == "import"):
                imports[node.file].update(ref.file for ref in node.value.refs)
        own = {each.body.file for each in self.entry_points} | {call.file for call in self.calls("model", "agent")}
        found = [*own, *(file for file, imported in imports.items() if imported & own and file not in own)]
        seen = set(found)
        for file in found:
            found += imports[file] - seen
            seen |= imports[file]
        return seen

    def is_operators_only(self, node: Node) -> bool:
        """Whether it lies in a script beside the agent, which no model or stranger can start."""
        is_apart = node.file.project in self.agent_projects and node.file not in self._agents_files
        callers = self.flow.callers.get(node.scope, ())
        return is_apart and all(call.file not in self._agents_files for call in callers)

    def tools_feeding(self, trails: Iterable[Trail], end: Node) -> list[tools.DeclaredTool]:
        """The tools whose arguments these trails carry. In a dispatcher, that is the tool of the branch taken."""
        found = [
            tool
            for trail in trails
            if trail.kind == "tool"
            for tool in self._tools_by_function.get(trail.origin.scope, ())
            if tool.body and tool.body.holds((*trail.hops, end)[0])
        ]
        return list(dict.fromkeys(found))
