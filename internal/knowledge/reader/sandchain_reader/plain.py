"""Reads documents that are text already: plain, Markdown and CSV."""

from itertools import pairwise

from .outline import Outline
from .table import Delimited, add_records


def read_text(data: bytes, outline: Outline) -> None:
    outline.write(outline.decode(data))


def read_csv(data: bytes, outline: Outline) -> None:
    add_records(outline, Delimited(outline.decode(data)))


def read_markdown(data: bytes, outline: Outline) -> None:
    """Divide the text at its headings, and keep the rest as written, code and tables included."""
    from markdown_it import MarkdownIt

    text = outline.decode(data)
    lines, done = text.split("\n"), 0
    for token, content in pairwise(MarkdownIt("commonmark").disable(["inline", "html_block"]).parse(text)):
        if token.type == "heading_open" and token.level == 0:
            start, end = token.map
            # A line of dashes also ends front matter, which is no heading.
            if token.markup[0] == "#" or end - start == 2 and not (start and lines[start - 1].strip()):
                outline.write("\n".join(lines[done:start]))
                outline.heading(int(token.tag[1]), content.content)
                done = end
    outline.write("\n".join(lines[done:]))
