"""Collects a document's text in sections, each labelled with its place: a path of headings, a page or some rows."""

import re
from collections.abc import Iterator
from typing import Any

from .text import Unreadable, decode

_LABEL = 160  # The server cuts a title or a place to this length.
# A section is sent in windows, since the server holds one line of the reply at a time.
_WINDOW = re.compile(r".{1,65536}\Z|.{32768,65536}(?=\n\n)|.{32768,65536}(?=\s)|.{1,65536}", re.S)
_NO_CHARACTER = re.compile("[\ue000-\uf8ff\ufffd]")


def one_line(text: str) -> str:
    return " ".join(text.split())


def raised(text: str) -> str:
    """Mark a superscript, or 10⁴ would read as 104. The ending of an ordinal needs no mark."""
    if not (bare := text.strip()) or re.fullmatch("st|nd|rd|th|e|er|re|ème|[ºª°®™*†‡]+", bare):
        return text
    return text.replace(bare, "^" + (bare if re.fullmatch(r"[-−+]?\w+", bare) else f"({bare})"))


def lowered(before: str, text: str) -> str:
    """Mark a subscript that would otherwise join a number. H₂O is searched for as H2O."""
    return "_" + text if before[-1:].isdigit() and text[:1].isdigit() else text


class Outline:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.title = ""
        self._sections: list[tuple[str, str]] = []
        self._warnings: dict[str, dict[str, None]] = {}
        self._path: dict[int, str] = {}  # the current heading at each level
        self._body: list[str] = []
        self._size = 0

    def check_size(self, size: int) -> None:
        if size > self.limit:
            shown = f"{self.limit / 2**20:.1f} MiB" if self.limit >= 2**20 else f"{self.limit} bytes"
            raise Unreadable(f"it unpacks to more than the limit of {shown} (SANDCHAIN_MAX_DOCUMENT): split it")

    def decode(self, data: bytes) -> str:
        text, encoding, doubtful = decode(data)
        if doubtful:
            self.warn("it is not UTF-8, and its encoding was guessed; if letters are wrong, save it as UTF-8", encoding)
        return text

    def warn(self, problem: str, instance: object) -> None:
        self._warnings.setdefault(problem, {})[str(instance)] = None

    def skip(self, what: str) -> None:
        self.warn("these were not read", what)

    def add(self, place: str, text: str) -> None:
        """Add a whole section. Text may outgrow the file, as when each row of a table repeats the columns' names."""
        self._size += len(text)
        self.check_size(self._size // 4)
        if unknown := _NO_CHARACTER.search(text):
            self.warn("some symbols have no Unicode character, such as", f"U+{ord(unknown[0]):04X}")
        self._sections.append((place[: 2 * _LABEL], text))

    def write(self, text: str) -> None:
        """Add text under the latest heading."""
        self._body.append(text)

    def heading(self, level: int, text: str) -> None:
        """Open a section. A heading of level 1 that comes before any other is the title."""
        if text := one_line(text):
            self._end_section(level)
            if level == 1 and not self._path:
                self.title = text
            self._path = {above: heading for above, heading in self._path.items() if above < level} | {level: text}
            if len(text) > _LABEL:
                self.write(text + "\n")  # A paragraph in a heading's style is too long to survive as a place.

    def _end_section(self, next_level: int) -> None:
        text, self._body = "".join(self._body), []
        if not text.strip() and self._path and next_level <= max(self._path):
            text = self._path[max(self._path)]  # A heading with nothing under it is kept as text.
        self.add(" › ".join(heading for heading in self._path.values() if heading != self.title), text)

    def is_empty(self) -> bool:
        return not (self._path or "".join(self._body).strip() or any(text.strip() for _, text in self._sections))

    def reply(self) -> Iterator[dict[str, Any]]:
        self._end_section(0)
        warnings = (f"{problem}: {', '.join(list(found)[:20])}" for problem, found in self._warnings.items())
        header = {"title": self.title[: 2 * _LABEL], "warning": "; ".join(warnings)[:1000]}
        windows = ({"place": place, "text": part} for place, text in self._sections for part in _WINDOW.findall(text))
        return (line for lines in ([header], windows) for line in lines)
