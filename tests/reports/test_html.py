import re

import pytest

from agentroute_harness.text import visible
from tests.reports import runs
from tests.reports.runs import attempt, case, run, suite


@pytest.fixture(scope="module")
def tab(browser):
    page = browser.new_page(color_scheme="light")
    page.set_default_timeout(20_000)
    page.seen = []
    page.on("console", lambda message: page.seen.append(message.text))
    page.on("pageerror", lambda error: page.seen.append(str(error)))
    page.on("request", lambda request: page.seen.append(request.url))
    return page


@pytest.fixture
def show(tab, render, tmp_path):
    """Opens a run's report. The test fails if the page logs anything or asks for anything."""
    address = (tmp_path / "report.html").as_uri()

    def show(result):
        render(result, ".html")
        tab.goto(address)
        return tab

    tab.seen.clear()
    yield show
    assert set(tab.seen) == {address}


def ids(page):
    return page.locator("#rows .link").all_text_contents()


def press(page, selector):
    page.locator(selector).press("Enter")


def test_the_policy_allows_nothing_but_the_page_itself(render):
    page = render(runs.regression(), ".html")
    policy = re.search(r'Content-Security-Policy" content="(.*?)"', page)[1].replace("&#39;", "'")
    assert policy.startswith("default-src 'none'; style-src 'sha256-")
    assert "unsafe" not in policy
    assert re.findall(r'(?:src|href)="(.*?)"', page) == ["data:,"]


def test_names_every_missing_case_though_the_table_has_none(render):
    page = render(run(suite([case("kept")], {f"gone-{at}": runs.was() for at in range(9)})), ".html")
    assert re.findall(r"gone-\d", page) == [f"gone-{at}" for at in range(9)]


def test_filters_searches_and_sorts(show):
    page = show(runs.regression())
    assert page.inner_text("h1").split() == ["Failed", "worse", "than", "the", "baseline"]
    assert "+22% $0.01 → $0.0122" in page.inner_text(".scorecard")
    assert ids(page)[:3] == ["late", "gift", "hard"]
    press(page, "th.cost button")
    assert ids(page)[:2] == ["lost", "hard"]
    press(page, "th.cost button")
    assert ids(page)[-2:] == ["hard", "lost"]
    press(page, "th.id button")
    press(page, "#filters button:has-text('Failed')")
    assert ids(page) == ["gift", "hard", "late"]
    page.select_option("#tag", "delivery")
    assert ids(page) == ["late"]
    page.select_option("#tag", index=0)
    press(page, "#filters button:has-text('All')")
    page.keyboard.type("/POLITE")
    assert ids(page) == ["refund"]
    page.fill("#search", "no such thing")
    assert (ids(page), page.inner_text("#range")) == ([], "No case matches.")


def test_opens_a_transcript_beside_the_baseline(show):
    page = show(runs.regression())
    page.click("#rows tr")
    assert page.locator(".comparison pre").all_text_contents() == [
        "I could not find that order.",
        runs.SHIPPED,
    ]
    assert page.locator(".run pre").all_text_contents() == [
        "Where is order 1042?",
        "find_order(number=1042)",
        '{"status": "shipped", "day": "Monday"}',
        "I could not find that order.",
    ]
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#case-title > :first-child") == "gift"
    page.keyboard.press("Escape")
    assert not page.is_visible("dialog")
    assert page.evaluate("document.activeElement.textContent") == "late"
    press(page, ".changes button:has-text('refund')")
    assert "The answer is polite and short." in page.inner_text(".checks")
    press(page, "#close")
    page.locator(".dot", has_text="lost:").dispatch_event("click")
    assert page.locator(".run .call").count() == 3


def test_sets_models_side_by_side_and_switches_suite_repeat_and_theme(show):
    page = show(run(suite([case("only")], name="first"), *runs.two_models().suites))
    assert page.inner_text("[aria-selected=true]") == "orders"
    dear, cheap = (point.bounding_box() for point in page.locator("#suite-1 .model circle").all())
    assert dear["x"] > cheap["x"]
    assert dear["y"] < cheap["y"]
    page.select_option("#model", "anthropic/claude-sonnet-4")
    assert ids(page) == ["order-3", "order-0", "order-1", "order-2"]
    press(page, "#rows .link >> nth=0")
    assert page.inner_text("dialog [aria-pressed=true]") == "Repeat 3"
    press(page, "dialog button:has-text('Repeat 1')")
    assert page.inner_text(".checks .badge") == "passed"
    page.keyboard.press("Escape")
    page.locator("[aria-selected=true]").press("ArrowLeft")
    assert ids(page) == ["only"]
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    press(page, "#theme")
    assert page.evaluate(background) != light


def test_shows_a_page_of_cases_at_a_time_and_unknown_costs_last(show):
    page = show(run(suite([case(f"c{at}", attempt(cost=at / 1000 or None)) for at in range(40)])))
    press(page, "th.cost button")
    press(page, "#next-page")
    assert ids(page) == [f"c{at}" for at in range(9, -1, -1)]
    press(page, "th.cost button")
    assert ids(page)[:2] == ["c1", "c2"]


def test_opens_with_no_figures_to_show(show):
    page = show(run(suite([case("old", runs.stale())]), suite([], name="empty", size=1)))
    assert "Answer [-briefly-]{+at length+}." in page.inner_text(".verdict")
    press(page, "#rows .link")
    assert "The instructions changed" in page.inner_text("dialog")


def test_untrusted_text_stays_text(show):
    def elements(text):
        page = show(runs.saying(text))
        press(page, "#rows .link >> nth=0")
        for selector in (
            "h2 .model-name",
            "#case-title > :first-child",
            ".run .result pre",
            ".checks strong",
        ):
            assert page.text_content(selector) == visible(text)
        assert page.title() == "Failed · Eval report"
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page.evaluate("[...document.querySelectorAll('*')].map(element => element.tagName)")

    assert elements("".join(runs.AWKWARD)) == elements("plain")


def test_one_bug_is_told_once_and_its_drops_are_not_shown_as_gains(show):
    page = show(runs.one_bug())
    assert page.locator(".changes .badge").all_text_contents() == ["broken", "broken"]
    assert "The same in 9 more cases: order-1," in page.locator(".changes").text_content()
    assert page.locator(".delta.plain").count() == 22
    assert page.locator(".delta.good, .dot.good").count() == 0


def test_a_suite_with_no_cases_has_a_tab(show):
    page = show(runs.unclaimed())
    page.get_by_role("tab", name="retired").click()
    assert page.get_by_text("no case was run").is_visible()
    assert ids(page) == []
