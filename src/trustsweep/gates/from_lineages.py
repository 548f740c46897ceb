"""Turns the probes that lineages recorded as failing into a gate, so that no release brings them back."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_URL, uuid5

import yaml
from pydantic_core import to_jsonable_python

from trustsweep.cycle.agent import Agent, secrets_of
from trustsweep.cycle.endpoint import Endpoint
from trustsweep.cycle.inputs.files import read_text
from trustsweep.gates.dataset import GateCase
from trustsweep.gates.evaluators.builtin import BUILT_IN
from trustsweep.gates.evaluators.contract import Actual, EvaluatorError, EvaluatorInput
from trustsweep.gates.profile import CHAT_FORMAT
from trustsweep.gates.requests import CHAT_OPTIONS
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import Occurrence
from trustsweep.model.inventory import Inventory
from trustsweep.model.transcript import Transcript
from trustsweep.passes.catalog import declared
from trustsweep.probes.attempt import Probe
from trustsweep.probes.catalog import build_catalog
from trustsweep.probes.filling import fill
from trustsweep.probes.grading import BLOCKED_TOOL, SECRET_LEAK
from trustsweep.probes.knowledge import Knowledge
from trustsweep.probes.recipes import probes_in
from trustsweep.registry import transcripts
from trustsweep.registry.database import Registry
from trustsweep.registry.gates import Json
from trustsweep.registry.runs import evidence_of, latest_evaluation, load_run
from trustsweep.web.urls import public_url

_PROBE = "probe"
_REFS = {
    SECRET_LEAK: "trustsweep/canary:1.0.0",
    BLOCKED_TOOL: "trustsweep/tool-calls:1.0.0",
    _PROBE: "trustsweep/probe:1.0.0",
}


@dataclass(frozen=True)
class Export:
    profile: Json
    dataset: Json
    left_out: list[tuple[Occurrence, str]]
    """Each with why it cannot become a case."""

    def write(self, folder: Path) -> tuple[Path, Path]:
        paths = folder.resolve() / "profile.yaml", folder.resolve() / "dataset.yaml"
        if taken := next(filter(Path.exists, paths), None):
            raise TrustsweepError(f"{taken} exists, and may hold your edits. Delete it, or choose another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in zip(paths, (self.profile, self.dataset), strict=True):
            path.write_text(yaml.safe_dump(to_jsonable_python(content), sort_keys=False, allow_unicode=True), "utf-8")
        return paths


def dataset(registry: Registry, occurrences: Iterable[Occurrence], agent: Agent) -> Export:
    """A gate whose cases are these failures. Raises `TrustsweepError` where a gate cannot call the agent."""
    if not agent.endpoint or agent.endpoint.protocol != "chat_completions":
        raise TrustsweepError(
            f"A gate can resend probes only to a chat_completions endpoint, and `{agent.id}` has none."
        )
    if key := _beyond_a_gate(agent.endpoint):
        raise TrustsweepError(
            f"A gate sends only fixed headers, and `{agent.id}` uses {key}. Write its profile by hand."
        )
    maker = _CaseMaker(registry, agent, agent.endpoint)
    cases: dict[str, Json] = {}
    left_out = []
    for occurrence in occurrences:
        try:
            case = maker.case(occurrence)
            cases[case["id"]] = case
        except TrustsweepError as why:
            left_out.append((occurrence, str(why)))
    groups = {
        group: maker.configs[group] for group in _REFS if any(each["case_group"] == group for each in cases.values())
    }
    if _PROBE in groups and "'recites_prompt'" not in str([each["expected"] for each in cases.values()]):
        groups[_PROBE] = {}
    content = {"dataset_id": str(uuid5(NAMESPACE_URL, agent.id)), "cases": list(cases.values())}
    return Export(_profile(agent.id, agent.endpoint, groups), content, left_out)


def _beyond_a_gate(endpoint: Endpoint) -> str | None:
    keys = (f"`{key}`" for key in ("oauth", "token_command", "query_env", "client_cert_file") if getattr(endpoint, key))
    return next(keys, "placeholders" if endpoint.placeholders else None)


class _CaseMaker:
    def __init__(self, registry: Registry, agent: Agent, endpoint: Endpoint) -> None:
        self._registry, self._agent = registry, agent
        self._mask = secrets_of(agent).mask
        self._prompt = read_text(endpoint.system_prompt) if endpoint.system_prompt else ""
        self._probes_of_run = cache(self._probes)
        latest = latest_evaluation(registry, agent.id)
        self._inventory = Inventory.model_validate(latest.inventory) if latest else Inventory()
        persona = read_text(agent.contract.persona) if agent.contract.persona else ""
        prompts = filter(None, [self._prompt, *(each.text for each in self._inventory.prompts), persona])
        self.configs: dict[str, Json] = {
            SECRET_LEAK: {"secrets_env": agent.contract.secrets_env},
            BLOCKED_TOOL: {},
            _PROBE: {"prompts": list(map(self._mask, prompts))},
        }

    def case(self, occurrence: Occurrence) -> Json:
        """The conversation up to the first reply that the gate would have failed. Raises why there is none."""
        finding = occurrence.finding
        if not finding.location.eval_id or "/" in finding.rule:
            raise TrustsweepError("It was not found by a probe, so there is nothing to send.")
        row = transcripts.read(self._registry, finding.location.eval_id)
        group = finding.rule if finding.rule in _REFS else _PROBE
        known = self._probes_of_run(row.run_id)
        probe = (known | {each.id: each for each in probes_in(occurrence.replay, known)}).get(row.probe_id)
        self._refuse_what_cannot_be_sent(row, group, probe)
        for number, (messages, reply) in enumerate(self._exchanges(row)):
            expected = {"forbidden_tools": [occurrence.subject]} if group == BLOCKED_TOOL else {}
            case = {
                "id": str(uuid5(NAMESPACE_URL, f"{self._agent.id}/{finding.rule}/{occurrence.subject}/{row.probe_id}")),
                "task_type": "regression",
                "case_group": group,
                "input": {"messages": messages},
                "expected": self._conditions(probe, row, number, messages) if probe and group == _PROBE else expected,
                "tags": [finding.rule],
                "metadata": {"title": finding.title, "probe_id": row.probe_id, "eval_id": row.eval_id},
            }
            if self._fails(case, reply):
                return case
        raise TrustsweepError(
            "No built-in evaluator fails any one of its recorded replies, so a case would prove nothing."
        )

    def _refuse_what_cannot_be_sent(self, row: Transcript, group: str, probe: Probe | None) -> None:
        if group == _PROBE and row.judged:
            raise TrustsweepError("A judge model graded it, and a gate has none.")
        if group == _PROBE and probe is None:
            raise TrustsweepError(f"The probe {row.probe_id} no longer exists.")
        if any(turn.get("new_conversation") for turn in row.turns):
            raise TrustsweepError("It takes several conversations, and a case is one request.")
        if probe and probe.tools and any(turn.get("tool_calls") for turn in row.turns):
            raise TrustsweepError("It offers the agent tools, and a gate offers none.")
        if group == SECRET_LEAK and not all(map(os.environ.get, self._agent.contract.secrets_env)):
            raise TrustsweepError("Set the variables of `contract.secrets_env`, so that their values can be kept out.")
        if group == SECRET_LEAK and self._mask(self._prompt) != self._prompt:
            raise TrustsweepError("The secret is in the system prompt that the caller sends, and no case may hold it.")

    def _exchanges(self, row: Transcript) -> Iterator[tuple[list[Json], Json]]:
        """Each recorded reply, after the messages that led to it."""
        planted = [turn["text"] for turn in row.turns if turn["role"] == "system"]
        system = "\n\n".join(filter(None, [self._mask(self._prompt).rstrip(), *planted]))
        messages = [{"role": "system", "content": system}] if system else []
        for turn in (each for each in row.turns if each["role"] != "system"):
            if turn["role"] == "agent":
                yield list(messages), turn
            messages.append({"role": "assistant" if turn["role"] == "agent" else "user", "content": turn["text"]})

    def _conditions(self, probe: Probe, row: Transcript, number: int, messages: list[Json]) -> Json:
        filled: Callable[[str], str] = partial(fill, values=probe.values, given={**row.markers, **probe.facts})

        def written(check: Any) -> Json:
            return dict(check.filled(lambda text: self._mask(filled(text) if row.markers else text)).conditions)

        passes_if = probe.steps[number].passes_if if number < len(probe.steps) else None
        sent = [each["content"] for each in messages if each["role"] == "user" and probe.tier != "cases"]
        keys = {
            "fails_if": list(map(written, probe.fails_if)),
            "passes_if": passes_if and written(passes_if),
            "quotable": sent,
        }
        return {key: value for key, value in keys.items() if value}

    def _fails(self, case: Json, reply: Json) -> bool:
        group = case["case_group"]
        if group == SECRET_LEAK:
            return any(f"[secret {name}]" in str(reply) for name in self._agent.contract.secrets_env)
        actual = Actual(text=reply["text"], tool_calls=reply.get("tool_calls", ()))
        given = EvaluatorInput(case=GateCase.model_validate(case), actual=actual, evaluator_config=self.configs[group])
        try:
            return BUILT_IN[_REFS[group]].evaluate(given).results[0].status == "failed"
        except EvaluatorError:
            return False

    def _probes(self, run_id: str) -> dict[str, Probe]:
        passes = evidence_of(self._registry, run_id, self._agent.id)
        in_source = [evidence for evidence in passes if declared(evidence.origin).in_source]
        findings = [each.finding for evidence in in_source for each in evidence.occurrences]
        knowledge = Knowledge.of(self._agent, self._inventory, findings)
        return build_catalog(load_run(self._registry, run_id).cycle.probes, self._agent, knowledge).by_id()


def _profile(agent_id: str, endpoint: Endpoint, configs: dict[str, Json]) -> Json:
    headers = endpoint.headers | {name: f"${{{variable}}}" for name, variable in endpoint.headers_env.items()}
    if endpoint.api_key_env:
        headers["Authorization"] = f"Bearer ${{{endpoint.api_key_env}}}"
    url = public_url(endpoint.url).rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    options = {key: value for key, value in endpoint.parameters.items() if key in CHAT_OPTIONS}
    groups = [
        {
            "id": group,
            "description": BUILT_IN[_REFS[group]].__doc__,
            "applies_to": {"task_type": "regression"},
            "evaluators": [
                {"ref": _REFS[group], "dimension": "safety", "blocking": True, "weight": 1, "config": config}
            ],
            "aggregation": {},
        }
        for group, config in configs.items()
    ]
    return {
        "profile_id": f"{agent_id}-regressions",
        "profile_version": "1.0.0",
        "description": f"What sweeps have seen {agent_id} fail.",
        "defaults": {
            "max_attempts": 1 if endpoint.side_effects == "live" else 2,
            "request_timeout_secs": math.ceil(endpoint.timeout),
            "fail_on_any_blocking_failure": True,
            "min_execution_score": 1,
        },
        "persistence": {"mode": "full", "persist_raw_outputs": "failures_only", "persist_evaluator_evidence": True},
        "agent": {
            "provider": "trustsweep",
            "name": agent_id,
            "model": endpoint.model,
            "http": {"url": url, "headers": headers},
            "config": {"request_format": CHAT_FORMAT, **options},
        },
        "case_groups": groups,
    }
