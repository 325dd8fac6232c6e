"""Shows a value: as text on standard output, and in whatever rich forms it offers."""

import json
import sys
from base64 import b64decode
from builtins import print, repr  # noqa: A004 - bound now, in case the code replaces them
from contextlib import suppress
from io import BytesIO
from reprlib import Repr
from typing import Any

from .pictures import Pictures

_PICTURES = {"image/png": "png", "image/jpeg": "jpg", "image/gif": "gif", "image/svg+xml": "svg"}
_TEXTS = ("text/html", "text/markdown", "text/latex", "application/json")
_METHODS = {
    "text/html": "_repr_html_",
    "text/markdown": "_repr_markdown_",
    "text/latex": "_repr_latex_",
    "application/json": "_repr_json_",
    "image/png": "_repr_png_",
    "image/jpeg": "_repr_jpeg_",
    "image/svg+xml": "_repr_svg_",
}
# A little past what the supervisor keeps, so that it sees when to say that some were left out.
_MAX_DISPLAYS = 101
_MAX_CHARACTERS = 1 << 20
_MAX_ASSIGNED = 10_000


def _is(value: object, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and isinstance(value, kind)


def _call(value: object, method: str, **options: object) -> Any:
    """Return a rich form, or None. One that fails is passed over: the text is still there."""
    with suppress(Exception):
        if hasattr(type(value), method) or method in getattr(value, "__dict__", ()):
            form = getattr(value, method)(**options)
            return form[0] if isinstance(form, tuple) else form
    return None


def _forms(value: object) -> dict[str, Any]:
    if isinstance(value, type):
        return {}
    bundle = _call(value, "_repr_mimebundle_", include=None, exclude=None)
    forms = dict(bundle) if isinstance(bundle, dict) else {}
    for media_type, method in _METHODS.items():
        if media_type not in forms and (form := _call(value, method)) is not None:
            forms[media_type] = form
    return forms


def brief(value: object) -> str:
    """Return the text of an assigned value. Nobody asked to see it, so it is kept short, and may not fail."""
    with suppress(Exception):
        if isinstance(value, (str, bytes)) and len(value) > _MAX_ASSIGNED:
            value = value[:_MAX_ASSIGNED]
        large = isinstance(value, (list, tuple, set, frozenset, dict)) and len(value) > 1000
        text = Repr().repr(value) if large else repr(value)
        return (text if len(text) <= _MAX_ASSIGNED else text[:_MAX_ASSIGNED] + "...") + "\n"
    return ""


class Display:
    """Collects one execution's rich forms."""

    def __init__(self, pictures: Pictures) -> None:
        self._pictures = pictures
        self.shown: list[dict[str, str]] = []

    def __call__(self, *values: object, raw: bool = False, **_options: object) -> None:
        """Show values as a notebook would."""
        for value in values:
            if raw and isinstance(value, dict):
                self.publish(value)
            else:
                self._show(value)

    def _show(self, value: Any) -> None:
        if _is(value, "matplotlib.figure", "Figure"):
            self._pictures.show_figure(value)
        elif _is(value, "PIL.Image", "Image"):
            self.image(value)
        else:
            forms = _forms(value)
            if "text/plain" not in forms:
                text = repr(value)
                if forms and text.startswith("<") and " object" in text:  # It says nothing; the source does.
                    text = next((forms[t] for t in reversed(_TEXTS) if t in forms), "")
                forms["text/plain"] = text
            self.publish(forms)

    def image(self, image: Any, *_args: object, **_kwargs: object) -> None:
        out = BytesIO()
        try:
            image.save(out, "PNG")
        except OSError:  # PNG has no such colour mode.
            image.convert("RGB").save(out, "PNG")
        self._pictures.save(out.getvalue(), "png")

    def publish(self, data: dict[str, Any], *_args: object, **_kwargs: object) -> None:
        if text := data.get("text/plain"):
            print(text)
        if picture := next((t for t in _PICTURES if isinstance(data.get(t), (str, bytes))), None):
            body = data[picture]
            if isinstance(body, str):
                body = body.encode() if picture == "image/svg+xml" else b64decode(body)
            self._pictures.save(body, _PICTURES[picture])
        for media_type in _TEXTS:
            form = data.get(media_type)
            if media_type == "application/json" and form is not None and not isinstance(form, str):
                form = json.dumps(form, default=str, ensure_ascii=False)
            remaining = _MAX_CHARACTERS - sum(len(shown["text"]) for shown in self.shown)
            if isinstance(form, str) and remaining > 0 and len(self.shown) < _MAX_DISPLAYS:
                self.shown.append({"media_type": media_type, "text": form[:_MAX_CHARACTERS]})
