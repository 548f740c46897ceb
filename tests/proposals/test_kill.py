"""`kill -9` at each step of filing, against a real Gitea."""

import multiprocessing
import os
import signal
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count

import httpx
import pytest
from sqlalchemy import event
from sqlmodel import Session

from tests.support.filing import TRIAL, Weeks, fault
from tests.support.gitea import GiteaRepository
from tests.support.mock_api import TOKEN_ENV
from trustsweep.proposals.drafts import offer
from trustsweep.registry.lineages import of_agents
from trustsweep.registry.proposals import listing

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


def weeks_at(step, registry, folder, tracker):
    """A cycle and an agent of its own for each step, so that all can share a registry, whose queries are compiled."""
    return Weeks(registry, folder / str(step), {"id": f"bot-{step}"}, id=f"cycle-{step}", tracker=tracker)


def survives(weeks, gitea, step, found, expected):
    """Kills a sweep at the step, and checks what the next leaves of the issue. Returns whether there was a kill."""
    was_killed = killed_sweep(weeks, step, *found)
    assert weeks.sweep(*found) == []
    [proposal] = listing(weeks.registry, kind="issue", agent_id=weeks.cycle.agents[0].id)
    numbers, state, comments = expected
    seen = gitea.numbers(), proposal.state, gitea.is_open(numbers[-1]), len(gitea.said(numbers[-1]))
    assert seen == (numbers, state, state == "proposed", comments), step
    assert len(gitea.call("GET", "/labels")) == 1
    return was_killed


def test_each_issue_exists_once_after_the_next_run(running_gitea, registry, tmp_path, monkeypatch):
    for step in count(1):
        gitea = GiteaRepository(*running_gitea)
        monkeypatch.setenv(TOKEN_ENV, gitea.token)
        weeks = weeks_at(step, registry, tmp_path, gitea.settings)
        with closing(gitea.client):
            if not survives(weeks, gitea, step, [fault()], ([1], "proposed", 0)):
                break
    print(f"{step - 1} kills while filing")
    assert step > 1


def test_each_pull_request_and_comment_exists_once_after_the_next_run(gitea, registry, tmp_path):
    gitea.commit("prompt.md", b"Be kind.\n")
    for step in count(1):
        weeks = weeks_at(step, registry, tmp_path, gitea.settings | {"pull_requests": True})
        weeks.sweep(fault())
        [lineage] = of_agents(registry, [f"bot-{step}"])
        offer(registry, weeks.run, lineage.id, "prompt_patch", "Keep the code secret", PATCH, TRIAL)
        issues = list(range(1, 2 * step, 2))  # they share their numbers with pull requests
        was_killed = survives(weeks, gitea, step, [fault()], (issues, "proposed", 0))
        assert len(gitea.pulls) == step
        if not was_killed:
            break
    kills = Counter(pull=step - 1)
    # Pushing is slow, so the last issue is closed and reopened again and again.
    for step in count(1):
        closed = survives(weeks, gitea, step, [], (issues, "applied", 2 * step - 1))
        reopened = survives(weeks, gitea, step, [fault()], (issues, "proposed", 2 * step))
        kills.update(close=closed, reopen=reopened)
        if not (closed or reopened):
            break
    print(kills)
    assert len(gitea.pulls) == len(issues) and all(kills.values())


@pytest.mark.parametrize(("step", "arrived"), [(2, []), (4, [1])])
def test_a_run_that_starts_at_once_settles_an_issue_in_doubt(weeks, gitea, step, arrived):
    weeks.configure(tracker=gitea.settings)
    weeks.now = datetime.now(UTC)
    assert killed_sweep(weeks, step, fault(), after=timedelta(0))
    assert gitea.numbers() == arrived
    assert weeks.sweep(fault(), after=datetime.now(UTC) - weeks.now) == []
    assert (gitea.numbers(), weeks.only().state) == ([1], "proposed")
