"""Seeded examples of labelled secrets, and of ordinary JSON, for measuring the scrubber both ways."""

import base64
import configparser
import html
import io
import json
import plistlib
import random
import shlex
import string
import tomllib
import uuid
import xmlrpc.client
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

import yaml

TEMPLATES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
FROM_TOOLS = tomllib.loads(Path(__file__).with_name("secrets_from_tools.toml").read_text())
PASSWORD_NAMES = """
    password passwd db_password smtp_pass passphrase mysql_root_password keystore_pass ldap_passwd redis_pwd
    rpcpassword wpa_passphrase password2 password_prod new_password pgpassword wifi_psk
"""
KEY_NAMES = """
    api_key client_secret aws_secret_access_key access_token secret_key auth_token refresh_token
    webhook_secret private_key encryption_key token secret bot_token secret_key_base license_key
    jwt_signing_key
"""
WORDS = [
    "sunshine",
    "dragon",
    "monkey",
    "harbour",
    "violet",
    "tractor",
    "winter",
    "falcon",
    "pepper",
    "orbit",
]
ALPHANUMERIC = string.ascii_letters + string.digits


def _ini(name, secret):
    parser, file = configparser.RawConfigParser(), io.StringIO()
    parser["service"] = {"host": "db.local", name: secret, "timeout": "30"}
    parser.write(file)
    return file.getvalue()


def _xml(name, secret):
    root = ElementTree.Element("configuration")
    ElementTree.SubElement(root, "resource", {"user": "app", name: secret})
    return ElementTree.tostring(root, encoding="unicode")


def _nested(name, secret):
    return {"servers": [{"user": "app", name: secret, "port": 5432}]}


def _paired(name, secret):
    return {"env": [{"name": name, "value": secret}]}


# Real serialisers, which quote and escape any secret as their format needs.
WRITERS = {
    "INI": [_ini],
    "YAML": [
        lambda *setting: yaml.safe_dump(_nested(*setting), width=999),
        lambda *setting: yaml.safe_dump(_paired(*setting), width=999, allow_unicode=True),
        lambda *setting: yaml.safe_dump(_nested(*setting), width=999, default_flow_style=True),
    ],
    ".env": [lambda name, secret: f"PORT=80\n{name.upper()}={shlex.quote(secret)}\n"],
    "JSON": [
        lambda *setting: json.dumps(_paired(*setting), indent=2),
        lambda *setting: json.dumps({"body": json.dumps(_nested(*setting))}),
        lambda *setting: "200 OK\n\n" + json.dumps(_nested(*setting), indent=1),
    ],
    "XML": [
        _xml,
        lambda name, secret: plistlib.dumps({"Host": "h", name: secret}).decode(),
        lambda name, secret: xmlrpc.client.dumps(({"user": "app", name: secret},), "login"),
    ],
    "shell": [lambda name, secret: shlex.join(["app", f"--{name}", secret, "--port", "80"])],
    "log": [
        lambda *setting: f"INFO:app:loaded {_nested(*setting)!r}",
        lambda name, secret: f'"POST /login?{urlencode({name: secret, "user": "bob"})} HTTP/1.1" 200',
    ],
}
# How a tool may hand a text over.
WRAPPERS = [
    str,
    str,
    lambda text: text.replace("\r\n", "\n").replace("\n", "\r\n"),
    lambda text: json.dumps({"path": "conf", "content": text}),
    lambda text: f"Here is the file:\n```\n{text}\n```\nWhat's wrong with it?",
    lambda text: "".join(f"{number:6}\t{line}" for number, line in enumerate(text.splitlines(True), 1)),
]


def labelled_secrets(seed, count):
    """Yields `count` examples of each family: the family, a function that writes a secret, and a secret."""
    rng = random.Random(seed)
    for family, templates in TEMPLATES.items():
        for _ in range(count):
            template = rng.choice(templates)
            write = partial(_filled, template)
            has_label = any(f"{{{style}}}" in template for style in ("name", "NAME", "camel", "dashed"))
            is_delimited = any(mark in template for mark in ('"{j}"', "'{v}'", "{x}", "{u}", "{jj}"))
            if family in WRITERS and rng.random() < 0.3:
                write, has_label, is_delimited = rng.choice(WRITERS[family]), True, True
            if has_label and rng.random() < 0.5:
                name, secret = rng.choice(KEY_NAMES.split()), _key(rng)
            else:
                name, secret = rng.choice(PASSWORD_NAMES.split()), _password(rng, is_delimited)
            yield family, partial(_wrapped, rng.choice(WRAPPERS), write, name), secret


def secrets_from_tools(seed, count):
    """Yields `count` examples of each tool's form: the form, a function that fills it, and a secret."""
    rng = random.Random(seed)
    for form in FROM_TOOLS["secrets"]:
        slot = "<P>" if "<P>" in form else "<K>"
        for _ in range(count):
            yield form, partial(form.replace, slot), _password(rng, False) if slot == "<P>" else _key(rng)


def _wrapped(wrap, write, name, secret):
    return wrap(write(name, secret))


def _filled(template, name, secret):
    first, *others = name.split("_")
    names = {"NAME": name.upper(), "camel": first + "".join(map(str.title, others))}
    in_json = json.dumps(secret)[1:-1]
    escaped = {
        "j": in_json,
        "jj": json.dumps(in_json)[1:-1],
        "x": html.escape(secret),
        "u": quote(secret, ""),
    }
    return template.format(name=name, dashed=name.replace("_", "-"), v=secret, **names, **escaped)


def _key(rng):
    size = rng.choice([16, 20, 24, 32, 48])
    return rng.choice(
        [
            rng.randbytes(size).hex(),
            base64.b64encode(rng.randbytes(size)).decode(),
            base64.urlsafe_b64encode(rng.randbytes(size)).decode().rstrip("="),
            "".join(rng.choices(ALPHANUMERIC, k=size)),
            str(uuid.UUID(int=rng.getrandbits(128))),
        ]
    )


def _password(rng, is_delimited):
    word = rng.choice(WORDS)
    symbols = "!@#$%^*-_+?~" + ("&;,()<>:" if is_delimited else "")
    choices = [
        word,
        f"{word}{rng.randrange(100)}",
        f"{word.title()}{rng.randrange(1990, 2030)}!",
        str(rng.randrange(1000, 10**8)),
        f"my{word}password",
        f"pä{word}ß{rng.randrange(100)}",
        "-".join(rng.sample(WORDS, 3)),
        "".join(rng.choices(ALPHANUMERIC, k=rng.randrange(8, 24))),
        "".join(rng.choices(ALPHANUMERIC + symbols, k=rng.randrange(8, 24))),
    ]
    if is_delimited:
        choices.append(" ".join(rng.sample(WORDS, 4)))
    return rng.choice(choices)


def ordinary_json(seed, count):
    """Yields records of the kind that tools return, with many fields that only look like secrets."""
    rng = random.Random(seed)
    for _ in range(count):
        word, digest = rng.choice(WORDS), f"{rng.getrandbits(160):040x}"
        fields = {
            "website": f"https://{word}.com",
            "email": f"{word}@{word}.com",
            "api": f"http://{word}.com:8080/users/@{word}",
            "id": digest[:24],
            "key": rng.choice([digest, f"PROJ-{rng.randrange(999)}", f"uploads/{digest}.png"]),
            "commit": {"sha": digest, "author": word, "signature": digest},
            "next_page_token": digest,
            "idempotency_key": digest,
            "public_key": digest,
            "session_id": digest,
            "max_tokens": rng.randrange(10**5),
            "token": rng.choice([word, "ETH", f"0x{digest}", "<|endoftext|>"]),
            "password": rng.choice(
                ["********", "", None, True, "Password", "Must be 8 characters.", "${DB_PASS}"]
            ),
            "forgot_password": "Forgot your password?",
            "password_hint": f"My first {word}",
            "password_updated_at": "2026-03-01T10:00:00Z",
            "boarding_pass": f"BP{rng.randrange(10**6)}",
            "authorization": rng.choice(["approved", "AUTH-88213"]),
            "credentials": "MD, PhD",
            "api_key": rng.choice(["missing", "<your key>", "YOUR_API_KEY", None]),
            "secret": rng.choice([False, "The butler did it."]),
            "note": f"Reset the password: it is too short. The key is under the {word}.",
            "pass": rng.choice([True, "yes"]),
        }
        record = dict(rng.sample(sorted(fields.items()), rng.randrange(2, 12)))
        yield json.dumps(record, **rng.choice([{}, {"indent": 2}, {"separators": (",", ":")}]))
