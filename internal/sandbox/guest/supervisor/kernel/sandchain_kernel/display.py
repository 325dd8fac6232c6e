"""Shows what IPython has formatted: its text on standard output, a picture as a file, and other forms as displays."""

import json
import re
from base64 import b64decode
from builtins import print, repr  # noqa: A004 - bound now, in case the code replaces them
from contextlib import suppress
from html import unescape
from os import getpid
from reprlib import Repr
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher

from .notebook import Forms, Notebook
from .pictures import Pictures

_PICTURES = {"image/png": "png", "image/jpeg": "jpg", "image/gif": "gif", "image/svg+xml": "svg"}
_TEXTS = ("text/html", "text/markdown", "text/latex", "application/json")
_CHART = re.compile(r"application/vnd\.(plotly|vega|vegalite)\.v\d+[+.]json")
_DEFAULT_REPR = re.compile(r"<[\w.<>]+( object| object at 0x\w+| at 0x\w+)>")
_MARKUP = re.compile(r"<(script|style)\b.*?(</\1>|\Z)|<[^<>]*(>|\Z)", re.DOTALL | re.IGNORECASE)
# A little past what the supervisor keeps, so that it sees when to say that some were left out.
_MAX_DISPLAYS = 101
_MAX_CHARACTERS = 1 << 20
_MAX_BRIEF = 10_000
_KERNEL_PID = getpid()


def _clip(text: str) -> str:
    return text if len(text) <= _MAX_BRIEF else text[:_MAX_BRIEF] + "..."


def brief(value: object) -> str:
    """Return the text of an assigned value. Nobody asked to see it, so it is kept short, and may not fail."""
    with suppress(Exception):
        if isinstance(value, (str, bytes)) and len(value) > _MAX_BRIEF:
            value = value[:_MAX_BRIEF]
        large = isinstance(value, (list, tuple, set, frozenset, dict)) and len(value) > 1000
        return _clip(Repr().repr(value) if large else repr(value)) + "\n"
    return ""


def _text(data: Forms, rich: dict[str, str]) -> str:
    """Return what to print. Where a value's own text gives only its class, the words of its rich form say more."""
    if chart := next(filter(_CHART.fullmatch, rich), None):
        return f"<a chart, as {chart}>"
    text = str(data.get("text/plain", ""))
    if text and not _DEFAULT_REPR.fullmatch(text):
        return text
    if source := next((rich[t] for t in _TEXTS[1:] if t in rich), None):
        return source
    words = unescape(_MARKUP.sub(" ", rich.get("text/html", "")[:_MAX_CHARACTERS])).split()
    return _clip(" ".join(words)) or ("" if any(t in data for t in _PICTURES) else text)


class Publisher(DisplayPublisher):
    """Collects one execution's displays. An update replaces the display that it names."""

    pictures: Pictures
    notebook: Notebook

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._shown: list[tuple[object, str, str]] = []  # Each a display's id, a media type and the text.

    def take(self) -> list[dict[str, str]]:
        shown, self._shown = self._shown, []
        return [{"media_type": media_type, "text": text} for _, media_type, text in shown]

    def publish(
        self, data: Forms, metadata: Any = None, *_args: object, transient: Any = None, update: bool = False, **_: Any
    ) -> None:
        name = (transient or {}).get("display_id")
        if self.notebook.active:
            self.notebook.display(data, metadata, name, update=update)
            return
        rich = {
            media_type: form if isinstance(form, str) else json.dumps(form, default=str, ensure_ascii=False)
            for media_type, form in data.items()
            if media_type in _TEXTS or _CHART.fullmatch(media_type)
        }
        if text := _text(data, rich):
            print(text)
        if picture := next((t for t in _PICTURES if isinstance(data.get(t), (str, bytes))), None):
            body = data[picture]
            if isinstance(body, str):
                body = body.encode() if picture == "image/svg+xml" else b64decode(body)
            self.pictures.save(body, _PICTURES[picture])
        at = next((i for i, shown in enumerate(self._shown) if update and shown[0] == name), len(self._shown))
        self._shown = [shown for shown in self._shown if not (update and shown[0] == name)]
        if len(self._shown) < _MAX_DISPLAYS and sum(len(shown[2]) for shown in self._shown) < _MAX_CHARACTERS:
            self._shown[at:at] = [(name, media_type, form[:_MAX_CHARACTERS]) for media_type, form in rich.items()]

    def clear_output(self, wait: bool = False) -> None:
        """What has been printed is on its way to the record."""


class ValueHook(DisplayHook):
    """Shows the value of an expression as `display` would, with no prompt."""

    def __call__(self, result: object = None) -> None:
        if result is not None and getpid() == _KERNEL_PID:  # A forked child may run off the end of the cell.
            super().__call__(result)

    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Forms, md_dict: Forms | None = None) -> None:
        publisher = self.shell.display_pub
        if (notebook := getattr(publisher, "notebook", None)) and notebook.active:  # %%capture has its own publisher.
            notebook.value(format_dict, md_dict)
        else:
            publisher.publish(format_dict)

    def log_output(self, format_dict: Forms) -> None:
        """Keep no copy of what was shown."""

    def finish_displayhook(self) -> None:
        self._is_active = False
