"""A real Dask scheduler and two workers on loopback, which have their own key and their own folders."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from filelock import FileLock

from agentroute_harness.config import Config
from agentroute_harness.evals.discovery import find_suites
from agentroute_harness.evals.executors import RunOptions, Workers, open_executor
from agentroute_harness.evals.job import Job, Setup
from tests.scale.conftest import clerk
from tests.support.server import Server

pytest.importorskip("distributed")
pytestmark = pytest.mark.skipif(os.name != "posix", reason="the cluster forks")

WORKERS_KEY = "the-key-of-the-workers"
# A scheduler and a worker in one process, which forks a second worker for a test to kill.
CLUSTER = """
import asyncio, os, distributed

LOCAL = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}

async def work(address):
    async with distributed.Worker(address, nthreads=1, local_directory=".", **LOCAL) as worker:
        os.write(1, f"{address} {os.getpid()}\\n".encode())
        await worker.finished()

async def schedule():
    async with distributed.Scheduler(port=0, **LOCAL) as scheduler:
        os.write(to_child, scheduler.address.encode())
        await work(scheduler.address)

from_parent, to_child = os.pipe()
asyncio.run(schedule() if os.fork() else work(os.read(from_parent, 100).decode()))
"""
# An idle cluster would else spend its time on measuring itself.
QUIET = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "10s",
    "DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL": "10s",
    "DASK_DISTRIBUTED__SCHEDULER__WORK_STEALING": "False",
}
SYNC_CLIENT = """
    import os, httpx
    from agentroute_harness import Case, Suite, checks

    def ask(text):
        body = {"model": "m", "messages": [{"role": "user", "content": text}]}
        reply = httpx.post(f"{os.environ['AGENTROUTE_BASE_URL']}/chat/completions", json=body)
        return reply.json()["choices"][0]["message"]["content"]

    suite = Suite("sdk", target=ask, cases=[Case("one", "hello")], checks=[checks.MaxTurns(1)])
"""


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.server = Server()
        self.workers = 0
        self._process = None

    def start(self):
        self.kill()
        env = os.environ | QUIET | {"AGENTROUTE_BASE_URL": self.server.url, "AGENTROUTE_API_KEY": WORKERS_KEY}
        with (self.folder / "log").open("a") as log:
            options = {"stdout": subprocess.PIPE, "stderr": log, "text": True, "start_new_session": True}
            self._process = subprocess.Popen(
                [sys.executable, "-c", CLUSTER], cwd=self.folder, env=env, **options
            )
        (self.address, one), (_, other) = (self._process.stdout.readline().split() for _ in range(2))
        (self._second_worker,) = {int(one), int(other)} - {self._process.pid}
        self.workers = 2

    def kill_a_worker(self):
        os.kill(self._second_worker, signal.SIGKILL)
        self.workers = 1

    def kill(self):
        if self.workers:
            with self._process:
                os.killpg(self._process.pid, signal.SIGKILL)
        self.workers = 0

    def files(self):
        """The project's files that the workers hold at this moment. A blank stands for one that they lack."""
        held = (path for path in self.folder.rglob("*") if path.is_file() and path.stat().st_mode & 0o400)
        found = (path.as_posix().partition("/shop/")[2] for path in held)
        return {name for name in found if name and not name.startswith("cassettes/")}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.kill()
    cluster.server.stop()


@pytest.fixture
def cluster(running):
    """With at least one worker."""
    if not running.workers:
        running.start()
    return running


@pytest.fixture
def whole_cluster(running):
    if running.workers < 2:
        running.start()
    return running


@pytest.fixture
def server(loopback_only, running, monkeypatch):
    monkeypatch.setenv("AGENTROUTE_BASE_URL", running.server.url)
    running.server.requests.clear()
    running.server.headers.clear()
    return running.server


def use_project_files(shop):
    """A prompt and a dataset read on import, and a module and data that only the tool reaches."""
    shop.write("prompts/clerk.txt", "Be brief.\n" * 500)  # Long enough for a shared part of its own.
    shop.write("evals/orders.csv", "id,input,expected\n" + "".join(f"o{n},order {n},has\n" for n in range(3)))
    shop.write("src/depot/__init__.py", "")
    shop.write("data/states/one.txt", "shipped")
    shop.write("data/carrier.txt", "by sea")
    shop.write("data/sent.bin", "for a library in C")
    shop.write(
        "src/depot/stock.py",
        """
        from contextlib import suppress
        from pathlib import Path

        def state():
            data = Path(__file__).parents[2] / "data"
            for name in (".env", "data/link.txt", "env/lib/big.py"):
                with suppress(FileNotFoundError):
                    open(name).close()
            carrier = (data / "carrier.txt").read_text() if (data / "carrier.txt").exists() else "somehow"
            return " ".join([*(file.read_text() for file in (data / "states").iterdir()), carrier])
        """,
    )
    for name in (
        ".env",
        "data/customers.csv",
        "evals/notes.txt",
        "deploy.py",
        "env/pyvenv.cfg",
        "env/lib/big.py",
    ):
        shop.write(name, "private")
    (shop.root / "data/link.txt").symlink_to("../.env")
    shop.edit("evals/orders.py", "import os", "from pathlib import Path")
    shop.edit("evals/orders.py", '"Be brief."', 'Path("prompts/clerk.txt").read_text()')
    shop.edit("evals/orders.py", 'print("noise from a tool")', "from depot.stock import state")
    shop.edit("evals/orders.py", "has shipped", "has {state()}")
    shop.edit("evals/orders.py", "cases=CASES", 'cases="orders.csv"')


def test_a_cluster_gives_what_one_process_does_and_gets_only_what_git_tracks_or_the_suite_uses(
    shops, whole_cluster, server, monkeypatch
):
    alone, shop, sent, cluster = shops("alone"), shops("shop"), set(), whole_cluster
    use_project_files(alone)
    use_project_files(shop)
    shop.write("data/tracked.parquet", "for a library in C")
    for words in (["init"], ["add", "data/tracked.parquet", ".env"]):
        subprocess.run(["git", *words], cwd=shop.root, check=True, capture_output=True)
    alone.evaluate("--record").expect(0)
    server.headers.clear()
    server.answer = lambda request: sent.update(cluster.files()) or clerk(request)
    flags = ("--record", "--scheduler", cluster.address, "--send", "data/sent.bin")
    monkeypatch.setenv("AGENTROUTE_API_KEY", "the-key-of-this-machine")
    finished = shop.evaluate(*flags).expect(0)
    assert shop.report() == alone.report()
    assert shop.recordings() == alone.recordings() and not shop.journals()
    assert list(shop.root.glob("cassettes/_shared/*.yml"))
    assert "order 2 has shipped by sea" in shop.read("cassettes/evals/orders/default/o2.yaml")
    assert {headers["Authorization"] for headers in server.headers} == {f"Bearer {WORKERS_KEY}"}
    assert sent - {"pyproject.toml"} == {
        *("evals/orders.py", "evals/orders.csv", "prompts/clerk.txt"),
        *("src/depot/__init__.py", "src/depot/stock.py"),
        *("data/states/one.txt", "data/carrier.txt", "data/sent.bin", "data/tracked.parquet"),
    }
    assert ".env may hold secrets" in finished.stderr

    # The same workers see an edit, and report the misses and a damaged cassette in the same words.
    shop.edit("src/depot/stock.py", '" ".join', '"-".join')
    shop.write("cassettes/evals/orders/default/o0.yaml", "")
    expected, report = shop.evaluate().expect(3), shop.read("run.json")
    assert shop.evaluate("--scheduler", cluster.address, "--workers=1").expect(3).stdout == expected.stdout
    assert shop.read("run.json") == report
    assert len(server.requests) == 12


def test_the_cap_and_the_locks_hold_across_workers_and_journals_come_back(shop, cluster, server):
    shop.keep_cases(4)
    (journals := shop.root / "cassettes/evals/orders/default/.journal").mkdir(parents=True)
    with FileLock(journals / "order-0.yaml.lock"):
        flags = ("--record", "--concurrency", "2", "--max-spend", "0.001")
        shop.evaluate(*flags, "--scheduler", cluster.address, "--workers=2").expect(3)
    assert "being recorded by another" in shop.cases()["order-0"]["attempts"][0]["error"]
    assert 1 <= len(server.requests) <= 4  # Those in flight as the first was paid for.
    assert len(shop.journals()) == shop.report()["spent_calls"] == len(server.requests)
    shop.evaluate("--record").expect(0)
    assert len(server.requests) == 8


def test_a_targets_own_cassettes_come_back_and_so_do_their_journals(shop, cluster, server):
    shop.use_own_cassettes()
    shop.keep_cases(2)
    flags = ("--record", "--scheduler", cluster.address, "--workers=1", "--concurrency=1")
    shop.evaluate(*flags, "--max-spend", "0.003").expect(3)
    assert [len(list(shop.root.glob(files))) for files in ("own/*.yaml", "own/**/*.jsonl")] == [1, 1]

    # A sync client blocks its thread while the worker asks the command, so it gets a suite too.
    shop.write("evals/sdk.py", SYNC_CLIENT)
    shop.evaluate(*flags).expect(0)
    assert [len(list(shop.root.glob(files))) for files in ("own/*.yaml", "own/**/*.jsonl")] == [2, 0]
    shop.evaluate().expect(0)
    assert len(server.requests) == 5


@pytest.mark.parametrize("on_cluster", [False, True])
def test_workers_and_the_cap_last_across_rounds(shop, cluster, server, tmp_path, monkeypatch, on_cluster):
    shop.write(
        "evals/rounds.py",
        """
        import os
        from agentroute import Agent
        from agentroute_harness import Case, Suite

        def ask(text):
            Agent("clerk", model="vendor/model").run(text)
            return os.getpid()

        suite = Suite("rounds", target=ask, cases=[Case("one", "hello")], checks=[lambda outcome: True])
        """,
    )
    monkeypatch.chdir(shop.root)
    monkeypatch.setattr(sys, "path", list(sys.path))
    config = Config(shop.root, tmp_path / "elsewhere", record="missing", max_spend=0.002)
    workers = Workers([Path("evals/rounds.py")], 2, cluster.address if on_cluster else None)
    (suite,) = find_suites(workers.paths, shop.root)
    attempts = {}
    with open_executor(RunOptions(config, "record", workers)) as executor:
        for repeat in (1, 40, 41):
            executor.run([(Job(suite, Setup(), 0, repeat), "missing")], attempts.__setitem__)
    first, second, third = attempts.values()
    assert (first.status, second.status, third.status) == ("passed", "passed", "capped")
    assert first.output == second.output != str(os.getpid())
    assert sorted(path.name for path in config.cassettes.rglob("*.yaml")) == ["one+40.yaml", "one.yaml"]


def test_a_cassette_past_the_size_limit_is_bad_input(shop, cluster):
    os.truncate(shop.write("cassettes/evals/orders/default/order-0.yaml", ""), 3 * 2**30)

    text = shop.evaluate("--scheduler", cluster.address, "--workers=1").expect(2).text

    assert "order-0.yaml cannot be read: it is larger than the limit" in text


def test_a_stray_call_on_a_worker_is_refused(shop, cluster, server):
    stray = (
        'if os.environ.get("AGENTROUTE_API_KEY", "").endswith("workers"):\n    agent.run("hello")\nCASES = '
    )
    shop.edit("evals/orders.py", "CASES = ", stray)
    finished = shop.evaluate("--record", "--scheduler", cluster.address, "--workers", "1").expect(2)
    assert "In a worker: evals/orders.py, line" in finished.stderr
    assert "clerk may not call its model here" in finished.stderr
    assert not server.requests


def test_a_killed_worker_loses_no_case_and_only_its_calls_in_flight(shop, whole_cluster, server, barrier):
    def kill_in_mid_run():
        try:
            barrier.wait_for(4)
            whole_cluster.kill_a_worker()
            barrier.wait_for(2)
        finally:
            barrier.lift()

    shop.keep_cases(5)
    with ThreadPoolExecutor(1) as thread:
        killing = thread.submit(kill_in_mid_run)
        finished = shop.evaluate("--rerecord", "--scheduler", whole_cluster.address, "--concurrency=2")
    killing.result()
    assert "A worker died (contact was lost)" in finished.expect(0).stderr
    cases = json.loads(shop.read("run.json"))["suites"][0]["cases"]
    assert [(case["id"], case["passes"]) for case in cases] == [(f"order-{n}", 1) for n in range(5)]
    assert barrier.paid_twice() == [2, 2]
    assert shop.report()["spent_calls"] == 10
    assert len(shop.cassettes()) == 5 and not shop.journals()


def test_ctrl_c_lets_the_calls_on_a_cluster_land(shop, cluster, server, barrier):
    shop.keep_cases(3)
    with shop.begin("--record", "--scheduler", cluster.address, "--workers=1", "--concurrency=2") as process:
        barrier.wait_for(2)
        barrier.interrupt(process)
    assert (process.returncode, len(server.requests)) == (130, 4)
    shop.command("eval", "--record").expect(0)
    assert barrier.paid_twice() == []


@pytest.mark.parametrize(("have_arrived", "flag"), [(True, "--record"), (False, "--rerecord")])
def test_the_next_command_collects_what_a_killed_one_paid_for(
    shop, cluster, server, barrier, have_arrived, flag
):
    shop.keep_cases(4)
    flags = (flag, "--scheduler", cluster.address, "--workers=1", "--concurrency=3")
    with shop.begin(*flags) as process:
        barrier.wait_for(3)
        if have_arrived:  # Stopped, it takes in nothing more. The worker gets as far as saving a cassette.
            process.send_signal(signal.SIGSTOP)
            barrier.lift()
            while not any("order-0.yaml" in files for _, _, files in os.walk(cluster.folder)):
                time.sleep(0.01)
        process.kill()
    if not have_arrived:
        time.sleep(0.5)  # The word has to reach the worker.
        barrier.lift()

    assert "Collected" in shop.evaluate(*flags).expect(0).stderr
    assert (barrier.paid_twice(), len(server.requests)) == ([], 8)
    assert "Collected" not in shop.evaluate("--record", *flags[1:]).expect(0).stderr
    assert not shop.journals()


def test_losing_the_scheduler_gives_no_verdict_and_keeps_what_was_paid_for(shop, cluster, barrier):
    with shop.begin("--record", "--scheduler", cluster.address, "--workers=1", "--concurrency=2") as process:
        barrier.wait_for(2)
        cluster.kill()
        _, errors = process.communicate(timeout=60)
    assert process.returncode == 3, errors
    assert "No verdict. Contact with the Dask scheduler was lost." in errors and "Traceback" not in errors
    assert len(shop.journals()) == 2


def test_an_address_where_no_scheduler_answers_gives_no_verdict(shop, server):
    address = server.url.removeprefix("http://").removesuffix("/v1")
    impatient = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "0.2s"}
    finished = shop.evaluate_apart("--scheduler", address, env=impatient).expect(3)
    assert f"No Dask scheduler answers at {address}" in finished.stderr and "Traceback" not in finished.stderr


def test_a_malformed_address_is_bad_usage(shop):
    finished = shop.command("eval", "--scheduler", "127.0.0.1:port").expect(2)
    assert "An address looks like" in finished.stderr and "Traceback" not in finished.stderr


def test_without_dask_the_command_names_the_extra(shop, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    for name in [
        name for name in sys.modules if name.startswith("agentroute_harness.evals.executors.cluster")
    ]:
        monkeypatch.delitem(sys.modules, name)
    finished = shop.command("eval", "--scheduler", "tcp://127.0.0.1:9").expect(2)
    assert "pip install 'agentroute-harness[dask]'" in finished.stderr
