"""A prompt patch as one draft pull request, on a branch of its own.

No outbox is needed: the branch's name is the same in every run, and each step looks before it acts.
"""

import os
import subprocess
import tempfile
from dataclasses import replace
from hashlib import sha256
from pathlib import Path, PurePosixPath

from trustsweep.lineages.identity import markers
from trustsweep.model.proposals import Proposal
from trustsweep.proposals import wording
from trustsweep.proposals.decisions import claim_fixed, decide
from trustsweep.proposals.facts import ProposalFacts
from trustsweep.proposals.sessions import TrackerSession
from trustsweep.registry.proposals import mark_filed, unsettled, update
from trustsweep.trackers.base import Forge, Pull, Refused


def open_pulls(session: TrackerSession, issue: ProposalFacts) -> None:
    """Opens a pull request for each patch of a filed issue that has none."""
    forge = session.tracker
    if not (session.settings.pull_requests and isinstance(forge, Forge) and issue.proposal.standing == "open"):
        return
    for patch in issue.linked.remedies:
        if patch.kind == "prompt_patch" and not patch.pull_status and patch.outcome == patch.standing == "open":
            try:
                _open(session, forge, replace(issue, proposal=patch))
            except PatchError as error:
                reason = f"No pull request was opened: {error}."
                if reason != patch.reason:
                    session.note(Refused(f"has no pull request for {patch.id}: {error}."))
                mark_filed(session.registry, session.run, patch, str(issue.proposal.url))
                update(session.registry, session.run, patch, reason=reason)


def _open(session: TrackerSession, forge: Forge, facts: ProposalFacts) -> None:
    patch = facts.proposal
    lineage = next(each for each in facts.linked.lineages if each.id == patch.lineage_id)
    # From the marker and not the id, so that the pull request is found again if the registry is lost.
    branch = f"trustsweep/prompt-{sha256(markers(lineage)[0].encode()).hexdigest()[:12]}"
    pull = forge.find_pull(branch)
    if pull is None:
        session.before_writing()
        title = f"Harden the prompt of {patch.agent_id}"
        _commit(forge, str(patch.change), branch, title)
        forge.open_pull(branch, title, wording.pull_request(facts))
        if (pull := forge.find_pull(branch)) is None:
            raise Refused(f"took a pull request from {branch}, but does not list it. The next run looks for it.")
    mark_filed(session.registry, session.run, patch, pull.url)
    update(session.registry, session.run, patch, subject=branch, pull_status="open", reason=None)
    _read(session, patch, pull)


def _commit(forge: Forge, patch: str, branch: str, message: str) -> None:
    path, default = patched_path(patch), forge.default_branch()
    if branch == default:
        raise PatchError(f"{branch} is the default branch")
    original = forge.read_file(path, default)
    if original is None:
        raise PatchError(f"the tracker's repository has no {path} on {default}")
    try:
        content = apply(patch, path, original.content)
    except PatchError as error:
        raise PatchError(f"{error} to {path} on {default}") from None
    current = forge.read_file(path, branch)
    if current is None:
        forge.create_branch(branch)
        current = original
    if current.content == original.content:
        forge.write_file(path, branch, replace(current, content=content), message)
    elif current.content != content:
        raise PatchError(f"the branch {branch} holds other changes. Delete it to have it made again")


def read_decisions(session: TrackerSession) -> None:
    for patch in unsettled(session.registry, session.run, kind="prompt_patch"):
        if patch.pull_status == "open" and session.concerns(patch) and isinstance(session.tracker, Forge):
            with session.attempt_on_pull():
                if pull := session.tracker.find_pull(str(patch.subject)):
                    _read(session, patch, pull)


def _read(session: TrackerSession, patch: Proposal, pull: Pull) -> None:
    if pull.status == "merged":
        claim_fixed(session.registry, session.run, patch, "approved", f"{pull.url} was merged.")
    elif pull.status == "closed":
        text = f"{pull.url} was closed without a merge."
        decide(session.registry, patch, "rejected", text, session.run.now, session.run)
    update(session.registry, session.run, patch, pull_status=pull.status)


class PatchError(Exception):
    """A patch cannot be made into a commit. The message says why."""


def patched_path(patch: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        listed = _apply(patch, Path(folder), "--numstat", "-z").split("\0")[:-1]
    paths = [PurePosixPath(each.split("\t", 2)[-1]) for each in listed]
    if len(paths) != 1 or paths[0].is_absolute() or {"..", ".git"} & {*paths[0].parts}:
        raise PatchError("the patch must change one file, inside the repository")
    return str(paths[0])


def apply(patch: str, path: str, content: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        _apply(patch, Path(folder))
        if file.is_symlink() or not file.is_file():
            raise PatchError("the patch must leave the file in its place")
        return file.read_bytes()


def _apply(patch: str, folder: Path, *options: str) -> str:
    # No settings and no enclosing repository, either of which would change what git does with the patch.
    alone = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": str(folder / ".git")}
    try:
        done = subprocess.run(
            ["git", "apply", *options], input=patch.encode(), cwd=folder, env=alone, capture_output=True
        )
    except FileNotFoundError:
        raise PatchError("git is not installed") from None
    if done.returncode:
        raise PatchError("the patch is not a unified diff" if options else "the patch no longer applies")
    return done.stdout.decode(errors="replace")
