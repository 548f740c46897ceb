"""A whole run with its cases: as one JSON document, as JSON Lines, or as JUnit XML."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from trustsweep.gates.evaluators.wire import json_text
from trustsweep.gates.views import Progress, execution_json
from trustsweep.registry.gates import Execution, Json
from trustsweep.text.plain import clean


def as_json(snapshot: Progress, executions: Iterable[Execution]) -> Json:
    exported = [execution_json(each) for each in executions]
    attempts = [attempt for each in exported for attempt in each["attempts"]]
    meta = {
        "summary_only": False,
        "execution_count": len(exported),
        "attempt_count": len(attempts),
        "aggregate_count": sum(each["aggregate"] is not None for each in exported),
        "evaluator_result_count": sum(len(attempt["evaluator_results"]) for attempt in attempts),
    }
    return {"data": {"run": snapshot.run, "results": snapshot.results, "executions": exported}, "meta": meta}


def as_lines(snapshot: Progress, executions: Iterable[Execution]) -> Iterator[Json]:
    run, results = {"run_id": snapshot.row.id}, snapshot.results
    flat = {f"{name}_execution_count": count for name, count in results["status_counts"].items()}
    flat |= {f"{name}_score": score for name, score in results["score"].items()}
    yield {"type": "run", "run": {"id": snapshot.row.id, **snapshot.run}}
    yield {"type": "results_summary", **run, "results": results | flat}
    for each in executions:
        document, ids = execution_json(each), {**run, "execution_id": each.row.id}
        yield {"type": "execution", **run, "execution": document["execution"]}
        if document["aggregate"]:
            yield {"type": "execution_aggregate", **ids, "aggregate": document["aggregate"]}
        for attempt in document["attempts"]:
            yield {"type": "execution_attempt", **ids, "attempt": attempt["attempt"]}
            for result in attempt["evaluator_results"]:
                of_attempt = {**ids, "attempt_id": result["attempt_id"]}
                yield {"type": "evaluator_result", **of_attempt, "evaluator_result": result}


def as_junit(snapshot: Progress, executions: Iterable[Execution]) -> str:
    """The run as JUnit XML. An ungraded case is an error, since CI servers show a skipped one as green."""
    name = snapshot.row.summary["profile_id"]
    root = Element("testsuites")
    suite = SubElement(
        root, "testsuite", name=name, id=snapshot.row.id, timestamp=f"{snapshot.row.created_at:%Y-%m-%dT%H:%M:%S}"
    )
    for each in executions:
        row = each.row
        seconds = sum(attempt.agent_latency_ms or 0 for attempt in each.attempts) / 1000
        case = SubElement(
            suite, "testcase", classname=f"{name}.{row.group_id}", name=row.case_id, time=f"{seconds:.3f}"
        )
        if row.overall_status != "passed":
            kind = "failure" if row.overall_status == "failed" else "error"
            problem = SubElement(case, kind, message=row.reason or f"not graded: it is {row.status}")
            problem.text = clean("\n".join(account(each)))
    counts = {"tests": len(suite), "failures": len(suite.findall("*/failure")), "errors": len(suite.findall("*/error"))}
    for element in (root, suite):
        element.attrib |= {key: str(count) for key, count in counts.items()}
    indent(root)
    return str(tostring(root, encoding="us-ascii", xml_declaration=True), "ascii")


def account(execution: Execution) -> Iterator[str]:
    """Lines on what went wrong, and on what was said, as far as the profile let them be kept."""
    for result in execution.results:
        if result["status"] != "passed" or (result["normalized_score"] or 0) < 1:
            evidence = json_text(result["evidence"]) if _is_kept(result["evidence"]) else ""
            reason = result["reason"] or "no reason given"
            yield f"{result['evaluator_id']} {result['status']}: {reason} {evidence}".strip()
    if _is_kept(sent := execution.row.payload["input"]):
        yield f"Sent: {json_text(sent)}"
    if execution.attempts and (reply := execution.attempts[-1].actual) and _is_kept(reply):
        yield f"Reply: {reply['text'] or json_text(reply['tool_calls'] or reply['structured'] or reply['raw'])}"


def _is_kept(value: object) -> bool:
    return bool(value) and not (isinstance(value, dict) and value.get("redacted") is True)
