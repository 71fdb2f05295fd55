"""The runbook that ships with the package, as HTML."""

import functools
import itertools
from importlib.resources import files

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup


@functools.cache
def runbook_html() -> Markup:
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = markdown.parse((files(__package__) / "runbook.md").read_text("utf-8"))
    for token, following in itertools.pairwise(tokens):
        if token.type == "heading_open" and following.children:
            name = following.content.replace(" ", "-")
            token.attrSet("id", name.lower())
            if name != name.lower():  # a Grafana link cannot change the case of an alert's name
                following.children[:0] = [Token("", "span", 1, {"id": name}), Token("", "span", -1)]
    return Markup(markdown.renderer.render(tokens, markdown.options, {}))
