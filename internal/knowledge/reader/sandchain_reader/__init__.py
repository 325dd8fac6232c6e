"""Reads one user's file inside a sandbox, for a preview or for search. The server sends this package with the file.

The reply is JSON lines: a header, and for a document then its sections. reader.go defines both.
"""

import json
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from .outline import Outline
from .text import Unreadable

# Each format's module and function. Only the one that is needed is imported, since imports take most of a read's time.
_FORMATS = {
    **dict.fromkeys((".txt", ".text"), "plain.read_text"),
    **dict.fromkeys((".md", ".markdown"), "plain.read_markdown"),
    **dict.fromkeys((".csv", ".tsv"), "plain.read_csv"),
    **dict.fromkeys((".html", ".htm"), "page.read"),
    **{".pdf": "pdf.read", ".docx": "word.read", ".xlsx": "workbook.read", ".pptx": "slides.read"},
}


def _document(path: Path, limit: int) -> Iterator[dict[str, Any]]:
    data, outline = path.read_bytes(), Outline(limit)
    if not data.strip():
        raise Unreadable("it is empty")
    # Some PDFs are plain ASCII, and would pass for text under another name.
    module, function = _FORMATS[".pdf" if data.startswith(b"%PDF-") else path.suffix].split(".")
    read = getattr(import_module("." + module, __name__), function)
    try:
        read(data, outline)
    except (Unreadable, MemoryError, ImportError):
        raise
    except Exception as error:  # Each library has its own errors for a file that it cannot follow.
        raise Unreadable(f"it is damaged ({str(error)[:120]}): save it again, or get a new copy") from error
    return outline.reply()


def main(kind: str, name: str, limit: int, reply: str) -> None:
    """Read the file `name` as a "preview" or a "document", whose text may unpack to `limit` bytes."""
    sys.setrecursionlimit(20_000)  # Pages nest deeply when their tags are never closed.
    try:
        if kind == "preview":
            lines = iter([{"preview": import_module(".preview", __name__).describe(Path(name))}])
        else:
            lines = _document(Path(name), limit)
    except Unreadable as cause:
        lines = iter([{"error": str(cause)}])
    with open(reply, "w", encoding="utf-8", errors="replace") as out:
        out.writelines(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
