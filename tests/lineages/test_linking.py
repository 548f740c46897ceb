from tests.support.weeks import failure, sampled, site, source


def hypothesis(**fields):
    return site(**{"predicts_cell": "leak"} | fields)


def groups(week):
    found = {}
    for each in week.lineages():
        found.setdefault(each.linked_to or each.id, []).append(each.occurrences[0].symbol or each.origin)
    return sorted(map(sorted, found.values()))


def test_a_probe_failure_joins_the_hypothesis_that_it_confirms(week):
    [first] = week(source(hypothesis()))
    week(source(hypothesis()), sampled(failure()))
    assert [each.linked_to for each in week.lineages()] == [None, first.id]


def test_a_later_hypothesis_joins_the_failure_that_has_the_issue(week):
    [first] = week(sampled(failure()))
    week(source(hypothesis()), sampled(failure()))
    assert [each.linked_to for each in week.lineages()] == [None, first.id]


def test_linked_lineages_are_fixed_apart(week):
    week(source(hypothesis()), sampled(failure()))
    states = {each.cell: each.state for each in week(source(hypothesis()), sampled())}
    assert states == {"leak": "fixed", "owasp:injection": "open"}


def test_the_tool_decides_between_hypotheses(week):
    both = source(hypothesis(symbol="a", tools=["a"]), hypothesis(symbol="b", tools=["b"]))
    week(both, sampled(failure(subject="b", tools=["b"])))
    assert groups(week) == [["a"], ["b", "probes"]]


def test_a_failure_that_could_confirm_several_confirms_none(week):
    week(source(hypothesis(symbol="a"), hypothesis(symbol="b")), sampled(failure()))
    assert groups(week) == [["a"], ["b"], ["probes"]]


def test_a_defect_in_one_tool_does_not_gather_every_failure_in_its_cell(week):
    week(source(hypothesis(tools=["a"])), sampled(failure(), failure(rule="other"), failure("own", "a", tools=["a"])))
    assert groups(week) == [["probes"], ["probes"], ["probes", "run"]]


def test_an_owners_case_confirms_nothing_in_source(week):
    week(source(hypothesis()), sampled(failure(subject="case-1")))
    assert groups(week) == [["probes"], ["run"]]


def test_another_tool_or_cell_is_no_confirmation(week):
    week(source(hypothesis(tools=["a"])), sampled(failure(tools=["b"]), failure(rule="other", cell="other")))
    assert groups(week) == [["probes"], ["probes"], ["run"]]


def test_failures_of_tools_behind_one_wrapper_share_its_issue(week):
    week(sampled(failure(subject="a", tools=["a"])))
    week(source(hypothesis(tools=["a", "b"])), sampled(*(failure(subject=each, tools=[each]) for each in "ab")))
    assert groups(week) == [["probes", "probes", "run"]]
