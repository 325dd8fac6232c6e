"""Classifies the values in a table's cells, and detects how its numbers and dates are written."""

import re
from functools import cache

# pandas knows the first spellings of no value, and must be told the others.
_PANDAS_MISSING = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>"}
OTHER_MISSING = {"-", "--", "–", "—", "?", ".", "..", "...", "n.a.", "na", "#DIV/0!", "#VALUE!", "#REF!"}

_SIGN, _LETTER = "[$¢-¥֏؋৳฿៛₠-⃀﷼＄￠￡￥￦]", r"[^\W\d_]"
# This also matches numbers with signs, brackets, currencies and units, which pandas leaves as text.
_NUMBER = re.compile(
    rf"[-+−(]*({_SIGN}|[A-Z]{{3}} )?\s?[-−]?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+|%|{_SIGN}|\s{_LETTER}{{1,3}})?[-)]?$"
)
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}-\d\d$|\d\d?[-/.]\d\d?[-/.]\d{2,4}($| \d)|\d\d?:\d\d(:\d\d)?$|"
    rf"\d\d?[- ]{_LETTER}{{3,9}}[- ]\d{{2,4}}$|{_LETTER}{{3,9}} \d\d?, \d{{4}}$"
)
COMMA_DECIMAL = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?$", re.ASCII)
_POINT_DECIMAL = re.compile(r"[-+]?(\d*|[1-9]\d{0,2}([, ']\d{2,3})*[, ']\d{3})(\.\d*)?([eE][-+]?\d+)?$", re.ASCII)
_ACCOUNTING_MINUS = r"^\((.*)\)$|^(.+)-$|^−(.*)$"


def quote(text: str) -> str:
    """Return a Python string literal, which cannot be mistaken for a line of a prompt."""
    return '"' + "".join("\\" + c if c in '"\\' else c if c.isprintable() else ascii(c)[1:-1] for c in text) + '"'


@cache
def kind_of(cell: str) -> str:
    if cell in _PANDAS_MISSING or cell in OTHER_MISSING:
        return "missing"
    return "date" if _DATE.match(cell) else "number" if _NUMBER.match(cell) else "words"


def _plain(number: str) -> str:
    """Remove an accounting format: currency signs, special spaces, and brackets or a trailing sign for a minus."""
    bare = re.sub(rf"{_SIGN}|[\xa0\u202f\u2009’]|\b(USD|EUR|GBP|CHF)\b", "", number).strip()
    return re.sub(_ACCOUNTING_MINUS, r"-\1\2\3", bare)


class Notation:
    """How a table writes numbers, judged by those that can be read in only one way, or else by `likely_comma`."""

    def __init__(self, values: list[str], likely_comma: bool) -> None:
        numbers = [_plain(value) for value in values]
        readings = [(bool(COMMA_DECIMAL.match(n)), bool(_POINT_DECIMAL.match(n))) for n in numbers]
        commas, points = readings.count((True, False)), readings.count((False, True))
        either = ["", *(n for n, fits in zip(numbers, readings, strict=True) if all(fits) and set(n) & set(".,"))][-1]
        # `ambiguous` is a value, such as 1,234, whose mark could be for decimals or for thousands.
        self.comma, self.ambiguous = commas > points, ""
        if commas + points == 0 and ("," in either or likely_comma):
            self.comma, self.ambiguous = likely_comma and "," in either, either
        self.pattern = COMMA_DECIMAL if self.comma else _POINT_DECIMAL
        marks = ". '" if self.comma else ", '"
        self.thousands = ["", *(c for n in numbers if self.pattern.match(n) for c in n[::-1] if c in marks)][-1]

    def cleanup(self, column: str, values: list[str]) -> str:
        """Return the method that converts accounting numbers, or "" if one is no number, or currencies are mixed."""
        values = [value for value in values if kind_of(value) != "missing"]
        currencies = {found[0] for value in values if (found := re.search(rf"{_SIGN}|[A-Z]{{3}}", value))}
        if len(currencies) > 1 or not all(self.pattern.match(n) and "e" not in n.lower() for n in map(_plain, values)):
            return ""
        steps = rf'.replace(r"[^\d{"," if self.comma else "."}()−-]", "", regex=True)'
        steps += '.replace(",", ".", regex=True)' * self.comma
        if any(re.search("[(−]|-$", value) for value in values):
            steps += rf'.replace(r"{_ACCOUNTING_MINUS}", r"-\1\2\3", regex=True)'
        return f'.assign(**{{{column}: lambda d: pd.to_numeric(d[{column}]{steps}, errors="coerce")}})'


def date_order(dates: list[str]) -> str:
    """Say what to tell pandas about dates such as 01/02/2024, or "" if there are none."""
    advice = ""
    for date in dates:
        if parts := re.match(r"(\d\d?)([-/.])(\d\d?)[-/.]\d{2,4}\b", date):
            if int(parts[1]) > 12 or parts[2] == "." and int(parts[3]) <= 12:
                return "has the day first: use pd.to_datetime(..., dayfirst=True)"
            if int(parts[3]) > 12:
                return "has the month first"
            advice = f"may have the day or the month first, as in {quote(date)}: say which you assume"
    return advice
