"""What `case add` writes, and how the case then runs."""

import json

import pytest

from agentroute_harness.evals.datasets import load_cases
from agentroute_harness.evals.tool_answers import read_tool_answers
from tests.incidents.logs import CALL, CHAT, HISTORY
from tests.support.server import call, last_text


@pytest.mark.parametrize(
    ("name", "old"),
    [
        *((f"new.{suffix}", None) for suffix in ("jsonl", "json", "yaml", "csv", "tsv")),
        ("a.jsonl", '{"question": "2+2?", "answer": "4"}'),
        ("a.json", '{"note": "mine", "cases": [{"id": "sum", "input": "2+2?"}]}'),
        ("a.yaml", "# mine\n- id: sum  # first\n  input: 2+2?\n"),
        ("b.yaml", "cases:\n  - input: |\n      2+2?\n\n# mine\nnote: kept"),
        ("accents.yaml", "cases:\n  - input: 2+2? # Blåbærsyltetøy 🫐\nnote: kept\n"),
        ("c.yaml", "# mine\n[]\n"),
        ("a.csv", "\ufeffmine\r\nID;Input;Expected\r\nsum;2+2?;4"),
        ("b.csv", "input,expected\n"),
    ],
)
def test_a_case_is_added_once_and_the_rest_is_kept(project, name, old):
    path = project.root / name
    if old:
        path.write_bytes(old.encode())
    project.write("log.json", json.dumps(CHAT))
    command = ("case", "add", "log.json", "log.json", "--to", name, "--set", "expected=hail")

    assert f"Added 1 case to {name}" in project.command(*command).expect(0).text
    written = path.read_bytes()
    assert "Already there" in project.command(*command).expect(0).text
    *others, case = load_cases(path)

    assert path.read_bytes() == written
    assert (case.input, case.expected) == (HISTORY, "hail")
    assert read_tool_answers(case.data["tool_answers"]) == [("weather", {"city": "Oslo"}, "hail")]
    assert [each.input.strip() for each in others] == ["2+2?"] * (old or "").count("2+2?")
    assert written.count(b"mine") == (old or "").count("mine")


def test_one_message_is_added_as_text_where_the_other_inputs_are(project):
    path = project.write("a.csv", "scenario\n2+2?\n")
    project.write("log.json", json.dumps([HISTORY[2], {"role": "assistant", "content": "=1+1"}]))

    assert "there is no 'input'" in project.command("case", "add", "log.json", "--to", "a.csv").expect(2).text
    project.command("case", "add", "log.json", "--to", "a.csv", "--column", "input=scenario").expect(0)

    assert [case.input for case in load_cases(path, {"input": "scenario"})] == ["2+2?", "Weather in Oslo?"]
    assert '"\'=1+1"' in path.read_text()


def test_the_same_question_with_other_data_is_another_incident(add):
    add(CHAT)

    assert len({row["id"] for row in add(json.dumps(CHAT).replace("hail", "snow"))}) == 2


def test_a_call_with_no_result_is_left_out_of_the_history(add):
    broken = {"role": "assistant", "content": "Hello", "tool_calls": [CALL]}
    orphan = {"role": "tool", "tool_call_id": "other", "name": "clock", "content": "noon"}

    assert add([HISTORY[0], broken, orphan, HISTORY[2]])[0]["input"] == HISTORY


def test_no_secret_is_written(add, project, monkeypatch):
    secrets = ["Zq81LmPx7TtVb3Nw", "sk-" + "or-v1-" + "a1b2" * 10, "h4Kd9WmB2xRf7Tn0", "hunter2"]
    monkeypatch.setenv("SHOP_TOKEN", secrets[2])
    text = json.dumps(CHAT).replace("Be brief.", f"api_key={secrets[0]}").replace("Hello", " ".join(secrets))

    [row] = add(text.replace("hail", "password: hunter2"))

    assert row["tool_answers"][0]["result"] == "password: <redacted>"
    assert not any(secret in project.read("cases.jsonl") for secret in secrets)


AGENT = """
    def weather(city: str, days: int = 1) -> str:
        return "live " + city

    target = Agent("a", model="m", tools=[weather])
"""
FUNCTION = """
    @recorded
    def weather(city: str, days: int = 1) -> str:
        return "live " + city

    def target(messages):
        return weather("Oslo", 1) + ", " + weather("Rome")
"""


@pytest.mark.parametrize("target", [AGENT, FUNCTION], ids=["agent", "function"])
def test_a_call_that_the_trace_answered_gets_that_answer_and_any_other_runs(add, project, server, target):
    add(CHAT)
    head = "from agentroute import Agent, recorded\nfrom agentroute_harness import Suite, checks\n"
    suite = "Suite('s', target=target, cases='../cases.jsonl', checks=[checks.Equals('hail, live Rome')])"
    project.write("evals/s.py", head + target.replace("\n    ", "\n") + f"suite = {suite}\n")
    server.script(
        call("weather", days=1, city="Oslo"),
        call("weather", city="Rome"),
        lambda request: f"{request['messages'][-3]['content']}, {last_text(request)}",
    )

    for options in (["--record"], []):
        text = project.command("eval", *options).expect(0).text
        assert "1/1" in text
        assert "tool_answers" not in text


SDK_LOOP = """
    import os, httpx
    from agentroute_harness import Suite

    def ask(messages):
        url, body = os.environ["AGENTROUTE_BASE_URL"], {"model": "m", "messages": messages}
        return httpx.post(f"{url}/chat/completions", json=body, verify=False).json()["choices"][0]["message"]

    def target(messages):
        reply = ask(messages)
        result = {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": RESULT}
        return ask([*messages, reply, result])["content"]

    suite = Suite("s", target=target, cases="../cases.jsonl", checks=[lambda outcome: True])
"""


@pytest.mark.parametrize(
    ("city", "result", "code"), [("Oslo", "sun", 3), ("Oslo", "hail", 0), ("Rome", "sun", 0)]
)
def test_a_case_whose_answer_a_frameworks_tool_went_round_has_no_verdict(
    add, project, server, city, result, code
):
    add(CHAT)
    project.write("evals/s.py", SDK_LOOP.replace("RESULT", repr(result)))
    server.script(call("weather", city=city), "Done.")

    for options in (["--record"], []):
        text = " ".join(project.command("eval", *options).expect(code).text.split())
        assert ("The real weather ran, though the case has its answer" in text) == (code == 3)
        assert "ask a judge" not in text
    assert len(server.requests) == 2


def test_cells_that_were_not_set_are_owned_up_to(add, project):
    add(CHAT)

    text = project.command("case", "add", "log.json", "--to", "cases.jsonl", "--set", "expected=hail").text

    assert "--set fills only new rows" in text


def test_a_malformed_answer_names_its_line(project):
    project.write("a.jsonl", '{"input": "Hi", "tool_answers": [{"tool": "weather"}]}')
    project.write("log.json", json.dumps(CHAT))

    text = project.command("case", "add", "log.json", "--to", "a.jsonl").expect(2).text

    assert "a.jsonl, line 1: tool_answers is a list of" in text


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("cases.xlsx", "", "cases can be added to a file that is one of"),
        ("cases.jsonl", "{", "line 1: this is not one JSON object"),
        ("cases.csv", "town,country\n", "there is no 'input'"),
        ("cases.yaml", "[{input: 2+2}]\n", "Nothing was added"),
    ],
)
def test_a_dataset_that_cannot_take_a_case_is_left_as_it_is(project, name, text, cause):
    project.write("log.json", json.dumps(CHAT))
    project.write(name, text)

    assert cause in project.command("case", "add", "log.json", "--to", name).expect(2).text
    assert project.read(name) == text


@pytest.mark.parametrize("key", ["cases", "questions"])
def test_cases_under_a_key_of_a_json_object(project, key):
    project.write("log.json", json.dumps(CHAT))
    project.write("cases.json", json.dumps({"note": "kept", key: [{"input": "2+2?"}]}))

    project.command("case", "add", "log.json", "--to", "cases.json").expect(0)

    document = json.loads(project.read("cases.json"))
    assert (document["note"], [row["input"] for row in document[key]]) == ("kept", ["2+2?", HISTORY])


def test_a_reply_cut_off_inside_an_emoji_goes_into_a_csv(project):
    project.write("log.json", json.dumps([*HISTORY, {"role": "assistant", "content": "Hail \ud83d"}]))

    project.command("case", "add", "log.json", "--to", "cases.csv").expect(0)

    assert '"Hail ?"' in project.read("cases.csv")
