"""What Word, Excel and PowerPoint files share: the zip archive, symbol fonts and equations."""

import io
import re
import zipfile
from typing import Any

from .outline import Outline
from .text import ENCRYPTED, Unreadable

Element = Any  # lxml's
_SYMBOL_FONTS = ("Symbol", "Wingdings", "Wingdings 2", "Wingdings 3", "Webdings")
_UNREAD_FOLDERS = {"charts": "charts", "diagrams": "SmartArt diagrams", "embeddings": "embedded objects"}


def refuse_compound_file(data: bytes) -> None:
    """Both an encrypted file and one from Office 97 are compound files, not zip archives."""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        old = "it is encrypted, or in Office's old format: save it as .docx, .xlsx or .pptx, with no password"
        raise Unreadable(ENCRYPTED if "EncryptedP".encode("utf-16-le")[:-1] in data else old)


def unpack(data: bytes, outline: Outline, folder: str, kind: str) -> dict[str, bytes]:
    """Return an archive's parts, with its pictures and other binary parts emptied. Its main part is in `folder`."""
    refuse_compound_file(data)
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = {member.filename.replace("\\", "/"): member for member in archive.infolist()}
    if not any(name.lower().startswith(folder) for name in members):
        raise Unreadable(f"it is a zip archive with no {kind} in it: check its name's ending")
    wanted = {name for name in members if not re.search("/(media|embeddings|fonts)/", name)}
    # The declared sizes can be trusted: zipfile reads no more of a part.
    outline.check_size(sum(members[name].file_size for name in wanted))
    if any(member.flag_bits & 1 for member in members.values()):
        raise Unreadable(ENCRYPTED)
    for name, what in _UNREAD_FOLDERS.items():
        if any(f"/{name}/" in member and not member.endswith(("/", ".xlsx")) for member in members):
            outline.skip(what)
    return {name: archive.read(member) if name in wanted else b"" for name, member in members.items()}


def pack(parts: dict[str, bytes]) -> io.BytesIO:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file


def from_symbol_font(text: str, font: str | None) -> str:
    """Return the characters that a symbol font draws: in Symbol, both m and U+F06D are μ."""
    if font not in _SYMBOL_FONTS:
        return text
    from mammoth.docx.dingbats import dingbats

    return "".join(chr(dingbats.get((font, ord(c) - 0xF000 * (ord(c) >> 8 == 0xF0)), ord(c))) for c in text)


def equation(element: Element) -> str:
    """Write Office's mathematical markup on one line, as in (a+b)/2 and x^2."""

    def part(name: str, enclose: bool = True) -> str:
        text = "".join(map(equation, element.findall("{*}" + name)))
        return f"({text})" if enclose and not re.fullmatch(r"[\w.]*|\([^()]*\)", text) else text

    def setting(name: str, default: str) -> str:
        return next((str(value) for e in element.findall("{*}*/{*}" + name) for value in e.values()), default)

    def scripts(low: str = "sub", high: str = "sup") -> str:
        return "".join(mark + text for mark, name in (("_", low), ("^", high)) if (text := part(name)))

    match element.tag.rpartition("}")[2]:
        case "t":
            return element.text or ""
        case "f":
            after_digit = (before := element.getprevious()) is not None and "".join(before.itertext())[-1:].isdigit()
            bar = " choose " if setting("type", "") == "noBar" else "/"
            return " " * after_digit + part("num") + bar + part("den")
        case "sSup" | "sSub" | "sSubSup":
            return part("e") + scripts() + " " * (element.getnext() is not None)
        case "sPre":
            return scripts() + " " + part("e")
        case "limLow":
            return f"{part('e', False)}_{part('lim')}"
        case "limUpp":
            return f"{part('e', False)}^{part('lim')}"
        case "rad":
            return (f"root({part('deg')})" if part("deg") else "√") + f"({part('e', False)})"
        case "nary":
            return f"{setting('chr', '∫')}{scripts()} {part('e', False)}"
        case "func":
            return f"{part('fName', False)} {part('e')}"
        case "acc" | "bar" as kind:
            return part("e") + setting("chr", "\u0302" if kind == "acc" else "\u0305")
        case "d":
            items = setting("sepChr", "|").join(map(equation, element.findall("{*}e")))
            return setting("begChr", "(") + items + setting("endChr", ")")
        case "del" | "phant":
            return ""
        case kind:
            separator = {"m": "; ", "eqArr": "; ", "oMathPara": "; ", "mr": ", "}.get(kind, "")
            return separator.join(filter(None, map(equation, element.iterchildren("{*}*"))))
