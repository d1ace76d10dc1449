"""A password in a case's input leaves no digest from which it could be guessed."""

import hashlib
import json

import pytest

BASELINE = "evals/baselines/echo.json"


def stored_digests(evals):
    (line,) = evals.baseline["default"].values()
    (case,) = evals.cases.values()
    return line["fingerprint"], case["fingerprint"], case["id"]


@pytest.mark.parametrize(
    "cases",
    [
        """[Case("login", f"Log in with password={PASSWORD} now")]""",
        """[Case("login", f"Log in with password={PASSWORD} now", expected=PASSWORD)]""",
        """[Case("login", [{"role": "user", "content": f"My password is {PASSWORD}"}])]""",
        """[Case("login", f"Log in as ann, with {os.environ['SHOP_PASSWORD']}")]""",
        "'logins.csv'",
    ],
)
def test_what_is_stored_is_the_same_for_another_password(evals, project, monkeypatch, cases):
    stored = []
    for password in ("hunter22", "letmein3"):
        if "environ" in cases:
            monkeypatch.setenv("SHOP_PASSWORD", password)
        project.write("evals/logins.csv", f"input\nLog in with password={password} now\n")
        evals.suite(f"import os\nPASSWORD = {password!r}", cases=cases, checks="[checks.MaxTurns(1)]")
        evals.run(0, "--record", "--accept")
        stored.append(stored_digests(evals))

    assert stored[0] == stored[1]


def test_any_other_change_to_such_an_input_makes_a_new_case(evals):
    stored = []
    for user in ("ann", "bob"):
        cases = f"[Case('login', 'user={user} password=hunter22')]"
        evals.suite(cases=cases, checks="[checks.MaxTurns(1)]")
        stored.append(stored_digests(evals.run(0, "--record", "--accept")))

    assert stored[0][0] != stored[1][0]


def test_a_released_baseline_still_gates_such_a_case_and_loses_its_digest(evals, project, server):
    given = "Log in with password=hunter22 now"
    released = hashlib.sha256(json.dumps([given, "now"]).encode()).hexdigest()[:10]
    evals.suite(cases=f"[Case('login', {given!r}, expected='now')]")
    evals.run(0, "--record", "--accept")
    project.edit(BASELINE, stored_digests(evals)[0], released)

    server.answer = lambda request: "No."
    assert evals.run(1, "--rerecord").cases["login"]["change"] == "broken"
    assert released not in project.read("run.json")

    evals.run(0, "--record", "--accept")
    assert released not in project.read(BASELINE)
