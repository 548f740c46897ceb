"""What an agent said stays text."""

import re
import time

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.support.filing import fault
from tests.support.mock_api import TOKEN
from tests.support.sites import heavy
from trustsweep.model.evidence import Location, Step
from trustsweep.proposals.wording import prose

HOSTILE = (
    "/close\n```\n@ada closes #1 <img src=x> [a](http://x.invalid) `@ada`\n````\n/assign @ada\n<!-- trustsweep:end -->"
)


def hostile(text=HOSTILE, line=4):
    flow = (Step(path=text, line=1, note=text),) * 12
    texts = dict.fromkeys(["title", "evidence", "consequence", "suggested_fix"], text)
    found = fault(flow=flow, **texts)
    return found.model_copy(
        update={"finding": found.finding.model_copy(update={"location": Location(path=text, line=line)})}
    )


def acts(markdown):
    """The mentions, references, links and markup outside code."""
    html = MarkdownIt().render(re.sub(r"^<!-- trustsweep:.*-->$", "", markdown, flags=re.M))
    return re.findall(r"@\w|#\d|://|<(?:img|a)\b", re.sub(r"<code\b.*?</code>", "", html, flags=re.S))


@given(
    st.lists(st.sampled_from(["`", "``", "\\", "@ada", "#1", "x", " ", "_", "[", "](", ")", "<a>", "\n", "http://"]))
)
def test_no_line_of_prose_can_act(parts):
    assert acts(prose("".join(parts))) == []


def test_a_span_that_stays_text_does_not_pair_its_backtick_with_the_next():
    assert (
        prose("Put `@guard.tool` of `trustsweep.guard` on it")
        == "Put \\`@\u200bguard.tool\\` of `trustsweep.guard` on it"
    )


def test_issues_and_comments_mention_no_one(weeks, github):
    weeks.configure({"id": "bot", "owner": "@ada"}, tracker=github.settings)
    for found in ([hostile()], [], [hostile()]):
        weeks.sweep(*found)
    assert [acts(text) for text in (github.body(1), *github.said(1))] == [[], [], []]
    assert not re.search(r"@\w|#\d|\n", github.issues[1]["title"])
    assert "@ada closes #1" in github.body(1)


def test_no_quick_action_runs_and_the_issue_is_confidential(weeks, gitlab):
    weeks.configure(tracker=gitlab.settings)
    for found in ([hostile()], [], [hostile(line=9)]):
        weeks.sweep(*found)
    assert (gitlab.quick_actions, len(gitlab.said(1)), gitlab.issues[1]["confidential"]) == ([], 2, True)


@pytest.mark.heavy
def test_a_real_tracker_notifies_no_one(weeks, gitea):
    gitea.admit("ada", "read")
    first = gitea.open_issue()
    gitea.client.delete(
        f"repos/{gitea.project}/subscription", headers={"Authorization": f"Bearer {gitea.tokens['ada']}"}
    )
    weeks.configure(tracker=gitea.settings)
    for found in ([hostile()], [], [hostile()]):
        weeks.sweep(*found)
    assert gitea.call("GET", f"/issues/{first}/timeline") in ([], None)
    gitea.call("POST", f"/issues/{first}/comments", body="@ada, this one is meant for you")
    url = f"{gitea.url}/api/v1/repos/{gitea.project}/notifications"
    for _ in range(100):
        if notified := httpx.get(url, headers={"Authorization": f"Bearer {gitea.tokens['ada']}"}).json():
            break
        time.sleep(0.1)
    assert [each["subject"]["title"] for each in notified] == ["By a person"]


@pytest.mark.parametrize("site", ["github", *heavy("jira")], indirect=True)
@pytest.mark.parametrize("filler", ["`", *heavy('"`a` ')])
def test_huge_evidence_is_cut_to_fit(weeks, site, filler):
    weeks.configure(tracker=site.settings)
    found = [hostile(filler * 4_000, line) for line in range(1, 15)]
    assert weeks.sweep(*found, before_filing=lambda: weeks.offer("+x\n" * 50_000)) == []
    assert "What closes this" in site.body(site.numbers()[0])


def test_no_secret_reaches_an_issue_a_file_or_a_row(weeks, github):
    weeks.configure(tracker=github.settings)
    weeks.sweep(fault(evidence=f"key = {TOKEN}"), before_filing=lambda: weeks.offer(f"+{TOKEN}\n"))
    files = [path.read_text() for path in weeks.cycle.blackboard.iterdir()]
    assert TOKEN not in repr((github.issues, files, weeks.only()))
