"""The scrubber finds secrets in every common form, and leaves all else as it is."""

import inspect
import json
import random
import string
from importlib import import_module

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentroute_harness.secrets import PLACEHOLDER, Scrubber
from agentroute_harness.secrets.restoring import fill, restore
from benchmarks.secret_forms import FROM_TOOLS, labelled_secrets, ordinary_json, secrets_from_tools
from benchmarks.secrets import LOOK_ALIKES, is_removed_whole


def characters(count, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(count).choices(alphabet, k=count))


def digest(count):
    return characters(count, "0123456789abcdef")


def test_labelled_secrets_are_removed_whole():
    removed = [is_removed_whole(write, secret) for _, write, secret in labelled_secrets(7, 250)]

    assert sum(removed) >= 0.99 * len(removed)


def test_the_texts_of_common_tools_fare_no_worse_than_the_manual_says():
    removed = [is_removed_whole(write, secret) for _, write, secret in secrets_from_tools(7, 10)]
    changed = [text for text in FROM_TOOLS["ordinary"] if Scrubber().text(text) != text]

    assert sum(removed) >= 0.94 * len(removed)
    assert len(changed) <= 2


@pytest.mark.parametrize(
    ("service", "key"),
    [
        ("sendgrid", "SG." + characters(22) + "." + characters(43)),
        ("pypi", "pypi-" + "AgEIcHlwaS5vcmc" + characters(70)),
        ("azure", characters(52) + "JQQJ99" + characters(26)),
        ("azure_client", "abc8Q~" + characters(34)),
        ("azure_storage", characters(76) + "+ASt" + characters(6) + "=="),
        ("tavily", "tvly-" + "dev-" + characters(32)),
        ("replicate", "r8_" + characters(37)),
        ("langsmith", "lsv2_" + "pt_" + digest(32) + "_" + digest(10)),
        ("perplexity", "pplx-" + characters(48)),
        ("twilio", "SK" + digest(32)),
        ("openrouter", "sk-" + "or-v1-" + digest(64)),
        ("anthropic", "sk-" + "ant-api03-" + characters(90)),
        ("aws", "AKIA" + characters(16, string.ascii_uppercase)),
        ("npm", "npm_" + characters(36)),
        ("voyage", "pa-" + characters(43)),
        ("elevenlabs", "sk_" + digest(48)),
        ("apify", "apify_" + "api_" + characters(36)),
        ("jina", "jina_" + characters(60)),
        ("jina", "jina_" + digest(32) + "x-_" + characters(25)),
    ],
)
@pytest.mark.parametrize("text", ["{}", "Use {}.", '["a\\n{}"]', "next=%2F%3Fk%3D{}&x=1"])
def test_a_key_is_known_by_its_shape(service, key, text):
    assert is_removed_whole(text.format, key)
    assert f"<redacted:{service}_key." in Scrubber().text(text.format(key))


@pytest.mark.parametrize(
    "form",
    [
        'variable "db_password" {{\n  type    = string\n  default = "{}"\n}}',
        "args:\n  - --password\n  - {}\n",
        'test: ["CMD", "mysqladmin", "ping", "-uroot", "-p{}"]',
        '{{"Name": "prod/db", "SecretString": "{}"}}',
        '{{"SecretString": "{{\\"user\\":\\"app\\",\\"password\\":\\"{}\\"}}"}}',
        'echo "{}" | docker login -u deploy --password-stdin',
        "echo 'root:{}' | chpasswd",
        "$pw = ConvertTo-SecureString '{}' -AsPlainText -Force",
        "htpasswd -bc /etc/nginx/.htpasswd ann {}",
        "rabbitmqctl add_user app {}",
        "helm install db --set auth.rootPassword={},auth.database=app",
        "db.internal:5432:shop:app:{}\n",
        "[Note] A temporary password is generated for root@localhost: {}",
        "Key         Value\n---         -----\npassword    {}\nusername    app",
        "MultiDict([('username', 'bob'), ('password', '{}')])",
        "Password for the elastic user (reset with `bin/elasticsearch-reset-password -u elastic`):\n  {}\n",
        "Password for the \x1b[1melastic\x1b[22m user:\n  \x1b[1m{}\x1b[22m\n",
        '{{"user": ["bob"], "password": ["{}"]}}',
        "<QueryDict: {{'username': ['bob'], 'password': ['{}']}}>",
        "password={}&u=bob",
        "curl -d password={}&u=bob%40example.com&v2=1 localhost",
        '[passwords]\n# One for each user.\nann = "{}"\n\n[theme]\nbase = "light"',
        '{{"password": "${{DB_PASSWORD:-{}}}"}}',
        '{{"credentials": [{{"type": "password", "value": "{}"}}]}}',
        '{{"passwords": [{{"value": ["", "{}"]}}]}}',
        '{{"secrets": [{{"name": "registry", "value": "{}"}}]}}',
        "<AdministratorPassword>\n  <Value>{}</Value>\n</AdministratorPassword>",
        "CREATE LOGIN app WITH PASSWORD = N'{}';",
        "username | bob\npassword | {}\n",
        "echo {} | sudo -S apt update",
        "spring.datasource.password:{}",
        "oracle+oracledb://app:{}@(DESCRIPTION=(ADDRESS=(HOST=db)))",
    ],
)
@pytest.mark.parametrize("password", ["maple-otter-tiger", "48497075", "x7Kq2mZp"])
def test_a_password_as_a_common_tool_writes_it(form, password):
    assert is_removed_whole(form.format, password)


@pytest.mark.parametrize(
    "form",
    [
        "GITLAB_PAT={}",
        "APP_KEY=base64:{}",
        "Unseal Key 1: {}",
        '{{"Jwt": {{"Key": "{}", "Issuer": "acme"}}}}',
        '{{"github-oauth": {{"github.com": "{}"}}}}',
        '[http-basic.shop]\nusername = "ci"\n\n[pypi-token]\ntestpypi = ""\npypi = "{}"\n',
        '[{{"keyName": "key1", "permissions": "FULL", "value": "{}"}}]',
        "- keyName: key2\n  permissions: FULL\n  value: {}\n",
        '{{"key1": "{}"}}',
        '{{"api_keys": {{"weather": "{}", "account_id": "8f14e45fceea167a5a36dedd4bea2543"}}}}',
        '{{"secret_id": "{}", "secret_id_ttl": 0}}',
        '{{"unseal_keys_b64": ["{}"]}}',
    ],
)
def test_a_key_as_a_common_tool_writes_it(form):
    assert is_removed_whole(form.format, characters(32))


@pytest.mark.parametrize("form", ["DB_PASSWORD={}", "password = {}\n", "db:\n  password: {}\n"])
def test_a_generated_password_is_not_taken_for_code(form):
    chance, alphabet = random.Random(1), string.ascii_letters + string.digits + "()[]!@%^*_-."
    passwords = ["".join(chance.choices(alphabet, k=16)) for _ in range(500)]
    removed = [is_removed_whole(form.format, password) for password in passwords]

    assert sum(removed) >= 0.99 * len(removed)


@pytest.mark.parametrize("form", ["DB_PASSWORD={}", "password = {}\n", "{{'password': ['{}']}}"])
@pytest.mark.parametrize("password", ["Zq8&u=Lm7", "Zq8]Lm7(x"])
def test_a_password_that_reads_like_the_end_of_its_field(form, password):
    assert is_removed_whole(form.format, password)


def test_ordinary_json_is_unchanged():
    for text in ordinary_json(7, 300):
        assert Scrubber().text(text) == text


@pytest.mark.parametrize(
    "module", ["ftplib", "getpass", "imaplib", "netrc", "smtplib", "tokenize", "zipfile"]
)
def test_source_code_is_unchanged(module):
    source = inspect.getsource(import_module(module))

    assert Scrubber().text(source) == source


@pytest.mark.parametrize(
    "text",
    [
        "Password: must be at least 8 characters",
        "Enter your password: then press OK. The password is case-sensitive.",
        "Access denied for user 'app' (using password: YES)",
        "Password reset\nToken limits\nSecret Santa",
        '{"password": "Mot de passe", "pwd": "/data/app", "Password": "パスワード"}',
        "password: ${DB_PASSWORD}\napi_key: {{ vault_key }}\ntoken: <your token>\nsecret: !Ref Db",
        'print("password: " + password + "!")',
        "connect(user=name, password=db_password)",
        "tool --password PASSWORD --token TOKEN; tool --password-stdin x",
        "git@github.com:org/repo.git, http://localhost:8080/@me, mailto:a@b.example",
        "AKIA" + "IOSFODNN7EXAMPLE",
        '{"scopes": ["secret:rotate", "password:update"], "required": ["password", "password2"]}',
        '{"rows": [["password", "email"]], "args": ["--password", "--verbose"]}',
        '{"api_key_id": "k7Qx29ZpLm4Rt8Vb", "password_hint": "b0rn!in1990"}',
        "The username and password should be sent, so pass `max_redirects=0` to TextIOWrapper.",
        "import os\nACCESS_KEY = 'AWS_ACCESS_KEY_ID'\nraise TypeError('pwd: expected bytes')",
        "def sign(private_key: SSHCertPrivateKeyTypes, auth: HTTPAuth | None): ...",
        "--- PASS: TestLogin (0.00s)\nPASS: test_parse_header\nFirst pass: tokenize.",
        "failed to read password: EOF\nfailed to get secret: NotFound",
        '{"SecretId": "arn:aws:secretsmanager:us-east-1:123456789012:secret:prod/db-AbCdEf"}',
        '{"dependencies": {"generate-password": "^1.7.1", "@inquirer/password": "4.0.15"}}',
        '{"password": "required|min:8|confirmed"}',
        '{"SecretString": "{\\"host\\":\\"db1.example\\"}"}',
        "Data\n====\npassword:  16 bytes",
        "mysql -u root -p shop",
        "fastcgi_pass unix:/run/php/php8.2-fpm.sock;",
        "pub password: Option<String>,",
        "UPDATE users SET password = :hash WHERE id = :id;",
        "password = random_password.db.result",
        '{"SecretId": "MyTestDatabaseSecret", "api_keys": [{"digest": "8f14e45fceea167a5a36dedd4bea2543"}]}',
        "net user bob /delete",
        "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==",
        "WARNING! Using --password via the CLI is insecure.",
        "login(email: String!, password: String!): AuthPayload",
        '{"password": ["This field is required."], "pw": ["too_short"], "pwd": ["min:8", "confirmed"]}',
        '{"security": [{"petstore_auth": ["write:pets"]}], "key1": "test_value"}',
        "[auth]\nclient_id = 8f14e45fceea167a5a36dedd4bea2543\n[password]\nalgorithm = argon2id",
        'API_KEY_HEADER = "X-API-Key"\nHEX_PAT = "[0-9A-Fa-f]{1,4}"',
    ],
)
def test_a_look_alike_is_unchanged(text):
    assert Scrubber().text(text) == text


@pytest.mark.parametrize("text", LOOK_ALIKES["unchanged"])
def test_what_a_coding_or_support_agent_sees_is_unchanged(text):
    assert Scrubber().text(text) == text


PIECES = [
    "password",
    "token",
    "pwd",
    "=",
    ": ",
    '"',
    "'",
    "\\",
    "\n",
    " ",
    "<",
    ">",
    "://a:",
    "@h/",
    "%40",
    "&",
]
PIECES += ["hunter2", "4815", "é", "😀", "Zq81LmPx7TtVb3Nw5Hd2", '"password": ', "{", "}"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)
DATA = st.recursive(
    TEXTS | st.sampled_from([4815, -4815, 4815.5, None]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["password", "token", "note"]), inner)
        | inner.map(json.dumps)
    ),
    max_leaves=5,
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(DATA, st.booleans())
def test_json_stays_json_and_an_unchanged_text_matches_and_comes_back(data, ensure_ascii):
    text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=ensure_ascii)
    scrubber, values = Scrubber(), {}
    scrubbed = scrubber.until_stable(scrubber.text, text)

    if not isinstance(data, str):
        assert type(json.loads(scrubbed)) is type(json.loads(restore(scrubbed, {}))) is type(data)
    if PLACEHOLDER.search(scrubbed):
        assert fill(scrubbed, text, values, Scrubber().locate)
        assert restore(scrubbed, values) == text


@pytest.mark.parametrize(
    ("password", "others"),
    [
        ('"password"', {}),
        ("user_name", {"user_name": "ann"}),
        ('", "note": "', {"a": "b", "note": "c"}),
        ("nabc123456789", {"note": "a\nabc123456789"}),
        ("12345678", {"amount": 12345678.5}),
        ("12345678.5", {"amount": 12345678.5}),
    ],
)
def test_a_password_that_reads_like_the_json_around_it(password, others):
    for dump in (json.dumps, lambda data: json.dumps(json.dumps(data))):
        scrubber = Scrubber()
        scrubbed = json.loads(scrubber.until_stable(scrubber.text, dump({"password": password, **others})))
        scrubbed = json.loads(scrubbed) if isinstance(scrubbed, str) else scrubbed

        assert list(scrubbed) == ["password", *others]
        assert {name: scrubbed[name] for name in others} == others
        assert PLACEHOLDER.fullmatch(scrubbed["password"])


def test_json_that_repeats_a_key_is_read_as_structure():
    scrubbed = Scrubber().text('{"password": 4815, "password": "a\\"bc1"}')

    assert PLACEHOLDER.sub("*", scrubbed) == '{"password": "*", "password": "*"}'


@pytest.mark.parametrize(
    "table",
    [
        "id,name,password\n1,ann,{}\n2,bob,********\nThat is all, folks",
        'user;"Password";role\r\n"a;b";"{}";admin\r\n',
        "| User | Password |\n|---|---|\n| ann | {} |\n",
        ",user,password\n0,ann,{}\n",
        '{{"user": {{"0": "ann"}}, "password": {{"0": "{}"}}}}',
        "USER   PASSWORD\nann    {}\n",
        "    user    password      age\n--  ------  ----------  -----\n 0  ann     {}        3\n",
        " id | password | role\n----+----------+-----\n  1 | {} | admin\n(1 row)",
    ],
)
def test_a_secret_in_a_table_s_column(table):
    assert is_removed_whole(table.format, "sunshine")


def test_each_row_of_an_insert_loses_its_password_and_nothing_else():
    insert = (
        "INSERT INTO users (id, `password`, name, made)\n"
        "VALUES (1, '{}', 'Ann, (Jr)', now()), (2, NULL, 'O''Neil', NULL),\n (3, '{}', 'Bob', '2027-01-01');"
    )

    assert Scrubber().text(insert.format("hunter2", "sunshine")) == insert.format(
        "<redacted:password.data>", "<redacted:password-2.data>"
    )


@pytest.mark.parametrize(
    "text",
    [
        "INSERT INTO users (name, password) VALUES (?, ?)",
        "INSERT INTO users (name, password) VALUES ('%s', '%s')",
        "INSERT INTO users (name, password) VALUES ('{name}', '{password}')",
        '{"table": "orders", "primaryKey": "Zq81LmPx7TtVb3Nw5Hd2"}',
    ],
)
def test_a_statements_parameters_and_a_records_key_stay(text):
    assert Scrubber().text(text) == text


def numbered(text):
    return "".join(f"{number:6}\t{line}\n" for number, line in enumerate(text.splitlines(), 1))


@pytest.mark.parametrize(
    "form",
    [
        "user,password,city\nbob,{},Oslo",
        "| user | password |\n|---|---|\n| bob | {} |",
        "[passwords]\nbob = {}",
        '{{"headers": [\n  ["passwd", "{}"]\n]}}',
        "# pgpass\ndb:5432:shop:bob:{}",
    ],
)
def test_a_file_with_line_numbers_is_read_as_the_file(form):
    assert is_removed_whole(lambda secret: numbered(form.format(secret)), "sunshine")


def test_a_numbered_line_is_no_heading():
    text = numbered("username\npassword\nlast_login\ncreated2")

    assert Scrubber().text(text) == text


def test_a_table_whose_rows_begin_with_a_number_keeps_its_columns():
    assert is_removed_whole("id\tpassword\tcity\n1\t{}\tOslo\n".format, "sunshine")
