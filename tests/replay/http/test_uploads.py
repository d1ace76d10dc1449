"""Uploads reach the server as they were written, and a changed one is a miss."""

import io
import mimetypes
import re
import urllib.request
import uuid

import pytest

FORMS = {
    "with LF alone": "--{b}\nContent-Type: text/plain\n\n{text}\n--{b}--\n",
    "never closed": "--{b}\r\nContent-Disposition: form-data; name=a\r\n\r\n{text}",
    "with no headers": "--{b}\r\n{text}\r\n--{b}--\r\n",
    "with no boundary in it": "{text}",
}


def post_form(site, form, text):
    return post(site, FORMS[form].replace("{text}", text))


def post(site, body):
    boundary = uuid.uuid4().hex
    headers = {"Content-Type": f'multipart/related; boundary="{boundary}"'}
    return site.send("POST", content=body.format(b=boundary), headers=headers).text


@pytest.mark.parametrize("form", FORMS)
def test_the_content_of_an_unusual_form_must_match(site, record, replay, miss, form):
    assert record(lambda: post_form(site, form, "one")) == replay(lambda: post_form(site, form, "one"))
    assert "changed" in miss(lambda: post_form(site, form, "two"))


def test_an_empty_form_is_not_any_form(site, record, replay, miss):
    assert record(lambda: post(site, "--{b}--\r\n")) == replay(lambda: post(site, "--{b}--\r\n"))
    assert "changed" in miss(lambda: post_form(site, "never closed", "one"))


def test_a_form_that_format_1_could_not_read_still_replays(site, record, replay, path):
    recorded = record(lambda: site.send("POST").text)
    text = path.read_text().replace("format: 2", "format: 1")
    path.write_text(text.replace("    status:", "    send: {parts: {}}\n    status:"))

    assert replay(lambda: post_form(site, "with LF alone", "one")) == recorded


def test_urllib_sends_a_text_file_in_its_own_encoding(site, record):
    def upload():
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        opener.open(site.url, io.StringIO("café")).close()

    upload()
    record(upload, record_hosts=["127.0.0.1"])

    assert site.requests == [b"caf\xe9"] * 2


def send_file(site, *media_type):
    return lambda: site.send("POST", files={"file": ("notes.txt", b"Hi", *media_type)}).text


@pytest.mark.parametrize(("old", "new"), [("text/csv", "text/html"), ("text/plain", "text/csv")])
def test_a_parts_type_must_match(site, record, replay, miss, old, new):
    assert record(send_file(site, old)) == replay(send_file(site, old))
    assert "Content-Type of a part changed" in miss(send_file(site, new))


def test_a_type_that_another_machine_guesses_otherwise(site, record, replay, monkeypatch):
    recorded = record(lambda: [send_file(site)(), send_file(site, "text/plain")()])
    monkeypatch.setattr(mimetypes, "guess_type", lambda name: (None, None))

    assert replay(lambda: [send_file(site)(), send_file(site, "text/plain")()]) == recorded


def test_a_form_that_was_recorded_without_its_types_still_replays(site, record, replay, path):
    recorded = record(send_file(site, "text/csv"))
    path.write_text(re.sub(r" *part_types:\s.*\n", "", path.read_text()))

    assert "csv" not in path.read_text() and replay(send_file(site, "text/csv")) == recorded


def test_each_value_of_a_repeated_name_in_json_must_match(site, record, replay, miss, written):
    def send(first):
        body = f'{{"to": "{first}", "to": "bob", "password": "hunter2-Xq81"}}'
        return lambda: site.send("POST", content=body, headers={"Content-Type": "application/json"}).text

    assert record(send("ann")) == replay(send("ann"))
    assert "changed" in miss(send("eve"))
    assert "hunter2" not in written()


def test_a_repeated_name_of_which_format_1_kept_the_last_value_still_replays(site, record, replay, path):
    recorded = record(lambda: site.send("POST", json={"to": "bob"}).text)
    path.write_text(path.read_text().replace("format: 2", "format: 1"))

    assert replay(lambda: site.send("POST", content='{"to": "ann", "to": "bob"}').text) == recorded
