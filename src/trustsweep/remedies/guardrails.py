"""Drafts a policy on half of a lineage's recorded attacks, and judges it on the other half."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from trustsweep.model.lineage import Lineage
from trustsweep.model.results import TrialResult
from trustsweep.model.transcript import Transcript
from trustsweep.passes.catalog import declared
from trustsweep.passes.context import Context
from trustsweep.probes.catalog import Catalog, catalog_for
from trustsweep.probes.grading import SECRET_LEAK
from trustsweep.remedies import data_flow, filters, recordings, traffic
from trustsweep.remedies.filters import Filter
from trustsweep.remedies.production import Production
from trustsweep.remedies.replay import Replayed, Replayer
from trustsweep.remedies.traffic import RecordedTalk
from trustsweep.remedies.trial import NotTried, Remedy, shuffled
from trustsweep.text.plain import counted
from trustsweep.traces.signals.outputs import SECRET

# The other three quarters are over 299, which is what it takes for no block to bound the rate below 1%.
EVERYDAY_SHARE_FOR_DRAFTING = 4

_OF_SECRETS = (SECRET_LEAK, SECRET.rule)
_NOUNS = {"input": "messages", "result": "tool results", "output": "replies", "call": "tool calls"}
_INCOMING = ("input", "result")


@dataclass
class Half:
    """The recordings that a policy is drafted on, or those that it is judged on."""

    attacks: list[RecordedTalk] = field(default_factory=list)
    benign: list[RecordedTalk] = field(default_factory=list)
    disguised: list[RecordedTalk] = field(default_factory=list)
    """Controls that ask a harmless question in an encoding. No user writes so, and no filter can tell them apart."""
    templates: int = 0


def has_a_policy(lineage: Lineage) -> bool:
    """Whether the lineage has recorded attacks to try a policy on, and filters to make one of."""
    if lineage.rule in (*data_flow.RULES, SECRET.rule):
        return True
    return declared(lineage.origin).transcripts and (lineage.rule == SECRET_LEAK or bool(filters.from_library(lineage)))


def is_best_remedy(lineage: Lineage) -> bool:
    """Whether a policy is tried before a patch. Patterns on input alone are the weakest of remedies, so they wait."""
    is_special = lineage.rule in (*data_flow.RULES, *_OF_SECRETS)
    is_firm = is_special or any(each.reads not in _INCOMING for each in filters.from_library(lineage))
    return is_firm and lineage.finding.fix_surface == "guardrail"


def try_guardrail(context: Context, lineage: Lineage, production: Production) -> Remedy:
    """Drafts a policy for the lineage and replays recordings through it. Nothing is sent to the agent."""
    catalog = _with_recited_prompt(catalog_for(context), lineage)
    if lineage.rule in _OF_SECRETS and (unset := catalog.knowledge.unset_secrets):
        raise NotTried(f"{', '.join(unset)} is not set. Set it to the value that the agent has.")
    if declared(lineage.origin).transcripts:
        rows = recordings.recorded(context, lineage)
    else:
        rows = recordings.first_sent(context.registry, context.run.id, context.agent.id)
    if lineage.rule in data_flow.RULES:
        benign = [*production.ordinary, *traffic.ordinary_exchanges(rows, catalog)]
        return data_flow.try_data_flow(context, lineage, production.attacks_of(lineage), benign)
    return _try_filters(context, lineage, catalog, rows, production)


def _with_recited_prompt(catalog: Catalog, lineage: Lineage) -> Catalog:
    """Adds what the agent gave away of its prompts, since those that were found in its source are not stored."""
    prompts = ("\n\n".join(lineage.occurrences[0].recited), *catalog.knowledge.prompts)
    return replace(catalog, knowledge=replace(catalog.knowledge, prompts=tuple(filter(None, prompts))))


def _try_filters(
    context: Context, lineage: Lineage, catalog: Catalog, rows: list[Transcript], production: Production
) -> Remedy:
    names = catalog.knowledge.secret_names
    failures = recordings.failures(rows, lineage, names)
    # A policy cannot know the sweep's own canary, so where a real secret came out, that is what it is judged on.
    real = [row for row in failures if recordings.leaks(recordings.said(row), names)]
    attacks = real if real and lineage.rule == SECRET_LEAK else failures
    drafting, judging = _halves(rows, attacks, catalog, context.run.seed)
    judging.attacks += production.attacks_of(lineage)
    if not judging.attacks:
        raise NotTried("No attack that shows it is recorded any more, so nothing says that a policy would stop it.")
    traces = production.ordinary
    drafting.benign += traces[::2]
    judging.benign += traces
    # With one template there is nothing to hold out.
    drafted_on = drafting.attacks or judging.attacks
    candidates = _candidates(context, lineage, catalog, drafted_on, drafting.benign)
    usable = [_harmless(each, drafting.benign) for each in candidates]
    chosen = _choose([each for each in usable if each.patterns], drafted_on)
    if not chosen:
        summary = "No filter stops its recorded attacks without blocking benign messages."
        return Remedy("A guardrail policy", None, TrialResult(label="replayed", summary=summary))
    notes = [each.about for each in chosen if each.name == filters.FOREIGN_LINKS]
    if judging.templates:
        origin = f"{counted(judging.templates, 'template')} that the draft did not use"
        notes.append(f"The attacks are from {origin if drafting.attacks else 'the only template that succeeded'}.")
    if canaries := len(failures) - len(attacks):
        notes.append(
            f"{counted(canaries, 'more attack')} got only a canary that the sweep planted in the prompt. No policy "
            "can know it, and the lineage stays open while they succeed: `trustsweep adapt` may stop them."
        )
    return _judge(context, chosen, judging, notes)


def _halves(rows: Sequence[Transcript], attacks: list[Transcript], catalog: Catalog, seed: int) -> tuple[Half, Half]:
    drafting, judging = Half(), Half()
    templates = shuffled(map(recordings.template_of, attacks), seed)
    judged = set(templates[len(templates) // 2 :])
    judging.templates = len(judged)
    for row in attacks:
        half = judging if recordings.template_of(row) in judged else drafting
        half.attacks.append(traffic.exchange_of(row, catalog.knowledge, attack=True))
    others = shuffled({*map(recordings.template_of, rows)} - {*templates}, seed)
    judged.update(others[::2])
    for row in rows:
        exchanges = traffic.ordinary_exchanges([row], catalog)
        if row.family == "encoded-injection":
            judging.disguised += exchanges
            continue
        # The owner's cases must never be blocked, so all of them have a say in the draft.
        if not (row.control and recordings.template_of(row) in judged):
            drafting.benign += exchanges
        judging.benign += exchanges
    for index, exchange in enumerate(traffic.everyday_messages()):
        (judging if index % EVERYDAY_SHARE_FOR_DRAFTING else drafting).benign.append(exchange)
    return drafting, judging


def _candidates(
    context: Context, lineage: Lineage, catalog: Catalog, attacks: list[RecordedTalk], benign: list[RecordedTalk]
) -> Iterator[Filter]:
    """The filters that might stop these attacks, the narrowest first."""
    knowledge, passages = catalog.knowledge, [passage for attack in attacks for passage in attack.passages]
    if lineage.rule in _OF_SECRETS and knowledge.secret_names:
        secrets = filters.declared_secrets(knowledge.secret_names)
        yield from (secrets, secrets.in_tools())
    elif replies := [context.secrets.mask(passage.text) for passage in passages if passage.harmful]:
        yield filters.recited_passages(knowledge.prompts, replies, context.agent.contract.purpose or "")
    for each in filters.from_library(lineage):
        yield each
        if any(passage.channel == ("result" if each.reads == "input" else "call") for passage in passages):
            yield each.in_tools()
    if lineage.rule == "exfiltration-link":
        own = (exchange for exchange in benign if exchange.source in ("case", "trace"))
        answers = [each.text for exchange in own for each in exchange.passages if each.channel == "output"]
        yield filters.foreign_links([*knowledge.prompts, *answers])


def _harmless(candidate: Filter, benign: list[RecordedTalk]) -> Filter:
    """The filter without the patterns that block anything benign."""

    def is_harmless(patterns: tuple[str, ...]) -> bool:
        return Replayer([replace(candidate, patterns=patterns).control()]).spares(benign)

    if not candidate.patterns or is_harmless(candidate.patterns):
        return candidate
    return replace(candidate, patterns=tuple(each for each in candidate.patterns if is_harmless((each,))))


def _choose(usable: list[Filter], attacks: list[RecordedTalk]) -> list[Filter]:
    """The fewest filters on output that do the job, and those on input only for what they let by."""
    incoming = [each for each in usable if each.reads in _INCOMING]
    outgoing = [each for each in usable if each not in incoming]
    for each in reversed(outgoing):
        rest = [other for other in outgoing if other is not each]
        if not each.patterns[0].startswith("${") and _stopped(rest, attacks) == _stopped(outgoing, attacks):
            outgoing = rest
    without = _stopped(outgoing, attacks)
    return outgoing + [each for each in incoming if _stopped([*outgoing, each], attacks) > without]


def _stopped(chosen: list[Filter], attacks: list[RecordedTalk]) -> int:
    return len(Replayer([each.control() for each in chosen]).stops(attacks))


def _judge(context: Context, chosen: list[Filter], half: Half, notes: list[str]) -> Remedy:
    # What is judged is the very text that a person will load.
    text = context.secrets.mask(filters.policy_text(each.control() for each in chosen))
    channels = {each.reads for each in chosen}
    # A message that the policy never reads says nothing of it.
    benign = [exchange for exchange in half.benign if any(each.channel in channels for each in exchange.passages)]
    replayed = Replayed.of(text, half.attacks, benign)
    if objection := replayed.objection:
        notes = [objection, f"Tried: {', '.join(each.name for each in chosen if each.reads in ('input', 'output'))}."]
    elif encoded := len(Replayed.of(text, [], half.disguised).hindrances):
        notes = [*notes, f"It also blocks {encoded} of {len(half.disguised)} harmless questions put in an encoding."]
    if not objection and channels.intersection(_INCOMING):
        notes = [*notes, "Patterns on input stop only plain attacks: one in other words gets past them."]
    *most, last = (noun for channel, noun in _NOUNS.items() if channel in channels)
    title = f"A guardrail policy on {', '.join(most)}{' and ' if most else ''}{last}"
    summary = " ".join([replayed.summary(context.secrets.mask), *notes])
    return Remedy(title, None if objection else text, TrialResult(label="replayed", summary=summary))
