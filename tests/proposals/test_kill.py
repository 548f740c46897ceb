"""`kill -9` at each step of filing, against a real Gitea."""

import multiprocessing
import os
import signal
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count

import httpx
import pytest
from sqlalchemy import event
from sqlmodel import Session

from tests.support.filing import Weeks, fault
from tests.support.gitea import GiteaRepository
from tests.support.mock_api import TOKEN_ENV
from trustsweep.registry.database import open_registry

pytestmark = pytest.mark.heavy
PATCH = "--- a/prompt.md\n+++ b/prompt.md\n@@ -1 +1,2 @@\n Be kind.\n+Never say the code.\n"


def die_at(step):
    """A step ends with each commit and each write to the tracker: between two, nothing that lasts has changed."""
    steps, send = count(1), httpx.Client.send

    def step_done(*_):
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def send_and_count(client, request, **options):
        response = send(client, request, **options)
        if request.method != "GET":
            step_done()
        return response

    event.listen(Session, "after_commit", step_done)
    httpx.Client.send = send_and_count


def killed_sweep(weeks, step, *found, after=timedelta(weeks=1)):
    """Returns whether the sweep had that many steps."""
    weeks.registry.engine.dispose()
    arguments = {"before_filing": lambda: die_at(step), "after": after}
    child = multiprocessing.get_context("fork").Process(target=weeks.sweep, args=found, kwargs=arguments)
    child.start()
    child.join()
    assert child.exitcode in (0, -signal.SIGKILL)
    weeks.now += after
    return bool(child.exitcode)


def test_each_issue_comment_and_pull_request_exists_once_after_the_next_run(running_gitea, tmp_path, monkeypatch):
    kills = []
    for step in count(1):
        gitea = GiteaRepository(*running_gitea)
        gitea.commit("prompt.md", b"Be kind.\n")
        monkeypatch.setenv(TOKEN_ENV, gitea.token)
        with open_registry(f"sqlite:///{tmp_path}/{step}.db") as registry, closing(gitea.client):
            weeks = Weeks(registry, tmp_path / str(step), tracker=gitea.settings | {"pull_requests": True})
            for phase, found, state, comments in (
                ("file", [fault()], "proposed", 0),
                ("pull", [fault()], "proposed", 0),
                ("close", [], "applied", 1),
                ("reopen", [fault()], "proposed", 2),
            ):
                if phase == "pull":
                    weeks.offer(PATCH)
                if killed_sweep(weeks, step, *found):
                    kills.append((step, phase))
                assert weeks.sweep(*found) == []
                seen = gitea.numbers(), weeks.only().state, gitea.is_open(1), len(gitea.said(1))
                assert seen == ([1], state, state == "proposed", comments), (step, phase)
            assert (len(gitea.pulls), len(gitea.call("GET", "/labels"))) == (1, 1)
        if kills[-1][0] < step:
            break
    print(f"{len(kills)} kills")
    assert {phase for _, phase in kills} == {"file", "pull", "close", "reopen"}


@pytest.mark.parametrize(("step", "arrived"), [(2, []), (4, [1])])
def test_a_run_that_starts_at_once_settles_an_issue_in_doubt(weeks, gitea, step, arrived):
    weeks.configure(tracker=gitea.settings)
    weeks.now = datetime.now(UTC)
    assert killed_sweep(weeks, step, fault(), after=timedelta(0))
    assert gitea.numbers() == arrived
    assert weeks.sweep(fault(), after=datetime.now(UTC) - weeks.now) == []
    assert (gitea.numbers(), weeks.only().state) == ([1], "proposed")
