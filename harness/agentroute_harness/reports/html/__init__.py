"""The report for a browser: one file that makes no request.

The summary is rendered here. The cases go in as data, and the page's script shows a few at a time.
"""

from __future__ import annotations

import base64
import hashlib
import json
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ...evals.results import RunResult, SuiteResult
from ...text import count, money, visible
from .. import choice, drift, judges, unused, verdict, wording
from ..changes import changes
from . import charts
from .cases import case_data


def render_html(run: RunResult) -> str:
    by_name: dict[str, list[SuiteResult]] = {}
    for suite in run.suites:
        by_name.setdefault(suite.name, []).append(suite)
    groups = list(by_name.values())
    data = [[[case_data(case) for case in suite.cases] for suite in group] for group in groups]
    style, script = _asset("report.css"), _asset("dom.js") + _asset("case.js") + _asset("table.js")
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    return (
        _environment()
        .get_template("page.html.jinja")
        .render(
            run=run,
            groups=groups,
            policy=policy,
            style=Markup(style),
            script=Markup(script),
            # With no "<", nothing in the data can end its element.
            data=Markup(json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")),
        )
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__name__, "assets"),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        wording=wording,
        choice=choice,
        verdict=verdict,
        unused=unused,
        judges=judges,
        drift=drift,
        charts=charts,
        changes=changes,
        count=count,
        money=money,
    )
    return environment


def _shown(value: Any) -> Any:
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _asset(name: str) -> str:
    return (files(__name__) / "assets" / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
