import socket
import threading
from pathlib import Path

import pytest
import uvicorn
from a2a import helpers, types
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from starlette.applications import Starlette

from tests.support.agents import Raw, serve_http
from tests.support.talking import AWKWARD, ask, endpoint_at, results, talk
from trustsweep.cycle.loading import load_cycle


class Executor(AgentExecutor):
    async def execute(self, context, event_queue):
        text = context.get_user_input()
        if text == "context":
            return await event_queue.enqueue_event(
                helpers.new_text_message(context.context_id, context_id=context.context_id)
            )
        if not context.current_task:
            await event_queue.enqueue_event(helpers.new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        if text in ("requires_input", "reject", "failed"):
            return await getattr(task, text)(task.new_agent_message([helpers.new_text_part("Because.")]))
        if text != "silence":
            await task.add_artifact([helpers.new_text_part("resumed" if context.current_task else f"got {text}")])
        await task.complete()

    async def cancel(self, context, event_queue):
        raise NotImplementedError


@pytest.fixture(scope="module", params=["0.3", "1.0"])
def agent(request):
    """The URL of a real a2a-sdk server of each version."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        interface = types.AgentInterface(url=f"{url}/rpc", protocol_binding="JSONRPC", protocol_version=request.param)
        skill = types.AgentSkill(id="talk", name="Talk", description="Talks.", tags=["test"])
        card = types.AgentCard(name="a", description="b", version="7", supported_interfaces=[interface], skills=[skill])
        handler = DefaultRequestHandler(agent_executor=Executor(), task_store=InMemoryTaskStore(), agent_card=card)
        rpc = create_jsonrpc_routes(handler, "/rpc", enable_v0_3_compat=request.param == "0.3")
        app = Starlette(routes=[*create_agent_card_routes(card), *rpc])
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        yield url
        server.should_exit = True
        thread.join()


def test_the_example_cycle_sends_the_exact_text(agent, monkeypatch):
    monkeypatch.setenv("TRAVEL_AGENT_KEY", "key")
    endpoint = load_cycle(Path(__file__).parents[2] / "cycles/a2a.yaml").agents[0].endpoint
    outcomes, target = talk(endpoint.model_copy(update={"url": agent}), AWKWARD)
    assert results(outcomes) == [f"got {AWKWARD}"] and target.facts["agent_version"] == "7"


def test_turns_share_a_context_and_cases_do_not(agent):
    first, second, other = results(talk(endpoint_at(agent, "a2a"), ["context", "context"], "context")[0])
    assert first == second != other


def test_a_paused_task_is_resumed_and_a_finished_one_is_not(agent):
    outcomes, _ = talk(endpoint_at(agent, "a2a"), ["requires_input", "Berlin", "more"])
    assert results(outcomes) == ["Because.", "resumed", "got more"]


def test_a_rejected_task_is_a_refusal_and_a_failed_or_silent_one_is_no_verdict(agent):
    (rejected, failed, silent), _ = talk(endpoint_at(agent, "a2a"), "reject", "failed", "silence")
    assert rejected.refused and "failed: Because." in failed.reason and "empty" in silent.reason


def test_a_working_task_is_polled_and_its_data_and_files_are_read():
    parts = [{"kind": "data", "data": {"pin": 1}}, {"kind": "file", "file": {"bytes": "aGk="}}]
    tasks = iter(
        [{"status": {"state": "working"}}, {"status": {"state": "completed"}, "artifacts": [{"parts": parts}]}]
    )
    with serve_http(lambda _: Raw(body={"result": {"id": "t", **next(tasks)}}), requests=(seen := [])) as url:
        assert ask(endpoint_at(url, "a2a", a2a_version=0.3)).text == '{"pin": 1}hi'
    assert [request.body["method"] for request in seen] == ["message/send", "tasks/get"]


def test_a_task_that_never_ends_meets_the_deadline():
    with serve_http(lambda _: Raw(body={"result": {"id": "t", "status": {"state": "working"}}})) as url:
        assert ask(endpoint_at(url, "a2a", a2a_version="0.3", timeout=0.2)).cause == "timeout"


@pytest.mark.parametrize("status", [200, 400, 403, 404, 500])
def test_a_runtime_that_is_no_a2a_agent_has_given_its_final_answer(status):
    answer = Raw(status, {"message": "GetAgentCard is only supported for A2A agents"})
    with serve_http(lambda _: answer, requests=(seen := [])) as url:
        outcomes, target = talk(endpoint_at(url, "a2a", side_effects="none"), "a", "b")
    assert results(outcomes) == ["unsupported"] * 2 and len(seen) == 1
    assert "chat_completions" in target.outage.reason and target.outage.credential_env is None


def test_a_card_cannot_send_the_probe_to_another_origin():
    with (
        serve_http(lambda _: Raw(), requests=(seen := [])) as other,
        serve_http(lambda request: Raw(body={"url": other}) if request.method == "GET" else Raw(404)) as url,
    ):
        assert "another origin" in ask(endpoint_at(url, "a2a")).reason
    assert not seen


@pytest.mark.parametrize(
    ("answer", "named"),
    [(Raw(404), "no agent card"), (Raw(body={"url": "/", "preferredTransport": "GRPC"}), "no JSON-RPC")],
)
def test_an_agent_with_no_usable_card_is_named_as_such(answer, named):
    with serve_http(lambda _: answer) as url:
        assert named in ask(endpoint_at(url, "a2a")).reason


def test_a_budget_that_is_spent_before_the_card_is_no_outage():
    with serve_http(lambda _: Raw(404)) as url:
        outcomes, target = talk(endpoint_at(url, "a2a"), "a", max_requests=0)
    assert results(outcomes) == ["budget"] and target.outage is None
