"""Reads a PowerPoint file, in one section for each slide that is shown, with its tables and its speaker's notes."""

from itertools import groupby

import pptx

from .numbering import numeral
from .office import Element, equation, from_symbol_font, pack, unpack
from .outline import Outline, lowered, one_line, raised
from .text import SCANNED, Unreadable

_SCHEMES = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}


def read(data: bytes, outline: Outline) -> None:
    for number, slide in enumerate(pptx.Presentation(pack(unpack(data, outline, "ppt/", "presentation"))).slides, 1):
        if slide.element.get("show") in ("0", "false"):
            continue
        blocks = _blocks(slide.shapes.element)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder) is not None:
            blocks += ["Notes: " + text for text in _blocks(notes.element)]
        if not blocks:
            outline.warn("these slides have no text", number)
        title = slide.shapes.title is not None and one_line(" ".join(_blocks(slide.shapes.title.element)))
        outline.add(f"slide {number}" + (f" › {title}" if title else ""), "\n\n".join(blocks))
    if outline.is_empty() and b"ppt/media/" in data:
        raise Unreadable(SCANNED)


def _blocks(e: Element) -> list[str]:
    """Return the text of each shape or table in an element."""
    if any(names.get("hidden") in ("1", "true") for names in e.findall("{*}*/{*}cNvPr")) or e.tag.endswith("}Fallback"):
        return []
    if e.tag.endswith("}txBody"):
        return [text] if (text := _paragraphs(e)).strip() else []
    if not e.tag.endswith("}tbl"):
        return [block for child in e.iterchildren("{*}*") for block in _blocks(child)]
    rows: list[list[str]] = [[]]
    for row in e.findall("{*}tr"):
        rows.append(cells := list[str]())
        for cell in row.findall("{*}tc"):  # A merged cell is repeated in each place that it covers.
            merged = cells[-1:] if cell.get("hMerge") in ("1", "true") else []
            merged = rows[-2][len(cells) :][:1] if cell.get("vMerge") in ("1", "true") else merged
            cells += merged or [one_line(" ".join(_blocks(cell)))]
    return ["\n".join(" | ".join(cells) + " |" for cells in rows[1:])]


def _baseline(run: Element) -> float:
    return next((float(style.get("baseline", "0").rstrip("%")) for style in run.findall("{*}rPr")), 0)


def _run_text(run: Element) -> str:
    if run.tag.endswith("}m"):
        return equation(run)
    text = run.findtext("{*}t", "\n" if run.tag.endswith("}br") else "")
    for font in run.findall("{*}rPr/{*}latin"):
        text = from_symbol_font(text, font.get("typeface"))
    for font in run.findall("{*}rPr/{*}sym"):  # This font draws only the private characters.
        text = "".join(from_symbol_font(c, font.get("typeface")) if c >= "\uf000" else c for c in text)
    return str(text)


def _paragraphs(body: Element) -> str:
    lines: list[str] = []
    counts: dict[int, int] = {}  # the latest number at each depth
    for paragraph in body.findall("{*}p"):
        line = ""
        for baseline, runs in groupby(paragraph.iter("{*}r", "{*}fld", "{*}br", "{*}m"), _baseline):
            text = "".join(_run_text(run) for run in runs if not list(run.iterancestors("{*}m", "{*}Fallback")))
            line += raised(text) if baseline > 0 else lowered(line, text) if baseline < 0 else text
        depth = next((int(style.get("lvl", 0)) for style in paragraph.findall("{*}pPr")), 0)
        automatic = paragraph.find("{*}pPr/{*}buAutoNum")
        if line.strip():
            counts = {d: n for d, n in counts.items() if d < depth + (automatic is not None)}
            if automatic is not None:
                counts[depth] = counts.get(depth, int(automatic.get("startAt", 1)) - 1) + 1
                scheme = automatic.get("type")
                form = "({}) " if "ParenBoth" in scheme else "{}) " if "ParenR" in scheme else "{}. "
                line = form.format(numeral(counts[depth], _SCHEMES.get(scheme[:7], "1"))) + line
        lines.append(line)
    return "\n".join(lines)
