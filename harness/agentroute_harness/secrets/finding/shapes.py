"""Secrets with no name beside them, known by their shape or by their place. To add one, add a row."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from string import ascii_letters, digits
from typing import NamedTuple
from urllib.parse import unquote

from .found import Found
from .patterns import in_lower_case
from .values import is_secret

KEY_SHAPES = {
    "1password": r"ops_eyJ[\w+/=-]{100,}",
    "age": r"AGE-SECRET-KEY-1[0-9A-Z]{58}",
    "airtable": r"pat[A-Za-z0-9]{14}\.[0-9a-f]{64}",
    "anthropic": r"sk-ant-[\w-]{20,}",
    "apify": r"apify_api_[A-Za-z0-9]{30,}",
    "atlassian": r"ATATT3[\w=-]{50,}",
    "aws": r"(?:AKIA|ASIA|ABIA|ACCA)[0-9A-Z]{16}\b",
    "aws_bedrock": r"ABSK[A-Za-z0-9+/]{80,}=*",
    "azure": r"[A-Za-z0-9]{52}JQQJ9[A-Za-z0-9]{19,}=*",
    "azure_client": r"[\w~.]{3}\dQ~[\w~.-]{31,34}",
    "azure_function": r"[\w-]{44}AzFu[\w-]{6}==",
    "azure_storage": r"[A-Za-z0-9+/]{76}(?:\+ASt|ACDb|\+ABa|\+AMC)[A-Za-z0-9+/]{6}==",
    "cerebras": r"csk-[a-z0-9]{40,}",
    "databricks": r"dapi[0-9a-f]{32}(?:-\d)?",
    "digitalocean": r"do[opr]_v1_[0-9a-f]{64}",
    "discord": r"[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,38}\b",
    "discord_webhook": r"(?<=/api/webhooks/)\d{17,20}/[\w-]{60,}",
    "docker": r"dckr_(?:pat|oat)_[\w-]{20,}",
    "doppler": r"dp\.(?:pt|st|sa|ct)\.[\w.-]{40,}",
    "e2b": r"e2b_[0-9a-f]{40}",
    "elevenlabs": r"sk_[0-9a-f]{48}\b",
    "figma": r"figd_[\w-]{38,}",
    "firecrawl": r"fc-[0-9a-f]{32}\b",
    "fireworks": r"fw_[A-Za-z0-9]{22,}\b",
    "github": r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}",
    "gitlab": r"gl(?:pat|rt|dt|ptt)-[\w-]{20,}(?:\.\w{2}\.\w{9})?",
    "google": r"AIza[\w-]{35,}",
    "google_oauth": r"GOCSPX-[\w-]{24,}|ya29\.[\w.-]{30,}[\w-]",
    "grafana": r"glsa_\w{32,}|glc_[\w+/]{32,}=*",
    "groq": r"gsk_[A-Za-z0-9]{30,}",
    "huggingface": r"hf_[A-Za-z0-9]{30,}",
    "jina": r"jina_(?=[\w-]{0,60}\d)[A-Za-z0-9]{32}[\w-]{20,}",
    "jwt": r"eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]+",
    "langsmith": r"lsv2_(?:pt|sk)_\w{32,}|ls__[0-9a-f]{32}",
    "linear": r"lin_api_[A-Za-z0-9]{32,}",
    "llamacloud": r"llx-[A-Za-z0-9]{40,}",
    "mailchimp": r"[0-9a-f]{32}-us\d\d?\b",
    "mailgun": r"key-[0-9a-f]{32}\b",
    "netlify": r"nfp_[A-Za-z0-9]{36,}",
    "new_relic": r"NRAK-[A-Z0-9]{27}",
    "notion": r"ntn_[A-Za-z0-9]{40,}|secret_[A-Za-z0-9]{43}\b",
    "npm": r"npm_[A-Za-z0-9]{36,}",
    "nvidia": r"nvapi-[\w-]{40,}",
    "openrouter": r"sk-or-[\w-]{20,}",
    # After the other rows that begin alike. DeepSeek, Langfuse and more use this shape too.
    "openai": r"sk-(?=[\w-]{0,200}[\dA-Z])[\w-]{20,}",
    "perplexity": r"pplx-[A-Za-z0-9]{40,}",
    "pinecone": r"pcsk_\w{40,}",
    "planetscale": r"pscale_(?:tkn|pw|oauth)_[\w-]{32,}",
    "postman": r"PMAK-[0-9a-f]{24}-[0-9a-f]{34}",
    "pypi": r"pypi-Ag[\w-]{50,}",
    "replicate": r"r8_[A-Za-z0-9]{30,}",
    "resend": r"re_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}\b",
    "rubygems": r"rubygems_[0-9a-f]{48}",
    "sendgrid": r"SG\.[\w-]{16,32}\.[\w-]{32,}",
    "sentry": r"sntry[su]_[\w+/=]{40,}",
    "shopify": r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}",
    "slack": r"(?:xox[abeprs]|xapp)-[\w-]{20,}",
    "slack_webhook": r"(?<=hooks\.slack\.com/services/)T\w+/B\w+/\w+",
    "square": r"sq0(?:atp|csp)-[\w-]{22,}",
    "stripe": r"[sr]k_(?:live|test)_\w{10,}|whsec_[\w+/]{24,}=*",
    "supabase": r"sbp_[0-9a-f]{40}|sb_secret_[\w-]{22,}",
    "tavily": r"tvly-[\w-]{24,}",
    "teams_webhook": r"(?<=/IncomingWebhook/)\w{32}",
    "telegram": r"(?:bot)?\d{8,10}:[\w-]{35}(?![\w-])",
    "twilio": r"SK[0-9a-f]{32}\b",
    "vault": r"hv[sb]\.[\w-]{24,}",
    "voyage": r"pa-(?=[\w-]{0,42}[A-Z])[\w-]{43}(?![\w-])",
    "xai": r"xai-[A-Za-z0-9]{40,}",
}
"""By service. Each shape has at least 18 characters, all of them in `_KEY_CHARACTERS`."""

_KEY_CHARACTERS = (ascii_letters + digits + "_-./+=:~").encode()
_AS_MASK = bytes(ord("k") if byte in _KEY_CHARACTERS else ord(" ") for byte in range(256))
_SHORTEST_KEY = b"k" * 18
# Not inside a word. An escape, such as `\n` or `%3D`, ends one.
_START = r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_EXAMPLE = r"EXAMPLE|\.redacted|(?i:your[_-]|[_-]x{8,}$)"


class Place(NamedTuple):
    """Somewhere that a secret stands with no name."""

    example: str
    """Its secret is `hunter2`."""
    hint: str
    """The pattern is tried only on a text that has this, in either case."""
    pattern: str
    """The secret is the last group to match. A group named `url` is escaped, and `token` must be random."""


_QUOTED = r"""(?:'([^'\n]{1,200})'|"([^"\n]{1,200})")"""
_ARGUMENT = rf"""(?:{_QUOTED}|([^\s'"`-][^\s'"`]{{0,200}}))"""
_OPTIONS = r"(?= )[^\n|;]{0,200}? "
_QUOTED_USER = r"""["'][^"'\n]{1,100}["'], ?"""
_HOST_AND_USER = _QUOTED_USER * 2
_USER_AND_PASSWORD = r"""(?:'[^\s:']+:([^'\n]+)'|"[^\s:"]+:([^"\n]+)"|[^\s:'"]+:([^\s'"`]+))"""
_CISCO_USER = r"username \S+(?: privilege \d+)?"
_URL_USER = r"""://[^\s/:"'<>,;|()\[\]?#]{0,200}"""
_GO_USER_AND_PASSWORD = r"(?<![\w.-])[\w.-]{1,64}:(?!//)(\S{1,200})"
_NO_PORT = r"(?!\d+[/?#,;)|]|//)"
_AT_HOST = r"""@(?=[\w.\[\]:,%${}-]*+(?:[/?\s"'<;)`\\]|$)|\(DESCRIPTION)"""

PLACES = (
    Place(
        "redis://bob:hunter2@db", "://", rf"""{_URL_USER}:{_NO_PORT}(?P<url>[^\s"<>]{{1,200}}?){_AT_HOST}"""
    ),
    Place(
        "https://hunter2-x7Kq2mZp-x7Kq2mZp@git",
        "://",
        rf"://(?P<token>[\w-]{{20,200}})(?::|:x-oauth-basic)?{_AT_HOST}",
    ),
    Place("bob:hunter2@tcp(db)", "@tcp(", rf"{_GO_USER_AND_PASSWORD}@tcp\("),
    Place("bob:hunter2@unix(/run/db.sock)", "@unix(", rf"{_GO_USER_AND_PASSWORD}@unix\("),
    Place("jdbc:oracle:thin:bob/hunter2@db", "jdbc:oracle:", r"jdbc:oracle:\w+:\w+/(\S{1,200})@"),
    Place("sqlplus bob/hunter2@db", "sqlplus ", r"sqlplus (?:-\w+ )?\w+/(\S{1,200})@"),
    Place("db:5432:shop:bob:hunter2", ":5432:", r"(?m)^[\w.*-]+:5432:[\w*-]+:[\w.*-]+:(\S{1,200})\r?$"),
    Place(
        "curl -u bob:hunter2",
        "curl ",
        rf"curl\b(?:\\\n|[^\n|;]){{0,300}}? (?:-u|--user|--proxy-user)[ =]?{_USER_AND_PASSWORD}",
    ),
    Place("mysql -phunter2", " -p", rf"(?:mysql\w*|mariadb[\w-]*|7z [aex]){_OPTIONS}-p{_ARGUMENT}"),
    Place("sshpass -p hunter2", "sshpass ", rf"sshpass -p ?{_ARGUMENT}"),
    Place("docker login -p hunter2", " -p", rf"(?: login|mongo\w*){_OPTIONS}-p {_ARGUMENT}"),
    Place("sqlcmd -P hunter2", " -p", rf"(?:(?:sqlcmd|mosquitto_\w+|zip){_OPTIONS}| -U \S+ )-P {_ARGUMENT}"),
    Place("tool -u bob -p hunter2", " -p", rf" -u(?<!mysql -u)[ :]?\S+ -p[ :](?![\d:/.]+\s){_ARGUMENT}"),
    Place("http -a bob:hunter2", " -a ", rf"https? -a {_USER_AND_PASSWORD}"),
    Place("stats auth bob:hunter2", "stats auth ", rf"stats auth {_USER_AND_PASSWORD}"),
    Place("smbclient -U bob%hunter2", "smbclient ", rf"smbclient{_OPTIONS}-U [^\s%'\"]+%{_ARGUMENT}"),
    Place("net user bob hunter2", "net use", rf"\bnet (?:user |use{_OPTIONS}/user:)\S+ (?!/){_ARGUMENT}"),
    Place("rootpw --plaintext hunter2", "rootpw --", rf"rootpw --plaintext {_ARGUMENT}"),
    Place("username bob secret 0 hunter2", "username ", rf"{_CISCO_USER} (?:secret|password) \d (\S+)"),
    Place("poetry config pypi-token.pypi hunter2", "pypi-token.", rf"config pypi-token\.\S+ {_ARGUMENT}"),
    Place("nmcli dev wifi connect Home password hunter2", "nmcli ", rf"nmcli{_OPTIONS}password {_ARGUMENT}"),
    Place("lftp -u bob,hunter2", "lftp ", rf"lftp{_OPTIONS}-u [\w@.-]+,{_ARGUMENT}"),
    Place("ssh-keygen -N hunter2", "ssh-keygen ", rf"ssh-keygen{_OPTIONS}-N {_ARGUMENT}"),
    Place("[smtp.shop]:587 bob:hunter2", "]:587", r"\[[\w.-]+\]:587\s+[\w@.+-]+:(\S{1,200})"),
    Place("ACL SETUSER bob on >hunter2", "acl setuser ", rf"(?i:ACL SETUSER){_OPTIONS}>{_ARGUMENT}"),
    Place("redis-cli -a hunter2", "redis-cli ", rf"redis-cli{_OPTIONS}-a {_ARGUMENT}"),
    Place("ldapsearch -w hunter2", "ldap", rf"ldap[a-z]+{_OPTIONS}-w {_ARGUMENT}"),
    Place("htpasswd -b bob hunter2", "htpasswd ", rf"htpasswd -\w*b\w* (?:\S*[./]\S* )?[\w-]+ {_ARGUMENT}"),
    Place(
        "rabbitmqctl add_user bob hunter2",
        "rabbitmqctl ",
        rf"rabbitmqctl (?:add_user|change_password) \S+ {_ARGUMENT}",
    ),
    Place(
        "echo hunter2 | docker login --password-stdin",
        "echo ",
        rf"echo (?:-n )?{_ARGUMENT} *\|[^\n|]{{0,200}}(?: --password-stdin|sudo -S)",
    ),
    Place(
        "echo bob:hunter2 | chpasswd",
        "chpasswd",
        r"""echo ["']?[\w-]+:([^\s"']{1,200})["']? *\| *(?:sudo )?chpasswd""",
    ),
    Place(
        "ConvertTo-SecureString 'hunter2' -AsPlainText",
        "securestring",
        rf"ConvertTo-SecureString (?:-String )?{_QUOTED} -AsPlainText",
    ),
    Place(
        "CREATE USER bob IDENTIFIED BY 'hunter2';",
        "identified ",
        rf"""(?:IDENTIFIED|['"] identified) (?i:(?:WITH \w+ )?BY (?!PASSWORD )){_ARGUMENT}(?<!;)""",
    ),
    Place("SET PASSWORD FOR bob = 'hunter2'", "password for ", rf"SET PASSWORD FOR \S+ = {_QUOTED}"),
    Place("d-i a/root-password password hunter2", "d-i ", r"d-i \S+ password (\S+)"),
    Place("snmp-server community hunter2 RO", "snmp-server ", r"snmp-server community (\S+)"),
    Place("mc alias set s3 http://s3 bob hunter2", "mc alias ", rf"mc alias set \S+ http\S+ \S+ {_ARGUMENT}"),
    Place("vault login hunter2-x7Kq2mZp-x7Kq2mZp", "vault login ", r"vault login (?P<token>[\w.-]+)"),
    Place("openssl rsa -passin pass:hunter2", " -pass", rf" -pass(?:in|out) pass:{_ARGUMENT}"),
    Place("xfreerdp /p:hunter2", "freerdp", rf"freerdp\d?{_OPTIONS}/p:{_ARGUMENT}"),
    Place("WIFI:S:Home;P:hunter2;;", "wifi:", r"WIFI:(?:[^\n]{,200};)?P:((?:\\.|[^;\n]){1,200});"),
    Place("Key Content : hunter2", "key content ", r"Key Content +: (\S[^\r\n]{,200})"),
    Place(
        'BUNDLE_GEMS__COM: "bob:hunter2"', "bundle_", r'BUNDLE_\w+__(?:COM|ORG|IO|NET): "[\w.-]+:([^"\n]+)"'
    ),
    Place(
        'getConnection(url, "bob", "hunter2")',
        "getconnection(",
        rf"getConnection\([^\n]{{1,300}}?, ?{_QUOTED_USER}{_QUOTED}\)",
    ),
    Place('auth=("bob", "hunter2")', "auth", rf"(?:(?<!o)a|A)uth ?=? ?\( ?{_QUOTED_USER}{_QUOTED}\)"),
    Place(
        'NetworkCredential("bob", "hunter2")',
        "credential",
        rf"Credentials?\((?:{_QUOTED_USER}){{1,3}}{_QUOTED}\)",
    ),
    Place(
        'mysqli_connect("db", "bob", "hunter2")', "connect(", rf"mysqli?_connect\({_HOST_AND_USER}{_QUOTED}"
    ),
    Place('new PDO("mysql:host=db", "bob", "hunter2")', "pdo(", rf"PDO\({_HOST_AND_USER}{_QUOTED}"),
    Place('FTP("files", "bob", "hunter2")', "ftp(", rf"\bFTP\({_HOST_AND_USER}{_QUOTED}"),
    Place('smtp.login("bob", "hunter2")', ".login(", rf"\.login\({_QUOTED_USER}{_QUOTED}\)"),
)
_KIND_OF_KEY = r"(?:[A-Z\d ]{,30}PRIVATE KEY(?: BLOCK)?|OpenVPN Static key V1) ?-{4,5}+"
_LINES_OF_BASE64 = r"(?:(?:\s|\\[nr])++[A-Za-z0-9+/=]{16,}+)++"
# A block that was cut short has no last line.
_PRIVATE_KEY = (
    rf"----[- ]BEGIN {_KIND_OF_KEY}"
    rf"(?:(?:[^-]|-(?!---)){{16,20000}}+----[- ]END {_KIND_OF_KEY}|{_LINES_OF_BASE64})"
    rf"|Private-Lines: \d+{_LINES_OF_BASE64}(?:\s[A-Za-z0-9+/=]++(?=\s))?"  # PuTTY's
)
# As our runtime and the openai and anthropic SDKs report it.
_PROVIDER_ERROR = (
    r"(?s)(?: answered (?:\d{3}|[a-z]+_[a-z_]+|with an error): |Error code: \d{3} - ).{,1500}\w*"
)
# An application's own users have ids of this shape too, so it is a secret only in a provider's words.
ACCOUNT_ID = r"(?:\b|(?<=\\n))(?:user_|org[_-])(?=[a-z\d]{0,31}[A-Z])[A-Za-z\d]{24,32}\b"


def find_by_place(text: str) -> Iterator[Found]:
    """The secrets in URLs, commands, PEM blocks and providers' errors."""
    lowered = in_lower_case(text)
    for pattern in [place.pattern for place in PLACES if place.hint in lowered]:
        for hit in re.finditer(pattern, text):
            group = hit.lastindex or 0
            value = unquote(hit[group]) if hit.lastgroup == "url" else hit[group]
            name = "token" if hit.lastgroup == "token" else "password"
            if is_secret(name, value, is_setting=name == "password"):
                yield Found(*hit.span(group), name, value)
    has_key = any(sign in text for sign in ("---BEGIN ", "--- BEGIN ", "Private-Lines: "))
    for key in re.finditer(_PRIVATE_KEY, text) if has_key else ():
        yield Found(*key.span(), "private_key", key[0], is_issued=True)
    if " answered " in lowered or "error code: " in lowered:
        for error in re.finditer(_PROVIDER_ERROR, text):
            for account in re.compile(ACCOUNT_ID).finditer(text, *error.span()):
                yield Found(*account.span(), "account", account[0])


def find_by_shape(text: str) -> Iterator[Found]:
    """The keys in `text` that have one of `KEY_SHAPES`."""
    ascii_text = text.encode("ascii", "replace")
    # Finding the long words is far quicker than trying every shape, and most text has none.
    mask = ascii_text.translate(_AS_MASK) + b" "
    end = 0
    while (start := mask.find(_SHORTEST_KEY, end)) >= 0:
        end = mask.index(b" ", start)
        if not ascii_text[start:end].strip(b"0123456789.+-e"):  # A number, as an embedding has thousands of.
            continue
        for key in _any_shape().finditer(text, start, end):
            if not re.search(_EXAMPLE, key[0]):
                service = list(KEY_SHAPES)[(key.lastindex or 1) - 1]
                yield Found(key.start(), key.end(), f"{service}_key", key[0], is_issued=True)


@cache
def _any_shape() -> re.Pattern[str]:
    # The empty group that says which shape it was comes last, so that a wrong first letter fails at once.
    shapes = "|".join(f"(?:{shape})()" for shape in KEY_SHAPES.values())
    return re.compile(f"{_START}(?:{shapes})", re.ASCII)
