"""Works out the automatic numbers of clauses and list items, which a file does not hold as text."""

import re

from .office import Element
from .outline import Outline

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5}
_ALPHABETS = {"a": "abcdefghijklmnopqrstuvwxyz", "а": "абвгдежзиклмнопрстуфхцчшщыэюя"}
# Word's formats, each with how it writes the number 1.
_WORD_FORMATS = {"decimal": "1", "decimalZero": "01", "lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i"}
_WORD_FORMATS |= {"upperRoman": "I", "russianLower": "а", "russianUpper": "А", "none": "", "bullet": ""}


def numeral(n: int, one: str) -> str:
    """Write n in the style whose first number is `one`: 1, 01, a, A, i or I."""
    if not 0 < n < 4000 or one.lower() not in ("i", *_ALPHABETS):
        return one and str(n).zfill(len(one))
    text = ""
    if letters := _ALPHABETS.get(one.lower()):
        text = letters[(n - 1) % len(letters)] * ((n - 1) // len(letters) + 1)
    else:
        for symbol, worth in (_ROMAN | {"iv": 4, "i": 1}).items():
            text, n = text + symbol * (n // worth), n % worth
    return text.upper() if one.isupper() else text


def value(element: Element, path: str, default: str = "") -> str:
    """Return the w:val of the element at a path such as "numPr/numId". An element that has none is a switch."""
    found = None if element is None else element.find(W + path.replace("/", "/" + W))
    return default if found is None else str(found.get(W + "val", "1"))


class WordLists:
    """Counts the paragraphs of a Word file's lists, in the order in which it is asked."""

    def __init__(self, numbering: Element, outline: Outline) -> None:
        self._outline = outline
        self._lists = {e.get(W + "numId"): e for e in numbering.iter(W + "num")}
        self._definitions = {e.get(W + "abstractNumId"): e for e in numbering.iter(W + "abstractNum")}
        linked = {value(e, "styleLink"): e for e in self._definitions.values() if value(e, "styleLink")}
        self._definitions = {key: linked.get(value(e, "numStyleLink"), e) for key, e in self._definitions.items()}
        self._counts: dict[Element, dict[int, int]] = {}  # Lists with one definition go on from each other.
        self._restarted: set[tuple[str, int]] = set()

    def next(self, list_id: str, depth_given: str, style: str) -> str:
        own = self._lists.get(list_id)
        if own is None or (definition := self._definitions.get(value(own, "abstractNumId"))) is None:
            return ""
        levels = {int(e.get(W + "ilvl", 0)): e for source in (definition, own) for e in source.iter(W + "lvl")}
        depth = int(depth_given or next((i for i, e in levels.items() if style and value(e, "pStyle") == style), 0))
        counts, level = self._counts.setdefault(definition, {}), levels.get(depth)
        for i in range(depth + 1):
            restart = value(own.find(f"{W}lvlOverride[@{W}ilvl='{i}']"), "startOverride")
            if i not in counts or i == depth and restart and (list_id, i) not in self._restarted:
                counts[i] = int(restart or value(levels.get(i), "start", "0"))
            elif i == depth:
                counts[i] += 1
        self._restarted.add((list_id, depth))
        for i in [i for i in counts if i > depth and depth < int(value(levels.get(i), "lvlRestart", str(i)))]:
            del counts[i]

        def number(placeholder: re.Match[str]) -> str:
            i = int(placeholder[1]) - 1
            form = "decimal" if value(level, "isLgl") in ("1", "true") else value(levels.get(i), "numFmt", "decimal")
            if form not in _WORD_FORMATS:
                self._outline.warn("numbers in these formats are given as digits", form)
            return numeral(counts.get(i, 1), _WORD_FORMATS.get(form, "1"))

        return "" if value(level, "numFmt") == "bullet" else re.sub(r"%(\d)", number, value(level, "lvlText"))
