"""Templates into HTML. The style and the script are inside every page, so a page needs no second request."""

import base64
import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files

import jinja2
from markupsafe import Markup

from spiralwatch.alerts.notification import mission_path
from spiralwatch.detectors.tally import LEAST_POSTS, WINDOW_POSTS
from spiralwatch.events.times import format_duration
from spiralwatch.health.comparison import LEAST_MISSIONS, format_figure
from spiralwatch.pages import links, quotes
from spiralwatch.text import count, excerpt, printable


@dataclass(frozen=True, slots=True)
class Viewer:
    """Who looks at a page, and where. The default is whoever opens a saved file."""

    here: str | None = None  # the page's own path and query
    operates: bool = False
    signed_in: bool = False


def _static(*names: str) -> str:
    return "".join((files(__package__) / "static" / name).read_text("utf-8") for name in names)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


_STYLE, _SCRIPT = _static("base.css", "parts.css"), _static("morph.js", "live.js")
_FILE_POLICY = f"default-src 'none'; style-src {_hash(_STYLE)}; img-src data:; base-uri 'none'"
POLICY = f"{_FILE_POLICY}; script-src {_hash(_SCRIPT)}; connect-src 'self'; form-action 'self'; frame-ancestors 'none'"


def _plain(value: object) -> object:
    """Escaping stops markup. This stops the direction marks with which a name could reorder a sentence."""
    if type(value) is not str or value.isprintable():
        return value
    return "\n".join(map(printable, value.expandtabs(4).splitlines())) + "\n" * value.endswith("\n")


def _time(moment: datetime) -> Markup:
    return Markup('<time datetime="{0:%Y-%m-%dT%H:%MZ}">{0.day} {0:%b %Y, %H:%M} UTC</time>').format(moment)


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_plain,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "count": count,
    "duration": format_duration,
    "excerpt": excerpt,
    "figure": format_figure,
    "key": lambda name: hashlib.sha256(name.encode()).hexdigest()[:12],  # any name, as part of an id
    "number": lambda value: format_figure(value, "count"),
    "share": lambda value: format_figure(value, "share"),
    "time": _time,
    "quote_post": quotes.quote_post,
    "quote_value": quotes.quote_value,
}
_templates.globals |= {
    "url": links.url,
    "mission_path": mission_path,
    "api_url": links.api_url,
    "STYLE": Markup(_STYLE),
    "SCRIPT": Markup(_SCRIPT),
    "FILE_POLICY": _FILE_POLICY,
    "LEAST_POSTS": LEAST_POSTS,
    "LEAST_MISSIONS": LEAST_MISSIONS,
    "WINDOW_POSTS": WINDOW_POSTS,
}


def compile_templates() -> None:
    """Ahead of time, so that the first person to be paged does not wait for it."""
    for name in _templates.list_templates():
        _templates.get_template(name)


def render(template: str, viewer: Viewer, **context: object) -> str:
    page = _templates.get_template(f"{template}.html")
    return page.render(context, viewer=viewer, served=viewer.here is not None, now=datetime.now(UTC))
