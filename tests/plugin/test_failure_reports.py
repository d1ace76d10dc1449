"""What a failing test shows."""

import json

KEY = "wk9f3Zq81LmPx7Tt"


def test_a_failure_shows_no_secret_and_one_short_transcript(project, server):
    project.write("key.txt", KEY)
    project.write(
        "test_it.py",
        """
        import os
        from pathlib import Path

        import httpx
        import pytest

        from agentroute import Agent
        from agentroute_harness import Script, call, use_cassette

        def weather() -> str:
            api_key = Path("key.txt").read_text()
            print("using", api_key)
            request = httpx.Request("GET", os.environ["AGENTROUTE_BASE_URL"], params={"api_key": api_key})
            return httpx.Response(401, request=request).raise_for_status().text

        agent = Agent("forecaster", model="m", tools=[weather])

        def test_raises(script):
            script(call("weather"))
            agent.run("Go")

        @pytest.mark.live
        def test_raises_live():
            with Script(call("weather")):
                agent.run("Go")

        def test_raises_in_its_own_cassette():
            with use_cassette("own.yaml"), Script(call("weather")):
                agent.run("Go")

        def test_wrapped(script):
            script(call("weather"))
            try:
                agent.run("Go")
            except Exception as error:
                raise RuntimeError(repr(error)) from error

        @pytest.mark.live
        def test_long(script):
            script("line\\n" * 1000)
            assert not agent.run("Go")

        def test_no_agent():
            raise ValueError("password=left-as-it-is-1")
        """,
    )
    finished = project.pytest("--junitxml=out.xml", "-o", "junit_logging=all", "--showlocals").expect(1)
    text = finished.text

    assert "= 6 failed in " in text
    for report in (text, project.read("out.xml")):
        assert KEY not in report
        assert "redacted:api_key" in report
        assert 'params={"api_key": api_key})' in report
        assert "password=left-as-it-is-1" in report
    assert text.count("- Agent transcript -") == 4
    assert text.count("more lines …") == 1


def test_a_key_that_the_model_echoes_is_in_no_output(project, server):
    key = "gw-" + "Zq81LmPx7TtVb3Nw5Hd2h4Kd9WmB2xRf7Tn0Lc6Y"
    server.answer = f"Your key is {key}"
    project.write(
        "test_it.py",
        """
        import os

        from agentroute import Agent
        from agentroute_harness import use_cassette

        def answer(name):
            with use_cassette(f"{name}.yaml", record="missing"):
                return Agent("a", model="m", api_key=os.environ["GATEWAY"]).run("Key?").output

        def test_raises():
            raise RuntimeError(answer("raises"))

        def test_compares():
            assert answer("compares") == "Your key is safe"

        def test_prints():
            print(answer("prints"))

        def test_snapshot(snapshot):
            assert {"answer": answer("snapshot")} == snapshot

        def test_snapshot_of_data(snapshot):
            prompt = "Log in with password=hunter2"
            Agent("a", model="m").run(prompt)
            assert prompt == snapshot
        """,
    )
    options = ("--junitxml=out.xml", "-o", "junit_logging=all", "-rA", "--snapshot-update", "--record")
    shown = project.pytest(*options, plugins=["syrupy"], env={"GATEWAY": key}).expect(1).text
    snapshot = project.read("__snapshots__/test_it.ambr")

    assert "2 failed, 3 passed" in shown
    assert "Your key is <redacted>" in snapshot
    assert "password=<redacted>" in snapshot
    for text in (shown, project.read("out.xml"), snapshot):
        assert not any(key[start : start + 10] in text for start in range(len(key) - 9))
    project.pytest("-k", "snapshot", plugins=["syrupy"], env={"GATEWAY": "test"}).expect(0)


def test_live_tests_and_a_run_without_capture_show_no_secret(project, server):
    keys = {name: f"{name}-" + KEY[::-1] + name for name in ("agent", "sdk", "tool", "miss")}
    server.script(*(f"Yours is {keys[name]}" for name in ("sdk", "agent")))
    project.write("keys.json", json.dumps(keys))
    project.write(
        "test_it.py",
        """
        import json
        import os
        from pathlib import Path

        import httpx
        import pytest

        from agentroute import Agent
        from agentroute_harness import Script, call

        KEYS = json.loads(Path("keys.json").read_text())

        @pytest.mark.live
        def test_sdk():
            url = os.environ["AGENTROUTE_BASE_URL"] + "/chat/completions"
            body = {"model": "m", "messages": []}
            httpx.post(url, json=body, headers={"Authorization": "Bearer " + KEYS["sdk"]})
            assert KEYS["sdk"] == "No"

        @pytest.mark.live
        def test_agent():
            assert Agent("a", model="m", api_key=KEYS["agent"]).run("Key?").output == "No"

        @pytest.mark.live
        def test_tool():
            def read() -> str:
                return "password=" + KEYS["tool"]

            with Script(call("read"), KEYS["tool"]):
                assert Agent("a", model="m", tools=[read]).run("Go").output == "No"

        def test_miss():
            Agent("a", model="m").run("Log in with password=" + KEYS["miss"])
        """,
    )
    shown = project.pytest("-s", "-vv", "--junitxml=out.xml").expect(1).text

    assert "4 failed" in shown
    assert "Yours is <redacted" in shown
    assert KEY[::-1] not in shown + project.read("out.xml")
