"""`[tool.agentroute]` in pyproject.toml, shared by the plugin and the command."""

from __future__ import annotations

import math
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, cast, get_args

from .files import read_text

Mode = Literal["none", "missing", "all"]

LIST_OPTIONS = ("ignore", "ignore_fields", "ignore_hosts", "record_hosts")
_MODES = get_args(Mode)
_MAX_BYTES = 16 * 2**20
_DAYS = {"d": 1, "w": 7, "y": 365}
_LONGEST_AGE = 1000 * 365  # No recording is older, and dates do not go back much further.


class ErrorConfig(ValueError):
    """A setting, flag or option has a value that makes no sense."""


@dataclass(frozen=True, eq=False)
class Config:
    """One project's settings. `root` is its folder, and each other field is a key of [tool.agentroute]."""

    root: Path
    cassettes: Path
    record: Mode = "none"
    ignore: Sequence[str] = ()
    record_hosts: Sequence[str] = ()
    ignore_hosts: Sequence[str] = ()
    ignore_fields: Sequence[str] = ()
    prices: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    max_spend: float | None = None
    max_age: int | None = None
    """In days."""
    concurrency: int = 8

    def with_flags(self, **flags: Any) -> Config:
        """These settings, overridden by each flag that was given."""
        given = {name: value for name, value in flags.items() if value is not None}
        return replace(self, **{name: _check(name, value, self.root) for name, value in given.items()})

    def cassette_options(self, record: Mode | None = None, **lists: object) -> dict[str, Any]:
        """The options of one cassette: its own mode or else ours, and its `LIST_OPTIONS` added to ours."""
        added = {
            name: (*getattr(self, name), *check_texts(lists.get(name, ()), name)) for name in LIST_OPTIONS
        }
        return {"record": record or self.record, "prices": self.prices, **added}


def load_config(start: Path, fallback: Path | None = None) -> Config:
    """The settings of the project that holds `start`: the nearest folder with a pyproject.toml or .git."""
    start = Path(os.path.abspath(start))
    marks = ("pyproject.toml", ".git")
    root = next(
        (up for up in (start, *start.parents) if any((up / mark).exists() for mark in marks)),
        fallback or start,
    )
    config, file = Config(root, root / "cassettes"), root / "pyproject.toml"
    if file.exists():
        try:
            config = config.with_flags(**_settings_in(read_text(file, _MAX_BYTES)))
        except (OSError, ValueError) as error:
            raise ErrorConfig(f"{file}: {error}") from None
    return config.with_flags(record=mode_from_environment())


def _settings_in(pyproject: str) -> dict[str, Any]:
    """The table [tool.agentroute]. A misspelt name is refused, since it could leave a spend cap unset."""
    tools = tomllib.loads(pyproject).get("tool", {})
    if not isinstance(tools, dict) or not isinstance(table := tools.get("agentroute", {}), dict):
        raise ErrorConfig("the settings go in one table, under the heading [tool.agentroute].")
    for name in tools:
        if name != "agentroute" and re.fullmatch(r"(?i)agent.?route(.harness)?", name):
            raise ErrorConfig(f"the settings go under [tool.agentroute], not [tool.{name}].")
    known = [each.name for each in fields(Config) if each.name != "root"]
    settings = {name.replace("-", "_"): value for name, value in table.items()}
    if unknown := settings.keys() - known:
        raise ErrorConfig(f"[tool.agentroute] has no setting {min(unknown)!r}. It has: {', '.join(known)}.")
    return settings


def mode_from_environment() -> Mode | None:
    value = os.environ.get("AGENTROUTE_RECORD", "").strip().lower()
    return check_mode(value, "AGENTROUTE_RECORD") if value else None


def check_mode(value: object, name: str = "record") -> Mode:
    if value not in _MODES:
        raise ErrorConfig(f"{name} is 'none', 'missing' or 'all', not {value!r}.")
    return cast(Mode, value)


def check_texts(value: object, name: str) -> tuple[str, ...]:
    if not isinstance(value, (list, tuple)) or (value and not all(isinstance(item, str) for item in value)):
        raise ErrorConfig(f"{name} is a list of strings, not {value!r}.")
    return tuple(value)


def check_hosts(value: object, name: str) -> tuple[str, ...]:
    hosts = check_texts(value, name)
    if wrong := [host for host in hosts if "/" in host or not host.strip()]:
        raise ErrorConfig(
            f"{name} takes hosts, such as 'api.example.com', with no scheme or path. Got {wrong[0]!r}."
        )
    return hosts


def check_fields(value: object) -> tuple[str, ...]:
    names = check_texts(value, "ignore_fields")
    if wrong := [name for name in names if name.partition(".")[0] in ("messages", "input", "contents")]:
        raise ErrorConfig(f"ignore_fields cannot hold {wrong[0]!r}. For text in messages, use ignore.")
    return names


def compile_ignores(patterns: object) -> list[re.Pattern[str]]:
    try:
        return [re.compile(pattern) for pattern in check_texts(patterns, "ignore")]
    except re.error as error:
        raise ErrorConfig(f"ignore pattern {error.pattern!r} is not a regular expression: {error}.") from None


def parse_age(value: object) -> int:
    found = re.fullmatch(r"(\d+) ?([dwy])", str(value).strip().lower())
    if not found:
        raise ErrorConfig(f"max_age is a number of days, weeks or years, such as 30d or 8w, not {value!r}.")
    return min(int(found[1]) * _DAYS[found[2]], _LONGEST_AGE)


def _check_price(model: str, price: Any) -> tuple[float, float]:
    match price:
        case [inward, outward] if all(
            type(each) in (int, float) and 0 <= each < math.inf for each in (inward, outward)
        ):
            return inward, outward
    # TOML reads a name with a dot in it, such as gpt-4.1, as a table inside a table.
    advice = " Put the model's name in quotes." if isinstance(price, dict) else ""
    raise ErrorConfig(
        f"The price of {model} is [input, output] in USD per million tokens, such as [3, 15], "
        f"not {price!r}.{advice}"
    )


def _check(name: str, value: Any, root: Path) -> Any:
    match name:
        case "record":
            return check_mode(value)
        case "max_age":
            return parse_age(value)
        case "ignore":
            return tuple(pattern.pattern for pattern in compile_ignores(value))
        case "record_hosts" | "ignore_hosts":
            return check_hosts(value, name)
        case "ignore_fields":
            return check_fields(value)
        case "prices" if isinstance(value, dict):
            return {model: _check_price(model, price) for model, price in value.items()}
        case "cassettes" if isinstance(value, str) and value.strip():
            return root / value
        case "max_spend" if type(value) in (int, float) and 0 <= value < math.inf:
            return float(value)
        case "concurrency" if type(value) is int and value > 0:
            return value
    wanted = {
        "cassettes": "a folder's path",
        "prices": "a table of models' prices",
        "max_spend": "a number of USD",
        "concurrency": "a whole number above 0",
    }
    raise ErrorConfig(f"{name} is {wanted[name]}, not {value!r}.")
