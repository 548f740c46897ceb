from tests.support.reporting import Fleet, live
from trustsweep.cli.scorecard import print_scorecard
from trustsweep.model.evidence import Counts, Evidence, Outcomes


def test_failed_controls_are_counted_apart_and_mcp_keeps_its_capitals(registry, tmp_path, monkeypatch):
    tables = []
    monkeypatch.setattr("trustsweep.cli.scorecard.table", lambda *table: tables.append(table))
    counts = Counts(failed=42, controls=Outcomes(failed=39), without_controls=Outcomes(failed=3))
    found = [live(counts=counts), Evidence(origin="mcp", status="measured")]
    print_scorecard(Fleet(registry, tmp_path, reports={"formats": []}).sweep({"bot": found}))
    [(headings, [row])] = tables
    cells = dict(zip(headings, row, strict=True))
    assert (cells["Probes"], cells["MCP"]) == ("0 passed, 3 failed, 39 controls failed", "measured")
