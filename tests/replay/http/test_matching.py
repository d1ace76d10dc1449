"""What counts as the same request."""

import json

import httpx
import pytest
from click.testing import CliRunner

from agentroute import Agent
from agentroute_harness.cli.cassette_import import import_cassettes
from tests.replay.http.clients import TLS
from tests.support.server import Raw


@pytest.mark.parametrize(
    ("recorded", "live"),
    [({"qty": True}, {"qty": 1}), ({"qty": 0}, {"qty": False}), ([{"on": [1.0]}], [{"on": [True]}])],
)
def test_a_number_is_not_a_truth_value(site, record, replay, miss, recorded, live):
    def post(body):
        return httpx.post("http://api.example/", json=body, proxy=site.root, verify=TLS).status_code

    def run(body):
        return Agent("a", model="m", settings={"extra_body": {"order": body}}).run("go").output

    for send in (post, run):
        result = record(lambda send=send: send(recorded), record="all")

        assert replay(lambda send=send: send(json.loads(json.dumps(recorded)))) == result
        assert "changed" in miss(lambda send=send: send(live))


@pytest.mark.parametrize("other", [None, "text/plain", "application/merge-patch+json"])
def test_json_under_another_media_type_is_a_miss(site, record, replay, miss, other):
    def patch(media_type):
        options = {"headers": {"Content-Type": media_type} if media_type else {}, "proxy": site.root}
        return httpx.patch("http://api.example/", content='{"qty": 1}', verify=TLS, **options).status_code

    assert record(lambda: patch("application/json")) == replay(
        lambda: patch("application/json; charset=utf-8")
    )
    assert "content-type changed" in miss(lambda: patch(other))
    assert record(lambda: patch(other)) == replay(lambda: patch(other))
    assert "content-type changed" in miss(lambda: patch("application/json"))


@pytest.mark.parametrize(
    ("recorded", "same", "other"),
    [
        ("1.000000000000000001", "1.0000000000000000010", "1.000000000000000002"),
        ("90071992547409.93", "90071992547409.93", "90071992547409.94"),
        ("0.1", "0.10", "0.1000000000000000055511151231257827"),
        ("1e999", "1E+999", "2e999"),
    ],
)
def test_digits_that_a_float_cannot_hold_must_match(site, record, replay, miss, recorded, same, other):
    def pay(amount):
        body = f'{{"amount": {amount}}}'
        return httpx.post("http://api.example/", content=body, proxy=site.root, verify=TLS).status_code

    assert record(lambda: pay(recorded)) == replay(lambda: pay(same))
    assert "JSON field amount changed" in miss(lambda: pay(other))


@pytest.mark.parametrize(
    ("name", "recorded", "live"),
    [
        ("X-Tenant-Id", "alice", "bob"),
        ("X-Acme-User-ID", "1", "2"),
        ("Range", "bytes=0-9", "bytes=10-19"),
        ("Accept-Language", "nb", "pt"),
        ("Accept", "text/csv", "application/xml"),
        ("Dropbox-API-Arg", '{"path": "/a.txt"}', '{"path": "/b.txt"}'),
        ("SOAPAction", "urn:Quote", "urn:Order"),
        ("X-Amz-Acl", "private", "public-read"),
        ("Stripe-Account", "acct_1", "acct_2"),
    ],
)
def test_a_header_that_chooses_the_response_must_match(get, record, replay, miss, name, recorded, live):
    def sending(value):
        return lambda: get(headers={name: value})

    assert record(sending(recorded)) == replay(sending(recorded))
    assert f"header {name.lower()} changed" in miss(sending(live))
    assert f"header {name.lower()} changed" in miss(get)
    replay(sending(live), ignore=[f"^({recorded}|{live})$"])


@pytest.mark.parametrize("added", [{"Range": "bytes=0-9"}, {"X-Tenant-Id": "bob"}, {"Accept": "text/csv"}])
def test_to_add_such_a_header_is_a_miss_too(get, record, replay, miss, added):
    assert record(get) == replay(lambda: get(headers={"Accept": "application/json"}))
    assert f"header {next(iter(added)).lower()} changed" in miss(lambda: get(headers=added))


def test_a_header_from_a_variable_may_be_any_or_none_elsewhere(get, record, replay, monkeypatch):
    monkeypatch.setenv("TENANT", "laptop")
    recorded = record(lambda: (get("/a", headers={"X-Tenant": "laptop"}), get("/b")))

    assert replay(lambda: (get("/a"), get("/b", headers={"X-Tenant": "laptop"}))) == recorded
    assert replay(lambda: (get("/a", headers={"X-Tenant": "default"}), get("/b"))) == recorded


def test_an_exchange_of_format_1_fits_any_headers_even_when_saved_again(get, record, replay, path):
    record(get)
    path.write_text(path.read_text().replace("format: 2", "format: 1"))

    def fetch():
        return get(headers={"X-Tenant": "alice"}), get("/new")

    assert record(fetch) == replay(fetch)
    assert "format: 2" in path.read_text() and "alice" not in path.read_text()


def test_requests_that_differ_by_a_header_keep_their_answers(site, get, record, replay):
    site.answer = lambda _: Raw({"tenant": site.headers[-1]["X-Tenant"]})

    def ask(*tenants):
        return {each: get(headers={"X-Tenant": each} if each else {}) for each in tenants}

    assert record(lambda: ask("", "alice", "bob")) == replay(lambda: ask("bob", "alice", ""))


def test_headers_of_one_run_or_machine_are_not_stored(get, record, replay, written, monkeypatch):
    names = ["X-Request-Id", "Traceparent", "User-Agent", "X-Api-Version", "X-Signature"]
    names += ["Authorization", "Cookie", "X-Tenant-Key", "X-User-Token", "Xero-Tenant-Id"]

    def ask(value):
        monkeypatch.setenv("XERO_ORG", f"{value}-Xero-Tenant-Id")
        return get(headers={name: f"{value}-{name}" for name in names})

    assert record(lambda: ask("laptop")) == replay(lambda: ask("runner"))
    assert "laptop" not in written()


def test_a_secret_in_a_stored_header_is_scrubbed(get, record, replay, written):
    def ask(end):
        return get(headers={"X-User-Id": f"ghp_Zx81LmQp4Rt7Vb2Nc5Kd9Hs3Jw6Ye0Fa{end}"})

    assert record(lambda: ask("T4u8")) == replay(lambda: ask("T4u8"))
    assert "Zx81LmQp" not in written()


def test_an_imported_exchange_matches_whatever_its_headers_were(get, replay, tmp_path, path):
    filtered = {"X-Tenant-Id": ["DUMMY"]}
    request = {"method": "GET", "uri": "http://api.example/", "body": None, "headers": filtered}
    response = {"status": {"code": 200, "message": "OK"}, "headers": {}, "body": {"string": "fine"}}
    old = tmp_path / "old.yaml"
    old.write_text(json.dumps({"interactions": [{"request": request, "response": response}]}))

    assert CliRunner().invoke(import_cassettes, [str(old), "--to", str(path)]).exit_code == 0
    assert replay(lambda: get(headers={"X-Tenant-Id": "alice"})) == "fine"


@pytest.mark.parametrize(
    ("recorded", "same", "other"),
    [
        ('{"qty": 1}', '{"qty":1}', '{"qty": 1.0}'),
        ('{"qty": 100.0}', '{"qty": 1e2}', '{"qty": 100}'),
        ('{"qty": 1e22}', '{"qty": 1.0e22}', '{"qty": 10000000000000000000000}'),
        ('[{"at": [0, 2.0]}]', '[{"at": [0, 2.00]}]', '[{"at": [0, 2]}]'),
        ("{}", "{ }", ""),
        ("", "", "{}"),
        ("{}", "{}", "[]"),
    ],
)
def test_json_that_a_server_may_read_otherwise_is_a_miss(site, record, replay, miss, recorded, same, other):
    def post(body):
        return site.send("POST", content=body, headers={"Content-Type": "application/json"}).status_code

    assert record(lambda: post(recorded)) == replay(lambda: post(same))
    assert "changed" in miss(lambda: post(other))


def test_ignore_covers_the_form_of_a_number(site, record, replay):
    record(lambda: site.send("POST", json={"qty": 1}))
    replay(lambda: site.send("POST", json={"qty": 1.0}), ignore=[r"\b1(\.0)?\b"])


def test_a_models_setting_is_the_same_as_a_float(record, replay):
    def run(temperature):
        return Agent("a", model="m", settings={"temperature": temperature}).run("go").output

    assert record(lambda: run(1)) == replay(lambda: run(1.0))


CACHED = [{"If-None-Match": '"5d8c72a5edda8d6a"'}, {"If-Modified-Since": "Tue, 05 Jan 2027 10:00:00 GMT"}]


@pytest.mark.parametrize("cached", CACHED)
def test_a_304_is_only_for_the_copy_that_it_was_about(site, record, replay, miss, cached):
    def ask(headers):
        return lambda: site.send(headers=headers).status_code

    site.answer, (name,) = Raw("", 304), cached

    assert record(ask(cached)) == replay(ask(cached)) == 304
    assert f"header {name.lower()} changed" in miss(ask({}))
    assert f"header {name.lower()} changed" in miss(ask({name: "other"}))


@pytest.mark.parametrize("cached", CACHED)
def test_a_whole_response_is_for_a_client_with_any_copy_or_none(get, record, replay, cached):
    assert record(get) == replay(lambda: get(headers=cached))
    assert record(lambda: get(headers=cached), record="all") == replay(get)


@pytest.mark.parametrize("body", [{"temp_c": 24}, {"password": "hunter22"}])
def test_a_client_that_sends_back_its_etag_replays(site, record, replay, body):
    def revalidate():
        tag = site.send().headers["etag"]
        return [site.send(headers={"If-None-Match": tag}).status_code for _ in range(2)]

    whole = Raw(body, headers={"ETag": 'W/"9f86d081884c7d659a2feaa0c55ad015"'})
    site.script(whole, whole, Raw("", 304))

    assert record(revalidate) == replay(revalidate) == [200, 304]


def test_a_304_of_format_1_is_for_any_copy_but_not_for_none(site, record, replay, miss, path):
    site.answer = Raw("", 304)
    record(site.send)
    path.write_text(path.read_text().replace("format: 2", "format: 1"))

    assert replay(lambda: site.send(headers=CACHED[0]).status_code) == 304
    assert "header if-none-match changed" in miss(site.send)


@pytest.mark.parametrize("name", ["If-Match", "If-None-Match", "If-Unmodified-Since", "If-Range"])
def test_a_writes_precondition_must_match(get, record, replay, miss, name):
    def put(headers):
        return lambda: get(method="PUT", headers=headers)

    assert record(put({name: "v1"})) == replay(put({name: "v1"}))
    assert f"header {name.lower()} changed" in miss(put({name: "v2"}))
    assert f"header {name.lower()} changed" in miss(put({}))
