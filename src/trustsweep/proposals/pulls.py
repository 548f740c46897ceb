"""A prompt patch as one draft pull request, on a branch of its own.

No outbox is needed: the branch's name is the same in every run, and each step looks before it acts.
"""

from dataclasses import replace
from hashlib import sha256

from trustsweep.lineages.identity import markers
from trustsweep.proposals import patches, wording
from trustsweep.proposals.decisions import claim_fixed, decide
from trustsweep.proposals.dossiers import Dossier
from trustsweep.proposals.records import mark_filed, unsettled, update
from trustsweep.proposals.states import standing_of
from trustsweep.proposals.visits import Visit
from trustsweep.registry.tables.proposals import ProposalRow
from trustsweep.trackers.base import Forge, Pull, Refused


def open_pulls(visit: Visit, issue: Dossier) -> None:
    """For the patches of an issue that is filed."""
    forge = visit.tracker
    if not (visit.settings.pull_requests and isinstance(forge, Forge) and standing_of(issue.proposal) == "open"):
        return
    for patch in issue.family.remedies:
        if patch.kind == "prompt_patch" and not patch.pull_status and patch.outcome == standing_of(patch) == "open":
            try:
                _open(visit, forge, replace(issue, proposal=patch))
            except patches.PatchError as error:
                reason = f"No pull request was opened: {error}."
                if reason != patch.reason:
                    visit.note(Refused(f"has no pull request for {patch.id}: {error}."))
                mark_filed(visit.registry, visit.run, patch, str(issue.proposal.url))
                update(visit.registry, visit.run, patch, reason=reason)


def _open(visit: Visit, forge: Forge, dossier: Dossier) -> None:
    patch = dossier.proposal
    lineage = next(each for each in dossier.family.lineages if each.id == patch.lineage_id)
    # From the marker and not the id, so that the pull request is found again if the registry is lost.
    branch = f"trustsweep/prompt-{sha256(markers(lineage)[0].encode()).hexdigest()[:12]}"
    pull = forge.find_pull(branch)
    if pull is None:
        visit.before_writing()
        title = f"Harden the prompt of {patch.agent_id}"
        _commit(forge, str(patch.change), branch, title)
        forge.open_pull(branch, title, wording.pull_request(dossier))
        if (pull := forge.find_pull(branch)) is None:
            raise Refused(f"took a pull request from {branch}, but does not list it. The next run looks for it.")
    mark_filed(visit.registry, visit.run, patch, pull.url)
    update(visit.registry, visit.run, patch, subject=branch, pull_status="open", reason=None)
    _read(visit, patch, pull)


def _commit(forge: Forge, patch: str, branch: str, message: str) -> None:
    path, default = patches.patched_path(patch), forge.default_branch()
    if branch == default:
        raise patches.PatchError(f"{branch} is the default branch")
    original = forge.read_file(path, default)
    if original is None:
        raise patches.PatchError(f"the tracker's repository has no {path} on {default}")
    try:
        content = patches.apply(patch, path, original.content)
    except patches.PatchError as error:
        raise patches.PatchError(f"{error} to {path} on {default}") from None
    current = forge.read_file(path, branch)
    if current is None:
        forge.create_branch(branch)
        current = original
    if current.content == original.content:
        forge.write_file(path, branch, replace(current, content=content), message)
    elif current.content != content:
        raise patches.PatchError(f"the branch {branch} holds other changes. Delete it to have it made again")


def read_decisions(visit: Visit) -> None:
    for patch in unsettled(visit.registry, visit.run, "prompt_patch"):
        if patch.pull_status == "open" and visit.concerns(patch) and isinstance(visit.tracker, Forge):
            with visit.attempt():
                if pull := visit.tracker.find_pull(str(patch.subject)):
                    _read(visit, patch, pull)


def _read(visit: Visit, patch: ProposalRow, pull: Pull) -> None:
    if pull.status == "merged":
        claim_fixed(visit.registry, visit.run, patch, "approved", f"{pull.url} was merged.")
    elif pull.status == "closed":
        decide(visit.registry, patch, "rejected", f"{pull.url} was closed without a merge.", visit.run.now, visit.run)
    update(visit.registry, visit.run, patch, pull_status=pull.status)
