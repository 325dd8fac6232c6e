"""Has Matplotlib read its fonts from memory.

It seeks and reads in a font's file for every glyph that it draws: thousands of system calls for a simple plot.
"""

import io
from functools import lru_cache
from os import register_at_fork
from os.path import getsize
from typing import Any

_MAX_FONT_BYTES = 1 << 20  # A CJK font would cost each sandbox more memory than it is worth.
_open = io.open


def _open_in_memory(file: Any, *args: Any, **kwargs: Any) -> Any:
    is_font = isinstance(file, str) and file.endswith(".ttf") and args == ("rb",)
    if not is_font or getsize(file) > _MAX_FONT_BYTES:
        return _open(file, *args, **kwargs)
    with _open(file, "rb") as font:
        copy = io.BytesIO(font.read())
    copy.name = file  # A PDF embeds the font from there.
    return copy


def patch_font_manager(manager: Any) -> None:
    """Replace `io.open` for as long as a font is loaded: that is how Matplotlib's native code opens it."""
    load = getattr(getattr(manager, "_get_font", None), "__wrapped__", None)
    if load is None:  # An image may have another Matplotlib.
        return

    @lru_cache(64)
    def load_in_memory(*args: Any, **kwargs: Any) -> Any:
        io.open = _open_in_memory
        try:
            return load(*args, **kwargs)
        finally:
            io.open = _open

    manager._get_font = load_in_memory
    register_at_fork(after_in_child=load_in_memory.cache_clear)
