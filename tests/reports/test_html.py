"""The HTML report, as a reviewer uses it in a browser."""

import re
from itertools import pairwise

import pytest

from agentroute_harness.evals.outcome import CheckResult
from agentroute_harness.evals.results import Attempt
from agentroute_harness.evals.results.history import EarlierSample, History
from agentroute_harness.text import visible
from tests.reports import runs
from tests.reports.runs import attempt, case, run, suite, was
from tests.reports.shop import Shop, command
from tests.support.git import commit
from tests.support.server import last_text, say

WIDE, NARROW = {"width": 1280, "height": 720}, {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def tab(browser):
    page = browser.new_page(color_scheme="light")
    page.set_default_timeout(20_000)
    page.seen = []
    page.on("console", lambda message: page.seen.append(message.text))
    page.on("pageerror", lambda error: page.seen.append(str(error)))
    page.on("request", lambda request: page.seen.append(request.url.partition("#")[0]))
    return page


@pytest.fixture
def show(tab, render, tmp_path):
    """Opens a run's report, or the one on disk. The test fails if the page logs or asks for anything."""
    address = (tmp_path / "report.html").as_uri()

    def show(result=None, size=WIDE):
        if result:
            render(result, ".html")
        tab.set_viewport_size(size)
        tab.goto(address)
        return tab

    tab.seen.clear()
    yield show
    assert set(tab.seen) == {address}


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def ids(page):
    return texts(page, "#rows a")


def filters(page):
    return texts(page, "#filters a")


def press(page, selector):
    page.locator(selector).first.press("Enter")


def open_case(page):
    return page.inner_text("#case-title > :first-child") if page.is_visible("dialog") else None


def test_the_policy_allows_nothing_but_the_page_itself(render):
    page = render(runs.regression(), ".html")
    policy = re.search(r'Content-Security-Policy" content="(.*?)"', page)[1].replace("&#39;", "'")
    assert policy.startswith("default-src 'none'; style-src 'sha256-")
    assert "unsafe" not in policy
    assert re.findall(r'(?:src|href)="([^#].*?)"', page) == ["data:,"]


def test_names_every_missing_case_though_the_table_has_none(render):
    page = render(run(suite([case("kept")], {f"gone-{at}": was() for at in range(9)})), ".html")
    assert re.findall(r"gone-\d", page) == [f"gone-{at}" for at in range(9)]


def test_a_broken_case_stands_beside_the_conversation_that_passed(show, project, server):
    shop = Shop(project, server)
    shop.record(50, "--accept")
    commit(project)
    shop.record(500, "--report", "report.html", code=1)
    page = show()

    press(page, ".verdict a")

    assert texts(page, ".summary header .badge") == ["passed", "failed"]
    assert texts(page, ".first pre") == ["refund(dollars=50)", "refund(dollars=500)"]
    assert texts(page, ".first .changed") == ["50", "500"]
    assert page.inner_text(".evidence").startswith("Passed 5 of 5, now 0 of ")
    press(page, "#sample-2")
    assert texts(page, ".summary header .note") == ["Further sample 1"]

    shop.run(0, "--accept", "--against", "main", "--report", "report.html")
    press(show(), ".against a")
    assert texts(page, "#case-title .badge")[:3] == ["failed", "broken", "accepted break"]
    assert texts(page, ".first .changed") == ["50", "500"]


def test_one_more_tool_call_shifts_nothing_after_it(show):
    result = run(suite([case("late", attempt(False, lookups=2))], {"late": was()}))
    result.suites[0].cases[0].earlier = EarlierSample(attempt().runs, True)
    page = show(result)
    press(page, "#rows a")
    assert texts(page, ".first pre") == ["find_order(number=1042)"]
    assert texts(page, ".differs:last-child pre") == [runs.SHIPPED, "I could not find that order."]


def test_says_when_the_old_conversation_is_not_there(show):
    result = runs.regression()
    result.suites[0].history = History(problem="No repository.")
    result.suites[0].cases[0].earlier = EarlierSample(problem="It is not in git.")
    page = show(result)
    assert "No repository." in page.inner_text(".history")
    press(page, "#rows a")
    assert "It is not in git." in page.inner_text(".kept")
    assert runs.SHIPPED in page.inner_text(".kept")
    assert texts(page, ".entry pre")[-1] == "I could not find that order."


def test_cases_filters_and_tabs_have_addresses(show):
    page = show(run(suite([case("a&b=c #1")], name="first suite"), *runs.regression().suites))
    press(page, "#show-failed")
    press(page, "#rows a")
    page.keyboard.press("ArrowRight")
    page.reload()
    assert (open_case(page), ids(page)) == ("gift", ["late", "gift", "hard"])
    page.go_back()
    page.wait_for_selector("dialog", state="hidden")
    assert ids(page) == ["late", "gift", "hard"]
    press(page, "#rows a")
    page.keyboard.press("Escape")
    page.wait_for_url(lambda url: "case=" not in url)
    assert page.evaluate("document.activeElement.textContent") == "late"
    press(page, ".tabs a")
    press(page, "#rows a")
    page.reload()
    assert (open_case(page), texts(page, ".tabs [aria-current=true]")) == ("a&b=c #1", ["first suite"])
    page.goto(page.url.partition("#")[0] + "#suite=x&case=y&show=constructor&sort=z&page=-3&model=w")
    page.wait_for_selector("dialog", state="hidden")
    assert len(ids(page)) == 7


def test_the_first_screen_links_every_broken_case_of_every_model(show):
    def on(model):
        cases = [case(f"{model}-{at}", attempt(at > 11)) for at in range(14)]
        return suite(cases, {each.id: was() for each in cases}, model=model)

    page = show(run(on("one"), on("two")))
    assert texts(page, ".verdict a") == [f"{model}-{at}" for model in ("one", "two") for at in range(12)]
    assert page.locator(".verdict a").last.bounding_box()["y"] < WIDE["height"]
    assert len(texts(page, ".alike a")) == 22
    press(page, "#show-broken")
    assert len(ids(page)) == 24
    press(page, ".verdict a:text-is('two-3')")
    assert (open_case(page), page.inner_text("#case-place")) == ("two-3", "orders · two")


def test_a_tag_has_a_pass_rate_and_the_counts_follow_it(show):
    page = show(runs.regression())
    assert texts(page, ".tags tbody tr") == ["delivery 2 cases 50%", "money 1 case 100%"]
    assert filters(page) == ["All7", "Broken1", "Failed3", "Passed4", "Changed4"]
    press(page, ".tags a")
    assert filters(page) == ["All2", "Broken1", "Failed1", "Passed1", "Changed1"]
    assert page.inner_text("#range").endswith("1 of their 2 counted samples passed")
    press(page, "#show-failed")
    assert texts(page, "#tag option") == ["All tags", "delivery (1)", "money (0)"]


def test_searches_for_a_phrase_and_marks_it(show):
    scattered = attempt()
    scattered.output = "I could find it, but not today (1+1)."
    flaky = case("flaky", attempt(), attempt(False), attempt())
    page = show(run(suite([case("scattered", scattered), flaky])))
    assert "Contains: expected 'shipped'" in page.inner_text("#rows tr:has-text('flaky') .said")
    page.keyboard.type("/Could  not find")
    assert (ids(page), texts(page, "#rows mark")) == (["flaky"], ["could not find"])
    press(page, "#rows a")
    assert texts(page, ".summary header .badge") == ["passed", "failed"]
    assert "".join(page.locator(".entry mark").all_text_contents()) == "could not find"
    press(page, "#close")
    page.fill("#search", "(1+1")
    assert ids(page) == ["scattered"]
    page.fill("#search", "no such thing")
    assert (ids(page), page.inner_text("#range")) == ([], "No case matches.")


def test_sorts_and_pages_with_unknown_costs_last(show):
    cases = [case(f"c{at}", attempt(cost=at / 1000 or None)) for at in range(40)]
    page = show(run(suite(cases, {f"c{at}": was(cost=at * 0.003) for at in range(40)})))
    press(page, "th.cost button")
    press(page, "#next-page")
    assert ids(page) == [f"c{at}" for at in range(9, -1, -1)]
    press(page, "th.cost button")
    assert ids(page)[:2] == ["c1", "c2"]
    press(page, "th.change button")
    assert ids(page)[:2] == ["c1", "c2"]
    press(page, "th.change button")
    assert ids(page)[:2] == ["c39", "c38"]
    page.locator(".dot", has_text="c7:").dispatch_event("click")
    assert open_case(page) == "c7"


def test_shows_where_two_models_differ_with_both_conversations(show):
    page = show(runs.two_models())
    assert texts(page, ".differences tbody tr") == ["order-1 3 of 3 1 of 3", "order-2 3 of 3 0 of 3"]
    press(page, ".differences p a")
    assert ids(page) == ["order-1", "order-1", "order-2", "order-2"]
    press(page, "#rows a")
    assert texts(page, ".summary header strong") == ["ollama/qwen3", runs.two_models().suites[0].model]
    assert texts(page, ".first pre") == ["I could not find that order.", runs.SHIPPED]
    page.select_option("#beside", "nothing")
    assert page.locator(".summary").count() == 1
    press(page, "#close")
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    press(page, "#theme")
    assert page.evaluate(background) != light


def test_shows_a_comparison_with_the_cases_that_a_candidate_loses(show, project, server):
    project.write(
        "evals/echo.py",
        """
        from agentroute import Agent
        from agentroute_harness import Case, Suite, checks

        cases = [Case(f"c{n}", f"say {n}", expected=f"say {n}") for n in range(16)]
        suite = Suite("echo", target=Agent("a", model="dear"), cases=cases, checks=[checks.Contains()])
        """,
    )

    def answer(request):
        is_cheap, prompt = request["model"] == "cheap", last_text(request)
        return say("no idea" if is_cheap and prompt == "say 7" else prompt, cost=0.001 if is_cheap else 0.004)

    server.answer = answer
    command(project, "compare", "--model=cheap", "--margin=0.3", "--record", "--report=report.html").expect(0)
    page = show()
    assert texts(page, ".contest .badge") == ["recommended", "within the margin"]
    press(page, ".verdict a")
    assert texts(page, "#case-title > *") == ["c7", "failed", "lost"]
    assert texts(page, ".first pre") == ["say 7", "no idea"]


def test_a_scorecard_has_one_basis_and_colours_no_noise(render):
    def scorecard(result):
        card = re.search(r'class="card scores">(.*?)</section>', render(result, ".html"), re.DOTALL)[1]
        return " ".join(re.sub("<.*?>", " ", card).split()), re.findall(r'data-kind="(\w+)"', card)

    def repeated(name, passes):
        return case(name, *(attempt(at < passes) for at in range(3)))

    words, tones = scorecard(
        run(suite([repeated("a", 3), repeated("b", 2)], {"a": was(2, 3), "b": was(2, 3)}))
    )
    assert re.search(r"5 of 6 samples passed Pass rate 83% CI \S+ \+17 points from 67%", words)
    assert tones == ["plain"] * 3
    words, tones = scorecard(runs.regression())
    assert "$0.0162 +22% in the 5 cases in common" in words
    assert tones == ["plain", "bad", "bad"]
    assert scorecard(runs.one_bug())[1] == ["bad", "plain", "plain"]


def test_shows_why_there_is_no_verdict(show):
    ungraded = Attempt(
        "ungraded", "Hello", checks=[CheckResult("Judge", False, "No ruling.", has_verdict=False)]
    )
    ungraded.user_usage, ungraded.out_of_turns = runs.usage(0.01), True
    page = show(
        run(suite([case("old", runs.stale()), case("talk", ungraded)]), suite([], name="empty", size=1))
    )
    assert page.title() == "No verdict · Eval report"
    assert "Answer [-briefly-]{+at length+}." in page.inner_text(".verdict")
    assert not re.search(r"Failed|\b0 of", page.inner_text("main"))
    assert texts(page, "#rows .badge") == ["no verdict", "stale", "no verdict", "out of turns", "ungraded"]
    press(page, "#rows a:text-is('talk')")
    assert texts(page, ".checks .badge") == ["ungraded"]
    assert "Simulated user: 1 turn" in page.inner_text(".summary")
    press(page, "#close")
    press(page, ".tabs a:has-text('empty')")
    assert page.get_by_text("no case was run").is_visible()


def test_nothing_is_cut_off_or_overprinted_on_a_phone(show):
    page = show(run(*runs.two_models().suites, *runs.regression().suites), NARROW)
    boxes = "elements => elements.map(each => each.getBoundingClientRect().toJSON()).filter(box => box.width)"
    assert max(box["right"] for box in page.eval_on_selector_all("main *", boxes)) <= NARROW["width"]
    assert max(box["height"] for box in page.eval_on_selector_all("td.number", boxes)) < 30
    for plot in page.locator(".plot").all():
        ticks = plot.locator(".tick").evaluate_all(boxes)
        assert all(one["right"] < other["left"] for one, other in pairwise(ticks))


def test_untrusted_text_stays_text(show):
    def elements(text):
        page = show(runs.saying(text))
        press(page, ".verdict a")
        for selector in (
            "h2 .model-name",
            "#case-title > :first-child",
            ".entry.result pre",
            ".checks strong",
        ):
            assert page.locator(selector).first.text_content() == visible(text)
        assert page.title() == "Failed · Eval report"
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page.evaluate("[...document.querySelectorAll('*')].map(element => element.tagName)")

    assert elements("".join(runs.AWKWARD)) == elements("plain")
