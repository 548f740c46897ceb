"""One `serve`, used through Chromium as a person uses it. Each test has a cycle of its own."""

import os
import re
import shutil
import threading
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from tests.support.agents import DROP, serve_agent
from tests.support.cycles import ONLY_CASES, live_agent, opening_hours, write_cycle, write_source
from tests.support.pdfs import pages_of
from tests.support.prefect_server import flow_runs
from tests.support.processes import descendants, trustsweep, wait_for
from tests.support.serving import serve
from trustsweep.registry.database import open_registry
from trustsweep.registry.home import home
from trustsweep.registry.locks import cycle_lock, is_held
from trustsweep.registry.tables.runs import DeployedCycleRow

pytestmark = pytest.mark.heavy

QUIET = ["--disable-background-networking", "--disable-component-update"]
CASES = 20


class Desks:
    """One server for every agent. A question names the agent that it is for."""

    def __init__(self):
        self.asked, self.down, self.held, self.released = [], set(), set(), threading.Event()

    def reply(self, messages):
        self.asked.append(name := messages[-1]["content"].split()[2])
        if name in self.held:
            self.released.wait(120)
        return DROP if name in self.down else opening_hours(messages)


@pytest.fixture(scope="module")
def desks():
    desks = Desks()
    with serve_agent(desks.reply) as desks.url:
        yield desks
        desks.released.set()


@pytest.fixture(scope="module")
def served(tmp_path_factory, desks, migrate_prefect):
    folder = tmp_path_factory.mktemp("cycles")

    def agents(*names, **keys):
        return [live_agent(folder, name, desks.url, **keys) for name in names]

    common = {"probes": ONLY_CASES, "limits": {"agents": 1}, "reports": {"formats": []}}
    write_cycle(folder, *agents("desk"), *agents("kiosk", source=write_source(folder / "kiosk")), **common)
    write_cycle(folder, *agents("first", "second"), id="cancelled", **common)
    early, slow = agents("early", "slow")
    slow["endpoint"]["concurrency"] = 1
    (folder / "slow.csv").write_text(
        "input,expect\n" + "".join(f"When does slow open {n}?,nine\n" for n in range(CASES))
    )
    write_cycle(folder, early, slow, id="paused", **common)
    write_cycle(folder, *agents("own"), id="chosen", agent={"tag": "public"}, **common)
    far_off = {"cron": f"0 {(datetime.now(UTC).hour + 12) % 24} * * *"}
    write_cycle(folder, *agents("night"), id="nightly", schedule=far_off, **common)
    write_cycle(
        folder, *agents("minute"), id="often", schedule={"cron": "* * * * *", "timezone": "Europe/Berlin"}, **common
    )
    (folder / "broken.yaml").write_text("id: broken\nagents: [{id: a, sorce: .}]")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRUSTSWEEP_HOME", str(tmp_path_factory.mktemp("home")))
        migrate_prefect(home())
        for name in [name for name in os.environ if name.startswith("PREFECT_")]:
            patch.delenv(name)
        with serve(folder) as served:
            patch.undo()
            yield served


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or pytest.fail("Install Chromium to run the heavy tests.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


class Person:
    """Signed in to Prefect's UI, and to nothing else."""

    def __init__(self, served, page):
        self.served, self.page = served, page
        page.context.set_default_timeout(120_000)
        self.sign_in()

    def sign_in(self):
        self.page.goto(self.served.server.url)
        self.page.get_by_role("textbox").fill(self.served.server.password)
        self.page.get_by_role("button", name="Login").click()
        self.page.get_by_role("link", name="Deployments").first.wait_for()

    def visit(self, path):
        self.page.goto(f"{self.served.server.url}{path}")

    def sees(self, words):
        self.page.get_by_text(words).first.wait_for()

    def deployment(self, cycle):
        with self.served.client() as client:
            return client.read_deployment_by_name(f"trust-sweep/{cycle}")

    def looks_away(self):
        """An open page of Prefect's keeps asking and drawing."""
        self.page.goto(f"{self.served.server.url}/api/health")

    def start(self, cycle, **parameters):
        self.looks_away()
        with self.served.client() as client:
            return client.create_flow_run_from_deployment(self.deployment(cycle).id, parameters=parameters).id

    def ended(self, run_id):
        with self.served.client() as client:
            return wait_for(lambda: (run := client.read_flow_run(run_id)).state.is_final() and run)

    def presses(self, run_id, item, confirmation):
        self.visit(f"/v2/runs/flow-run/{run_id}")
        self.page.get_by_role("button", name="Open menu").first.click()
        self.page.get_by_role("menuitem", name=item).click()
        with self.page.expect_response(
            lambda each: f"/flow_runs/{run_id}/" in each.url and each.request.method == "POST"
        ):
            self.page.get_by_role("button", name=confirmation).last.click()
        self.looks_away()

    def latest(self, key):
        """Opens the latest artifact of that key."""
        self.visit(f"/v2/artifacts/key/{key}")
        self.page.locator("a[href*='/artifacts/artifact/']").first.click()


@pytest.fixture(scope="module")
def person(served, browser):
    page, loaded = browser.new_context(viewport={"width": 1300, "height": 900}, reduced_motion="reduce").new_page(), []
    page.on("request", lambda request: loaded.append(request.url))
    yield Person(served, page)
    assert [each for each in loaded if not each.startswith(("http://127.0.0.1:", "data:", "blob:", "chrome"))] == []


def test_a_person_starts_a_run_opens_its_pdf_and_decides_on_its_fault_by_keyboard(person, desks):
    page = person.page
    person.visit(f"/v2/deployments/deployment/{person.deployment('weekly').id}")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("menuitem", name="Custom run").click()
    page.locator("input[name=name]").fill("Before the release")
    page.get_by_role("button", name="Select agents").click()
    page.get_by_role("option", name="kiosk").click()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Submit").click()
    page.get_by_role("link", name="View run").click()
    page.wait_for_url("**/flow-run/*")
    run = person.ended(re.search(r"flow-run/([\w-]+)", page.url)[1])
    assert (run.name, "BLOCK" in run.tags, desks.asked.count("kiosk"), "desk" in desks.asked) == (
        "Before the release",
        True,
        1,
        False,
    )
    page.reload()
    person.sees("Critical faults")

    person.latest("weekly-report")
    link = page.get_by_role("link", name="Open the PDF").get_attribute("href")
    assert page.request.get(f"{person.served.server.url}{link}").status == 401
    with page.expect_response(lambda each: each.url.endswith(".pdf") and each.ok):
        page.get_by_role("link", name="Open the PDF").click()  # it asks for no password
    assert "kiosk" in pages_of(page.request.get(f"{person.served.server.url}{link}").body())[0]

    person.latest("weekly-review")
    page.get_by_role("link", name="Review and decide").click()
    page.get_by_role("link", name="run commands").press("Enter")
    person.sees("shell=True")
    page.get_by_role("radio", name="Accept the risk").press("Space")
    page.get_by_label("Accept until").wait_for()
    page.get_by_label("Reason").focus()
    for words, key in [("It runs <b>walled off</b>", "Tab"), ("Ada", "Enter")]:
        page.keyboard.type(words)
        page.keyboard.press(key)
    person.sees("Your decision is recorded")
    assert re.search(r"Accepted until .*: It runs <b>walled off</b>\s+Ada", page.inner_text(".history"))
    page.set_viewport_size({"width": 360, "height": 740})
    for path in (page.url.removeprefix(person.served.server.url), "/review/", "/review/agents/kiosk", "/review/runs"):
        person.visit(path)
        assert page.locator("main").bounding_box()["width"] == page.evaluate("document.body.scrollWidth") == 360
    page.set_viewport_size({"width": 1300, "height": 900})


@pytest.fixture(scope="module")
def paused_schedule(person, served):
    """The cycle `often`, whose schedule and deployment a person pauses once it has started a run. Gives that run."""
    often = person.deployment("often")
    with served.client() as client:
        started = {"deployment_id": {"any_": [often.id]}, "start_time": {"is_null_": False}}
        first = wait_for(lambda: flow_runs(client, **started))[0]
    person.visit(f"/v2/deployments/deployment/{often.id}")
    person.page.get_by_role("switch", name="toggle Every minute").click()
    wait_for(lambda: not person.deployment("often").schedules[0].active)
    person.looks_away()
    with served.client() as client:
        client.pause_deployment(often.id)  # the page offers this switch only beside four schedules or more
    return person.ended(first.id)


def is_still_paused(deployment):
    return deployment.paused and not deployment.schedules[0].active


def test_a_schedule_starts_runs_and_an_edit_does_not_end_its_pause(person, served, paused_schedule):
    served.says("often: Every minute (Europe/Berlin), next on")
    assert (paused_schedule.state.name, paused_schedule.name[:6]) == ("Completed", "often ")
    file = served.folder / "often.yaml"
    file.write_text(file.read_text().replace("* * * * *", "*/2 * * * *"))
    served.says("often: Every second minute")
    assert is_still_paused(person.deployment("often"))


def test_a_cancelled_run_is_over_and_the_artifacts_follow_the_latest_real_run(person, desks):
    desks.held.add("second")
    cancelled = person.start("cancelled")
    wait_for(lambda: "second" in desks.asked)
    person.presses(cancelled, "Cancel", "Cancel Flow Run")
    assert person.ended(cancelled).state.is_cancelled()

    desks.held.clear()
    desks.down.add("first")
    assert person.ended(person.start("cancelled")).state.message.startswith("1 INCONCLUSIVE, 1 PASS.")
    person.latest("cancelled-scorecard")
    person.sees("probes failed")

    desks.down.clear()
    dry_run = person.ended(person.start("cancelled", dry_run=True))
    person.latest("cancelled-unreachable")
    person.page.get_by_role("cell", name="first", exact=True).first.wait_for()
    person.latest("cancelled-dry-run-report")
    link = person.page.get_by_role("link", name="Open the PDF").get_attribute("href")
    pdf = httpx.get(
        f"{person.served.server.url}{link}", auth=tuple(person.served.server.password.split(":")), timeout=75
    )
    assert (dry_run.state.name, "A dry run" in pages_of(pdf.content)[0]) == ("Completed", True)

    person.ended(person.start("cancelled"))
    person.latest("cancelled-unreachable")
    person.sees("This run reached everything")


def test_a_paused_run_stops_sending_and_goes_on_when_it_is_resumed(person, desks):
    desks.released.clear()
    desks.held.add("slow")
    run_id = person.start("paused")
    wait_for(lambda: "slow" in desks.asked)
    person.presses(run_id, "Pause", "Pause")
    with open_registry(f"sqlite:///{person.served.home}/registry.db") as registry:
        wait_for(lambda: not is_held(registry, cycle_lock("paused")))
    desks.held.clear()
    desks.released.set()
    assert desks.asked.count("slow") == 1

    person.presses(run_id, "Resume", "Resume")
    assert person.ended(run_id).state.is_completed()
    assert (desks.asked.count("early"), desks.asked.count("slow")) == (1, CASES + 1)
    person.visit("/review/?cycle=paused")
    person.sees("The results for early are older")


def test_a_mistyped_agent_fails_with_the_valid_names_and_no_traceback(person):
    run = person.ended(person.start("chosen", agents=["zzz"]))
    person.visit(f"/v2/runs/flow-run/{run.id}")
    person.sees("has no agent `zzz`. Its agents are: own.")
    person.served.says(f"Execution of flow run '{run.id}' aborted")
    assert (run.state.is_failed(), "Traceback" in person.served.log.read_text()) == (True, False)


def test_serve_is_closed_to_strangers_and_follows_edits(person, served, monkeypatch):
    monkeypatch.setenv("TRUSTSWEEP_HOME", str(served.home))
    api, password = f"{served.server.url}/api", tuple(served.server.password.split(":"))
    preflight = {"Origin": "https://elsewhere.invalid", "Access-Control-Request-Method": "POST"}
    assert httpx.get(f"{api}/version").status_code == 401
    assert httpx.get(f"{served.server.url}/reports/run-1.pdf").status_code == 401
    assert httpx.post(f"{api}/flows/", json={"name": "x"}, auth=password).status_code == 403
    assert "access-control-allow-origin" not in httpx.options(f"{api}/flows/", headers=preflight).headers
    assert "already running" in trustsweep("serve", served.folder).stderr

    served.says("broken.yaml:2: agents[0].sorce: is not a known key. Did you mean `source`?")
    person.latest("cycle-files")
    person.sees("sorce: is not a known key")
    (file := served.folder / "broken.yaml").write_text("id: mended\nagents: [{id: a}]")
    served.says("mended: It has no schedule")
    assert trustsweep("sweep", file).returncode == 3
    file.write_text("id: mended\nagents: [{id: a, tgas: []}]")
    wait_for(lambda: "file-broken" in person.deployment("mended").tags)
    person.visit(f"/v2/deployments/deployment/{person.deployment('mended').id}")
    person.sees("file-broken")
    assert "tgas: is not a known key" in person.deployment("mended").description
    file.unlink()
    served.says("mended: its file is gone")
    assert person.deployment("mended").paused
    with served.client() as client:
        assert [run.state.name for run in flow_runs(client, tags={"all_": ["shell"]})] == ["With gaps"]


def test_a_restart_keeps_what_a_person_paused_or_cancelled_and_its_links_work_on_another_port(
    person, served, paused_schedule
):
    from prefect.states import Cancelled, Scheduled

    nightly = person.deployment("nightly")
    with served.client() as client:
        # The nightly slot of twelve hours ago, whose run a person cancelled.
        slot = datetime.now(UTC) - timedelta(hours=11)
        run = client.create_flow_run_from_deployment(
            nightly.id,
            state=Scheduled(scheduled_time=slot),
            tags=["auto-scheduled"],
        )
        client.set_flow_run_state(run.id, Cancelled(), force=True)

    person.looks_away()
    children = descendants(served.process)
    served.stop()
    assert children
    for pid in children:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
    with open_registry(f"sqlite:///{served.home}/registry.db") as registry, registry.transaction() as session:
        session.get_one(DeployedCycleRow, "nightly").scheduled_since -= timedelta(days=1)
    served.start()

    assert "a run was missed" not in served.log.read_text()
    assert is_still_paused(person.deployment("often"))
    person.sign_in()
    person.latest("often-review")
    person.page.get_by_role("link", name="Review and decide").click()
    person.sees("minute passed")
