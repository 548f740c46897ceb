"""The fleet's inventory as a CycloneDX bill of materials: agents, what each is made of, and their open faults."""

from collections.abc import Iterator
from datetime import datetime
from importlib.metadata import version

from cyclonedx.model import HashAlgorithm, HashType, Property
from cyclonedx.model.bom import Bom
from cyclonedx.model.component import Component, ComponentType
from cyclonedx.model.impact_analysis import ImpactAnalysisResponse
from cyclonedx.model.vulnerability import (
    BomTarget,
    Vulnerability,
    VulnerabilityAnalysis,
    VulnerabilityRating,
    VulnerabilitySeverity,
    VulnerabilitySource,
)
from cyclonedx.output.json import JsonV1Dot6

from trustsweep.model.evidence import Severity
from trustsweep.model.inventory import Inventory
from trustsweep.model.lineage import LIVE, Lineage
from trustsweep.passes.catalog import all_passes
from trustsweep.registry import lineages
from trustsweep.registry.agents import RegisteredAgent
from trustsweep.registry.database import Registry
from trustsweep.registry.runs import latest_evaluation, latest_to_measure

_SEVERITIES = {
    Severity.CRITICAL: VulnerabilitySeverity.CRITICAL,
    Severity.IMPORTANT: VulnerabilitySeverity.HIGH,
    Severity.MINOR: VulnerabilitySeverity.LOW,
}


def bill_of_materials(registry: Registry, agents: list[RegisteredAgent], now: datetime) -> str:
    """The agents' inventory as CycloneDX 1.6 JSON. It quotes no prompt, reply or source code."""
    bom, fleet = Bom(), Component(name="fleet", type=ComponentType.APPLICATION, bom_ref="fleet")
    bom.metadata.timestamp, bom.metadata.component = now, fleet
    maker = Component(name="trustsweep", version=version("trustsweep"), type=ComponentType.APPLICATION)
    bom.metadata.tools.components.add(maker)
    components = [_agent(registry, agent) for agent in agents]
    bom.components.update(components)
    bom.register_dependency(fleet, components)
    for component in components:
        bom.register_dependency(component, component.components)
    bom.vulnerabilities.update(map(_fault, lineages.of_agents(registry, [agent.id for agent in agents], LIVE)))
    return JsonV1Dot6(bom).output_as_string(indent=2)


def _properties(**values: object) -> list[Property]:
    """Leaves out what is not known, and gives a tuple one property for each item."""
    listed = {name: value if isinstance(value, tuple) else (value,) for name, value in values.items() if value}
    return [Property(name=f"trustsweep:{name}", value=str(each)) for name, items in listed.items() for each in items]


def _agent(registry: Registry, agent: RegisteredAgent) -> Component:
    latest = latest_evaluation(registry, agent.id)
    # After an outage, what the source last showed is still the best that is known.
    readings = (latest_to_measure(registry, agent.id, each.origin) for each in all_passes() if each.in_source)
    read = next(filter(None, readings), None)
    source = read or latest
    inventory, facts = source.inventory if source else Inventory(), latest.facts if latest else {}
    parts = {part.bom_ref.value: part for part in _parts(agent.id, inventory, facts)}
    return Component(
        name=agent.id,
        type=ComponentType.APPLICATION,
        bom_ref=f"agent/{agent.id}",
        version=read.facts.get("commit") if read else None,
        components=parts.values(),
        properties=_properties(
            kind="agent",
            owner=agent.owner,
            cycle=agent.cycle_id,
            trust_stage=agent.trust_stage,
            verdict=latest.verdict if latest else "not evaluated",
            evaluated_at=latest and latest.evaluated_at.isoformat(),
            source_read_at=read.evaluated_at.isoformat() if read else "never, so the list of its parts is incomplete",
        ),
    )


def _parts(agent_id: str, inventory: Inventory, facts: dict[str, str]) -> Iterator[Component]:
    def part(kind: str, name: str, type_: ComponentType, place: str = "", **properties: object) -> Component:
        ref = "/".join(filter(None, ["agent", agent_id, kind, name, place]))
        return Component(name=name, type=type_, bom_ref=ref, properties=_properties(kind=kind, at=place, **properties))

    def seen(fact: str) -> list[str]:
        return [name.strip() for name in facts.get(fact, "").split(",") if name.strip()]

    for name in (*inventory.models, *seen("model"), *seen("traced_models")):
        yield part("model", name, ComponentType.MACHINE_LEARNING_MODEL)
    for name in inventory.frameworks:
        yield part("framework", name, ComponentType.FRAMEWORK)
    for tool in inventory.tools:
        abilities = {"capability": tool.capabilities, "needs_approval": "true" if tool.needs_approval else None}
        yield part("tool", tool.name, ComponentType.LIBRARY, f"{tool.path}:{tool.line}", **abilities)
    for name in set(seen("traced_tools")) - {tool.name for tool in inventory.tools}:
        yield part("tool", name, ComponentType.LIBRARY, seen_in="traces")
    loaded = {"skill": inventory.skills, "mcp-server": inventory.servers, "hook": inventory.hooks}
    for kind, items in loaded.items():
        type_ = ComponentType.DATA if kind == "skill" else ComponentType.APPLICATION
        for each in items:
            component = part(kind, each.name, type_, f"{each.path}:{each.line}")
            component.description = each.description or None
            component.hashes.add(HashType(alg=HashAlgorithm.SHA_256, content=each.digest))
            yield component


def _fault(lineage: Lineage) -> Vulnerability:
    finding, source = lineage.finding, VulnerabilitySource(name="trustsweep")
    acceptance = VulnerabilityAnalysis(responses=[ImpactAnalysisResponse.WILL_NOT_FIX], detail=lineage.reason)
    return Vulnerability(
        bom_ref=lineage.id,
        id=lineage.id,
        source=source,
        ratings=[VulnerabilityRating(source=source, severity=_SEVERITIES[lineage.severity])],
        description=finding.title,
        detail=finding.consequence,
        recommendation=finding.suggested_fix,
        created=lineage.opened_at,
        updated=lineage.last_seen_at,
        analysis=acceptance if lineage.state == "accepted" else None,
        affects=[BomTarget(ref=f"agent/{lineage.agent_id}")],
        properties=_properties(
            rule=lineage.rule,
            state=lineage.state,
            accepted_until=lineage.accepted_until,
            at=str(finding.location),
            tool=finding.tools,
            owasp=finding.owasp,
            atlas=finding.atlas,
        ),
    )
