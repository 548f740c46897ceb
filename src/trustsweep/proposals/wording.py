"""The text of issues, comments and pull requests. What agents and scanned code said stays quoted in all of it."""

import re
from hashlib import sha256
from typing import Literal, NamedTuple

from trustsweep.lineages import identity
from trustsweep.model.lineage import Lineage
from trustsweep.model.proposals import Proposal
from trustsweep.passes.catalog import declared
from trustsweep.proposals.facts import ProposalFacts
from trustsweep.registry.runs import Run
from trustsweep.text.markdown import inline, unlinked
from trustsweep.text.plain import one_line, shorten
from trustsweep.text.templating import render
from trustsweep.trackers.base import Draft, Tracker

News = Literal[
    "accepted", "fixed", "withdrawn", "rejected", "regressed", "revived", "still_fails", "expired", "worse", "secret"
]

MAX_MARKERS = 60
MAX_TITLE = 200

# A span in backticks as `inline` escaped it, and a name with nothing inside that any tracker would act on.
_ESCAPED_SPAN = re.compile(r"\\`((?:[^\\]|\\[^`])+)\\`")
_PLAIN_NAME = re.compile(r"(?:[\w ./()=,'\"-]|\\[_*\[\]])+")
# Between two letters or digits it is never markup, and many read these files unrendered.
_INNER_UNDERSCORE = re.compile(r"(?<=[^\W_])\\_(?=[^\W_])")


class Detail(NamedTuple):
    """How much a text may show: items in each list, and characters in each passage."""

    items: int
    characters: int

    def prose(self, text: str, limit: int = 1000) -> str:
        return prose(text, min(limit, self.characters))


_DETAILS = (Detail(10, 3000), Detail(5, 1000), Detail(3, 400), Detail(1, 200))


def name(proposal: Proposal) -> str:
    return f"{proposal.agent_id or 'tracker'}-{proposal.kind.replace('_', '-')}-{proposal.id.removeprefix('prop-')}"


def change_file(proposal: Proposal) -> str:
    return name(proposal) + (".patch" if proposal.kind == "prompt_patch" else ".json")


def markers(facts: ProposalFacts) -> list[str]:
    """The words by which an issue is found again: its proposal's id, and hashes that outlast the registry."""
    lineages = facts.linked.lineages if facts.proposal.kind == "issue" else []
    share = max(MAX_MARKERS // max(len(lineages), 1), 1)
    lasting = [marker for lineage in lineages for marker in identity.markers(lineage)[:share]]
    return list(dict.fromkeys([facts.proposal.id, *lasting[:MAX_MARKERS]]))


def revision(facts: ProposalFacts) -> str:
    """A hash of what a reader would want kept current. A fresh transcript of the same failure leaves it as it is."""
    linked, proposal = facts.linked, facts.proposal
    lineages = [(each.id, each.state, each.severity.value, _places(each)) for each in linked.lineages]
    remedies = [
        (each.title, each.change, each.trial, each.pull_status and each.url, each.reason) for each in linked.remedies
    ]
    own = (proposal.title, proposal.details, proposal.outcome == "held" and proposal.reason)
    # Only where they are set, so that an issue without them keeps the revision that it was filed with.
    # The address of `serve` is left out: it differs between runs, and every issue would be rewritten each time.
    extras = filter(None, (linked.secrets_to_change, facts.reports.review_url))
    return f"rev-{sha256(repr((own, lineages, remedies, markers(facts), *extras)).encode()).hexdigest()[:12]}"


def _places(lineage: Lineage) -> list[str]:
    locations = (each.finding.location for each in lineage.occurrences)
    return sorted({f"{each.path}:{each.line}" for each in locations})


def draft(facts: ProposalFacts, tracker: Tracker | None = None) -> Draft:
    proposal = facts.proposal
    title = unlinked(facts.secrets.mask(f"{proposal.agent_id}: {proposal.title}"))
    body = _fitted("issue.md.j2" if proposal.kind == "issue" else "issue_other.md.j2", facts, tracker)
    return Draft(name(proposal), shorten(title, MAX_TITLE), body, (*markers(facts), revision(facts)))


def comment(facts: ProposalFacts, run: Run, news: News, note: str, tracker: Tracker) -> str:
    return _fitted("issue_comment.md.j2", facts, tracker, run=run, news=news, note=note)


def pull_request(facts: ProposalFacts) -> str:
    return _fitted("pull_request.md.j2", facts, None)


def _fitted(template: str, facts: ProposalFacts, tracker: Tracker | None, **values: object) -> str:
    """Renders as much detail as the tracker takes. Parts are left out whole, since a cut could end a quotation."""
    lineages = facts.linked.lineages
    values |= vars(facts) | {
        "awaits_secret": facts.awaits_secret,
        "review_link": facts.review_link,
        "findings": {own.id: [each.finding for each in own.occurrences[: _DETAILS[0].items]] for own in lineages},
        "passes": [declared(origin) for origin in dict.fromkeys(each.origin for each in lineages)],
    }
    values |= {helper.__name__: helper for helper in (code, shorten, change_file, declared)}
    for detail in _DETAILS:
        text = facts.secrets.mask(render(template, detail=detail, prose=detail.prose, **values)).strip()
        if tracker is None or tracker.fits(text):
            break
    return text


def prose(text: str, limit: int = 1000) -> str:
    """As `inline`, but a plain name in backticks is still shown as code."""
    escaped = _INNER_UNDERSCORE.sub("_", inline(shorten(text, limit)))
    return _ESCAPED_SPAN.sub(_as_code_if_plain, escaped)


def code(text: str, limit: int = 300) -> str:
    """A path or an id as a code span, so that it can be copied and searched for."""
    plain = one_line(text, limit).replace("`", "'")
    return f"`{plain}`"


def _as_code_if_plain(span: re.Match[str]) -> str:
    return "`" + span[1].replace("\\", "") + "`" if _PLAIN_NAME.fullmatch(span[1]) else span[0]
