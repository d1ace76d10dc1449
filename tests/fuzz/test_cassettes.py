"""Damaged cassettes, shared parts, journals and vcrpy files, through a replay and through each command."""

import asyncio
import json
import shutil
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import yaml12

from agentroute import Agent, ErrorAgent, Memory, recorded, tool
from agentroute_harness import ErrorCassette, use_cassette
from agentroute_harness.cassettes.files.shared import part_name
from tests.fuzz.exchanges import EXCHANGES
from tests.fuzz.mutations import as_json, as_yaml, mutated, torn
from tests.fuzz.wire import parts_of, response
from tests.support import format_1
from tests.support.server import Raw, call, fail, say

pytestmark = pytest.mark.filterwarnings("ignore:.* unplayed call")

COMMANDS = [
    ("cassette", "show"),
    ("cassette", "list"),
    ("cassette", "diff", "--full", "valid.yaml", "cassettes/odd.yaml"),
    ("cassette", "diff", "cassettes/odd.yaml", "valid.yaml"),
    ("cassette", "export", "--force"),
    ("cassette", "export", "--force", "--vcr"),
    ("cassette", "prune", "--dry-run"),
    ("case", "add", "cassettes/odd.yaml", "--to", "cases.jsonl"),
]


@recorded
def clock(zone):
    if zone is None:
        raise KeyError("no zone")
    return {"hour": (9, 30), "zones": {zone}}


class Program:
    """Code that uses one part of a cassette after another. Each method is one sample."""

    def __init__(self, server, client):
        self.server, self.client = server, client

    def tools(self):
        def forecast(city: str) -> str:
            return str(self.client.post("/forecast?days=2", json={"city": city}).status_code)

        clerk = Agent("clerk", model="m").as_tool(recorded=True)
        agent = Agent("a", model=["m", "n"], tools=[forecast, clerk, tool(self.broken, recorded=True)])
        calls = say(None, ("forecast", {"city": "Oslo"}), ("clerk", {"prompt": "Hi"}), ("broken", {}))
        self.server.script(fail(400), calls, Raw({"sky": "hail"}), "Hello.")
        with suppress(ErrorAgent):
            agent.clone(parallel_tools=False).run("Go.")

    def broken(self) -> str:
        raise ValueError("broken")

    def chat(self):
        agent = Agent(
            "a", model="m", instructions="Be brief. " * 250, memory=Memory(), output=int, tools=[str_of]
        )
        self.server.script(*[call("final_answer", value=1)] * 3)
        for prompt in ("One.", "Two.", ["Three", "."]):
            agent.run(prompt)

    def streams(self):
        async def stream(prompt):
            return [event async for event in Agent("a", model="m").stream(prompt)]

        async def both():
            await asyncio.gather(stream("One."), stream("Two."))

        asyncio.run(both())

    def functions(self):
        try:
            clock("Oslo")
            clock(None)
        except Exception as error:  # A recorded error whose class is not known is replayed by a look-alike.
            assert isinstance(error, KeyError) or type(error).__module__.startswith("agentroute")

    def sdk(self, path, request, reply):
        self.server.script(response(path, parts_of(path, request, reply)))
        self.client.post(path, json=request)


def str_of(number: int) -> str:
    return str(number)


@pytest.fixture
def samples(project, server):
    """Each program, with what its recording holds: a cassette, its shared parts and a journal."""
    server.strict = False
    with httpx.Client(base_url=server.url, verify=False, trust_env=False) as client:
        program = Program(server, client)
        own = [program.tools, program.chat, program.streams, program.functions]
        sdks = [lambda each=each: program.sdk(*each) for each in EXCHANGES]
        found = {}

        def sample(chance):
            run = chance.choice(chance.choice([own, own, sdks]))
            server.forget()  # A replay leaves its script unused.
            if run not in found:
                found[run] = _record(run, project.root / "cassettes/odd.yaml")
            return run, *found[run]

        yield sample


def _record(run, path):
    shutil.rmtree(path.parent, ignore_errors=True)
    with use_cassette(path, record="all", record_hosts=["127.0.0.1"]):
        run()
        journal = (path.parent / ".journal/odd.yaml.jsonl").read_text().split("\n")[1:]
    parts = {part.name: part.read_text() for part in path.parent.glob("_shared/*.yml")}
    return path.read_text(), parts, list(map(json.loads, journal))


def shared_files(parts):
    return {f"cassettes/_shared/{name}": part for name, part in parts.items()}


def lay_out(project, files):
    shutil.rmtree(project.root / "cassettes", ignore_errors=True)
    (project.root / "cases.jsonl").unlink(missing_ok=True)
    for name, content in files.items():
        project.write(name, "").write_bytes(content.encode() if isinstance(content, str) else content)


def use(project, run, chance, record="none"):
    path = project.root / "cassettes/odd.yaml"
    # A damaged recording may stand for any failure of a model or a connection.
    with (
        suppress(ErrorCassette, ErrorAgent, httpx.HTTPError),
        use_cassette(path, record=record, record_hosts=["127.0.0.1"]) as cassette,
    ):
        try:
            run()
        finally:
            repr(cassette.trace)
    for command in chance.sample(COMMANDS, 3) if path.exists() else ():
        assert project.command(*command).code in (0, 1, 2)


def test_cassettes(fuzz, project, samples):
    def one_round(chance):
        run, text, parts, _ = samples(chance)
        odd = torn(as_yaml(mutated(yaml12.parse_yaml(text), chance)).encode(), chance)
        lay_out(project, {"valid.yaml": text, "cassettes/odd.yaml": odd, **shared_files(parts)})
        use(project, run, chance, chance.choice(["none", "none", "missing"]))

    fuzz(one_round, rounds=25)


def test_format_1(fuzz, project, server):
    text = (Path(__file__).parents[1] / "replay/format_1.yaml").read_text(encoding="utf-8")

    def one_round(chance):
        odd = as_yaml(mutated(yaml12.parse_yaml(text), chance))
        lay_out(project, {"valid.yaml": text, "cassettes/odd.yaml": odd})
        use(project, format_1.exercise, chance, chance.choice(["none", "none", "missing"]))

    fuzz(one_round, rounds=10)


def test_shared_parts(fuzz, project, server):
    """A part is refused unless its name fits its content, so half of these are given a name that does."""
    agent = Agent(
        "a", model="m", instructions="Be brief. " * 250, tools=[tool(str_of, description="A. " * 999)]
    )
    messages = [{"role": "system", "content": "Be kind. " * 250}]

    def run():
        agent.run("Go.", messages=messages)

    text, parts, _ = _record(run, project.root / "cassettes/odd.yaml")

    def one_round(chance):
        name = new_name = chance.choice(sorted(parts))
        odd, kind = mutated(yaml12.parse_yaml(parts[name]), chance), name.partition("-")[0]
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            new_name = chance.choice([name, part_name(kind, json.loads(as_json(odd))[kind]) or name])
        shared = shared_files(parts | {new_name: as_yaml(odd)})
        lay_out(project, {"valid.yaml": text, "cassettes/odd.yaml": text.replace(name, new_name), **shared})
        use(project, run, chance, chance.choice(["none", "missing"]))

    fuzz(one_round, rounds=10)


def test_journals(fuzz, project, samples):
    def one_round(chance):
        run, text, _, lines = samples(chance)
        odd = mutated(lines, chance)
        journal = "".join(f"\n{as_json(line)}" for line in (odd if isinstance(odd, list) else [odd]))
        lay_out(
            project, {"valid.yaml": text, "cassettes/.journal/odd.yaml.jsonl": torn(journal.encode(), chance)}
        )
        use(project, run, chance, "missing")

    fuzz(one_round, rounds=10)


def test_vcrpy_files(fuzz, project):
    def interaction(path, request, reply):
        answer = response(path, parts_of(path, request, reply))
        headers = {"Content-Type": [answer.content_type], "Date": ["Mon, 04 Jan 2027 10:00:00 GMT"]}
        sent = {"method": "POST", "uri": f"http://127.0.0.1:9{path}", "body": json.dumps(request)}
        received = {
            "status": {"code": 200, "message": "OK"},
            "body": {"string": answer.body.decode("latin-1")},
        }
        return {
            "request": sent | {"headers": {"Accept": ["*/*"]}},
            "response": received | {"headers": headers},
        }

    plain = interaction("/forecast?days=2", {"city": "Oslo"}, {"sky": "hail"})
    files = [{"version": 1, "interactions": [interaction(*each), plain]} for each in EXCHANGES]

    def one_round(chance):
        name = chance.choice(["old.yaml", "old.json"])
        lay_out(project, {name: torn(as_json(mutated(chance.choice(files), chance)).encode(), chance)})
        finished = project.command("cassette", "import", name, "--to", "cassettes/odd.yaml")
        assert finished.code in (0, 2)
        if finished.code == 0:
            project.command("cassette", "show").expect(0)
            assert project.command("cassette", "export", "--force", "--vcr").code in (0, 2)

    fuzz(one_round, rounds=20)
