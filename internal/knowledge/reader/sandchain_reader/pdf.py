"""Reads a PDF with PDFium, in one section for each page.

PDFium gives each line's characters, but leaves superscripts unmarked and can garble right-to-left text. Both are put
right from the characters' positions.
"""

import re
import unicodedata
from ctypes import c_double, c_uint
from itertools import groupby
from typing import Any, NamedTuple

import pypdfium2
from bidi import get_display
from pypdfium2 import raw

from .office import from_symbol_font
from .outline import Outline, raised
from .text import ENCRYPTED, SCANNED, Unreadable

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_LIGATURES = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]")
_VOWEL_MARKS = {c for c in map(chr, range(0x591, 0x900)) if unicodedata.combining(c)}
_SPACE = 0.15  # A gap of this share of the font's size divides two words.


class _Character(NamedTuple):
    text: str
    x: float  # x and y are its origin, on the baseline
    y: float
    left: float
    right: float
    size: float  # 0 for a space or a line break, and for text that is not level


def read(data: bytes, outline: Outline) -> None:
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        locked = re.search("password|security", str(error), re.I)
        raise Unreadable(ENCRYPTED if locked else "it is damaged, cut short or not a PDF: get a new copy") from error
    size = 0
    for number, page in enumerate(document, 1):
        _remove_hidden_text(page)
        text = "\n".join(map(_write_line, _lines(_characters(page.get_textpage(), outline))))
        # PDFium leaves one of these marks in a word that is hyphenated across lines.
        text = _LIGATURES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), re.sub("[\x02\ufffe]", "", text))
        outline.check_size(size := size + len(text))
        outline.add(f"page {number}", text)
        if not text.strip():
            outline.warn("these pages have no text, and need OCR if they are scanned", number)
        page.close()
    if outline.is_empty():
        raise Unreadable(SCANNED)


def _remove_hidden_text(page: Any) -> None:
    """Remove text that is off the page, or is white or unpainted with nothing behind it. OCR's is over a picture."""

    def is_blank(item: Any) -> bool:
        if item.type == raw.FPDF_PAGEOBJ_TEXT and (mode := raw.FPDFTextObj_GetTextRenderMode(item)) != 0:
            return bool(mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE)
        red, green, blue, alpha = (c_uint() for _ in range(4))
        plain = item.type in (raw.FPDF_PAGEOBJ_TEXT, raw.FPDF_PAGEOBJ_PATH)
        filled = plain and raw.FPDFPageObj_GetFillColor(item, red, green, blue, alpha)
        return bool(filled) and red.value == green.value == blue.value == 255

    def overlap(a: Any, b: Any) -> bool:
        return bool(a[0] <= b[2] and b[0] <= a[2] and a[1] <= b[3] and b[1] <= a[3])

    items, paper = list(page.get_objects(max_depth=1)), page.get_bbox()
    painted = [item.get_bounds() for item in items if item.type != raw.FPDF_PAGEOBJ_TEXT and not is_blank(item)]
    for item in items:
        if item.type == raw.FPDF_PAGEOBJ_TEXT:
            box = item.get_bounds()
            if not overlap(box, paper) or is_blank(item) and not any(overlap(box, other) for other in painted):
                page.remove_obj(item)


def _characters(page: Any, outline: Outline) -> list[_Character]:
    characters, x, y, matrix, box, handle = [], c_double(), c_double(), raw.FS_MATRIX(), raw.FS_RECTF(), page.raw
    for i in range(raw.FPDFText_CountChars(handle)):
        text, size = chr(min(raw.FPDFText_GetUnicode(handle, i), 0x10FFFF)), 0.0
        if text not in " \r\n":
            raw.FPDFText_GetCharOrigin(handle, i, x, y)
            raw.FPDFText_GetLooseCharBox(handle, i, box)
            raw.FPDFText_GetMatrix(handle, i, matrix)
            size = raw.FPDFText_GetFontSize(handle, i) * abs(matrix.d) * (abs(matrix.b) < 0.01 * matrix.a)
        if "\uf020" <= text <= "\uf0ff":
            font = page.get_textobj(i).get_font().get_base_name()
            text = from_symbol_font(text, next((name for name in ("Symbol", "Wingdings") if name in font), None))
        characters.append(_Character(text, x.value, y.value, box.left, box.right, size))
    marks: dict[tuple[float, float], list[float]] = {}
    for c in characters:
        if c.text in _VOWEL_MARKS:  # Its position does not say whose it is.
            outline.skip("the vowel marks of Arabic or Hebrew")
            marks.setdefault((c.x, c.y), []).extend((c.left, c.right))
    # Marks that share a glyph with their letter have parts of its box.
    boxes = ((c, [c.left, c.right, *marks.get((c.x, c.y), ())]) for c in characters if c.text not in _VOWEL_MARKS)
    return [c._replace(left=min(edges), right=max(edges)) for c, edges in boxes] if marks else characters


def _is_raised(small: _Character, base: _Character) -> bool:
    return 0 < small.size < 0.9 * base.size and 0.15 < (small.y - base.y) / base.size < 0.7


def _lines(characters: list[_Character]) -> list[list[_Character]]:
    """Divide characters at PDFium's line breaks, except for those between parts of a line that touch."""
    lines: list[list[_Character]] = []
    before: list[_Character] = []
    for line in (list(group) for is_break, group in groupby(characters, lambda c: c.text in "\r\n") if not is_break):
        if placed := [c for c in line if c.size]:
            last, first = (before or placed)[-1], placed[0]
            size, gap = max(last.size, first.size), first.left - last.right
            if before and _RIGHT_TO_LEFT.match(first.text) and abs(first.y - last.y) < 0.1 * size:
                gap = min(abs(a.x - b.x) for a in before for b in placed) - size
            elif not (_is_raised(first, last) or _is_raised(last, first)):
                gap = size
            if abs(gap) < size:
                spaced = gap > _SPACE * size and line[0] is first
                line = lines.pop() + [last._replace(text=" ", size=0)] * spaced + line
        lines.append(line)
        before = placed
    return lines


def _write_line(line: list[_Character]) -> str:
    placed = [c for c in line if c.size]
    if any(_RIGHT_TO_LEFT.match(c.text) for c in placed):
        text = _logical_order(placed)
    else:
        # Most of a line is ordinary text, or else its superscripts are the smaller part.
        base = sorted(placed, key=lambda c: (c.size, -c.y))[len(placed) * 3 // 4] if placed else line[0]
        runs = ((high, "".join(c.text for c in run)) for high, run in groupby(line, lambda c: _is_raised(c, base)))
        text = "".join(raised(run) if high else run for high, run in runs)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # PDFium gives halves of some characters.


def _logical_order(line: list[_Character]) -> str:
    """Put a line's characters from left to right, as they are drawn, and undo the bidirectional algorithm."""
    drawn, edge = "", min(c.left for c in line)
    # The letters of a ligature share a position. Once this order is reversed, an alef follows its lam.
    for c in sorted(line[::-1], key=lambda c: (c.x, c.text not in "اأإآ")):
        drawn += " " * (c.left - edge > _SPACE * c.size) + c.text
        edge = max(edge, c.right)
    mostly = 2 * len(_RIGHT_TO_LEFT.findall(drawn)) > sum(map(str.isalpha, drawn))
    direction = "R" if mostly or _RIGHT_TO_LEFT.match(drawn[-1]) and _RIGHT_TO_LEFT.search(drawn[:2]) else "L"
    text = str(get_display(drawn.encode("utf-16", "surrogatepass").decode("utf-16", "replace"), base_dir=direction))
    # A file may name a mirrored bracket by its shape or by its meaning.
    return text.translate(str.maketrans("()[]", ")(][")) if re.match(r"[^(\[]*[)\]].*[(\[]", text) else text
