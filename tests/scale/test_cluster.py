"""A real Dask scheduler and two workers on loopback, which have their own key and their own folders."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from agentroute_harness.config import Config
from agentroute_harness.evals.discovery import find_suites
from agentroute_harness.evals.executors import RunOptions, Workers, open_executor
from agentroute_harness.evals.job import Job
from tests.scale.conftest import clerk
from tests.support.server import Server

pytest.importorskip("distributed")

WORKERS_KEY = "the-key-of-the-workers"
SCHEDULER = """
import asyncio, distributed

async def main():
    async with distributed.Scheduler(
        host="127.0.0.1", port=0, dashboard=False, dashboard_address="127.0.0.1:0"
    ) as scheduler:
        print(scheduler.address, flush=True)
        await scheduler.finished()

asyncio.run(main())
"""
WORKER = """
import asyncio, distributed

async def main():
    async with distributed.Worker(
        input(), host="127.0.0.1", nthreads=1, dashboard=False, dashboard_address="127.0.0.1:0",
        local_directory=".",
    ) as worker:
        print(worker.address, flush=True)
        await worker.finished()

asyncio.run(main())
"""


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.server = Server()
        self.processes = []
        self.scheduler = None

    def repair(self, size=2):
        """Start whatever is not running, or no longer."""
        is_new = self.scheduler is None or self.scheduler.poll() is not None
        if is_new:
            self.scheduler, self.workers = self._start(SCHEDULER), []
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        added = [self._start(WORKER) for _ in range(size - len(self.workers))]
        if is_new:
            self.address = self.scheduler.stdout.readline().strip()
        for worker in added:
            print(self.address, file=worker.stdin, flush=True)
            assert worker.stdout.readline().startswith("tcp://127.0.0.1:")
        self.workers += added

    def files(self):
        """The project's files that the workers hold at this moment. A blank stands for one that they lack."""
        held = (path for path in self.folder.rglob("*") if path.is_file() and path.stat().st_mode & 0o400)
        found = (path.as_posix().partition("/shop/")[2] for path in held)
        return {name for name in found if name and not name.startswith("cassettes/")}

    def stop(self):
        self.server.stop()
        for process in self.processes:
            with process:
                process.kill()

    def _start(self, program):
        env = os.environ | {"AGENTROUTE_BASE_URL": self.server.url, "AGENTROUTE_API_KEY": WORKERS_KEY}
        with (self.folder / "log").open("a") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log, "text": True}
            process = subprocess.Popen([sys.executable, "-c", program], cwd=self.folder, env=env, **pipes)
        self.processes.append(process)
        return process


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.stop()


@pytest.fixture
def cluster(running):
    running.repair()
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
    shop.write("evals/orders.csv", "id,input,expected\n" + "".join(f"o{n},order {n},has\n" for n in range(6)))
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
    shops, cluster, server
):
    alone, shop, sent = shops("alone"), shops("shop"), set()
    use_project_files(alone)
    use_project_files(shop)
    shop.write("data/tracked.parquet", "for a library in C")
    for words in (["init"], ["add", "data/tracked.parquet", ".env"]):
        subprocess.run(["git", *words], cwd=shop.root, check=True, capture_output=True)
    alone.evaluate("--record").expect(0)
    server.headers.clear()
    server.answer = lambda request: sent.update(cluster.files()) or clerk(request)
    flags = ("--record", "--scheduler", cluster.address, "--send", "data/sent.bin")
    finished = shop.evaluate_apart(*flags, env={"AGENTROUTE_API_KEY": "the-key-of-this-machine"}).expect(0)
    assert shop.report() == alone.report()
    assert shop.recordings() == alone.recordings() and not shop.journals()
    assert list(shop.root.glob("cassettes/_shared/*.yml"))
    assert "order 5 has shipped by sea" in shop.read("cassettes/evals/orders/default/o5.yaml")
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
    assert shop.evaluate("--scheduler", cluster.address).expect(3).stdout == expected.stdout
    assert shop.read("run.json") == report
    assert len(server.requests) == 24


def test_the_cap_and_the_locks_hold_across_workers_and_journals_come_back(shop, cluster, server):
    (journals := shop.root / "cassettes/evals/orders/default/.journal").mkdir(parents=True)
    with FileLock(journals / "order-0.yaml.lock"):
        flags = ("--record", "--concurrency", "2", "--max-spend", "0.001")
        shop.evaluate(*flags, "--scheduler", cluster.address).expect(3)
    assert "being recorded by another" in shop.cases()["order-0"]["attempts"][0]["error"]
    assert 1 <= len(server.requests) <= 4  # Those in flight as the first was paid for.
    assert len(shop.journals()) == shop.report()["spent_calls"] == len(server.requests)
    shop.evaluate("--record").expect(0)
    assert len(server.requests) == 24


def test_a_targets_own_cassettes_come_back_and_so_do_their_journals(shop, cluster, server):
    shop.use_own_cassettes()
    flags = ("eval", "--record", "--scheduler", cluster.address, "--workers", "1")
    shop.command(*flags, "--max-spend", "0.003").expect(3)
    assert list(shop.root.glob("own/**/*.jsonl"))
    shop.command(*flags).expect(0)
    assert len(list(shop.root.glob("own/*.yaml"))) == 12 and not list(shop.root.glob("own/**/*.jsonl"))
    shop.command("eval").expect(0)
    assert len(server.requests) == 24


def test_a_sync_sdk_records_on_a_cluster(shop, cluster, server):
    shop.use_a_sync_sdk()
    shop.evaluate("--record", "--scheduler", cluster.address, "--workers", "1").expect(0)
    assert len(shop.cassettes()) == len(server.requests) == 2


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
            executor.run([(Job(suite, None, 0, repeat), "missing")], attempts.__setitem__)
    first, second, third = attempts.values()
    assert (first.status, second.status, third.status) == ("passed", "passed", "capped")
    assert first.output == second.output != str(os.getpid())
    assert sorted(path.name for path in config.cassettes.rglob("*.yaml")) == ["one+40.yaml", "one.yaml"]


def test_a_stray_call_on_a_worker_is_refused(shop, cluster, server):
    stray = (
        'if os.environ.get("AGENTROUTE_API_KEY", "").endswith("workers"):\n    agent.run("hello")\nCASES = '
    )
    shop.edit("evals/orders.py", "CASES = ", stray)
    finished = shop.evaluate("--record", "--scheduler", cluster.address, "--workers", "1").expect(2)
    assert "In a worker: evals/orders.py, line" in finished.stderr
    assert "clerk may not call its model here" in finished.stderr
    assert not server.requests


def test_a_killed_worker_loses_no_case_and_only_its_calls_in_flight(shop, cluster, server, barrier):
    with shop.begin("--rerecord", "--scheduler", cluster.address, "--concurrency", "2") as process:
        barrier.wait_for(4)
        cluster.workers[0].kill()
        cluster.workers[0].wait()
        barrier.wait_for(2)
        barrier.lift()
        _, errors = process.communicate(timeout=60)
    assert process.returncode == 0, errors
    assert "A worker died (contact was lost)" in errors
    cases = json.loads(shop.read("run.json"))["suites"][0]["cases"]
    assert [(case["id"], case["passes"]) for case in cases] == [(f"order-{n}", 1) for n in range(12)]
    assert barrier.paid_twice() == [2, 2]
    assert shop.report()["spent_calls"] == 24
    assert len(shop.cassettes()) == 12 and not shop.journals()


def test_ctrl_c_lets_the_calls_on_a_cluster_land(shop, cluster, server, barrier):
    with shop.begin("--record", "--scheduler", cluster.address, "--workers", "1") as process:
        barrier.wait_for(8)
        barrier.interrupt(process)
    assert (process.returncode, len(server.requests)) == (130, 16)
    shop.command("eval", "--record").expect(0)
    assert barrier.paid_twice() == []


def test_losing_the_scheduler_gives_no_verdict_and_keeps_what_was_paid_for(shop, running, barrier):
    running.repair(size=1)
    with shop.begin("--record", "--scheduler", running.address, "--workers", "1") as process:
        barrier.wait_for(8)
        running.scheduler.kill()
        running.scheduler.wait()
        _, errors = process.communicate(timeout=60)
    assert process.returncode == 3, errors
    assert "No verdict. Contact with the Dask scheduler was lost." in errors and "Traceback" not in errors
    assert len(shop.journals()) == 8


def test_an_address_where_no_scheduler_answers_gives_no_verdict(shop, server):
    address = server.url.removeprefix("http://").removesuffix("/v1")
    impatient = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "0.2s"}
    finished = shop.evaluate_apart("--scheduler", address, env=impatient).expect(3)
    assert f"No Dask scheduler answers at {address}" in finished.stderr and "Traceback" not in finished.stderr


def test_a_malformed_address_is_bad_usage(shop):
    finished = shop.command("eval", "--scheduler", "127.0.0.1:port").expect(2)
    assert "An address looks like" in finished.stderr and "Traceback" not in finished.stderr


def test_without_dask_the_command_names_the_extra(shop):
    hidden = "import sys; sys.modules['distributed'] = None; from agentroute_harness.cli import main; main()"
    finished = shop.python("-c", hidden, "eval", "--scheduler", "tcp://127.0.0.1:9").expect(2)
    assert "pip install 'agentroute-harness[dask]'" in finished.stderr
