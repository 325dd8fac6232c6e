"""Reads the visible text of an HTML page, in one section for each heading."""

import re
from collections.abc import Callable

import lxml.html

from .numbering import numeral
from .office import Element, from_symbol_font
from .outline import Outline, lowered, one_line, raised

_UNSEEN = set("head title script style noscript template svg iframe nav rt rp annotation annotation-xml".split())
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = dict.fromkeys("p pre table blockquote section article ul ol dl figure hr".split(), "\n\n")
_BLOCKS |= dict.fromkeys("div header footer main aside address details summary figcaption caption td th".split(), "\n")
_HIDES = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_MATHML = {"mfrac": "{}/{}", "msup": "{}^{}", "msub": "{}_{}", "msubsup": "{}_{}^{}", "mroot": "root({1})({0})"}


def read(data: bytes, outline: Outline) -> None:
    write(outline.decode(data), outline)


def write(text: str, outline: Outline) -> None:
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    # A browser goes on after the end of the body, and lxml refuses a page that has no element at all.
    root = lxml.html.document_fromstring(re.sub(r"(?i)</(body|html)\s*>", "", text).encode() + b"<br>", parser)
    if parser.error_log.filter_from_fatals():
        outline.skip("the end of the page, which is nested too deeply")
    _Page(root, outline).walk(root, outline.write)
    outline.title = outline.title or root.findtext("head/title", "")


class _Page:
    def __init__(self, root: Element, outline: Outline) -> None:
        self._outline, self._last = outline, ""
        # Only plain rules, such as ".note {display: none}", are followed, and not if another shows the same name.
        sheet = re.sub(r"(?s)/\*.*?\*/", "", "".join(style.text or "" for style in root.iter("style")))
        rules = re.findall(r"([^{}]*)\{([^{}]*)\}", re.sub(r"@[^{};]*\{([^{}]*\{[^{}]*\})*\s*\}", "", sheet))
        shown = " ".join(names for names, rule in re.findall(r"([^{}]*)\{([^{}]*)\}", sheet) if _shows(rule))
        self._hidden = {name.strip() for names, rule in rules if _HIDES.search(rule) for name in names.split(",")}
        self._hidden -= set(re.findall(r"[.#][\w-]+", shown))

    def _is_seen(self, e: Element) -> bool:
        if e.tag in _UNSEEN or not e.attrib:
            return e.tag not in _UNSEEN
        names = ["#" + e.get("id", ""), *("." + name for name in e.get("class", "").split())]
        style = e.get("style", "")
        ruled_out = self._hidden.intersection(names + [e.tag + name for name in names]) and not _shows(style)
        return not (ruled_out or "hidden" in e.attrib or _HIDES.search(style))

    def _text(self, e: Element) -> str:
        pieces: list[str] = []
        self._children(e, pieces.append, False)
        return "".join(pieces)

    def _children(self, e: Element, out: Callable[[str], None], verbatim: bool) -> None:
        def put(text: str | None) -> None:
            if text:
                self._last = from_symbol_font(text if verbatim else re.sub(r"\s+", " ", text), font)
                out(self._last)

        named = e.get("face") or e.get("style", "")
        font = "Symbol" if re.search(r"(?i)^symbol$|font-family:\W*symbol\b", named) else ""
        step = -1 if e.tag == "ol" and "reversed" in e.attrib else 1
        number = _integer(e, "start", len(e) if step < 0 else 1)
        put(e.text)
        for child in e:
            if self._is_seen(child):
                marker = ""
                if e.tag == "ol" and child.tag == "li":
                    number = _integer(child, "value", number)
                    marker, number = numeral(number, e.get("type", "1")[:1]) + ". ", number + step
                self.walk(child, out, verbatim, marker)
            put(child.tail)

    def walk(self, e: Element, out: Callable[[str], None], verbatim: bool = False, marker: str = "") -> None:
        """Give `out` the text of an element. `verbatim` keeps its white space, as inside <pre>."""
        style = e.get("style", "")
        if e.tag in _HEADINGS and out == self._outline.write:
            self._outline.heading(int(e.tag[1]), self._text(e))
        elif e.tag == "sup" or re.search(r"vertical-align:\s*super", style):
            out(raised(self._text(e)))
        elif e.tag == "sub":
            out(lowered(self._last, self._text(e)))
        elif e.tag in ("s", "del", "strike"):
            out(f"~~{self._text(e)}~~")
        elif e.tag == "msqrt":
            out(f"√({self._text(e)})")
        elif e.tag in _MATHML:
            pieces: list[list[str]] = [[], [], []]
            for child, piece in zip(e, pieces, strict=False):
                self.walk(child, piece.append)
            texts = (one_line("".join(piece)) for piece in pieces)
            out(" " + _MATHML[e.tag].format(*(text if text.isalnum() else f"({text})" for text in texts)) + " ")
        # A table that holds headings or other tables only lays out the page.
        elif e.tag == "table" and next(e.iterdescendants("table", *_HEADINGS), None) is None:
            out("\n\n" + "\n".join(self._rows(e)) + "\n\n")
        else:
            follows_marker = e.tag == "p" and e.getparent().tag == "li" and e.getprevious() is None
            gap = "" if follows_marker else _BLOCKS.get(e.tag, "")
            out(("\n" if e.tag in ("br", "li", "tr", "dt", "dd", "option", *_HEADINGS) else gap) + marker)
            self._children(e, out, verbatim or e.tag == "pre")
            out(_BLOCKS.get(e.tag, ""))

    def _rows(self, table: Element) -> list[str]:
        """Write each row on a line. A merged cell is repeated in each place that it covers, so that columns line up."""
        lines, size = [one_line(self._text(caption)) for caption in table.iter("caption")], 0
        spans: dict[int, tuple[str, int]] = {}  # for each column, the text from above, and for how many more rows
        for row in table.iter("tr"):
            if self._is_seen(row) and self._is_seen(row.getparent()):
                cells, column = {column: text for column, (text, left) in spans.items() if left}, 0
                spans = {column: (text, left - 1) for column, (text, left) in spans.items() if left}
                own = [cell for cell in row.iter("td", "th") if self._is_seen(cell)]
                for cell in own:
                    text, height = one_line(self._text(cell)), _integer(cell, "rowspan", 1) or 65534
                    for _ in range(max(1, min(_integer(cell, "colspan", 1), 1000))):
                        while column in cells:
                            column += 1
                        cells[column] = text
                        text = text if len(text) <= 200 else "(the same)"
                        spans[column] = (text, max(height - 1, 0))
                is_title = len(own) == 1 and len(set(cells.values())) == 1
                width = 1 if is_title else max(cells, default=-1) + 1
                lines.append("".join(cells.get(c, "") + " | " for c in range(width)))
                self._outline.check_size((size := size + len(lines[-1])) // 4)
        return lines


def _shows(rule: str) -> bool:
    return bool(re.search(r"display\s*:|visibility\s*:", rule)) and not _HIDES.search(rule)


def _integer(e: Element, attribute: str, default: int) -> int:
    return int(found[0]) if (found := re.match(r"\s*-?[0-9]{1,9}", e.get(attribute, ""))) else default
