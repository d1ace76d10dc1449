"""Results to render, made by hand and decided by the real gate."""

from agentroute import Usage
from agentroute_harness.cassettes.causes import Cause
from agentroute_harness.evals.baseline.entry import BaselineCase
from agentroute_harness.evals.gate.decision import decide
from agentroute_harness.evals.outcome import CheckResult
from agentroute_harness.evals.results import (
    FORMAT,
    Attempt,
    CaseResult,
    RunResult,
    SuiteResult,
)
from agentroute_harness.evals.results.history import BaselineVersion, EarlierSample, History
from agentroute_harness.evals.suite import Gate
from agentroute_harness.transcript.view import Step, TracedCall, TracedRun

COMMAND = "agentroute eval --record"
SHIPPED = "Your order shipped on Monday."


def usage(cost, cached=0):
    return Usage(400, 60, cost or 0, 1, cached, unpriced_calls=cost is None)


def attempt(passed=True, *, cost=0.001, lookups=1, judge=0):
    """Each turn costs `cost`."""
    output = SHIPPED if passed else "I could not find that order."
    call = ("find_order", '{"number": 1042}', '{"status": "shipped", "day": "Monday"}', True)
    steps = [Step("", [TracedCall(*call)], usage(cost), "scripted", 0.4) for _ in range(lookups)]
    steps.append(Step(output, [], usage(cost, cached=300), "scripted", 0.7))
    run = TracedRun("support", "Where is order 1042?", steps=steps)
    checks = [CheckResult("Contains", passed, "" if passed else f"expected 'shipped', got {output!r}")]
    made = Attempt("passed" if passed else "failed", output, None, checks, [run], run.usage, 1.1)
    if judge != 0:
        made.checks.append(CheckResult("Judge", True, "The answer is polite and short.", 0.9))
        made.judge_usage = usage(judge)
    return made


def stale(what="The instructions changed", diff="Answer [-briefly-]{+at length+}.", cure="", cost=0.002):
    return Attempt("stale", error=f"{what}: {diff}", cause=Cause(what, diff, cure, [], 2, cost))


def case(case_id, *attempts, tags=()):
    attempts = list(attempts) or [attempt()]
    return CaseResult(case_id, 0, "f", "Where is order 1042?", "shipped", list(tags), attempts)


def was(passes=1, repeats=1, *, fingerprint="f", cost=0.002):
    return BaselineCase(
        fingerprint, passes, repeats, 2.0, cost, "find_order", SHIPPED if passes else "No idea."
    )


def suite(cases, baseline=None, *, name="orders", model=None, size=None, gate=None):
    for position, each in enumerate(cases):
        each.position = position
    repeats = len(cases[0].attempts) if cases else 1
    return SuiteResult(name, model, repeats, gate or Gate(), baseline, size or len(cases), cases)


def run(*suites, **fields):
    return decide(RunResult(FORMAT, list(suites), COMMAND, **fields))


def passing(**fields):
    cases = [case("late"), case("lost"), case("refund", attempt(False))]
    return run(suite(cases, {"late": was(), "lost": was(), "refund": was(0)}), **fields)


def regression(**fields):
    cases = [
        case("late", attempt(False), tags=["delivery"]),
        case("lost", attempt(lookups=3), tags=["delivery"]),
        case("refund", attempt(judge=0.0005), tags=["money"]),
        case("steady"),
        case("hard", attempt(False, cost=0.0011)),
        case("gift", attempt(False)),
        case("reworded"),
    ]
    baseline = {name: was() for name in ("late", "lost", "steady", "retired")}
    baseline |= {"refund": was(0), "hard": was(0), "reworded": was(fingerprint="old")}
    return run(suite(cases, baseline), **fields)


def two_models():
    def on(model, cost, passes):
        cases = [
            case(f"order-{at}", *(attempt(n < good, cost=cost) for n in range(3)))
            for at, good in enumerate(passes)
        ]
        return suite(cases, model=model)

    return run(on("anthropic/claude-sonnet-4", 0.004, [3, 3, 3, 2]), on("ollama/qwen3", 0.0003, [3, 1, 0, 3]))


def gone_stale():
    clock = stale("The result of tool now changed", "[-10:01-]{+10:02+}", "Mark now with recorded=True.")
    return run(
        suite([*(case(f"order-{at}", stale()) for at in range(30)), case("clock", clock), case("fine")])
    )


def interrupted():
    paid = attempt(cost=None, judge=None)
    paid.spent, paid.unplayed = paid.usage, 2
    cases = [
        case("paid", paid),
        case("down", Attempt("outage", error="ErrorModel: 503 from the provider")),
        case("capped", Attempt("capped", error="The cap of $0.01 is spent.")),
        case("raised", Attempt("error", error="KeyError: 'number'")),
    ]
    return run(suite(cases, {"paid": was(), "down": was(), "capped": was(), "raised": was(0)}, size=9))


def one_bug():
    """Ten cases stop early on one error, and an eleventh fails on its own."""
    cases = [
        case(f"order-{at}", Attempt("error", error="KeyError: 'total'\n  in find_order")) for at in range(10)
    ]
    cases.append(case("late", attempt(False)))
    return run(suite(cases, {each.id: was() for each in cases}))


def unclaimed():
    """A baseline that no suite claims."""
    return run(suite([case("a")], {"a": was()}), suite([], {"old": was()}, name="retired", size=0))


def accepted():
    return regression(accepted=["evals/baselines/orders.json"])


def saying(text):
    """A run with `text` in every place where a user, a model or a tool has a say."""

    def made(status):
        step = Step(text, [TracedCall(text, text, text)], usage(0.002), text, feedback=text, error=text)
        runs = [TracedRun(text, text, text, [step], text)]
        return Attempt(status, text, None, [CheckResult(text, False, text)], runs, usage(0.002))

    def named(case_id, *attempts):
        return CaseResult(case_id, 0, "f", text, text, [text], list(attempts))

    old = BaselineCase("f", 1, 1, 3.0, 0.001, f"{text}!", text)
    cases = [
        named(text, made("failed")),
        named(f"{text}2", stale(text, text, text)),
        named(f"{text}3", Attempt("outage", error=text)),
    ]
    result = run(suite(cases, {text: old, f"{text}4": old}, name=text, model=text))
    cases[0].earlier = EarlierSample(made("passed").runs, True, [text], "abc")
    versions = [BaselineVersion("abc", age, "2026-10-01", text, 1, 1.0, 0.001) for age in (1, 0)]
    result.suites[0].history = History(versions, text)
    result.record_command = f"agentroute eval -k {text} --record"
    return result


SCENES = [passing, regression, two_models, gone_stale, interrupted, accepted, one_bug]
AWKWARD = [
    "</script><script>document.title = 'run'</script><img src=x><!--",
    "a | b \\| c ` d ``` e",
    "`",
    "\x1b[31m\x00\r\x9b\u202e\ud800\uffff",
    "[red]{{ 7 * 7 }}]]>&amp;\"'",
    "::error::one\n::error::two\n  ::warning::three",
    "##[error]a ##vso[task.complete] [[ATTACHMENT|notes.txt]]",
    "@octocat #1 [a](http://127.0.0.1:9/a) ![b](b.png) **c**\n\n# d",
    "漢字😀e\u0301" * 60,
    "word " * 12 + "::error::wrapped " * 40,
]
