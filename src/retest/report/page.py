"""Markdown as the body of a self-contained HTML page."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape

# The only HTML that a report's Markdown may hold: its collapsed blocks and its comment.
_COLLAPSED = re.compile(r"(?:</?details>\s*|<summary>[^<>]*</summary>\s*)+")
_COMMENT = re.compile(r"<!--[^<>]*-->\s*")
_VERDICT_CLASSES = {"✓": "holds", "◐": "partly", "✗": "fails", "?": "open"}
# Shorter cells, and those aligned as figures, read best on one line.
_PROSE_CHARACTERS = 30


@dataclass(frozen=True)
class Body:
    title: str
    html: Markup
    sections: list[tuple[str, str]]
    """The anchor and text of each second-level heading."""


def parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable(["table", "strikethrough"])


def to_html(text: str, images: Mapping[str, bytes]) -> Body:
    """`images` maps the Markdown's paths to PNG files. No other image is shown, so nothing is fetched."""
    converter = parser()
    converter.add_render_rule("html_block", _raw_html)
    converter.add_render_rule("html_inline", _raw_html)
    converter.add_render_rule("image", _image)
    converter.add_render_rule("table_open", lambda *_: '<div class="wide" tabindex="0"><table>\n')
    converter.add_render_rule("table_close", lambda *_: "</table></div>\n")
    tokens = converter.parse(text)
    headings = _anchor_headings(tokens)
    _classify_cells(tokens)
    html = converter.renderer.render(tokens, converter.options, {"images": images})
    title = next((words for tag, _, words in headings if tag == "h1"), "Report")
    return Body(title, Markup(html), [(anchor, words) for tag, anchor, words in headings if tag == "h2"])


def anchor_of(heading: str) -> str:
    """As GitHub names a heading, so that one link works in both renderings."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def _plain(inline: Token) -> str:
    kinds = ("text", "text_special", "code_inline")
    return "".join(child.content for child in inline.children or [] if child.type in kinds)


def _anchor_headings(tokens: list[Token]) -> list[tuple[str, str, str]]:
    headings, seen = [], dict[str, int]()
    for token, inline in pairwise(tokens):
        if token.type == "heading_open":
            name = anchor_of(_plain(inline))
            seen[name] = seen.get(name, -1) + 1
            anchor = f"{name}-{seen[name]}" if seen[name] else name
            token.attrSet("id", anchor)
            headings.append((token.tag, anchor, _plain(inline)))
    return headings


def _classify_cells(tokens: list[Token]) -> None:
    """Mark prose and verdicts, and give each cell its column's name for the layout on a phone."""
    columns: list[str] = []
    position = 0
    for token, inline in pairwise(tokens):
        if token.type == "table_open":
            columns, position = [], 0
        elif token.type == "th_open":
            columns.append(_plain(inline))
        elif token.type == "td_open":
            words = _plain(inline)
            token.attrSet("data-column", columns[position % len(columns)])
            position += 1
            if len(words) > _PROSE_CHARACTERS and not token.attrGet("style"):
                token.attrSet("class", "prose")
            elif verdict := _VERDICT_CLASSES.get(words.partition(" ")[0]):
                token.attrSet("class", verdict)


def _raw_html(_: RendererHTML, tokens: Sequence[Token], index: int, *__: Any) -> str:
    content = tokens[index].content
    if _COMMENT.fullmatch(content):
        return ""
    return content if _COLLAPSED.fullmatch(content) else str(escape(content))


def _image(_: RendererHTML, tokens: Sequence[Token], index: int, __: Any, env: dict[str, Any]) -> str:
    alt, image = escape(_plain(tokens[index])), env["images"].get(tokens[index].attrGet("src"))
    if image is None:
        return str(alt)
    source = "data:image/png;base64," + base64.b64encode(image).decode()
    return f'<img alt="{alt}" src="{source}">'
