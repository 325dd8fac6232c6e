"""Sets up the libraries whose output would otherwise be cut short, or need a browser."""

from typing import Any

# A table with more columns than this is a matrix, which nobody reads whole.
_MAX_COLUMNS = 500

ENVIRONMENT = {
    "PLOTLY_RENDERER": "plotly_mimetype",
    "POLARS_FMT_MAX_COLS": str(_MAX_COLUMNS),
    "POLARS_TABLE_WIDTH": "-1",
}


def set_up_pandas(pandas: Any) -> None:
    pandas.set_option("display.max_columns", _MAX_COLUMNS, "display.width", 200)


def set_up_altair(altair: Any) -> None:
    altair.renderers.enable("mimetype")


def print_styled_table(styler: Any, printer: Any, _cycle: bool) -> None:
    """Give a pandas Styler the text of its table: it has none of its own."""
    printer.text(repr(styler.data))
