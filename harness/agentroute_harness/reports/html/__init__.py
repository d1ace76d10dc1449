"""The report for a browser: one file that makes no request.

The summary is rendered here, from the templates in `assets/`. The cases go in as data, and the page's script
shows the few that its address asks for.
"""

from __future__ import annotations

import base64
import hashlib
import json
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ...evals.results import RunResult
from ...text import count, money, visible
from .. import baseline_diff, choice, judges, unused, verdict, wording
from ..changes import changes
from . import charts, scorecards
from .cases import tab_data
from .labels import MEANINGS
from .tabs import Page

_STYLES = ("base.css", "summary.css", "cases.css")
# They are joined into one module, so each may use what those before it define.
_SCRIPTS = ("dom.js", "address.js", "search.js", "conversation.js", "case.js", "table.js", "page.js")


def render_html(run: RunResult) -> str:
    page = Page(run)
    data = {"meanings": MEANINGS, "suites": [tab_data(tab) for tab in page.tabs]}
    style, script = _assets(_STYLES), _assets(_SCRIPTS)
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    template = _environment().get_template("page.html.jinja")
    return template.render(
        run=run,
        page=page,
        policy=policy,
        style=Markup(style),
        script=Markup(script),
        # With no "<", nothing in the data can end its element.
        data=Markup(json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")),
    )


@cache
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
        verdict=verdict,
        unused=unused,
        judges=judges,
        baseline_diff=baseline_diff,
        choice=choice,
        charts=charts,
        scorecards=scorecards,
        changes=changes,
        meanings=MEANINGS,
        count=count,
        money=money,
    )
    environment.filters["arrows"] = lambda text: text.replace("->", "→")
    return environment


def _shown(value: Any) -> Any:
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _assets(names: tuple[str, ...]) -> str:
    return "\n".join((files(__name__) / "assets" / name).read_text(encoding="utf-8") for name in names)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
