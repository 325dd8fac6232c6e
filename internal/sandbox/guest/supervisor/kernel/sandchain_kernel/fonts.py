"""Has Matplotlib read its fonts from memory, and fall back on the image's CJK font whatever the style."""

import io
from functools import lru_cache
from os import register_at_fork
from os.path import getsize
from typing import Any

_MAX_FONT_BYTES = 1 << 20  # A CJK font would cost each sandbox more memory than it is worth.
_CJK_FAMILY = "Noto Sans CJK JP"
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
    _load_in_memory(manager)
    if any(font.name == _CJK_FAMILY for font in manager.fontManager.ttflist):
        _fall_back_on_cjk(manager)


def _fall_back_on_cjk(manager: Any) -> None:
    """A style or a theme replaces the setting font.family, so a fallback that is named there does not last."""
    find = manager.FontManager._find_fonts_by_props

    def find_with_cjk(self: Any, prop: Any, fontext: str = "ttf", *args: Any, **kwargs: Any) -> Any:
        paths = find(self, prop, fontext, *args, **kwargs)
        cjk = manager.FontProperties._from_any(prop).copy()
        if fontext == "ttf" and _CJK_FAMILY not in cjk.get_family():
            cjk.set_family(_CJK_FAMILY)
            paths.append(self.findfont(cjk))
        return paths

    manager.FontManager._find_fonts_by_props = find_with_cjk


def _load_in_memory(manager: Any) -> None:
    """Replace `io.open` for as long as a font is loaded: that is how Matplotlib's native code opens it.

    It seeks and reads in the file for every glyph that it draws: thousands of system calls for a simple plot.
    """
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
