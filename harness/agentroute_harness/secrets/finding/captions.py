"""The words of a form, in any language. In `{"password": "Kennwort"}`, the value is a caption."""

from __future__ import annotations

import re

from .patterns import any_row, one_of

# In languages with the Latin alphabet. Text in another script is known by its script.
_PASSWORD = one_of(r"""
    pas+\s?wo+r[dt]s? passwd pass\s?phrase kennwort mot\sde\spasse contra[sz]e[nñ]\w+ contrasinal senha
    wachtwoord wagwoord lösenord hasło heslo geslo lozinka [şs]ifr[eə](?:yi|ni)? parol[aeă]?(?:y\u0131)?
    salas[aõ]na adgangskode kodeord passord palavra-passe jelszó pasvorto pasahitza lykilorð slaptažodis
    fjalëkalimi? kata\s(?:sandi|laluan) mật\skhẩu cyfrinair nenosiri
""")
CAPTION = rf"(?i:\b(?:{_PASSWORD}|api[ -](?:key|token)|client secret|secret (?:access )?key)\b)"
"""A pattern for what a form calls a secret."""

_WORD = r"[^\W\d_]+"
_MADE_BY_A_SERVICE = r"(?i:(?!.*secret).*(?:token|key)\W?)"  # So it has no letter beyond ASCII.
_SENTENCE = (
    r"(?:(?:\S+ ){4}.*|.*\?|(?:Enter|Confirm|Repeat) .*)"  # A catalogue's key may be its English text.
)
# Each is for a whole "name: value" in which the value has no digit.
CAPTIONED = {
    "Enter passphrase: Frase secreta": rf"{_SENTENCE}: (?![!-~]+$|[a-z ]+$).*",
    "passphrase: Contraseña": rf".*[Pp]hrase: (?:.*{CAPTION}|[^ -~]+)",
    "formLabel__password: Lerpoijaspu": r"(?i:.*(?:label|button|title|placeholder)(?:__|\.).*): [A-ZÀ-ž].*",
    "access_token: Zugriffstoken": r"(?i:.*token): [A-Z][a-z]{,15}",
    "private_key: Privatschlüssel": rf"{_MADE_BY_A_SERVICE}: (?=.*[^ -~])(?:{_WORD}\W?)++",
    "apiKey: API-sleutel": rf"(?i:.*api.?key): API-{_WORD}",
}
_CAPTIONED = any_row(CAPTIONED)
_LONGEST = 200


def is_caption(name: str, value: str) -> bool:
    """Whether `value` only says what `name` is: in the name's own words, or as a translation would."""
    if value.lower() == name.lower():
        return True
    if value.istitle() and value.lower().replace("-", "") in re.sub(r"[\W_]", "", name.lower()):
        return True  # "confirmPassword": "Confirm"
    if len(value) > _LONGEST or re.search(r"\d", value):
        return False
    return bool(re.fullmatch(_CAPTIONED, f"{name}: {value}"))
