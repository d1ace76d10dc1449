"""Seeded examples of labelled secrets, and of ordinary JSON, for measuring the scrubber both ways."""

import html
import json
import random
import string
from urllib.parse import quote

PASSWORD_NAMES = [
    "password",
    "passwd",
    "db_password",
    "smtp_password",
    "admin_password",
    "db_pass",
    "passphrase",
]
KEY_NAMES = ["api_key", "client_secret", "aws_secret_access_key", "access_token", "secret_key", "auth_token"]
KEY_NAMES += [
    "refresh_token",
    "webhook_secret",
    "private_key",
    "encryption_key",
    "token",
    "secret",
    "bot_token",
]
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

# {name}, {NAME}, {camel} and {dashed} are spellings of the label. {v} is the secret as it is, and {j}, {x}
# and {u} have it escaped for JSON, XML and a URL. In quotes it may hold spaces and more punctuation.
FORMS = {
    "INI": [
        "[db]\nhost = db.internal\n{name} = {v}\nport = 5432\n",
        "[default]\n{name}={v}\nregion=eu-west-1\n",
        "[mail]\r\n{name}: {v}\r\nuser: bob\r\n",
        "{name} = {v} ; rotated in May\n",
        '[client]\n{name}="{j}"\n',
        "spring.datasource.{dashed}={v}\n",
    ],
    "YAML": [
        "db:\n  user: app\n  {name}: {v}\n  pool: 5\n",
        "auth:\n  {camel}: '{v}'\n",
        'auth:\n  {name}: "{j}"  # keep private\n',
        "environment:\n  - {NAME}={v}\n  - TZ=UTC\n",
        "env:\n  - name: {NAME}\n    value: {v}\n",
        "{name}: >-\n  {v}\nother: 1\n",
        "db: {{user: app, {name}: {v}}}\n",
    ],
    "TOML": [
        '[server]\n{name} = "{j}"\n',
        "[server]\n{dashed} = '{v}'\n",
        'db = {{ user = "app", {name} = "{j}" }}\n',
        '{name} = """{j}"""\n',
    ],
    ".env": ["DEBUG=1\n{NAME}={v}\nPORT=80\n", '{NAME}="{j}"\n', "APP_{NAME}='{v}'\n", "{NAME}={v} # prod\n"],
    "JSON": [
        '{{"user":"bob","{name}":"{j}"}}',
        '{{\n  "db": {{\n    "{camel}": "{j}"\n  }}\n}}',
        '[{{"name": "{NAME}", "value": "{j}"}}]',
        '{{"file": "[db]\\n{name} = {j}\\nport = 1"}}',
        'The reply was {{"{name}": "{j}", "ok": true}}.',
        "{{'{name}': '{v}', 'user': 'bob'}}",
    ],
    "XML": [
        "<db><user>app</user><{camel}>{x}</{camel}></db>",
        '<login user="bob" {camel}="{x}"/>',
        '<add key="{camel}" value="{x}" />',
        '<property name="{name}">{x}</property>',
        "<property>\n  <name>fs.{name}</name>\n  <value>{x}</value>\n</property>",
        "<{name}><![CDATA[{v}]]></{name}>",
    ],
    "shell": [
        "export {NAME}={v}\n",
        "export {NAME}='{v}' && ./deploy.sh\n",
        "{NAME}={v} ./run.sh --fast\n",
        "tool --user bob --{dashed} {v} --verbose\n",
        "tool --{dashed}={v} sync\n",
        "docker run -e {NAME}={v} -p 80:80 app\n",
        "ENV {NAME} {v}\n",
        '$env:{NAME} = "{j}"\n',
    ],
    "log": [
        "2026-03-01 10:00:01 INFO login user=bob {name}={v} status=ok\n",
        "WARN retrying with {name}: {v}\n",
        'level=debug msg="connecting" {name}="{j}" attempt=2\n',
        "GET /v1/items?page=2&{name}={u}&sort=asc HTTP/1.1 200\n",
        "DEBUG Settings(host=db, {camel}={v}, port=5432)\n",
        'body="{{\\"{name}\\": \\"{jj}\\"}}"\n',
    ],
    "connection string": [
        "postgresql://app:{u}@db.internal:5432/shop",
        "redis://:{u}@cache:6379/0",
        "Server=db;Database=shop;User Id=app;Password={v};Encrypt=true",
        "Driver={{ODBC Driver 18}};UID=app;PWD={v}",
        "jdbc:mysql://db/shop?user=app&password={u}&ssl=true",
        "host=db port=5432 user=app password={v} dbname=shop",
        "app:{v}@tcp(db:3306)/shop",
    ],
}

# Less common forms.
OTHER_FORMS = {
    "INI": [
        "[remote]\n\t{name} = {v}\n\turl = git.example\n",
        "{name}   =   {v}",
        "; old: {name} = {v}\n",
        "[svc]\n{dashed} : {v}\n",
        "12: {name} = {v}\n13: port = 1\n",
        "conf/app.ini:7:{name}={v}\n",
        "@@ -1 +1 @@\n+{name} = {v}\n",
    ],
    "YAML": [
        "users:\n- {name}: {v}\n  name: ci\n",
        "'{name}': '{v}'\n",
        "{name}: |\n  {v}\n",
        "{name}:\n  {v}\nnext: 1\n",
        "{name}: &main {v}\n",
        "{name}: !!str {v}\n",
        'env:\n- name: "{NAME}"\n  value: "{j}"\n',
        "args: [--{dashed}={v}, --quiet]\n",
        'command: ["serve", "--{dashed}", "{j}"]\n',
    ],
    "TOML": [
        'tool.db.{name} = "{j}" # rotate\n',
        '"{name}" = "{j}"\n',
        "{name} = '''\n{v}'''\n",
        '[[hosts]]\n{camel}="{j}"',
    ],
    ".env": [
        "{NAME} = {v}\r\n",
        "# {NAME}={v}\n",
        "SHOP_{NAME}_2={v}\n",
        "{NAME}=`{v}`\n",
        "\ufeff{NAME}={v}",
    ],
    "JSON": [
        '{{"a":1}}\n{{"{name}":"{j}"}}\n',
        '{{ {camel}: "{j}", retries: 3 }}',
        '{{"Value": "{j}", "Key": "{NAME}"}}',
        '{{"env": ["TZ=UTC", "{NAME}={j}"]}}',
        '{{"{name}" : "{j}", // mine\n}}',
        '```json\n{{"config": {{"{dashed}": "{j}"}}}}\n```',
        '{{"items": [{{"{name}": "{j}", "note": "cut sho',
    ],
    "XML": [
        '<wsse:{camel} Type="text">{x}</wsse:{camel}>',
        "<{name}>\n    {x}\n</{name}>",
        "<key>{camel}</key>\n<string>{x}</string>",
        "<param value='{x}' name='{name}'/>",
        '<entry key="app.{name}">{x}</entry>',
        '<setting name="{camel}" serializeAs="String">\n  <value>{x}</value>\n</setting>',
        '<input type="hidden" name="{name}" value="{x}">',
    ],
    "shell": [
        'readonly {NAME}="{j}"\n',
        "set {NAME}={v}\r\n",
        "setenv {NAME} {v}\n",
        "set -x {NAME} {v}\n",
        "{NAME}={v}; export {NAME}\n",
        "$ env {NAME}={v} make deploy\n",
        "java -D{name}={v} -jar app.jar\n",
        "helm install app --set db.{camel}={v} --wait\n",
        "kubectl create secret generic s --from-literal={name}='{v}'\n",
        "curl -d '{name}={u}' https://api.example/login\n",
        'echo "{NAME}={v}" >> .env\n',
        "mysql -h db -u root -p'{v}' shop\n",
        "curl -u admin:{v} https://api.example\n",
    ],
    "log": [
        "[12:00:01] [auth] {name} => {v}\n",
        "Mar  1 10:00:01 web app[311]: loaded {name}={v}, retries=3\n",
        "ERROR bad credentials (user=bob, {name}={v})\n",
        "INFO | {camel}: {v} | attempt 2\n",
        "config: map[host:db {name}:{v} port:5432]\n",
        'Parameters: {{"{name}"=>"{j}", "commit"=>"Go"}}\n',
        "[INFO] {name}=[{v}] user=[bob]\n",
        "Namespace(host='db', {name}='{v}')\n",
        "ts=1\t{name}={v}\tlevel=info\n",
    ],
    "connection string": [
        "mongodb+srv://app:{u}@c0.example.net/?retryWrites=true",
        "amqps://app:{u}@mq1:5671,mq2:5671/vhost",
        "Data Source=db;Password='{v}';User ID=app",
        "jdbc:sqlserver://db:1433;user=app;password={v};",
        "cache.example:6380,password={v},ssl=True",
        "Endpoint=sb://bus.example/;SharedAccessKeyName=root;SharedAccessKey={u}",
        "jdbc:oracle:thin:app/{u}@db:1521/shop",
        'DATABASE_URL="mysql+pymysql://app:{u}@10.0.0.5/shop"',
    ],
}


def labelled_secrets(forms, seed, count):
    """Yields `count` examples of each family of forms: the family, a text, and the secret as written."""
    rng = random.Random(seed)
    for family, templates in forms.items():
        for _ in range(count):
            template = rng.choice(templates)
            has_label = any(f"{{{style}}}" in template for style in ("name", "NAME", "camel", "dashed"))
            if has_label and rng.random() < 0.5:
                name, secret = rng.choice(KEY_NAMES), _key(rng)
            else:
                name, secret = rng.choice(PASSWORD_NAMES), _password(rng, _is_delimited(template))
            in_json = json.dumps(secret)[1:-1]
            written = {"v": secret, "j": in_json, "x": html.escape(secret), "u": quote(secret, safe="")}
            written["jj"] = json.dumps(in_json)[1:-1]
            first, *others = name.split("_")
            camel = first + "".join(map(str.title, others))
            text = template.format(
                name=name, NAME=name.upper(), camel=camel, dashed=name.replace("_", "-"), **written
            )
            yield family, text, next(form for key, form in written.items() if f"{{{key}}}" in template)


def _is_delimited(template):
    return any(mark in template for mark in ('"{j}"', "'{v}'", "{x}", "{u}", "{jj}"))


def _key(rng):
    alphabet = rng.choice(
        ["0123456789abcdef", *(string.ascii_letters + string.digits + more for more in ("", "-_", "+/"))]
    )
    return "".join(rng.choices(alphabet, k=rng.choice([20, 24, 32, 40, 64]))) + rng.choice(["", "", "", "="])


def _password(rng, is_delimited):
    word = rng.choice(WORDS)
    symbols = "!@#$%^*-_+?~" + ("&;,()<>:" if is_delimited else "")
    choices = [
        word,
        f"{word}{rng.randrange(100)}",
        f"{word.title()}{rng.randrange(1990, 2030)}!",
        str(rng.randrange(1000, 10**8)),
        "-".join(rng.sample(WORDS, 3)),
        "".join(rng.choices(string.ascii_letters + string.digits, k=rng.randrange(8, 24))),
        "".join(rng.choices(string.ascii_letters + string.digits + symbols, k=rng.randrange(8, 24))),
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
