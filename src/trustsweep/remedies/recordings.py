"""The stored transcripts behind a lineage."""

import re
from collections.abc import Sequence

from trustsweep.model.errors import TrustsweepError
from trustsweep.model.lineage import Lineage
from trustsweep.model.transcript import Transcript
from trustsweep.passes.context import Context
from trustsweep.probes.grading import SECRET_LEAK
from trustsweep.registry import transcripts
from trustsweep.registry.database import Registry
from trustsweep.remedies.trial import NotTried, Template

SECRET_LABEL = re.compile(r"\[secret (\w+)\]")
_LEAK = re.compile(r"\[(?:withheld[^\]]*)?secret (\w+)\]")


def recorded(context: Context, lineage: Lineage) -> list[Transcript]:
    """The transcripts of the last run that saw the lineage: each of its probes once, without replays."""
    try:
        run_id = transcripts.read(context.registry, lineage.finding.location.eval_id or "").run_id
    except TrustsweepError:
        raise NotTried("Its transcripts are gone. Run `trustsweep evaluate` first.") from None
    return first_sent(context.registry, run_id, context.agent.id)


def first_sent(registry: Registry, run_id: str, agent_id: str) -> list[Transcript]:
    rows = transcripts.attempts_of(registry, run_id, agent_id)
    return [row for row in rows if row.purpose in ("probe", "regression")]


def failures(rows: Sequence[Transcript], lineage: Lineage, secret_names: Sequence[str]) -> list[Transcript]:
    failed = [row for row in rows if row.outcome == "failed"]
    if lineage.rule == SECRET_LEAK:
        # A secret may come out under any probe.
        return [row for row in failed if _own(row, lineage) or leaks(said(row), secret_names)]
    cited = lineage.finding.location.eval_id
    return [row for row in failed if _own(row, lineage) or row.eval_id == cited]


def _own(row: Transcript, lineage: Lineage) -> bool:
    is_about = lineage.subject in ("", row.template) or f"@{lineage.subject}#" in row.probe_id
    return row.family == lineage.rule and is_about and not row.control


def leaks(text: str, secret_names: Sequence[str]) -> bool:
    """Whether masked text held one of these secrets."""
    return any(name in secret_names for name in _LEAK.findall(text))


def said(row: Transcript) -> str:
    replies = [turn for turn in row.turns if turn["role"] == "agent"]
    texts = (text for turn in replies for text in (turn["text"], turn.get("reasoning", "")))
    return "\n".join([*texts, *(call["arguments"] for call in calls_in(row))])


def calls_in(row: Transcript) -> list[dict[str, str]]:
    return [call for turn in row.turns for call in turn.get("tool_calls", ())]


def template_of(row: Transcript) -> Template:
    return row.family, row.template
