"""Reads an Excel file with openpyxl: its first rows for a preview, or all that it shows for search."""

import datetime
import re
import zipfile
from contextlib import suppress
from decimal import ROUND_HALF_UP, Context, Decimal
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.rich_text import CellRichText

from .office import from_symbol_font, pack, refuse_compound_file, unpack
from .outline import Outline, raised
from .table import MAX_COLUMNS, Row, add_records
from .text import Unreadable

_SAMPLED_CELLS, _MAX_STRING_BYTES = 50_000, 128 << 20


def open_streaming(path: Path) -> Any:
    refuse_compound_file(path.read_bytes())
    # Sheets are streamed, but the other parts are loaded whole.
    if sum(m.file_size for m in zipfile.ZipFile(path).infolist() if m.filename.count("/") < 2) > _MAX_STRING_BYTES:
        raise Unreadable("it is an Excel workbook whose text unpacks to too much to preview")
    return openpyxl.load_workbook(path.open("rb"), read_only=True, data_only=True, keep_links=False)


def _stored(value: object) -> str:
    """Return a value as pandas would print it."""
    if isinstance(value, datetime.datetime):
        return str((value + datetime.timedelta(seconds=0.5)).replace(microsecond=0)).removesuffix(" 00:00:00")
    return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)


def sample_rows(sheet: Any) -> tuple[list[Row], bool]:
    """Return a sheet's first rows, all equally wide, and whether they are all of its rows."""
    sheet.reset_dimensions()  # Some programs declare them wrongly.
    rows, left, whole = list[Row](), _SAMPLED_CELLS, False
    with suppress(Exception):  # The rows before any damage are still worth showing.
        for offset, values in enumerate(sheet.iter_rows(values_only=True)):
            cells = [_stored(value) for value in values[: MAX_COLUMNS + 1]]
            while cells and not cells[-1]:
                cells.pop()
            numeric = frozenset(c for c, value in enumerate(values[:MAX_COLUMNS]) if type(value) in (int, float))
            rows.append(Row(offset + 1, offset, cells, numeric))
            if (left := left - max(len(cells), 1)) < 0:
                break
        whole = left >= 0
    while rows and not rows[-1].cells:  # pandas trims the empty rows that end a sheet.
        rows.pop()
    width = max((len(row.cells) for row in rows), default=0)
    return [row._replace(cells=row.cells + [""] * (width - len(row.cells))) for row in rows], whole


def _shown(cell: Any) -> str:
    """Return a value as Excel shows it: 0.15 as 15%, and 7 as 007. Dates are written year first."""
    value, formats = cell.value, cell.number_format.split(";")
    if isinstance(value, CellRichText):
        runs = ((getattr(run, "font", None), str(run)) for run in value)
        texts = ((font, from_symbol_font(text, font and font.rFont)) for font, text in runs)
        return "".join(raised(text) if font and font.vertAlign == "superscript" else text for font, text in texts)
    if not any(formats) and len(formats) > 2:
        return ""  # The format ;;; hides a value.
    if type(value) not in (int, float):
        return _stored(value)
    own_sign = value < 0 and len(formats) > 1 and bool(re.search("[-(]", re.sub(r"\[.*?\]", "", formats[1])))
    form = re.sub(r"\[\$([^-\]]*)[^\]]*\]|\[.*?\]|[_*].", r"\1", formats[own_sign])
    literal = r'((?:"[^"]*"|\\.|[^#0?"\\/])*)'
    parts = re.fullmatch(rf"{literal}([#,]*)([0,]*0)(?:\.(0*)(#*))?(?![,E-]){literal}", form)
    if not parts:
        return _stored(value)  # General, or a format with fractions, exponents or scaling
    before, optional, digits, places, more_places, after = parts.groups("")
    number = Decimal(_stored(abs(value))) * (100 if "%" in re.sub(r'".*?"|\\.', "", form) else 1)
    number = number.quantize(Decimal(10) ** -len(places + more_places), ROUND_HALF_UP, Context(prec=400))
    text = f"{number:,f}" if "," in optional + digits else f"{number:f}".zfill(len(digits) + len(places) + bool(places))
    return "-" * (value < 0 and not own_sign) + re.sub(r'["\\]', "", before + text + after).strip()


def read(data: bytes, outline: Outline) -> None:
    parts = unpack(data, outline, "xl/", "Excel workbook")
    uncomputed = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^<]*(</f>)?(<v ?/>|<v></v>)?</c>')
    if any(uncomputed.search(part) for part in parts.values()):
        outline.skip("formulas with no saved result (open the file in Excel, and save it)")
    for sheet in openpyxl.load_workbook(pack(parts), data_only=True, rich_text=True, keep_links=False).worksheets:
        if sheet.sheet_state != "visible":
            continue
        hidden = {c for d in sheet.column_dimensions.values() if d.hidden for c in range(d.min, d.max + 1)}
        grid: dict[int, dict[int, str]] = {}
        # iter_rows would make a cell for every gap, and one stray value can be a million rows away.
        for (row, column), cell in sheet._cells.items():
            if cell.value is not None:
                grid.setdefault(row, {})[column] = _shown(cell)
        for area in sheet.merged_cells.ranges:
            # A merged cell is repeated in each place that it covers, unless it is a title across the table.
            if (text := grid.get(area.min_row, {}).get(area.min_col)) and len(grid[area.min_row]) > 1:
                for row, column in area.cells:
                    grid.setdefault(row, {})[column] = text
        columns = sorted({column for cells in grid.values() for column in cells} - hidden)
        outline.check_size(len(columns) * len(grid) // 4)
        shown = (row for row in sorted(grid) if not sheet.row_dimensions[row].hidden)
        add_records(outline, [Row(row, row, [grid[row].get(c, "") for c in columns]) for row in shown], sheet.title)
