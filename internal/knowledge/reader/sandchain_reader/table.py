"""Finds the table in a CSV file or a sheet: its separator, the lines above it, its header, and a total below."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from .outline import Outline, one_line
from .values import COMMA_DECIMAL, kind_of

SAMPLE_ROWS, MAX_COLUMNS = 200, 200
_SEP_LINE = re.compile(r'"?sep=([\t;|,:^~])"?\n', re.I)  # how a file tells Excel its separator
_TOTAL = "(?i)((grand |sub)?totals?( général)?|totale|totaal|sum|summe|suma|gesamt(summe)?|итого|合計|合计|总计):?"
csv.field_size_limit(1 << 30)


class Row(NamedTuple):
    number: int  # what a person calls the row
    offset: int  # what pandas calls it in skiprows
    cells: list[str]
    numeric: frozenset[int] = frozenset()  # the cells that a sheet stores as numbers

    def cell(self, column: int) -> str:
        return self.cells[column].strip() if column < len(self.cells) else ""

    def first_value(self) -> str:
        return next(filter(None, map(str.strip, self.cells)), "")

    def is_comment(self) -> bool:
        return self.first_value().endswith(":") or self.first_value().startswith("# ")


class Delimited:
    """A text with separated values. `agreement` is the share of its first lines with the usual number of fields."""

    def __init__(self, text: str) -> None:
        self._text, head = text, text[: 128 << 10]
        # A comma comes last, as the likeliest to be there for another reason.
        self.separator, self.agreement = max(((s, _agreement(head, s)) for s in "\t;|,"), key=lambda pair: pair[1])
        name, _, rest = head.partition("\n")
        one_number_column = not set(name) & set("\t;|,") and all(map(COMMA_DECIMAL.match, rest.split()[:SAMPLE_ROWS]))
        if declared := _SEP_LINE.match(head):
            self.separator, self.agreement = declared[1], 1.0
        elif one_number_column or not self.agreement:
            unsplit = (s for s in ",;\t" if all(len(r) < 2 for r in csv.reader(io.StringIO(head), delimiter=s)))
            self.separator, self.agreement = next(unsplit, ","), 0.0
        start = head[: 16 << 10]
        self.padded = self.separator != "\t" and start.count(self.separator + " ") > 0.7 * start.count(self.separator)

    def __iter__(self) -> Iterator[Row]:
        reader, line = csv.reader(io.StringIO(self._text), delimiter=self.separator, skipinitialspace=self.padded), 1
        for offset, cells in enumerate(reader):
            # pandas passes over a line of spaces as it does an empty one.
            if (len(cells) > 1 or "".join(cells).strip()) and (offset or not _SEP_LINE.match(self._text)):
                yield Row(line, offset, cells)
            line = reader.line_num + 1


def _agreement(text: str, separator: str) -> float:
    records = filter(None, csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=separator != "\t"))
    widths = [len(record) for record in islice(records, SAMPLE_ROWS)]
    most = max(Counter(width for width in widths if width > 1).values(), default=0)
    later = widths[len(widths) // 2 :]  # Title lines may outnumber the rows of a short table.
    if not most or 2 * later.count(1) > len(later) or most == 1 and widths[0] == 1:
        return 0
    return most / len(widths)


class Layout:
    """The parts of a table, judged from its first rows. `units` is a second row of words, under the header."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self.sample: list[Row] = []
        # `last_gap` is the offset of the last row that has cells but no values, which pandas reads as a row of NaN.
        self.count, self.last_gap, self.wide, self.last = 0, 0, False, Row(0, 0, [])
        for row in rows:
            if not row.first_value():
                self.last_gap = row.offset
                continue
            self.count, self.last, self.wide = self.count + 1, row, self.wide or len(row.cells) > MAX_COLUMNS
            if self.count <= SAMPLE_ROWS:
                self.sample.append(row._replace(cells=[clip(cell, 120) for cell in row.cells[:MAX_COLUMNS]]))
        # `_used` lists the columns that hold data, and `kinds` those of them that hold numbers or dates.
        self._used: list[int] = []
        self.kinds: dict[int, str] = {}
        for column in range(max((len(row.cells) for row in self.sample), default=0)):
            seen = Counter(kind_of(row.cell(column)) for row in self.sample[len(self.sample) // 2 :])
            if filled := seen.total() - seen["missing"]:
                self._used.append(column)
                if 2 * seen[kind := max(("number", "date"), key=seen.__getitem__)] > filled:
                    self.kinds[column] = kind
        at, found = self._find_header()
        self.above, self.body = self.sample[:at], self.sample[at:]
        self.header = self.body.pop(0) if found and self.body else None
        self.units = self.body.pop(0) if found and len(self.body) > 2 and self._is_units(self.body[0]) else None
        self.total = len(self.body) > 1 and bool(re.fullmatch(_TOTAL, self.last.first_value()))

    def _filled(self, row: Row) -> int:
        """Count the data columns in which a row has a value. An index column often has no name, and counts too."""
        filled = sum(bool(row.cell(column)) for column in self._used)
        return filled + (0 < filled == len(self._used) - 1 and not row.cell(self._used[0]))

    def _fits(self, row: Row) -> tuple[int, int]:
        """Count a row's values that are of their column's kind, and those that are of another."""
        fits = [kind == wanted for c, wanted in self.kinds.items() if (kind := kind_of(row.cell(c))) != "missing"]
        return fits.count(True), fits.count(False)

    def _is_data(self, row: Row) -> bool:
        fits, misfits = self._fits(row)
        return fits > misfits and 2 * self._filled(row) > len(self._used) and not row.is_comment()

    def _is_units(self, row: Row) -> bool:
        fits, misfits = self._fits(row)
        bracketed = bool(set("".join(row.cells)) & set("(["))
        return fits == 0 < misfits and (misfits > 1 or self._filled(row) < len(self._used) or bracketed)

    def _years(self, row: Row) -> int:
        return sum(bool(re.fullmatch(r"(19|20)\d\d", row.cell(column))) for column in self.kinds)

    def _find_header(self) -> tuple[int, bool]:
        """Find the row above the data that names the most columns or, if there is none, the first row of data."""
        at, best, rows = 0, 0, self.sample[:40]
        for i, row in enumerate(rows):
            below = self.sample[i + 1] if i + 1 < len(self.sample) else None
            gap, (fits, misfits) = below is not None and below.offset > row.offset + 1, self._fits(row)
            # A header such as "country, 2023, 2024" looks like data.
            if not (below and 1 < fits == self._years(row) > 2 * self._years(below)):
                if self._is_data(row) and (not below or self._is_data(below) and not gap):
                    break
                if self.kinds and (fits > misfits or not misfits):
                    continue
            # Between rows with as many names, prefer one that is not a comment and is not followed by an empty row.
            if (score := 2 * self._filled(row) - (row.is_comment() or gap and bool(self.kinds))) > best:
                at, best = i, score
            # Among rows of words nothing marks where the data starts, so a nearly full row ends the search.
            if not self.kinds and not row.is_comment() and 4 * self._filled(row) >= 3 * len(self._used):
                break
        if not self.kinds or best > len(self._used):
            return at, True
        return next((i for i, row in enumerate(rows) if self._is_data(row)), 0), False


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "…"


def add_records(outline: Outline, rows: Iterable[Row], sheet: str = "") -> None:
    """Add a table as sections of a few rows. Each value has its column's name, so that a row makes sense alone."""
    layout, filled = Layout(islice(rows, 10 * SAMPLE_ROWS)), (row for row in rows if row.first_value())
    above = [one_line(" ".join(next(filled).cells)) for _ in layout.above]
    names = [one_line(name) for name in next(filled).cells] if layout.header else []
    if layout.units and len(set(filter(None, names))) < len(list(filter(None, names))):  # a header of two levels
        second = next(filled)
        names = [" ".join(dict.fromkeys([name, second.cell(c)])).strip() for c, name in enumerate(names)]
    outline.add(sheet, "\n".join(above + [" ".join(names)] * (not layout.body)))
    group: list[str] = []

    def end_group() -> None:
        place = f"rows {count + 1 - len(group)}–{count}" if len(group) > 1 else f"row {count}"
        outline.add(f"{sheet}, {place}" if sheet else place, "\n".join(group))
        group.clear()

    count = size = 0
    for row in filled:
        fields = ((names[c] if c < len(names) else "", c, one_line(cell)) for c, cell in enumerate(row.cells))
        group.append("; ".join(f"{name or f'column {c + 1}'}: {value}" for name, c, value in fields if value))
        count, size = count + 1, size + len(group[-1].encode())
        if size >= 300:  # A question is usually about one row, and other rows make the match worse.
            end_group()
            size = 0
    end_group()
