import re

APP = """
    from agentroute import Agent

    def add(a: int, b: int) -> int:
        return a + b

    agent = Agent("calculator", model="m", tools=[add])

    def forgiving(prompt):
        try:
            return agent.run(prompt).output
        except Exception:
            return "fallback"
"""


def failure(text, name):
    return re.search(rf"_ {name} _+\n(.*?)(?=\n_{{3,}} test_|\n=====)", text, re.DOTALL)[1]


def test_scripts_faults_and_properties_pass_and_fail_as_tests(project, server):
    project.write("app.py", APP)
    project.write(
        "test_it.py",
        """
        import os
        from concurrent.futures import ThreadPoolExecutor
        from urllib.request import urlopen

        import pytest
        from hypothesis import Phase, given, settings

        from agentroute import Agent
        from agentroute_harness import call, scripts
        from app import agent, forgiving

        def test_passes_on_a_thread(script, faults, cassette):
            script(call("add", a=1, b=2), "three")
            faults.rate_limit(at=2, retry_after=300)
            with ThreadPoolExecutor(1) as pool:
                assert pool.submit(forgiving, "Go").result() == "three"
            assert cassette.trace == script.trace

        def test_left_over(script):
            script("one", "two")
            agent.run("Go")

        def test_missing(script):
            assert forgiving("Go") == "fallback"

        def test_missing_and_uncaught(script):
            agent.run("Go")

        def test_never_fired(script, faults):
            script("one")
            faults.timeout(at=2)
            agent.run("Go")

        def test_wrong(script):
            script(call("add", a=1, b=2), "four", "left over")
            assert agent.run("Add").output == "three"

        @pytest.mark.live
        def test_wrong_and_live(script):
            script("four")
            assert agent.run("Add").output == "three"

        def fetch() -> str:
            return urlopen(os.environ["AGENTROUTE_BASE_URL"]).read().decode()

        fetcher = Agent("fetcher", model="m", tools=[fetch])

        @pytest.mark.cassette(record_hosts=["127.0.0.1"])
        def test_http(script):
            script(call("fetch"), "Done")
            fetcher.run("Go")

        @pytest.mark.cassette(record_hosts=["127.0.0.1"])
        @settings(derandomize=True, database=None, deadline=None, phases=[Phase.generate])
        @given(script=scripts(fetcher))
        def test_generated_http(script):
            with script:
                fetcher.run("Go")

        @settings(derandomize=True, database=None, deadline=None, phases=[Phase.generate, Phase.shrink])
        @given(script=scripts(agent, max_calls=2))
        def test_property(script):
            with script:
                agent.run("Add")
            assert all(int(each.result) < 50 for each in script.trace.tool_calls if each.ran)
        """,
    )
    text = project.pytest("--rerecord", plugins=["hypothesispytest"]).expect(1).text

    assert re.search(r"= 9 failed, 1 passed in ", text)
    assert failure(text, "test_left_over").startswith("ErrorScript: The script has 1 step left over")
    assert failure(text, "test_missing").startswith("ErrorScript: The script has no step left for calculator")
    assert failure(text, "test_missing_and_uncaught").startswith("ErrorScript: The script has no step left")
    assert failure(text, "test_never_fired").startswith("ErrorFault: The fault timeout(at=2) never fired")
    assert "calculator\n  user: Add\n  call: add(a=1, b=2)\n  result: 3\n" in failure(text, "test_wrong")
    assert "ErrorScript" not in failure(text, "test_wrong")
    assert "calculator\n  user: Add\n  model: four" in failure(text, "test_wrong_and_live")
    shrunk = failure(text, "test_property")
    assert (shrunk.count("  user: Add"), shrunk.count("  call: "), shrunk.count("script = Script(")) == (
        1,
        1,
        1,
    )
    assert "  result: 50\n" in shrunk
    for name in ("test_http", "test_generated_http"):
        assert failure(text, name).startswith("ErrorCassette: ")
        assert "tool fetch asked for it" in failure(text, name)
        assert 'stand_ins={"fetch": ' in failure(text, name)
    assert re.findall("stale|--record|no cassette yet|varied together", text) == []
    assert server.requests == []
    assert not (project.root / "cassettes").exists()


def test_another_client_is_never_paid_for_under_a_fake(project, server):
    project.write("app.py", APP)
    project.write(
        "test_it.py",
        """
        import os

        import httpx
        from hypothesis import Phase, given, settings

        from agentroute_harness import Script, scripts
        from app import agent

        def ask():
            address = f"{os.environ['AGENTROUTE_BASE_URL']}/chat/completions"
            body = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
            if httpx.post(address, json=body).status_code == 429:
                httpx.post(address, json=body).raise_for_status()

        def test_script(script):
            script("Hello")
            ask()

        @settings(derandomize=True, database=None, deadline=None, phases=[Phase.generate])
        @given(script=scripts(agent))
        def test_property(script):
            ask()

        def test_block():
            with Script("Hello"):
                ask()

        def test_faults(faults):
            faults.rate_limit()
            ask()

        @settings(derandomize=True, database=None, deadline=None)
        @given(script=scripts(agent, max_calls=1, malformed=False))
        def test_explained(script):
            with script:
                agent.run("Add")
            assert not script.trace.tool_calls
        """,
    )
    text = project.pytest(plugins=["hypothesispytest"]).expect(1).text

    assert "= 3 failed, 2 passed in " in text
    assert server.requests == []
    assert "Put the run inside `with script:`" in failure(text, "test_property")
    assert "There is no cassette yet" in failure(text, "test_faults")
    assert "script = Script(" in failure(text, "test_explained")
    assert "varied together" not in text

    project.pytest("--record", "-k", "test_faults or test_script").expect(0)
    assert len(server.requests) == 1


def test_snapshots_are_stable_and_the_outline_survives_new_wording(project, server):
    project.write("app.py", APP)
    project.write("conftest.py", "import pytest\n\n@pytest.fixture\ndef faults(): return 'our own'")
    project.write(
        "test_it.py",
        """
        import os
        from concurrent.futures import ThreadPoolExecutor

        import pytest

        from agentroute_harness import call, say
        from app import agent

        @pytest.fixture
        def trace(script, cassette):
            wording, cost = os.environ["WORDING"], float(os.environ["COST"])
            script(*[say(call("add", b=2, a=1), call("sub"), cost=cost), "It is\\n3"] * 2)
            script.stand_in("add", f"3 {wording}")
            with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
                for pool, prompt in zip((first, second), os.environ["ORDER"]):
                    pool.submit(agent.run, prompt).result()
            return cassette.trace

        def test_transcript(trace, snapshot):
            assert trace == snapshot

        def test_outline(trace, snapshot, faults):
            assert trace.outline(args=True) == snapshot
            assert faults.endswith("own")
        """,
    )

    def run(*args, **env):
        return project.pytest(*args, plugins=["syrupy"], env={"WORDING": "exactly", "COST": "0"} | env)

    run("--snapshot-update", ORDER="ba", COST="0.5").expect(0)
    stored = project.read("__snapshots__/test_it.ambr")
    assert (
        "# name: test_transcript\n  calculator\n    user: a\n    call: add(a=1, b=2)\n    result: 3 exactly\n"
        "    call: sub()\n    result: Not run: there is no tool named 'sub'. The tools are: add.\n"
        "    model: It is\n      | 3\n  calculator\n    user: b\n"
    ) in stored
    assert "  calculator\n    call: add(a=1, b=2)\n    call: sub() (not run)\n  calculator\n" in stored

    text = run(ORDER="ab", WORDING="precisely").expect(1).text
    assert "1 failed, 1 passed" in text
    changed = set(re.findall(r"^E +([-+] .*)", failure(text, "test_transcript"), re.MULTILINE))
    assert {" ".join(line.split()) for line in changed} == {"- result: 3 exactly", "+ result: 3 precisely"}


def test_rerecording_renews_the_own_cassette_of_a_test_with_faults(project, server):
    project.write(
        "test_it.py",
        """
        import os
        from agentroute import Agent

        def test_retries(faults):
            faults.rate_limit()
            assert Agent("a", model="m").run("Go").output == os.environ["ANSWER"]
        """,
    )
    server.script("old", "new")

    project.pytest("--record", env={"ANSWER": "old"}).expect(0)
    project.pytest("--rerecord", env={"ANSWER": "new"}).expect(0)
    project.pytest(env={"ANSWER": "new"}).expect(0)

    assert "reply: old" not in next(project.root.rglob("test_retries.yaml")).read_text()
