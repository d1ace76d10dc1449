"""Secrets in rarer forms: under a name in another language, private keys that are no PEM, and more."""

import json

import pytest

from tests.replay.test_secret_rules import scrubbed

KEY = "AAAAgQCx7Kq2mZpV3nLw9RtY5uIo1PaS8dFg4HjK6lZx0CvB2nM7qWe3RtY9uIo5"
WORDS = "ladder canyon velvet orbit maple tiger harbor must frost window garlic meadow"


@pytest.mark.parametrize(
    "form",
    [
        "Kennwort: {}",
        "db_senha={}",
        '{{"contraseña": "{}"}}',
        "Mot de passe : {}",
        "<Пароль>{}</Пароль>",
        "密码\uff1a{}\uff0c请登录",
        "パスワード: {}\u3002",
    ],
)
@pytest.mark.parametrize("password", ["Falcon22", "48497075", "tr0ub4dor&3"])
def test_a_password_under_a_name_in_another_language(form, password):
    assert scrubbed(form.format(password)) == form.format("*")


@pytest.mark.parametrize(
    "key",
    [
        f"---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----\n{KEY}\n---- END SSH2 ENCRYPTED PRIVATE KEY ----",
        f"-----BEGIN OpenVPN Static key V1-----\n{KEY}\n-----END OpenVPN Static key V1-----",
        f"Private-Lines: 2\n{KEY}\nu4Q=",
    ],
)
def test_a_private_key_that_is_no_pem(key):
    assert scrubbed(f"Comment: laptop\n{key}\nMore: text") == "Comment: laptop\n*\nMore: text"


def test_a_json_web_key_keeps_only_its_public_parts():
    public = {"kty": "RSA", "kid": "main", "n": KEY[::-1], "e": "AQAB"}

    assert json.loads(scrubbed(json.dumps({"keys": [public | {"d": KEY}]}))) == {
        "keys": [public | {"d": "*"}]
    }


@pytest.mark.parametrize("form", ["MNEMONIC={}\nNETWORK=test", 'seed_phrase: "{}"', '{{"mnemonic": "{}"}}'])
@pytest.mark.parametrize("words", [WORDS, f"{WORDS} {WORDS}"])
def test_the_words_of_a_wallet(form, words):
    assert scrubbed(form.format(words)) == form.format("*")


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("exchange_token = {}", KEY),
        ("update_token: {}", KEY),
        ("api_key = {}", "Zq81LmPx.TtVb3Nw5.hd_x"),
        ("password = {}", "my.secret.pass_word"),
        ("label_printer_password = {}", "Sunshine"),
        ('{{"What is the wifi password?": "{}"}}', "correct horse battery"),
    ],
)
def test_a_secret_that_is_nearly_a_caption_a_cursor_or_code(form, secret):
    assert scrubbed(form.format(secret)) == form.format("*")
