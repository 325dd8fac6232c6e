"""Sends a cell's displays, value and error to the supervisor in the form that a Jupyter notebook stores them."""

import sys
from _thread import RLock
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from json import JSONEncoder, dumps, loads
from os import getpid
from typing import Any

from . import charts
from .channel import Channel, Message
from .interrupts import postponed

Forms = dict[str, Any]

_JSON = "application/json"
_TABLE = "application/vnd.sandchain.table+json"
_CHART = "application/vnd.sandchain.chart+json"
_MAX_LINE = 8 << 20  # wire.MaxOutputBytes in the supervisor
# The forms that are added to a value's own are left out when they are large, so that they never cost it its place.
_MAX_ADDED = 1 << 20
_MAX_CELLS = 100_000
_MAX_ERROR = 16_000


def _basic(value: Any) -> Any:
    """Return a date as text, and one of NumPy's values as Python's."""
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if type(value).__module__ == "numpy" and value.size <= _MAX_CELLS:
        return value.tolist()
    raise TypeError


def _basic_or_text(value: Any) -> Any:
    if isinstance(value, bytes):
        return b64encode(value).decode()
    try:
        return _basic(value)
    except (TypeError, AttributeError):
        return str(value)


def _encode(value: object) -> str:
    """Return strict JSON, in which NaN and the infinities are null."""
    try:
        return dumps(value, default=_basic_or_text, skipkeys=True, allow_nan=False)
    except ValueError:
        return dumps(loads(dumps(value, default=_basic_or_text, skipkeys=True), parse_constant=lambda _: None))


def _is_small_json(value: object) -> bool:
    size = 0
    for piece in JSONEncoder(default=_basic).iterencode(value):
        if (size := size + len(piece)) > _MAX_ADDED:
            return False
    return True


def _columns(frame: Any) -> dict[str, list[Any]]:
    return {
        str(name): [None if missing else cell for cell, missing in zip(column.tolist(), column.isna(), strict=True)]
        for name, column in frame.items()
    }


def _added_forms(value: Any) -> Forms:
    with suppress(Exception):  # A value that has no such form is shown without it.
        if isinstance(value, (list, dict)) and _is_small_json(value):
            return {_JSON: value}
        if (pandas := sys.modules.get("pandas")) and isinstance(value, pandas.DataFrame) and value.size <= _MAX_CELLS:
            return _if_small(_TABLE, _columns(value))
    return {}


def _if_small(media_type: str, form: object) -> Forms:
    return {media_type: form} if len(_encode(form)) <= _MAX_ADDED else {}


def _clip(text: str) -> str:
    half = _MAX_ERROR // 2
    return text if len(text) <= _MAX_ERROR else f"{text[:half]}\n[... cut ...]\n{text[-half:]}"


class Notebook:
    """Takes what is shown while `active`. A forked child has no channel, so there it never is."""

    def __init__(self, channel: Channel, shell: Any, flush: Callable[[], None]) -> None:
        self._channel, self._shell, self._flush = channel, shell, flush
        self._lock = RLock()
        self._pid = 0

    @property
    def active(self) -> bool:
        return self._pid != 0 and self._pid == getpid()

    @contextmanager
    def collecting(self) -> Iterator[None]:
        formatter = self._shell.display_formatter
        usual = formatter.format

        def with_added_forms(value: object, *args: Any, **kwargs: Any) -> tuple[Forms, Forms]:
            data, metadata = usual(value, *args, **kwargs)
            added = _added_forms(value) if data else {}
            if _JSON in added and _JSON not in data:
                metadata[_JSON] = {"derived": True}
            return added | data, metadata

        formatter.format, self._pid = with_added_forms, getpid()
        try:
            yield
        finally:
            with self._lock:  # No thread may be using the channel when the reply goes.
                self._pid = 0
            vars(formatter).pop("format", None)

    def display(self, data: Forms, metadata: Forms | None, display_id: object = None, *, update: bool = False) -> None:
        if data:
            name = "" if display_id is None else str(display_id)
            self._send("display_data", data=data, metadata=metadata, display_id=name, update=update)

    def value(self, data: Forms, metadata: Forms | None) -> None:
        self._send("execute_result", data=data, metadata=metadata)

    def picture(self, png: bytes, source: Any) -> None:
        """Show a Matplotlib figure or a Pillow image, as the cell's value if it is that."""
        data: Forms = {"image/png": png, "text/plain": repr(source)}
        with suppress(Exception):  # An image has no chart, and nor has a figure that cannot be read.
            data |= _if_small(_CHART, charts.describe(source))
        (self.value if self._shell.displayhook.is_active else self.display)(data, None)

    def error(self, error: BaseException, traceback: str) -> None:
        value = ""
        with suppress(Exception):
            value = str(error)
        lines = _clip(traceback).rstrip("\n").split("\n")
        self._send("error", ename=_clip(type(error).__name__), evalue=_clip(value), traceback=lines)

    def _send(self, kind: str, **fields: object) -> None:
        output: Message = {"output_type": kind, **fields}
        line = _encode({"output": output})
        self._flush()
        with self._lock, postponed(), suppress(OSError):  # The code may have closed the channel.
            if self.active:
                # An output with no type stands for one that is too large.
                self._channel.send_and_wait(line if len(line) <= _MAX_LINE else '{"output": {}}')
