"""Saves figures and images in the working folder, as figure-N.png, or gives them to a notebook that is active."""

import os
import re
import sys
from contextlib import suppress
from functools import wraps
from io import BytesIO
from os import listdir
from typing import Any

from .notebook import Notebook

_NUMBERED = re.compile(r"figure-(\d{1,9})\.\w+")
_SAVED = "_sandchain_saved"
_PICTURE_FORMATS = ("png", "jpg", "jpeg", "gif", "webp")


def render(figure: Any) -> bytes:
    """Draw once, and again with wider borders only if something would be cut off."""
    out = BytesIO()
    options = {"format": "png", "pil_kwargs": {"compress_level": 3}}
    figure.savefig(out, **options)
    drawn, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.02)
    if drawn.x0 < page.x0 or drawn.y0 < page.y0 or drawn.x1 > page.x1 or drawn.y1 > page.y1:
        out = BytesIO()
        figure.savefig(out, bbox_inches="tight", **options)
    return out.getvalue()


class Pictures:
    """An execution saves each state of a figure once, by the code or by us. No earlier picture is overwritten."""

    notebook: Notebook

    def __init__(self, workspace: str) -> None:
        self._workspace = workspace
        self._execution = 0
        self.count = 0

    def begin(self) -> None:
        self._execution += 1
        self.count = 0

    def save(self, data: bytes, extension: str) -> None:
        taken = [int(match[1]) for match in map(_NUMBERED.fullmatch, listdir(self._workspace)) if match]
        number = max(taken, default=0)
        while True:
            number += 1
            with suppress(FileExistsError), open(f"{self._workspace}/figure-{number}.{extension}", "xb") as file:
                file.write(data)
                self.count += 1
                return

    def show_figure(self, figure: Any) -> None:
        drawn_on = any((figure.axes, figure.texts, figure.images, figure.artists, figure.lines, figure.patches))
        if drawn_on and (figure.stale or getattr(figure, _SAVED, None) != self._execution):
            self._show(render(figure), figure)
            self._mark_saved(figure)

    def show_image(self, image: Any) -> None:
        out = BytesIO()
        try:
            image.save(out, "PNG")
        except OSError:  # PNG has no such colour mode.
            image.convert("RGB").save(out, "PNG")
        self._show(out.getvalue(), image)

    def _show(self, png: bytes, source: Any) -> None:
        if self.notebook.active:
            self.notebook.picture(png, source)
        else:
            self.save(png, "png")

    def show_open(self) -> None:
        """Save and close every open figure."""
        try:
            for manager in sorted(self._managers(), key=lambda manager: manager.num):
                self.show_figure(manager.canvas.figure)
        finally:
            self.close_open()

    def close_open(self) -> None:
        if self._managers():
            sys.modules["matplotlib._pylab_helpers"].Gcf.destroy_all()

    @staticmethod
    def _managers() -> list[Any]:
        helpers = sys.modules.get("matplotlib._pylab_helpers")
        return list(helpers.Gcf.get_all_fig_managers()) if helpers else []

    def _mark_saved(self, figure: Any) -> None:
        setattr(figure, _SAVED, self._execution)
        figure.stale = False  # Any later change to it sets this again.

    def patch_pillow(self, module: Any) -> None:
        module.Image.show = lambda image, *_args, **_kwargs: self.show_image(image)

    def patch_pyplot(self, pyplot: Any) -> None:
        savefig = pyplot.Figure.savefig

        @wraps(savefig)
        def save_and_note(figure: Any, fname: Any, *args: Any, **kwargs: Any) -> None:
            savefig(figure, fname, *args, **kwargs)
            if self.notebook.active:  # A notebook shows a figure even if the code has saved it.
                return
            with suppress(TypeError, ValueError):
                name: Any = fname if isinstance(fname, (str, os.PathLike)) else getattr(fname, "name", None)
                path = os.path.realpath(name)
                kind = kwargs.get("format") or os.path.splitext(path)[1][1:] or "png"
                if path.startswith(self._workspace + "/") and kind.lower() in _PICTURE_FORMATS:
                    self._mark_saved(figure)
                    self.count += 1

        @wraps(pyplot.show)
        def show(*_args: object, **_kwargs: object) -> None:
            self.show_open()

        pyplot.Figure.savefig = save_and_note
        pyplot.Figure.show = lambda figure, *_args, **_kwargs: self.show_figure(figure)
        pyplot.show = show
