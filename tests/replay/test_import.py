"""`agentroute cassette import`."""

import gzip
import io
import json
import re

import openai
import pytest
import requests
import vcr
import yaml
from click.testing import CliRunner

from agentroute_harness import use_cassette
from agentroute_harness.cassettes.files.storage import read_transcript
from agentroute_harness.cli.cassette_import import import_cassettes
from tests.replay.http.clients import CLIENTS
from tests.replay.sdks.apis import Chat, Messages, Responses, client
from tests.support.server import Raw, fail

SECRET = "s3cr3tV4lue9876543210abc"


@pytest.fixture
def run(project, monkeypatch):
    monkeypatch.chdir(project.root)

    def run(*args, code=0):
        result = CliRunner().invoke(import_cassettes, list(map(str, args)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return run


def interactions(*responses):
    request = {"method": "GET", "uri": "https://api.example/now", "body": None, "headers": {}}
    ok = {"status": {"code": 200, "message": "OK"}, "headers": {}, "body": {"string": "fine"}}
    return yaml.safe_dump(
        {"interactions": [{"request": request, "response": each} for each in responses or [ok]]}
    )


@pytest.mark.parametrize(("kind", "how"), [(Chat, "sync"), (Responses, "async stream"), (Messages, "stream")])
def test_the_same_sdk_code_replays_from_an_import(run, project, server, kind, how):
    api = kind(server)
    limited = Raw({"error": "slow down"}, 429, {"retry-after-ms": "1"})
    server.script(limited, api.says(None, "Oslo"), api.says(f"Warm, says {SECRET}."))
    with vcr.use_cassette("old.yaml"):
        api.run("Weather?", how=how, key=SECRET)
    assert SECRET in project.read("old.yaml")

    output = run("old.yaml", "--to", "new.yaml")

    assert "old.yaml → new.yaml: 2 model calls, 0 other requests, 1 failed call left out" in output
    assert SECRET not in project.read("new.yaml")
    with use_cassette("new.yaml") as cassette:
        assert api.run("Weather?", how=how).startswith("Warm, says <redacted:")
    assert cassette.trace.tool_calls[0].result == "24C in Oslo"
    assert (cassette.trace.usage.cost, len(server.requests)) == (0.002, 3)


@pytest.mark.parametrize("name", ["httpx", "requests", "urllib", "aiohttp"])
def test_plain_http_is_imported(run, project, server, name):
    packed = Raw(gzip.compress(f"for {SECRET}".encode()), headers={"Content-Encoding": "gzip"})
    server.script(packed, Raw(b"\0\xff"))

    def ask(key):
        fetch = CLIENTS[name]
        return fetch("GET", f"{server.url}/a?api_key={key}")[2], fetch("PUT", server.url, b'{"a": 1}')[2]

    with vcr.use_cassette("old.yaml"):
        ask(SECRET)

    assert "2 other requests (replay needs record_hosts=['127.0.0.1'])" in run("old.yaml")
    assert SECRET not in project.read("cassettes/old.yaml")
    with use_cassette("cassettes/old.yaml", record_hosts=["127.0.0.1"]):
        assert ask("mine") == (b"for mine", b"\0\xff")


def test_a_run_that_ends_in_an_outage_is_kept_as_far_as_it_got(run, server):
    api = Chat(server)
    server.script(api.says(None, "Oslo"), fail(503))
    with vcr.use_cassette("old.json", serializer="json"), pytest.raises(openai.InternalServerError):
        api.run("Weather?", retries=0)

    assert "1 model call, 0 other requests, 1 failed call left out" in run("old.json")


@pytest.mark.parametrize("upload", [lambda: io.BytesIO(b"a report"), lambda: iter([b"a ", b"report"])])
def test_an_upload_that_vcrpy_stored_as_an_object_is_imported(run, project, server, upload):
    request = vcr.request.Request("PUT", "https://files.example/a", upload(), {})
    response = {"status": {"code": 200, "message": "OK"}, "headers": {}, "body": {"string": "stored"}}
    cassette = {"requests": [request], "responses": [response]}
    source = project.write("old.yaml", vcr.serialize.serialize(cassette, vcr.serializers.yamlserializer))
    assert "!!python/object" in source.read_text()

    run(source)

    assert read_transcript("cassettes/old.yaml").http[0]["send"] == {"text": "a report"}


def test_an_event_stream_that_is_labelled_as_json_is_a_model_call(run, project, server):
    with vcr.use_cassette("old.yaml"):
        Chat(server).run("Weather?", how="stream")
    project.edit("old.yaml", "text/event-stream", "application/json")

    assert "1 model call, 0 other requests" in run("old.yaml")
    with use_cassette("cassettes/old.yaml"):
        assert Chat(server).run("Weather?", how="stream") == "echo: Weather?"


def test_no_code_in_a_file_is_run(run, project):
    source = project.write("old.yaml", "interactions: [!!python/object/apply:os.mkdir [made]]")

    assert "could not determine a constructor" in run(source, code=2)
    assert not (project.root / "made").exists()


def test_files_go_where_pytest_will_look(run, project):
    for name in ("test_a.yaml", "TestShop.test_b[x].yaml"):
        project.write(f"tests/api/cassettes/test_shop/{name}", interactions())
    project.write(
        "tests/fixtures/loose.yml", interactions({"status_code": 200, "content": "old", "headers": {}})
    )
    project.write("tests/settings.yaml", "debug: true")

    assert "3 cassettes imported." in run("tests")

    assert project.cassettes() == [
        "api/test_shop/TestShop/test_b[x].yaml",
        "api/test_shop/test_a.yaml",
        "fixtures/loose.yaml",
    ]


def test_nothing_is_overwritten_unasked(run, project):
    source = project.write("cassettes/test_x/test_a.yaml", interactions())
    project.write("other/test_a.yaml", interactions())

    assert "exists. Pass --force" in run(source, code=2)
    assert source.read_text() == interactions()
    assert "another file has just been written" in run(source, "other", "--to", "out", "--force", code=2)
    run(source, "--force")
    assert read_transcript(source).http[0]["body"] == "fine"
    assert "There is no vcrpy cassette there" in run("cassettes", code=2)


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format: 1", "it is not a vcrpy cassette"),
        ("interactions: []", "it holds nothing that can be replayed"),
        ("interactions: [{request: 1}]", "an interaction is not as vcrpy writes them"),
        ("interactions: [!!python/name:os.getcwd '']", "could not determine a constructor"),
        (BOMB + "interactions: *a11", "aliases expand past the limit"),
        ("interactions:\n" + "- " * 5000, "nests deeper"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_named_and_the_others_are_imported(run, project, text, cause):
    output = run(project.write("bad.yaml", text), project.write("good.yaml", interactions()), code=2)

    assert re.search(f"bad.yaml was not imported: .*{cause}", output)
    assert project.cassettes() == ["good.yaml"]


def test_real_cassettes_replay(run, project, corpus, server):
    sources = sorted((corpus / "vcrpy").rglob("*.yaml"))
    assert f"{len(sources)} cassettes imported." in run(corpus / "vcrpy", "--to", "new")

    for source in sources:
        target = project.root / "new" / source.relative_to(corpus / "vcrpy")
        with use_cassette(target) as cassette:
            for each in yaml.load(source.read_text(), yaml.CSafeLoader)["interactions"]:
                if each["request"]["method"] != "POST":
                    continue
                body, said = json.loads(each["request"]["body"]), each["response"]["body"]["string"]
                said = gzip.decompress(said).decode() if isinstance(said, bytes) else said
                replayed = requests.post(f"{server.url}/chat/completions", json=body).text
                assert documents(replayed) == documents(said)
        with use_cassette(target), client(openai.OpenAI, server) as sdk:
            for each in yaml.load(source.read_text(), yaml.CSafeLoader)["interactions"]:
                if each["request"]["method"] == "POST":
                    body = json.loads(each["request"]["body"]) | {"stream": False}
                    whole = sdk.chat.completions.create(model=body["model"], messages=[], extra_body=body)
        assert whole.choices[0].message.content == (cassette.trace.runs[-1].output or None)
        assert read_transcript(target).runs[0].turns[0].recorded_at < "2027"
    assert not server.requests


def documents(text):
    return [json.loads(each) for each in re.findall(r"^data: (\{.*)", text, re.MULTILINE) or [text]]
