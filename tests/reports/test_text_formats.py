import io
import re
import sys
from xml.etree import ElementTree

import pytest

from agentroute_harness.evals.errors import ErrorSuite
from agentroute_harness.evals.results import Attempt, Shard
from agentroute_harness.evals.suite import Gate
from agentroute_harness.reports import check_report_path, publish
from tests.reports import runs
from tests.reports.runs import attempt, case, run, stale, suite, was


@pytest.mark.parametrize("suffix", [None, ".md", ".xml"], ids=["terminal", "markdown", "junit"])
@pytest.mark.parametrize("scene", runs.SCENES)
def test_is_pinned(scene, suffix, render, snapshot):
    assert render(scene(), suffix) == snapshot


@pytest.mark.parametrize("scene", runs.SCENES)
def test_junit_is_red_exactly_when_the_command_fails(scene, render):
    result = scene()
    root = ElementTree.fromstring(render(result, ".xml"))
    assert int(root.get("tests")) == sum(len(each.cases) + 1 for each in result.suites)
    assert (root.get("failures") != "0") == (result.exit_code == 1)
    assert (root.get("failures") == root.get("errors") == "0") == (result.exit_code == 0)


def test_a_failure_that_the_gate_tolerates_is_skipped_in_junit(render):
    result = run(suite([case("a", attempt(False))], {"a": was()}, gate=Gate(max_broken=1)))
    root = ElementTree.fromstring(render(result, ".xml"))
    assert (root.get("failures"), root[0].get("skipped")) == ("0", "1")
    assert set(root.attrib) == {"name", "tests", "failures", "errors"}  # All in Jenkins's schema.


def test_thousands_of_cases_stay_short(render):
    made = attempt(False, lookups=2)
    cases = [case(f"order-{at}", made) for at in range(2_000)]
    text = render(run(suite(cases, {each.id: was() for each in cases})))
    assert len(text.splitlines()) <= 60
    assert "2,000 cases broke" in text
    assert "the same in 1,999 more cases: order-1, order-2" in text


def test_cases_that_are_left_out_are_counted_whatever_their_grouping(render):
    cases = [case(f"order-{at}", Attempt("error", error=f"KeyError: {at // 2}")) for at in range(30)]
    text = render(run(suite(cases)))
    assert (text.count("KeyError"), text.count("the same in 1 more case: ")) == (10, 10)
    assert "and 10 more" in text


@pytest.mark.parametrize(("suites", "broken"), [(1, 11), (2, 40), (12, 3), (1, 2000)])
def test_the_terminal_names_every_broken_case_before_any_fixed_one(suites, broken, render):
    def one(name):
        cases = [case(f"{name}-bad-{at}", Attempt("error", error=f"No {at}")) for at in range(broken)]
        baseline = {each.id: was() for each in cases} | {f"good-{at}": was(0) for at in range(9)}
        return suite([*cases, *(case(f"good-{at}") for at in range(9))], baseline, name=name)

    text = render(run(*(one(f"s{at}") for at in range(suites))))
    named = set(re.findall(r"s\d+-bad-\d+", text))
    assert len(text.splitlines()) <= 60
    if broken < 2000:
        assert len(named) == suites * broken
    else:
        assert "good-" not in text
        assert "Not listed: 9 fixed" in text


def test_a_change_in_cost_too_small_to_see_is_not_listed(render):
    cases = [case("slight", attempt(cost=0.001003)), case("dearer", attempt(cost=0.00105))]
    text = render(run(suite(cases, {"slight": was(), "dearer": was()})))
    assert ("slight" in text, "dearer" in text) == (False, True)


def test_csv_has_a_row_for_each_case_with_numbers_as_numbers(render):
    cases = [case("late", attempt(False, cost=0.0005), tags=["a", "b"]), case("old", runs.stale())]
    rows = render(run(suite(cases, {"late": was()})), ".csv").splitlines()[1:]
    assert rows[0].startswith('"orders","","late","a, b","failed","broken",0,1,1,1,2.0,0.001,-0.001,1.1,"Con')
    assert rows[1].startswith('"orders","","old","","undecided","",0,1,"","","","","","","The instructions')


def test_a_placeholder_is_never_cut_in_two(render):
    for length in range(50, 270, 7):
        text = render(
            run(suite([case("a", Attempt("error", error=f"{'x' * length}=<redacted:api_key>&b=1"))]))
        )
        assert text.count("<") == text.count("<redacted:api_key>")
        assert length > 200 or "<redacted:api_key>" in text


def test_what_was_paid_for_is_mentioned_once_and_only_if_there_is_any(render):
    def stopped(status, error, calls):
        made = Attempt(status, error=error)
        made.spent.model_calls = calls
        return render(run(suite([case("a", made)]))).count("paid for is kept")

    assert stopped("outage", "503", 0) == 0
    assert stopped("outage", "503", 1) == 1
    assert stopped("capped", "what was paid for is kept.", 1) == 1


def test_there_is_no_forecast_with_nothing_to_go_by(render):
    made = stale()
    made.cause.calls = 0
    assert render(run(suite([case("a", made)]))).endswith("stale: agentroute eval --record\n")


@pytest.mark.parametrize("suffix", [None, ".md", ".xml", ".html", ".json"])
def test_a_suite_that_is_gone_is_reported_though_it_has_no_cases(suffix, render):
    text = render(runs.unclaimed(), suffix)
    assert "1 baseline case went missing" in text
    assert "make this run the baseline" not in text


def test_many_stale_suites_and_causes_fit_in_forty_lines(render):
    def cases(at):
        return [
            case("fine"),
            case("old", stale(f"The result of tool t{at} changed", "word " * 90, "Do this. " * 9)),
        ]

    for size in (1, 2, 3, 4, 5, 8, 16, 40):
        text = render(run(*(suite(cases(at), name=f"suite-{at}") for at in range(size))))
        assert len(text.splitlines()) < 40, text
        assert f"agentroute eval --record ({2 * size} calls, about $" in text


def test_markdown_fits_a_github_comment_and_keeps_its_ending(render):
    def crowded(name):
        made = attempt(False)
        made.checks[0].reason = "😀`" * 2000
        cases = [case(f"{at}{'漢' * 300}", made) for at in range(30)]
        return suite(cases, {each.id: was() for each in cases}, name=name)

    text = render(run(*(crowded(f"suite-{at}") for at in range(30))), ".md")
    assert len(text.encode()) < 65_536
    assert "more suites." in text
    assert text.endswith("`agentroute eval --record --accept`\n")


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (run(suite([case("a")], size=4), shard=Shard(2, 4, "p")), ["Shard 2/4", "agentroute report"]),
        (run(suite([], size=4), shard=Shard(1, 9, "p")), ["PASSED: no failure in 0 cases", "Shard 1/9"]),
        (run(suite([case("a")], {"a": was(0)})), ["fixed  a", "this result: agentroute eval --accept"]),
        (run(suite([case("a")], {"a": was(cost=0)})), ["$0.002 (up from 0)", "$0.00 -> $0.002\n"]),
        (run(suite([case("a", stale(cost=None))])), ["(2 calls, cost unknown)"]),
        (
            run(suite([case("a", attempt(), attempt(False), attempt())], {"a": was(3, 3)})),
            ["passed 3 of 3, now 2 of 3"],
        ),
        (run(suite([case(str(at), attempt(at > 0)) for at in range(300)])), ["299/300", "99.7% (98-100%)"]),
    ],
)
def test_says(result, words, render):
    text = render(result)
    assert [word for word in words if word not in text] == [], text


@pytest.mark.parametrize("suffix", [None, ".md", ".xml", ".html"])
def test_an_unknown_cost_is_never_zero(suffix, render):
    text = render(run(suite([case("a", attempt(cost=None)), case("b", attempt(cost=None))])), suffix)
    assert "unknown" in text
    assert "$0" not in text.replace("Spent now: $0.00 on 0 calls", "")


@pytest.mark.parametrize(
    ("is_terminal", "variables", "has_colour"),
    [(True, {}, True), (False, {}, False), (True, {"NO_COLOR": "1"}, False), (True, {"TERM": "dumb"}, False)],
)
def test_colour_is_only_for_a_terminal_that_wants_it(is_terminal, variables, has_colour, render, monkeypatch):
    plain = render(runs.regression())
    for name, value in ({"NO_COLOR": "", "TERM": "xterm"} | variables).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    text = render(runs.regression())
    assert ("\x1b[" in text) == has_colour
    assert re.sub(r"\x1b\[\d+m", "", text) == plain


def test_a_terminal_that_only_knows_ascii_gets_escapes(monkeypatch):
    output = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr(sys, "stdout", output)
    publish(runs.saying("漢"), [])
    assert rb"\u6f22" in output.buffer.getvalue()


def test_markdown_is_added_to_the_job_summary(render, tmp_path, monkeypatch):
    summary = tmp_path / "summary"
    summary.write_text("Earlier.")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    markdown = render(runs.regression(), ".md")
    assert summary.read_text(encoding="utf-8") == f"Earlier.\n{markdown}"


def test_a_job_summary_that_is_not_there_does_not_cost_the_verdict(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "gone/summary"))
    publish(runs.passing(), [])
    printed = capsys.readouterr()
    assert printed.out.startswith("PASSED")
    assert "not added to GITHUB_STEP_SUMMARY" in printed.err


def test_a_report_that_could_not_be_written_is_refused_beforehand(tmp_path):
    check_report_path(tmp_path / "new/folder/REPORT.HTML")
    with pytest.raises(ErrorSuite, match=r"must end in \.html, \.md, \.json, \.xml or \.csv"):
        check_report_path(tmp_path / "report.pdf")
    (tmp_path / "file").touch()
    with pytest.raises(ErrorSuite, match="file is not a folder"):
        check_report_path(tmp_path / "file/report.md")
