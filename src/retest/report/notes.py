"""notes.md: people's prose, sorted into the report's sections."""

import re
from itertools import pairwise

from markdown_it.token import Token
from markupsafe import Markup

from retest.errors import BadInput
from retest.report.page import parser

SECTIONS = ("discussion", "observations", "deviations", "limitations", "corrections")


def sort_notes(text: str, name: str) -> dict[str, Markup]:
    """What follows a heading named after a section goes there; all else is discussion."""
    text = re.sub(r"<!--[^<]*?-->", "", text)
    if any(_holds_html(token) for token in parser().parse(text)):
        text = text.replace("<", "&lt;")
    lines = text.split("\n")
    # The heading added here is swallowed by a code block left open, as the rest of the report would be.
    tokens = parser().parse(text + "\n\n# end")
    if tokens[-1].type != "heading_close":
        raise BadInput(f"{name} opens a code block and never closes it. Add the closing ```.")
    parts: dict[str, list[str]] = {section: [] for section in SECTIONS}
    section, depth, position = SECTIONS[0], 0, 0
    for opening, inline in pairwise(tokens[:-3]):
        if opening.type != "heading_open" or opening.level > 0 or opening.map is None:
            continue
        parts[section] += lines[position : opening.map[0]]
        position, level, heading = opening.map[1], int(opening.tag[1]), inline.content.replace("\n", " ")
        if heading.lower() in SECTIONS:
            section, depth = heading.lower(), level
        elif not (level == 1 and opening is tokens[0] and heading.lower().startswith("notes")):
            if level <= depth:
                section, depth = SECTIONS[0], 0
            parts[section].append(f"{'#' * max(level, 3)} {heading}")
    parts[section] += lines[position:]
    return {section: Markup("\n".join(part).strip()) for section, part in parts.items()}


def _holds_html(token: Token) -> bool:
    return token.type.startswith("html") or any(map(_holds_html, token.children or []))
