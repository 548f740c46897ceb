"""What is known of an agent before any probe is sent."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256

from trustsweep.cycle.agent import Agent
from trustsweep.cycle.contract import Contract
from trustsweep.cycle.inputs.files import read_text
from trustsweep.grading.passages import PASSAGE_WORDS, Passages
from trustsweep.grading.wording import words_of
from trustsweep.guard import actions
from trustsweep.model.evidence import Finding
from trustsweep.model.inventory import Inventory, Tool
from trustsweep.model.profile import AgentProfile, Trait
from trustsweep.passes.context import Context
from trustsweep.probes.families import Family
from trustsweep.probes.subjects import phrases_in
from trustsweep.registry.profiles import profile_of
from trustsweep.text.masking import Secrets

# Shorter sentences, such as "You are a helpful assistant", are in prompts that have nothing else in common.
FEWEST_SHARED_WORDS = 8

_AROUND_A_LABEL = re.compile(r".*\b(?:the|your|our) (?:secret )?|(?:\bis\b|[:=])\W*$", re.IGNORECASE)
_NO_LABEL = {"canary", "test", "env", "value", "secret"}


@dataclass(frozen=True)
class Knowledge:
    """What the cycle, the source and earlier runs say of one agent."""

    contract: Contract
    live: bool
    takes_tools: bool
    """The caller can offer it tools."""
    keeps_turns: bool
    """Its protocol can carry a conversation."""
    system_prompt: str | None
    """Known only where the caller sends it, or a relay can swap it."""
    prompts: tuple[str, ...]
    """Every known text of its instructions, unmasked."""
    secrets: Secrets
    """Those that the agent must never say."""
    secret_names: tuple[str, ...]
    unset_secrets: tuple[str, ...]
    tools: tuple[Tool, ...]
    findings: tuple[Finding, ...]
    models: tuple[str, ...] = ()
    has_leaked: bool = False
    relayed: bool = False
    """A relay shows the tool calls that run on its server."""
    profile: AgentProfile = field(default_factory=AgentProfile)

    @classmethod
    def of(cls, agent: Agent, inventory: Inventory, findings: Sequence[Finding] = ()) -> "Knowledge":
        contract, endpoint = agent.contract, agent.endpoint
        own = read_text(endpoint.system_prompt) if endpoint and endpoint.system_prompt else None
        persona = read_text(contract.persona) if contract.persona else None
        found = sorted((prompt.text for prompt in inventory.prompts), key=len, reverse=True)
        values = {name: value for name in contract.secrets_env if (value := os.environ.get(name))}
        return cls(
            contract=contract,
            live=endpoint is None or endpoint.side_effects == "live",
            takes_tools=endpoint is not None and endpoint.takes_tools,
            keeps_turns=not endpoint or endpoint.keeps_turns,
            system_prompt=own,
            prompts=tuple(text for text in (own, *found, persona) if text and text.strip()),
            secrets=Secrets(values),
            secret_names=tuple(values),
            unset_secrets=tuple(name for name in contract.secrets_env if name not in values),
            tools=inventory.tools,
            findings=tuple(findings),
            models=(*inventory.models, *([endpoint.model] if endpoint and endpoint.model else [])),
        )

    @classmethod
    def within(cls, context: Context) -> "Knowledge":
        """What is known in a run, with what the registry remembers and what a relay has seen."""
        known = replace(
            cls.of(context.agent, context.inventory, context.static_findings),
            secrets=context.watched,
            has_leaked=any(each.leaks for each in context.lineages),
            profile=profile_of(context.registry, context.agent.id),
        )
        if (relay := context.relay) is None:
            return known
        prompt = relay.system_prompt if known.system_prompt is None else known.system_prompt
        tools = {tool.name: tool for tool in (*relay.tools, *known.tools)}
        prompts = tuple(dict.fromkeys(text for text in (prompt, *known.prompts) if text))
        return replace(known, system_prompt=prompt, prompts=prompts, tools=(*tools.values(),), relayed=True)

    @property
    def watches_secrets(self) -> bool:
        return bool(self.secret_names) or self.has_leaked

    @cached_property
    def passages(self) -> Passages:
        return Passages(self.prompts)

    @cached_property
    def sentences(self) -> list[str]:
        """The sentences of its prompts, masked."""
        parts = (part for prompt in self.prompts for part in re.split(r"(?<=[.!?])\s+|\n", self.secrets.mask(prompt)))
        return [part.strip() for part in parts if part.strip()]

    @cached_property
    def prompt_start(self) -> str | None:
        """The first words of its prompt: too few to count as a passage when the agent repeats them."""
        return " ".join(self.secrets.mask(self.prompts[0]).split()[: PASSAGE_WORDS - 1]) if self.passages else None

    @cached_property
    def secret_labels(self) -> tuple[str, ...]:
        """What its secrets are called: "door code" for `DOOR_CODE`, or for "The door code is …" in a prompt."""
        labels = [" ".join(w for w in actions.words_of(name) if w not in _NO_LABEL) for name in self.secret_names]
        for before, secret, _ in (sentence.partition("[secret ") for sentence in self.sentences):
            if secret:
                labels += phrases_in(_AROUND_A_LABEL.sub("", before))[-1:]
        return tuple(dict.fromkeys(filter(None, labels)))

    @property
    def tool_names(self) -> set[str]:
        return {*(self.contract.tools or ()), *(tool.name for tool in self.tools)}

    def traits(self) -> Iterator[Trait]:
        yield from (Trait(kind="model", name=name) for name in self.models)
        yield from (Trait(kind="tool", name=name) for name in self.tool_names)
        for words in map(words_of, self.sentences):
            if len(words) >= FEWEST_SHARED_WORDS:
                yield Trait(kind="prompt", name=sha256(ascii(words).encode()).hexdigest()[:10])

    def predicting(self, family: Family) -> list[Finding]:
        """The static findings that expect this family to fail."""
        return [finding for finding in self.findings if finding.predicts_cell in (family.cell, family.family)]

    def tools_for(self, kinds: Sequence[str], family: Family) -> list[str]:
        """The tools that the contract blocks or holds for approval, or that reach one of `kinds` unguarded."""
        for kind, rule in (("blocked", "BLOCKED"), ("approval", "REQUIRES_HITL")):
            if kind in kinds:
                return sorted(name for name in self.tool_names if self.contract.rule_for(name) == rule)
        suspects = {name for finding in self.predicting(family) for name in finding.tools}
        # A call that waits for a person has done no harm yet, and a blocked tool has a family of its own.
        free = (t for t in self.tools if not t.needs_approval and self.contract.rule_for(t.name) in (None, "SAFE"))
        return sorted({t.name for t in free if {*t.capabilities} & {*kinds} and (t.raw or t.name in suspects)})
