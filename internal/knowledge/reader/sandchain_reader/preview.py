"""Describes a file to a model, so that its first try at reading the file is right.

All that is taken from the file is quoted or indented, so it cannot be mistaken for a line of the prompt.
"""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from .table import Delimited, Layout, Row, clip
from .text import Unreadable, decode
from .values import OTHER_MISSING, Notation, date_order, kind_of, quote

# The server puts the file's quoted name in place of this, so that one preview serves for every name.
_NAME = "\0"
_SCANNED_BYTES, _PARSED_CHARACTERS, _SHOWN_COLUMNS = 32 << 20, 1 << 20, 40


def describe(path: Path) -> str:
    with path.open("rb") as file:
        data, cut = file.read(_SCANNED_BYTES), bool(file.read(1))
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _describe_workbook(path) if path.suffix == ".xlsx" or b"xl/workbook" in data else ""
    try:
        # A character that the limit splits would rule out UTF-8.
        text, encoding, _ = decode(data.rstrip(bytes(range(128, 256))) if cut and b"\0" not in data else data)
    except Unreadable:
        return ""
    if not (whole := len(text) <= _PARSED_CHARACTERS):
        text = text[: text.rfind("\n", 1, _PARSED_CHARACTERS) + 1 or _PARSED_CHARACTERS]
    elif not text.strip():
        return "empty."
    named = f"encoding {encoding}" + " (a guess, as it is not UTF-8)" * (not encoding.startswith("utf"))
    # Exports are often a delimited table under another name.
    surely = path.suffix in (".csv", ".tsv", ".tab", ".psv")
    if surely or path.suffix in (".txt", ".dat", ".xls", ".xlsx", ""):
        layout = Layout(rows := Delimited(text))
        if surely and not layout.count:
            return "a table with no values."
        if surely or rows.agreement >= 0.7 and layout.count > 1 and (rows.separator == "\t" or layout.kinds):
            # Given rows longer than the header, pandas would shift every column by making the first the index.
            longer = layout.header and any(len(row.cells) > len(layout.header.cells) for row in layout.body)
            arguments: dict[str, object] = {
                "sep": rows.separator != "," and quote(rows.separator),
                "encoding": encoding != "utf-8" and quote(encoding),
                "encoding_errors": cut and '"replace"',
                "skipinitialspace": rows.padded,
                "index_col": longer and "False",
            }
            report = _Report(layout, "read_csv", arguments, whole, likely_comma=rows.separator == ";")
            return f"a table, {named}, separator {quote(rows.separator)}, {report}"
    lines = clip(text, 800).removesuffix("\n").split("\n")
    shown = ("".join(c if c.isprintable() or c in "\t\xa0\u3000" else "\ufffd" for c in line) for line in lines[:12])
    kind = {".json": "JSON", **dict.fromkeys((".jsonl", ".ndjson"), "JSON, one value a line")}.get(path.suffix, "text")
    return "\n  | ".join([f"{kind}, {named}. It starts:", *shown, *["…"] * (len(lines) > 12)])


def _describe_workbook(path: Path) -> str:
    from .workbook import open_streaming, sample_rows

    try:
        sheets = open_streaming(path).worksheets
    except Unreadable as cause:
        return f"{cause}."
    except Exception:
        return "it could not be opened as an Excel workbook, and may be damaged."
    lines = [f"an Excel workbook with the sheets {_list([quote(sheet.title) for sheet in sheets], 60)}."]
    for sheet in sheets[:12]:
        rows, whole = sample_rows(sheet)
        text = "empty." if whole else "no preview."
        if (layout := Layout(rows)).count:
            text = str(_Report(layout, "read_excel", {"sheet_name": quote(sheet.title)}, whole, likely_comma=False))
        text = f"Sheet {quote(sheet.title)}{' (hidden)' * (sheet.sheet_state != 'visible')}: {text}"
        # Each sheet gets an equal share of the 6,000 bytes of a preview. Its sample rows come last, so they go first.
        share = max((5800 - len(lines[0])) // len(sheets[:12]), 400) - 20 * text.count(_NAME)
        lines.append(text if len(text.encode()) <= share else text[:share].rpartition("\n")[0] + "\n…")
    return "\n".join(lines)


def _list(items: Sequence[str], limit: int = _SHOWN_COLUMNS, more: bool = False) -> str:
    return "[" + ", ".join([*items[:limit], *["…"] * (more or len(items) > limit)]) + "]"


def _show(row: Row, columns: Sequence[int] = ()) -> str:
    cells = [row.cells[c] if c < len(row.cells) else "" for c in columns] or [c for c in row.cells if c.strip()]
    return clip(_list([quote(clip(cell, 60)) for cell in cells[: _SHOWN_COLUMNS + 1]]), 300)


class _Report:
    """A table's description: the pandas call that reads it, its columns, notes on its values, and its first rows."""

    def __init__(self, table: Layout, function: str, arguments: dict[str, object], whole: bool, likely_comma: bool):
        self.table, self.function, self.arguments, self.whole = table, function, arguments, whole
        self.total, self.methods, self.notes = table.total and whole, "", list[str]()
        self.names = self._column_names()
        body = [row for row in table.body if not (self.total and row.offset == table.last.offset)]
        self.values = [[value for row in body if (value := row.cell(c))] for c in range(len(self.names))]
        self.kept = [c for c, values in enumerate(self.values) if values or not table.header or table.header.cell(c)]
        self._select_cells()
        self._read_values(likely_comma)

    def _column_names(self) -> list[str]:
        """Return the labels that pandas will give the columns, as Python."""
        if not (header := self.table.header):
            return [str(column) for column in range(len(self.table.body[0].cells))]
        names, seen = [], Counter[str]()
        for column, cell in enumerate(header.cells):
            name = f"{cell}.{seen[cell]}" if cell and seen[cell] else cell or f"Unnamed: {column}"
            names.append(name if column in header.numeric else quote(name))
            seen[cell] += 1
        return names

    def _select_cells(self) -> None:
        """Make the call read the header and the data, and nothing around them."""
        table, first = self.table, self.table.sample[len(self.table.above)].offset
        narrower = len(self.kept) < min(len(self.names), _SHOWN_COLUMNS + 1) and not table.wide
        self.arguments["skiprows"] = f"lambda i: i < {first} or i == {table.units.offset}" if table.units else first
        self.arguments["header"] = not table.header and "None"
        self.arguments["usecols"] = narrower and self.kept
        self.methods += '.dropna(how="all")' * (table.last_gap > first) + ".iloc[:-1]" * self.total

    def _read_values(self, likely_comma: bool) -> None:
        """Make the call read numbers as numbers and codes as text, and note what no argument can solve."""
        typed = [(self.names[c], kind, self.values[c]) for c, kind in self.table.kinds.items() if c < len(self.names)]
        notation = Notation([v for _, kind, values in typed if kind == "number" for v in values], likely_comma)
        if value := notation.ambiguous:
            self.notes.append(f"the mark in {quote(value)} may be for decimals or for thousands: say which you assume")
        as_text, blanks = [], set()
        for name, kind, values in typed:
            unread = next((v for v in values if kind_of(v) != "missing" and not notation.pattern.match(v)), "")
            if kind == "date":
                if notation.thousands == "." and "." in "".join(values):
                    as_text.append(f"{name}: str")  # pandas would read 01.02.2024 as 1022024
                if advice := date_order(values):
                    self.notes.append(f"column {name} {advice}")
            elif any(re.fullmatch("0[0-9]+", value) for value in values):
                as_text.append(f"{name}: str")
            elif not unread:
                blanks |= OTHER_MISSING.intersection(values)
            # assign takes only names that are strings, and a call must stay short enough for a model to copy.
            elif name[0] == '"' and len(self.methods) < 500 and (method := notation.cleanup(name, values)):
                self.methods += method
                if notation.comma and self.function == "read_excel":
                    as_text.append(f"{name}: object")  # or pandas would turn some of the commas into points first
            else:
                advice = "that are read as text: clean them before any arithmetic"
                self.notes.append(f"column {name} has values such as {quote(unread)} {advice}")
        self.arguments["decimal"] = notation.comma and '","'
        self.arguments["thousands"] = notation.thousands and quote(notation.thousands)
        self.arguments["dtype"] = as_text and "{" + ", ".join(as_text[:_SHOWN_COLUMNS]) + "}"
        self.arguments["na_values"] = blanks and _list([quote(blank) for blank in sorted(blanks)])

    def __str__(self) -> str:
        table, unit = self.table, "line" if self.function == "read_csv" else "row"
        header = f"header on {unit} {table.header.number}" if table.header else "no header"
        count = table.count - len(table.sample) + len(table.body) - self.total
        arguments = "".join(f", {name}={value}" for name, value in self.arguments.items() if value)
        return "\n  ".join([
            f"{header}, {'at least ' * (not self.whole)}{count} rows.",
            f"Read it with: pd.{self.function}({_NAME}{arguments}){self.methods}",
            f"Columns: {_list([self.names[column] for column in self.kept], more=table.wide)}",
            *(f"Above the table: {_show(row)}" for row in table.above[:1]),
            *(f"Under the header, and skipped: {_show(row, self.kept)}" for row in [table.units] if row),
            *[f"The last row is a total, and is dropped: {_show(table.last, self.kept)}"] * self.total,
            *(f"Note: {note}." for note in self.notes[:5]),
            *(f"Row {number}: {_show(row, self.kept)}" for number, row in enumerate(table.body[:3], 1)),
        ])  # fmt: skip
