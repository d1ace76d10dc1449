"""`agentroute.recorded`: any function, in any framework, whose outcome a replay takes from the cassette."""

import asyncio
import enum
import inspect
import io
import itertools
import os
import re
import threading
import time
import urllib.request
import uuid
from array import array
from collections import ChainMap, Counter, defaultdict, deque
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from email import message_from_string
from fractions import Fraction
from functools import partial
from ipaddress import ip_address
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import NamedTuple
from zoneinfo import ZoneInfo

import httpx
import pytest
import requests
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import AnyUrl, BaseModel, ValidationError

from agentroute import Agent, Context, recorded, tool
from agentroute_harness import ErrorCassette, ErrorScript, Script, use_cassette
from agentroute_harness import call as scripted_call
from agentroute_harness.cassettes.files.storage import read_transcript
from agentroute_harness.evals.case_cassette import identify
from tests.support.server import call, last_text, say


@pytest.fixture
def sent():
    return []


@pytest.fixture
def send(sent):
    @recorded
    def send(to: str, text: str = "hi") -> str:
        """Send an email."""
        sent.append(to)
        return f"mail-{len(sent)}"

    return send


def test_with_no_cassette_it_is_the_function(send, sent):
    assert (send("a"), sent) == ("mail-1", ["a"])
    assert (send.__name__, send.__doc__) == ("send", "Send an email.")
    assert str(inspect.signature(send)) == "(to: str, text: str = 'hi') -> str"
    with pytest.raises(TypeError, match="goes on a function"):
        recorded("send")


def test_a_replay_does_not_run_it_however_its_arguments_are_passed(send, sent, record, replay):
    assert record(lambda: [send("a"), send("b"), send("a")]) == ["mail-1", "mail-2", "mail-3"]

    assert replay(lambda: [send(to="b"), send("a", "hi"), send("a")]) == ["mail-2", "mail-1", "mail-3"]
    assert record(lambda: [send("a"), send("c")]) == ["mail-1", "mail-4"]
    assert record(lambda: send("a"), record="all") == replay(lambda: send("a")) == "mail-5"
    assert sent == ["a", "b", "a", "c", "a"]


def test_a_miss_says_what_changed(send, sent, record, miss):
    assert "no cassette yet" in miss(lambda: send("a"))
    record(lambda: send("a", "see you soon"))

    assert "[-soon-]{+later+}" in miss(lambda: send("a", "see you later"))
    assert "more often than the 1 time" in miss(lambda: [send("a", "see you soon") for _ in "12"])
    assert "A call to time" in miss(recorded(time.time))
    assert "This call of time is new" in miss(recorded(time.time))
    assert sent == ["a"]


def test_methods_async_functions_and_clients_as_arguments(record, replay):
    numbers = itertools.count()

    @dataclass
    class FrameworkContext:
        __module__ = "pydantic"
        client: object = field(default_factory=threading.Lock)
        run_id: uuid.UUID = field(default_factory=uuid.uuid4)

    class Shop:
        @recorded
        async def order(self, context, delay):
            await asyncio.sleep(delay.pop())
            return next(numbers)

        @recorded
        @staticmethod
        def today():
            return next(numbers)

    class Delays:
        pop = [0, 0.02].pop

    async def main():
        orders = [Shop().order(FrameworkContext(), Delays()) for _ in "12"]
        return *await asyncio.gather(*orders), Shop().today()

    assert inspect.iscoroutinefunction(Shop.order)
    assert record(lambda: asyncio.run(main())) == replay(lambda: asyncio.run(main())) == (1, 0, 2)


class Colour(enum.Enum):
    RED = 1


class Point(NamedTuple):
    x: int


@dataclass(frozen=True, slots=True)
class Row:
    cell: object


class Receipt(BaseModel):
    total: Decimal
    rows: list


def recorded_then_replayed(value, path):
    source = [value]
    give = recorded(lambda: source.pop())
    with use_cassette(path, record="all"):
        assert give() is value
    with use_cassette(path):
        return give()


def test_a_result_comes_back_with_its_types(path):
    class Local(BaseModel):
        colour: Colour

    value = [
        Receipt(total=Decimal("1.10"), rows=[Row((1, Point(2)))]),
        Local(colour=Colour.RED),
        {1: {b"\xff\x00"}, (2, 3): frozenset("a"), "$type": "x"},
        [datetime(2027, 7, 1, tzinfo=ZoneInfo("Europe/Oslo")), datetime.now(UTC), uuid.uuid4()],
        [Path("a/b"), PurePosixPath("c"), float("inf"), -(10**30), 1.0, True, None, "no", "", {}],
    ]

    assert repr(recorded_then_replayed(value, path)) == repr(value)


def test_a_result_comes_back_with_what_it_holds_beside_its_fields(path):
    @dataclass
    class Square:
        side: int

        def __post_init__(self):
            self.area, self.lock = self.side**2, threading.Lock()

    class Patch(BaseModel):
        name: str = ""
        age: int = 0
        _etag: str = ""

    patch = Patch(age=3)
    patch._etag = "v2"
    square, again = recorded_then_replayed([Square(3), patch], path)

    assert square.area == 9
    assert (again.model_dump(exclude_unset=True), again._etag) == ({"age": 3}, "v2")


scalars = st.one_of(
    st.text(), st.integers(), st.floats(), st.binary(), st.dates(), st.timedeltas(), st.none()
)


@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(st.recursive(scalars, lambda part: st.lists(part) | st.tuples(part) | st.dictionaries(scalars, part)))
def test_any_plain_value_comes_back(path, value):
    assert repr(recorded_then_replayed(value, path)) == repr(value)


@pytest.mark.parametrize("value", [{"lock": threading.Lock()}, (letter for letter in "a")])
def test_what_cannot_be_replayed_fails_while_it_is_recorded(path, value):
    with pytest.raises(ErrorCassette, match=r"holds a (lock|generator), which a replay cannot make again"):
        recorded_then_replayed(value, path)

    assert not path.exists()


class Declined(Exception):
    def __init__(self, card, *, code):
        super().__init__(f"{card} was declined")
        self.code, self.client = code, threading.Lock()


def invalid():
    try:
        Receipt()
    except ValidationError as error:
        return error


@pytest.mark.parametrize(
    ("error", "caught_as"),
    [
        (Declined("visa", code=51), Declined),
        (KeyError("gone"), KeyError),
        (FileNotFoundError(2, "No such file", "a.txt"), FileNotFoundError),
        (UnicodeDecodeError("utf-8", b"\xff", 0, 1, "bad"), UnicodeDecodeError),
        (invalid(), ValueError),
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_exception_comes_back(record, replay, error, caught_as):
    errors = [error]

    @recorded
    def pay():
        raise errors.pop()

    def caught():
        with pytest.raises(caught_as) as raised:
            pay()
        return type(raised.value).__name__, str(raised.value), getattr(raised.value, "code", None)

    assert record(caught) == replay(caught)


def test_an_exception_comes_back_with_what_its_handler_reads(record, replay):
    response = httpx.Response(404, json={"error": "gone"}, headers={"Retry-After": "3"})
    members = [
        httpx.HTTPStatusError("Not found", request=None, response=response),
        FileNotFoundError(2, "No such file", "a.txt"),
    ]

    @recorded
    def fetch():
        raise ExceptionGroup("both failed", members)

    def handled():
        seen = []
        try:
            fetch()
        except* httpx.HTTPStatusError as group:
            answer = group.exceptions[0].response
            seen += [answer.status_code, answer.json(), answer.headers["retry-after"]]
        except* OSError as group:
            seen += [group.exceptions[0].errno, group.exceptions[0].filename]
        return seen

    assert record(handled) == replay(handled) == [404, {"error": "gone"}, "3", 2, "a.txt"]


def test_a_call_that_was_cancelled_waits_to_be_cancelled_again(record, replay, sent):
    @recorded
    async def slow():
        sent.append("slow")
        await asyncio.Event().wait()

    def give_up():
        with pytest.raises(TimeoutError):
            asyncio.run(asyncio.wait_for(slow(), 0.01))

    record(give_up)
    replay(give_up)

    assert sent == ["slow"]


def test_a_tool_that_timed_out_in_one_times_out_in_the_replay(using, record, replay):
    released = threading.Event()
    agent = using(tool(recorded(released.wait), name="wait", timeout=0.05, on_error="report"))
    try:
        live = record(lambda: agent.run("go"))
    finally:
        released.set()

    assert "TimeoutError" in live.output
    assert replay(lambda: agent.run("go")) == live


def test_its_outcome_stands_for_the_requests_runs_and_calls_inside_it(server, send, sent, path):
    @recorded
    def notify():
        httpx.post(f"{server.url}/hooks", json={"messages": [{"content": "x"}]})
        return [send("a"), Agent("writer", model="m").run("Write.").output]

    with use_cassette(path, record="missing", record_hosts=["127.0.0.1"]) as recording:
        live = notify()
    server.stop()
    with use_cassette(path, record_hosts=["127.0.0.1"]) as cassette:
        assert notify() == live == ["mail-1", "echo: Write."]

    assert (cassette.trace, cassette.trace.turns, sent) == (recording.trace, 1, ["a"])
    assert "hooks" not in path.read_text()


def test_the_runs_inside_it_are_forecast_identified_and_not_paid_for_twice(server, record, miss, path):
    @recorded
    def write(draft):
        return Agent("writer", model="m").run("Write.").output

    def recording():
        return identify(read_transcript(path))[0]

    record(lambda: write(1))
    first = recording()

    assert "(1 call" in miss(lambda: write(2))
    assert "(1 call" in miss(lambda: (write(1), write(2)))
    record(lambda: write(2))
    assert (len(server.requests), recording()) == (1, first)
    record(lambda: write(2), record="all")
    assert recording() != first


ports = itertools.count(8000)


class Name(str):
    pass


class Basket:
    def __init__(self, apples):
        self.apples, self.lock, self.itself = [apples], threading.Lock(), self


class Slim:
    __slots__ = ("apples",)

    def __init__(self, apples):
        self.apples = apples


class Table(Slim):
    """Gives its content as NumPy's arrays and pandas' tables do."""

    __module__ = "pydantic"

    def __array__(self):
        return array("i", self.apples)


@pytest.mark.parametrize(
    "make",
    [
        lambda n: Counter(apples=n),
        lambda n: defaultdict(int, apples=n),
        lambda n: deque([n]),
        lambda n: Name(n),
        lambda n: Fraction(n, 3),
        lambda n: AnyUrl(f"https://shop.example/{n}"),
        lambda n: Row([Fraction(n, 3)]),
        lambda n: Row([n, threading.Lock()]),
        lambda n: SimpleNamespace(apples=n),
        lambda n: [Basket(Slim(n))],
        lambda n: Table([n]),
        lambda n: Table([*range(5000), n]),
        lambda n: ChainMap({n: n}),
        lambda n: {n: n}.keys(),
        lambda n: io.StringIO(str(n)),
        lambda n: message_from_string(f"To: {n}@example.com\n\nHello"),
        lambda n: io.BytesIO(bytes(5000) + bytes(n)),
        lambda n: httpx.Headers({"x-page": str(n)}),
        lambda n: httpx.QueryParams([("tag", "a"), ("tag", str(n))]),
        lambda n: httpx.URL(f"https://shop.example/{n}"),
        lambda n: httpx.Request(["", "GET", "DELETE"][n], "https://shop.example"),
        lambda n: httpx.Request("POST", "https://shop.example", json=n),
        lambda n: httpx.Response(200 + n),
        lambda n: requests.Request("GET", "https://shop.example", params={"page": n}),
        lambda n: requests.Request("POST", f"http://127.0.0.1:{next(ports)}", files={"a": str(n)}).prepare(),
        lambda n: urllib.request.Request(f"https://shop.example/{n}"),
        lambda n: re.compile(str(n)),
        lambda n: partial(max, n),
        lambda n: ZoneInfo(f"Etc/GMT+{n}"),
        lambda n: [None, Row, Receipt][n],
        ValueError,
        bytearray,
        ip_address,
        range,
    ],
)
def test_data_that_could_not_be_a_result_still_counts_as_an_argument(make, send, record, replay, miss):
    assert record(lambda: send(make(1))) == replay(lambda: send(make(1)))
    assert "The arguments of send changed" in miss(lambda: send(make(2)))


@pytest.mark.parametrize("mode", ["r", "rb"])
@pytest.mark.parametrize("padding", ["", "x" * 100_000])
def test_an_open_file_counts_by_its_content(tmp_path, record, replay, miss, mode, padding):
    @recorded
    def upload(file):
        return len(file.read())

    def upload_twice(text):
        (tmp_path / "note.txt").write_text(padding + text)
        with open(tmp_path / "note.txt", mode) as file:
            return upload(file), upload(file)

    assert record(lambda: upload_twice("one")) == replay(lambda: upload_twice("one")) == (len(padding) + 3, 0)
    assert "The arguments of upload changed" in miss(lambda: upload_twice("two"))


def test_a_file_that_is_written_to_and_the_environment_count_by_class(
    send, tmp_path, record, replay, monkeypatch
):
    def log(text):
        monkeypatch.setenv("SHOP", text)
        with open(tmp_path / "log.txt", "a+") as file:
            file.write(text)
            return send(file, os.environ)

    assert record(lambda: log("one")) == replay(lambda: log("two"))


@pytest.mark.parametrize("make", [iter, reversed, lambda items: (each for each in items), itertools.cycle])
@pytest.mark.parametrize("wrap", [lambda iterator: iterator, lambda iterator: {"rows": [iterator]}])
def test_an_iterator_is_refused_before_it_runs_since_no_change_would_show(send, sent, record, make, wrap):
    with pytest.raises(ErrorCassette, match=r"argument `to` holds an iterator(.|\n)*list\("):
        record(lambda: send(wrap(make([1, 2]))))

    assert sent == []


def test_an_iterator_that_an_object_keeps_is_no_obstacle(send, record, replay):
    service = SimpleNamespace(ids=itertools.count())

    assert record(lambda: send(service)) == replay(lambda: send(service))


class Account:
    def __init__(self, name, balance=0, port=0, where="", user=""):
        self._name, self.balance, self.port, self.where, self.user = name, balance, port, where, user
        self.id, self.client = uuid.uuid4().hex, threading.Lock()

    @recorded
    def pay_in(self, amount):
        self.balance += amount
        return self._name, self.balance


def test_a_method_is_known_by_what_its_object_was_made_with(record, replay, miss):
    record(lambda: [Account(name).pay_in(1) for name in ("alice", "bob")])

    assert replay(lambda: [Account(name).pay_in(1)[0] for name in ("bob", "alice")]) == ["bob", "alice"]
    assert "{+carol+}" in miss(lambda: Account("carol").pay_in(1))
    assert "self.balance" in miss(lambda: Account("alice", 3000).pay_in(1))


def test_nor_by_a_name_that_is_made_up_for_each_run(record, replay):
    def pay_in():
        return Account(f"test_{uuid.uuid4()}", user=uuid.uuid4()).pay_in(1)[1]

    assert record(pay_in) == replay(pay_in) == 1


def test_an_objects_key_is_not_stored_whatever_it_is_called(record, written):
    record(lambda: Account("alice", user="x7Kq2mZpLw9Rt").pay_in(1))

    assert "x7Kq2mZp" not in written()


def test_what_is_the_machines_or_changes_in_its_object_is_no_miss(record, replay, monkeypatch, path):
    def pay_in(user, where):
        monkeypatch.setenv("USER", user)
        account = Account("alice", 5, next(ports), where, user)
        paid = account.pay_in(1), account.pay_in(1)
        with use_cassette(path.with_name("later.yaml"), record="missing" if user == "dev" else "none"):
            return paid, account.pay_in(1)

    assert record(lambda: pay_in("dev", "/home/dev")) == replay(lambda: pay_in("runner", "db:5432"))


def test_what_it_changes_in_an_argument_is_no_miss(record, replay, miss):
    @recorded
    def add(basket, apples):
        basket.apples.append(apples)
        return sum(basket.apples)

    def fill(first):
        basket, other = Basket(first), Basket(0)
        other.apples = basket.apples
        return add(basket, 2), add(basket, 3), add(other, 4)

    assert record(lambda: fill(1)) == replay(lambda: fill(1)) == (3, 6, 10)
    assert "The arguments of add changed" in miss(lambda: fill(5))


def test_a_loop_that_reads_a_recorded_clock_goes_round_as_often(record, replay):
    def until_the_time_is_up():
        now, answers = recorded(time.monotonic), []
        end = now() + 0.05
        while now() < end:
            answers.append(Agent("a", model="m").run(f"Try {len(answers)}").output)
        return answers

    assert record(until_the_time_is_up) == replay(until_the_time_is_up)


def test_under_pytest_it_is_recorded_before_the_first_model_call_but_not_in_a_plain_test(project, server):
    project.write(
        "test_app.py",
        """
        import os, uuid
        from agentroute import Agent, recorded

        made = []

        @recorded
        def new_id():
            made.append(uuid.uuid4().hex)
            return made[-1]

        def test_plain():
            assert [new_id()] == made
            assert not os.environ.get("FAIL")

        def test_with_a_model():
            Agent("a", model="m").run(new_id())
        """,
    )

    project.pytest("--record", env={"FAIL": "1"}).expect(1)
    project.pytest("--record").expect(0)
    project.pytest().expect(0)

    assert len(project.cassettes()) == len(server.requests) == 1


def test_parallel_tools_each_get_their_own_result(server, record, replay):
    new_id, first_to_go = recorded(lambda: uuid.uuid4().hex), ["a"]

    async def make(ctx: Context, name: str) -> str:
        if name != first_to_go[0]:
            await ctx.deps.wait()
        ctx.deps.set()
        return new_id()

    agent = Agent("a", model="m", tools=[make])
    server.script(say(None, ("make", {"name": "a"}), ("make", {"name": "b"})))
    live = record(lambda: agent.run("go", deps=asyncio.Event()))
    first_to_go[0] = "b"

    assert replay(lambda: agent.run("go", deps=asyncio.Event())) == live


def test_a_failed_recording_does_not_repeat_the_call_and_no_secret_is_written(record, written, monkeypatch):
    monkeypatch.setenv("MAIL_API_KEY", key := "sk-or-v1-" + "a1b2c3d4" * 8)
    new_id = recorded(lambda key: {"id": uuid.uuid4().hex, "raw": key.encode()})
    seen = []

    with pytest.raises(ZeroDivisionError):
        record(lambda: (seen.append(new_id(key)), 1 / 0))
    assert key not in written()

    assert record(lambda: new_id(key)) == seen[0]
    assert key not in written()


def test_a_script_runs_a_stand_in_in_its_place_or_refuses(send, sent):
    def notify() -> str:
        return send("a")

    agent = Agent("a", model="m", tools=[notify])

    for options, result in [
        ({"stand_ins": {"send": lambda to: f"to {to}"}}, "to a"),
        ({"real": ["send"]}, "mail-1"),
    ]:
        with Script(scripted_call("notify"), "ok", **options):
            assert agent.run("go").messages[2]["content"] == result
    with pytest.raises(ErrorScript, match="send is recorded"), Script(scripted_call("notify"), "ok"):
        agent.run("go")

    assert sent == ["a"]


@pytest.mark.parametrize("mark", [recorded, tool(recorded=True)], ids=["recorded", "tool"])
def test_another_frameworks_tool_does_not_run_in_a_replay(server, record, replay, sent, mark):
    import pydantic_ai
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    @mark
    def send(to: str) -> dict:
        """Send an email."""
        sent.append(to)
        return {"id": uuid.uuid4()}

    async def ask():
        provider = OpenAIProvider(base_url=server.url, api_key="none")
        async with provider.client:
            agent = pydantic_ai.Agent(OpenAIChatModel("m", provider=provider), tools=[send])
            return (await agent.run("Write to a.")).output

    def answer(request):
        reply = call("send", to="a") if len(request["messages"]) == 1 else say(last_text(request))
        return reply | {"id": "1", "object": "chat.completion", "created": 1, "usage": None}

    server.answer = answer

    assert record(lambda: asyncio.run(ask())) == replay(lambda: asyncio.run(ask()))
    assert sent == ["a"]
