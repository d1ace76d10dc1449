"""Every kind of test and fixture gets a cassette of its own."""

import pytest

from tests.support.server import last_text

ASK = """
    import pytest
    from agentroute import Agent

    agent = Agent("a", model="m")

    def ask(prompt):
        assert agent.run(prompt).output == f"echo: {prompt}"

    async def ask_async(prompt):
        assert (await agent.arun(prompt)).output == f"echo: {prompt}"
"""

KINDS = """
    import threading, unittest
    from concurrent.futures import ThreadPoolExecutor

    POOL = ThreadPoolExecutor(1)

    @pytest.fixture(scope="module")
    def anyio_backend():
        return "asyncio"

    @pytest.fixture(scope="module")
    async def wide_async(anyio_backend):
        await ask_async("wide async")
        yield

    @pytest.fixture
    def narrow():
        ask("before")
        yield
        ask("after")

    def test_sync(narrow, cassette):
        ask("sync")
        assert [run.prompt for run in cassette.trace.runs] == ["before", "sync"]

    @pytest.mark.asyncio
    async def test_asyncio():
        await ask_async("asyncio")

    @pytest.mark.anyio
    @pytest.mark.parametrize("n", [1, 2])
    async def test_anyio(wide_async, n):
        await ask_async(f"anyio {n}")

    @pytest.mark.parametrize("n", [1, 2])
    def test_shared_pool(n):
        POOL.submit(ask, f"pool {n}").result()

    @pytest.mark.xfail(strict=True)
    def test_known_failure():
        ask("xfail")
        assert False

    def test_no_agent():
        assert threading.current_thread() is threading.main_thread()

    class TestOld(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            ask("class")

        def setUp(self):
            ask("set up")

        def test_method(self):
            ask("method")

    class TestOldAsync(unittest.IsolatedAsyncioTestCase):
        async def test_method(self):
            await ask_async("isolated")
"""


def test_sync_async_threaded_and_unittest_tests(project, server):
    project.write("tests/test_kinds.py", ASK + KINDS)
    project.write("pytest.ini", "[pytest]\nasyncio_default_fixture_loop_scope = function")
    plugins = ["pytest_asyncio.plugin", "anyio.pytest_plugin"]

    assert "0 calls replayed, 14 recorded" in project.pytest("--record", plugins=plugins).expect(0).text
    server.stop()
    assert "14 calls replayed, 0 recorded" in project.pytest(plugins=plugins).expect(0).text

    assert len(project.cassettes()) == 11
    assert "anyio 1" not in project.read("cassettes/test_kinds/test_anyio[2].yaml")


WIDE = """
    @pytest.fixture(scope="module", params=["x", "y"])
    def flavour(request):
        return request.param

    @pytest.fixture(scope="module")
    def plan(flavour, shared):
        ask(f"plan {flavour}")
        yield
        ask("clean up")

    @pytest.mark.parametrize("n", range(3))
    def test_step(plan, n):
        ask(f"step {n}")
"""
CONFTEST = """
    @pytest.fixture(scope="session")
    def shared():
        ask("session")
"""


def test_wide_fixtures_are_paid_for_once_and_replay_under_any_selection(project, server):
    project.write("tests/conftest.py", ASK + CONFTEST)
    project.write("tests/test_wide.py", ASK + WIDE)

    output = project.pytest("--rerecord", "-n", "2", plugins=["xdist"]).expect(0).text

    assert ", 11 recorded, $0.011 spent" in output
    assert sorted(map(last_text, server.requests))[:5] == [
        "clean up",
        "clean up",
        "plan x",
        "plan y",
        "session",
    ]
    server.stop()
    assert "unused" not in project.pytest("-k", "y-2").expect(0).text


def test_a_miss_that_a_wide_fixture_catches_fails_every_test_that_uses_it(project, server):
    project.write(
        "tests/test_wide.py",
        ASK
        + """
    @pytest.fixture(scope="module")
    def plan():
        try:
            ask("plan")
        except Exception:
            return "fallback"

    def test_one(plan): assert plan
    def test_two(plan): assert plan
    """,
    )

    output = project.pytest().expect(1).text

    assert "2 errors" in output
    assert "pytest tests/test_wide.py::test_one --record" in output


STRAGGLER = """
    import httpx, os, threading
    from concurrent.futures import ThreadPoolExecutor
    from agentroute_harness import ErrorCassette

    go, errors, waits = threading.Event(), [], []

    def late():
        go.wait(10)
        try:
            agent.run("late")
        except ErrorCassette as error:
            errors.append(str(error))

    def late_request():
        go.wait(10)
        body = {"model": "m", "messages": [{"role": "user", "content": "late"}]}
        try:
            httpx.post(os.environ["AGENTROUTE_BASE_URL"] + "/chat/completions", json=body)
        except ErrorCassette as error:
            errors.append(str(error))

    def test_leaves_work_behind(cassette):
        for target in (late, late_request):
            thread = threading.Thread(target=target)
            thread.start()
            waits.append(thread.join)
        job = ThreadPoolExecutor(1).submit(late)
        while not job.running():
            pass
        waits.append(job.result)

    def test_next():
        go.set()
        for wait in waits:
            wait()
        ask("mine")
        assert len(errors) == 3
        assert all("has outlived tests/test_late.py::test_leaves_work_behind" in error for error in errors)
"""


def test_a_thread_that_outlives_its_test_is_refused(project, server):
    project.write("tests/test_late.py", ASK + STRAGGLER)

    project.pytest("--record").expect(0)

    assert list(map(last_text, server.requests)) == ["mine"]
    assert "late" not in project.read("cassettes/test_late/test_next.yaml").partition("\nagents")[2]


def test_a_run_at_import_is_refused(project, server):
    project.write("tests/test_import.py", ASK + "\n    ask('at import')")

    assert "No test is running" in project.pytest("--record").expect(2).text
    assert server.requests == []


def test_awkward_parameter_ids_get_distinct_files_inside_the_folder(project, server):
    ids = ["a/b", "a:b", "A", "a", "x/../y", "../../up", "é", "n" * 300, "n" * 301, "sk-or-v1-" + "0f" * 20]
    test = f"\n    @pytest.mark.parametrize('text', {ids!r})\n    def test_it(text): ask('hi')"
    project.write("tests/test_ids.py", ASK + test)
    project.write(
        "test_ids.py", ASK + "\n    @pytest.mark.parametrize('text', 'a')\n    def test_it(text): ask('root')"
    )

    project.pytest("--record", "--import-mode=importlib").expect(0)

    names = project.cassettes()
    assert len({name.lower() for name in names}) == len(list(project.root.rglob("*.yaml"))) == len(ids) + 1
    assert all(name.count("/") == 1 and ":" not in name for name in names)
    assert not any("0f" * 5 in name + project.read(f"cassettes/{name}") for name in names)


@pytest.mark.parametrize("inside", ["tests", "."])
def test_the_cassette_is_found_wherever_pytest_starts(project, server, inside):
    project.write("tests/pytest.ini", "[pytest]")
    project.write("tests/test_a.py", ASK + "\n    def test_it(): ask('hi')")
    project.root = project.root / inside

    project.pytest("--record").expect(0)

    assert (project.root / ("." if inside == "." else "..") / "cassettes/test_a/test_it.yaml").exists()


def test_early_fixtures_and_indirect_parameters_replay(project, server):
    tests = """
    import httpx, os

    @pytest.fixture(scope="module")
    def wide():
        return post()

    def test_sets_it_up(wide): pass

    @pytest.fixture
    def early(wide):
        return post()

    def post():
        body = {"model": "m", "messages": [{"role": "user", "content": "early"}]}
        return httpx.post(os.environ["AGENTROUTE_BASE_URL"] + "/chat/completions", json=body)

    def test_early(early, cassette):
        assert cassette.trace.turns == 1

    @pytest.fixture(scope="module")
    def reply(request):
        ask(request.param["prompt"])

    @pytest.mark.parametrize("reply", [{"prompt": "one"}], indirect=True)
    def test_one(reply): pass

    @pytest.mark.parametrize("reply", [{"prompt": "two"}], indirect=True)
    def test_two(reply): pass
    """
    project.write("tests/test_it.py", ASK + tests)
    project.pytest("--record").expect(0)
    server.stop()

    assert "4 calls replayed" in project.pytest().expect(0).text


def test_a_test_that_skips_after_a_call_skips_in_a_replay_too(project, server):
    project.write(
        "test_it.py",
        """
        import pytest
        from agentroute import Agent

        def test_it():
            if "echo" in Agent("a", model="m").run("Hello").output:
                pytest.skip()
        """,
    )

    for flags in (["--record"], []):
        assert "1 skipped" in project.pytest(*flags).expect(0).text
    assert len(server.requests) == 1
