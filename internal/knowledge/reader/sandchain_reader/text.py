"""Turns bytes into text, and names the reasons for which a file cannot be read."""

import chardet

ENCRYPTED = "it is encrypted: save a copy with no password"
SCANNED = "it has no text, so it is probably scanned: run OCR on it first, for example with ocrmypdf"


class Unreadable(Exception):
    """Says why a file cannot be read, and what to do about it."""


def decode(data: bytes) -> tuple[str, str, bool]:
    """Return the text with LF line endings, its encoding, and whether that is in doubt."""
    era = chardet.EncodingEra.MODERN_WEB
    ranked = chardet.detect_all(
        data, ignore_threshold=True, encoding_era=era, compat_names=False, max_bytes=len(data) + 1
    )
    # A few signs or accents fit several code pages about equally, and are far likelier to be Western.
    best, *others = sorted(ranked, key=lambda guess: -guess["confidence"] - 0.02 * (guess["encoding"] == "cp1252"))
    encoding = (best["encoding"] or "utf-8").replace("ascii", "utf-8")
    if "\0" in (text := data.decode(encoding, "replace")):
        raise Unreadable("the file is not text (it holds NUL bytes); save it as UTF-8")
    doubtful = best["confidence"] < 0.05 and any(data.decode(g["encoding"], "replace") != text for g in others[:1])
    return text.replace("\r\n", "\n").replace("\r", "\n"), encoding, doubtful
