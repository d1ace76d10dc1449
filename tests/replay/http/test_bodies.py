"""Bodies that are compressed, large or read in pieces, and hosts that are left alone."""

import asyncio
import gzip
import io
import json
import os
import sys
import zlib

import aiohttp
import brotli
import pytest
import requests

from agentroute_harness import ErrorCassette
from agentroute_harness.http import compression, hooks
from tests.replay.http.clients import CLIENTS
from tests.replay.sdks.native_apis import aws_client
from tests.support.server import Raw, say

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TOKEN = "s3cr3tV4lue9876543210abc"
LOCAL = {"record_hosts": ["127.0.0.1"]}
PACKERS = {
    "gzip": lambda content: gzip.compress(content[:9]) + gzip.compress(content[9:]),
    "deflate": lambda content: zlib.compress(content, wbits=-15),
    "zstd": lambda content: zstd.compress(content[:9]) + zstd.compress(content[9:]),
    "br": brotli.compress,
    "zstd, gzip": lambda content: gzip.compress(zstd.compress(content)),
}


def packed(encoding, body):
    return Raw(PACKERS[encoding](json.dumps(body).encode()), headers={"Content-Encoding": encoding})


@pytest.mark.parametrize("encoding", PACKERS)
def test_a_compressed_body_is_stored_unpacked_and_without_secrets(site, record, replay, written, encoding):
    site.script(
        packed(encoding, {"access_token": TOKEN, "note": "plain " * 500}), packed(encoding, say("Hi."))
    )

    def ask():
        login = requests.get(f"{site.url}/login").json()
        chat = requests.post(f"{site.url}/chat/completions", json={"model": "m", "messages": []}).json()
        return login["note"], chat["choices"][0]["message"]["content"]

    assert record(ask, **LOCAL) == replay(ask, **LOCAL) == ("plain " * 500, "Hi.")
    assert "plain plain" in written()
    assert TOKEN not in written()


@pytest.mark.parametrize("encoding", ["gzip", "zstd", "br"])
def test_each_encoding_is_held_to_the_limit(monkeypatch, encoding):
    monkeypatch.setattr(compression, "MAX_BODY_BYTES", 2**20)
    content = PACKERS[encoding](bytes(2**21))

    with pytest.raises(compression.UnstorableBody, match="past the limit of 1 MiB"):
        compression.Decompressor(encoding).feed(content)


@pytest.mark.parametrize("where", ["download", "model", "upload"])
def test_a_body_past_the_limit_is_refused(site, fetch, record, path, monkeypatch, where):
    monkeypatch.setattr(compression, "MAX_BODY_BYTES", 2**20)
    large, encoding = gzip.compress(bytes(2**21)), {"Content-Encoding": "gzip"}
    site.answer = Raw(large, headers=encoding)
    request = {
        "download": ("GET", site.url),
        "model": ("POST", f"{site.url}/chat/completions", b'{"model": "m", "messages": []}'),
        "upload": ("POST", site.url, large, encoding),
    }[where]

    with pytest.raises(ErrorCassette, match=r"past the limit of 1 MiB(.|\n)*ignore_hosts"):
        record(lambda: fetch(*request), **LOCAL)

    assert not path.exists()


def test_an_eval_that_downloads_too_much_is_bad_input(project, site, monkeypatch):
    monkeypatch.setattr(compression, "MAX_BODY_BYTES", 2**20)
    site.answer = Raw(gzip.compress(bytes(2**21)), headers={"Content-Encoding": "gzip"})
    project.write("pyproject.toml", '[tool.agentroute]\nrecord_hosts = ["127.0.0.1"]')
    project.write(
        "evals/s.py",
        f"""
        import requests
        from agentroute_harness import Case, Suite
        cases, get = [Case("a", "{site.url}")], lambda url: requests.get(url).text
        suite = Suite("s", target=get, cases=cases, checks=[lambda _: True])
        """,
    )

    assert "past the limit" in project.command("eval", "--record").expect(2).text


def test_a_body_that_no_library_here_can_unpack_is_refused(site, record, monkeypatch):
    site.answer = packed("br", {"access_token": TOKEN})
    monkeypatch.setitem(sys.modules, "brotli", None)

    with pytest.raises(ErrorCassette, match="without `brotli`"):
        record(lambda: CLIENTS["urllib"]("GET", site.url), **LOCAL)


@pytest.mark.parametrize("client_name", ["requests", "urllib3", "urllib"])
def test_an_upload_that_is_read_in_pieces_is_sent_whole(site, record, replay, client_name):
    class Trickle(io.BytesIO):
        def read(self, size=-1):
            return super().read(3)

    def upload():
        return CLIENTS[client_name]("PUT", site.url, Trickle(b"one two three"), {"Content-Length": "13"})[2]

    assert record(upload, **LOCAL) == replay(upload, **LOCAL)
    assert site.requests == [b"one two three"]


@pytest.mark.parametrize("is_form", [False, True])
def test_an_upload_from_a_pipe_is_sent_whole_by_aiohttp(site, record, replay, is_form):
    async def upload():
        reading, writing = os.pipe()
        with open(writing, "wb") as pipe:
            pipe.write(b"one two three")
        with open(reading, "rb") as pipe:
            form = aiohttp.FormData()
            form.add_field("text", pipe, filename="words.txt")
            async with (
                aiohttp.ClientSession() as http,
                http.put(site.url, data=form if is_form else pipe) as sent,
            ):
                return sent.status

    site.answer = Raw("ok")

    assert record(lambda: asyncio.run(upload()), **LOCAL) == replay(lambda: asyncio.run(upload()), **LOCAL)
    assert b"one two three" in site.requests[0]


def test_an_operation_that_aws_names_in_a_header_must_match(site, record, replay, miss):
    site.answer = Raw({})

    def ask(operation):
        with aws_client("dynamodb", site) as sdk:
            return getattr(sdk, operation)(TableName="orders")["ResponseMetadata"]["HTTPStatusCode"]

    assert record(lambda: ask("describe_table"), **LOCAL) == replay(lambda: ask("describe_table"), **LOCAL)
    assert "The operation changed" in miss(lambda: ask("delete_table"), **LOCAL)


def test_a_response_from_urllib3_has_its_version(site, record, replay):
    def version():
        return requests.get(site.url).raw.version_string

    assert record(version, **LOCAL) == replay(version, **LOCAL) == "HTTP/1.1"


@pytest.fixture
def reach(site):
    """Make a request for any host, which goes no further than the proxy on loopback."""

    def reach(address, body=None):
        return CLIENTS["httpx"]("POST" if body else "GET", f"http://{address}", body, proxy=site.root)[2]

    return reach


@pytest.mark.parametrize(
    ("address", "hosts"),
    [
        ("api.smith.langchain.com/runs/multipart", []),
        ("api.openai.com/v1/traces/ingest", []),
        ("Metrics.Acme.example:8080/", ["*.acme.example"]),
    ],
)
def test_an_ignored_host_is_passed_through_and_never_stored(reach, site, record, path, address, hosts):
    for mode in ("missing", "none"):
        assert b"temp_c" in record(lambda: reach(address, b"{}"), record=mode, ignore_hosts=hosts)

    assert len(site.requests) == 2
    assert not path.exists()


@pytest.mark.parametrize(
    "line",
    [
        "GET huggingface.co/a/prompts/resolve/main/config.json",
        "GET huggingface.co/api/datasets/a/b/tree/main",
        "POST huggingface.co/api/models/a/b/paths-info/main",
        "GET openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken",
        "GET raw.githubusercontent.com/nltk/nltk_data/gh-pages/index.xml",
        "GET api.smith.langchain.com/info",
        "POST eu.api.smith.langchain.com/runs/batch",
        "POST cloud.langfuse.com/api/public/otel/v1/traces",
        "GET cloud.langfuse.com/api/public/projects",
        "POST us.i.posthog.com/batch/",
        "POST o1.ingest.us.sentry.io/api/1/envelope/",
    ],
)
def test_tracing_and_downloads_pass_by_default(site, replay, line):
    method, address = line.split()
    replay(lambda: CLIENTS["httpx"](method, f"http://{address}", proxy=site.root))

    assert len(site.requests) == 1


@pytest.mark.parametrize(
    "line",
    [
        "DELETE huggingface.co/api/repos/delete",
        "POST huggingface.co/api/models/a/b/commit/main",
        "GET huggingface.co/api/models?search=cat",
        "GET cloud.langfuse.com/api/public/v2/prompts/x",
        "GET cloud.langfuse.com/api/public/traces",
        "POST cloud.langfuse.com/api/public/dataset-items",
        "POST us.i.posthog.com/flags/?v=2",
        "GET api.smith.langchain.com/datasets/1",
        "POST api.smith.langchain.com/runs/query",
        "DELETE api.smith.langchain.com/sessions/1",
        "POST api.smith.langchain.com/api/v1/playground/stream",
        "POST api.braintrust.dev/v1/proxy/auto",
        "POST api.braintrust.dev/v1/eval",
        "POST trace.wandb.ai/completions/create",
    ],
)
def test_other_requests_to_those_hosts_are_recorded(site, record, replay, miss, line):
    method, address = line.split()

    def send():
        return CLIENTS["httpx"](method, f"http://{address}", proxy=site.root)[2]

    miss(send)
    assert record(send) == replay(send)
    assert len(site.requests) == 1


@pytest.mark.parametrize("host", ["api.example", "huggingface.co.evil.example", "router.huggingface.co"])
def test_a_miss_names_the_host_to_ignore(reach, record, miss, host):
    record(lambda: reach("shop.example"))

    assert f'add "{host}" to ignore_hosts' in miss(lambda: reach(host))


def test_a_model_call_is_never_passed_through(reach, site, record, replay):
    site.answer = "Hi."

    def ask():
        return json.loads(reach("gateway.example/chat/completions", b'{"model": "m", "messages": []}'))

    assert record(ask, ignore_hosts=["*"]) == replay(ask, ignore_hosts=["*"])
    assert len(site.requests) == 1


def test_a_well_known_host_can_be_recorded_and_then_replays(reach, site, record, replay):
    def download():
        return reach("huggingface.co/a/b/resolve/main/config.json")

    assert record(download, record_hosts=["huggingface.co"]) == replay(download)
    assert len(site.requests) == 1


def test_the_hooks_can_be_taken_off(monkeypatch):
    import httpx

    [finder] = [each for each in sys.meta_path if type(each).__module__ == hooks.__name__]
    when, original = finder._when, httpx.HTTPTransport.handle_request.__wrapped__

    hooks.uninstall()
    try:
        assert finder not in sys.meta_path
        assert httpx.HTTPTransport.handle_request is original
    finally:
        hooks.install(when)

    assert httpx.HTTPTransport.handle_request.__wrapped__ is original
