"""Reads a Word file: Mammoth turns it into HTML, which is then read as a page.

Mammoth drops equations, ruby, clause numbers and inserted files, and shows hidden text. So the file's XML is first
rewritten to hold what a reader sees, as ordinary runs of text.
"""

import email
import html
import posixpath
import re
from collections.abc import Iterator

import mammoth
from lxml import etree

from . import page
from .numbering import W, WordLists, value
from .office import Element, equation, from_symbol_font, pack, unpack
from .outline import Outline
from .text import SCANNED, Unreadable

_STYLE_MAP = "p.Title => h1:fresh\n" + "".join(f"p.Level{n} => h{n + 1}:fresh\n" for n in range(1, 6))
_STRICT, _USUAL = b"http://purl.oclc.org/ooxml/wordprocessingml/main", W[1:-1].encode()
_UNSEEN = ("rt", "rubyPr", "moveFrom", "pPrChange", "rPrChange", "commentReference")
_KEPT_FORMATS = {"vertAlign": "vertAlign", "strike": "strike", "dstrike": "strike"}
_OFF = ("", "0", "false", "off")


def read(data: bytes, outline: Outline) -> None:
    page.write(_to_html(data, outline), outline)
    if outline.is_empty() and b"word/media/" in data:
        raise Unreadable(SCANNED)


def _to_html(data: bytes, outline: Outline) -> str:
    parts = unpack(data, outline, "word/", "Word document")
    rewriter = _Rewriter(parts, outline)
    for name in parts:
        if re.fullmatch(r"word/(document\d*|footnotes|endnotes)\.xml", name, re.I):
            parts[name] = rewriter.rewrite(name)
    for name in ("word/styles.xml", "word/numbering.xml", "word/comments.xml"):
        parts.pop(name, None)  # All that they say has been applied.
    result = mammoth.convert_to_html(pack(parts), style_map=_STYLE_MAP, include_embedded_style_map=False)
    for message in result.messages:
        if lost := re.search(r"ignored: (w:(?!perm|custom|tblPrEx|move|\w*[sS]eparator)\w+|char .*)", message.message):
            outline.skip(lost[1])
    text = re.sub(r'<a href="#\w+note-ref-[^"]*">↑</a>|(?<=">)\[(\d+)\](?=</a></sup>)', r"\1", result.value)
    text = re.sub(r'(?=<ol><li id="(foot|end)note-)', "<h2>Notes</h2>", text)
    return re.sub("<p>\ufdd0(\\d+)</p>", lambda mark: rewriter.inserted[int(mark[1])], text)


def _element(tag: str, *children: Element, text: str | None = None, val: str = "") -> Element:
    element = etree.Element(W + tag, {W + "val": val} if val else {})
    element.extend(children)
    element.text = text
    return element


def _run(text: str) -> Element:
    return _element("r", _element("t", text=text))


class _Rewriter:
    def __init__(self, parts: dict[str, bytes], outline: Outline) -> None:
        self._parts, self._outline = parts, outline
        self._styles = {e.get(W + "styleId"): e for e in self._parse("word/styles.xml").iter(W + "style")}
        self._lists = WordLists(self._parse("word/numbering.xml"), outline)
        self.inserted: list[str] = []  # the HTML of each inserted file, which a marked paragraph stands for

    def _parse(self, name: str) -> Element:
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, huge_tree=True)
        return etree.fromstring(self._parts.get(name, b"<none/>").replace(_STRICT, _USUAL), parser)

    def _inherited(self, style_id: str) -> Iterator[Element]:
        for _ in range(20):  # Styles may be based on each other in a circle.
            if (style := self._styles.get(style_id)) is None:
                return
            yield style
            style_id = value(style, "basedOn")

    def rewrite(self, name: str) -> bytes:
        root = self._parse(name)
        for versions in list(root.iter("{*}AlternateContent")):  # the same thing, for newer and older programs
            versions[:] = versions[-1:]
        for row in root.findall(f".//{W}trPr/{W}del/../.."):
            row.getparent().remove(row)
        etree.strip_elements(root, *(W + tag for tag in _UNSEEN))
        for box in list(root.iter(W + "txbxContent"))[::-1]:
            for block in box[::-1]:
                next(box.iterancestors(W + "p")).addnext(block)
        for formula in root.xpath("//*[local-name()='oMath']"):
            formula.getparent().replace(formula, _run(equation(formula)))
        etree.strip_elements(root, W + "drawing", W + "pict", W + "object", "{*}oMathParaPr")
        wrappers = (W + tag for tag in ("ruby", "rubyBase", "fldSimple", "bdo", "dir"))
        etree.strip_tags(root, "{*}AlternateContent", "{*}Choice", "{*}Fallback", "{*}oMathPara", *wrappers)
        for gap in root.iter(W + "cr", W + "br", W + "ptab"):
            gap.tag = W + "tab"
        for paragraph in list(root.iter(W + "p")):
            self._rewrite_paragraph(paragraph)
        for chunk in list(root.iter(W + "altChunk")):
            chunk.getparent().replace(chunk, _element("p", _run(f"\ufdd0{len(self.inserted)}")))
            self.inserted.append(self._inserted_file(name, chunk))
        return bytes(etree.tostring(root, encoding="utf-8"))

    def _rewrite_paragraph(self, paragraph: Element) -> None:
        style_id = value(paragraph, "pPr/pStyle")
        styles = list(self._inherited(style_id))

        def setting(path: str, *sources: Element) -> str:
            return next(filter(None, (value(source, path) for source in (*sources, *styles))), "")

        for run in list(paragraph.iter(W + "r")):
            sources = (run, *self._inherited(value(run, "rPr/rStyle")))
            if setting("rPr/vanish", *sources) not in _OFF:
                run.clear()
            fonts = (found.get(W + "ascii") for s in (*sources, *styles) for found in s.iterfind(f"{W}rPr/{W}rFonts"))
            font = next(filter(None, fonts), None)
            for text in run.iterfind(W + "t"):
                text.text = from_symbol_font(text.text or "", font)
            # Mammoth raises a note's mark itself, and is much quicker without the formats that do not matter here.
            paths = _KEPT_FORMATS if run.find(W + "t") is not None else {}
            kept = [_element(tag, val=val) for path, tag in paths.items() if (val := setting("rPr/" + path, *sources))]
            run[:] = [_element("rPr", *kept)] * bool(kept) + [child for child in run if child.tag != W + "rPr"]
        if value(paragraph, "pPr/rPr/del"):
            return  # Mammoth joins what is left of it to the next paragraph.
        hidden = setting("pPr/rPr/vanish", paragraph) or setting("rPr/vanish")
        if hidden in _OFF or paragraph.find(f".//{W}t") is not None:
            list_id, depth = setting("pPr/numPr/numId", paragraph), setting("pPr/numPr/ilvl", paragraph)
            if number := self._lists.next(list_id, depth, style_id):
                paragraph.insert(0, _run(number + " "))
        # Headings are found by their style's name, since ids are in the author's language.
        names = [*(value(style, "name") for style in styles), style_id]
        heading = next(filter(None, (re.fullmatch(r"title|heading ?([1-5])", name, re.I) for name in names)), None)
        etree.strip_elements(paragraph, W + "pPr")
        if heading and paragraph.getparent().tag != W + "tc":
            level = f"Level{heading[1]}" if heading[1] else "Title"
            paragraph.insert(0, _element("pPr", _element("pStyle", val=level)))

    def _inserted_file(self, name: str, chunk: Element) -> str:
        links = self._parse(f"word/_rels/{posixpath.basename(name)}.rels")
        target = next((link.get("Target") for link in links if link.get("Id") in chunk.values()), "")
        data = self._parts.get(posixpath.normpath(posixpath.join("word", target)).lstrip("/"), b"")
        match posixpath.splitext(target)[1].lower() if data else "":
            case ".docx":
                return _to_html(data, self._outline)
            case ".html" | ".htm" | ".xhtml":
                return self._outline.decode(data)
            case ".txt":
                return f"<pre>{html.escape(self._outline.decode(data))}</pre>"
            case ".mht" | ".mhtml":
                pages = (p for p in email.message_from_bytes(data).walk() if p.get_content_type() == "text/html")
                return "".join(self._outline.decode(p.get_payload(decode=True)) for p in pages)  # type: ignore[arg-type]
        self._outline.skip(f"the inserted file {target}")
        return ""
