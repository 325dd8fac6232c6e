"""Turns bytes into text, and names the reasons for which a file cannot be read."""

import codecs
import re
from contextlib import suppress

ENCRYPTED = "it is encrypted: save a copy with no password"
SCANNED = "it has no text, so it is probably scanned: run OCR on it first, for example with ocrmypdf"
_BINARY = "the file is not text (it holds NUL bytes); save it as UTF-8"
_AS_BROWSERS_READ = {"ascii": "cp1252", "iso8859-1": "cp1252", "shift_jis": "cp932", "gb2312": "gbk"}


class Unreadable(Exception):
    """Says why a file cannot be read, and what to do about it."""


def decode(data: bytes, declared: str = "") -> tuple[str, str, bool]:
    """Return the text with LF line endings, its encoding, and whether that is in doubt."""
    encoding, doubtful = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8", False
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        if encoding == "utf-8":
            encoding, doubtful = _detect(data, declared)
        text = data.decode(encoding, "replace")
    if "\0" in text:
        raise Unreadable(_BINARY)
    return text.replace("\r\n", "\n").replace("\r", "\n"), encoding, doubtful


def _detect(data: bytes, declared: str) -> tuple[str, bool]:
    import chardet

    if b"\0" in data or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        if not (wide := chardet.detect(data, compat_names=False)["encoding"] or "").startswith(("utf-16", "utf-32")):
            raise Unreadable(_BINARY)
        return wide, False
    with suppress(LookupError):
        if not (name := codecs.lookup(declared).name).startswith("utf"):
            return _AS_BROWSERS_READ.get(name, name), False
    # Only the words that are not ASCII say anything, and in a table they are few.
    words = re.finditer(rb"[\x40-\x7e]{0,20}[\x80-\xff][\x40-\xff]*", data[_first_high_byte(data) :][: 1 << 20])
    sample = b" ".join(dict.fromkeys(word[0] for word in words))
    era = chardet.EncodingEra.MODERN_WEB
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, encoding_era=era, prefer_superset=True, compat_names=False
    )
    best = guesses[0]["encoding"] or "cp1252"
    lead = guesses[0]["confidence"] - next((g["confidence"] for g in guesses if g["encoding"] == "cp1252"), 0)
    # A few accented names fit many encodings about equally well, and are far likelier to be Western.
    if lead > 0.03:
        return best, lead < 0.1
    western = "latin-1" if re.search(rb"[\x81\x8d\x8f\x90\x9d]", data) else "cp1252"
    disputed = {c for c in sample.decode(western) if c.isalpha()} - set(sample.decode(best, "replace"))
    return western, len(disputed) > 1


def _first_high_byte(data: bytes) -> int:
    return max(0, len(data) - len(data.lstrip(bytes(range(128)))) - 20)
