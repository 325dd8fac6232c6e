"""Parses a cell, turning a notebook's `!command` and `%magic` lines into calls. Line numbers never change."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from textwrap import dedent
from tokenize import NEWLINE, NL, OP, TokenError, generate_tokens

MAGICS = "__sandchain__"

_TARGETS = r"(?P<targets>[\w.\[\]'\"]+(?:\s*,\s*[\w.]+)*\s*=\s*)?"
_ESCAPE = re.compile(rf"(?P<indent>[ \t]*){_TARGETS}(?P<mark>!(?!=)|%(?=%?[A-Za-z]))(?P<text>.*)", re.DOTALL)
_BARE_PIP = re.compile(r"^([ \t]*)(?=pip3? +(?:install|uninstall|list|show|freeze)\b)")
_HELP = re.compile(r"([ \t]*)(?:\?+([\w.]+)|([\w.]+)\?+)\s*")
_CELL = re.compile(r"((?:[ \t]*(?:#.*)?\n)*)[ \t]*%%(\w+)(.*)\n?")


def parse(source: str, path: str) -> ast.Module:
    """Valid Python is never rewritten."""
    try:
        return ast.parse(source, path)
    except SyntaxError:
        rewritten = _rewrite(source)
        if rewritten == source:
            raise
    return ast.parse(rewritten, path)


def is_quiet(source: str, statement: ast.stmt) -> bool:
    """Report whether a semicolon follows the statement."""
    if ";" not in source:
        return False
    line = source.split("\n")[(statement.end_lineno or 1) - 1]
    return line.encode()[statement.end_col_offset :].lstrip().startswith(b";")


def _rewrite(source: str) -> str:
    if cell := _CELL.match(source):
        blank = cell[1].count("\n")
        return "\n" * blank + f"{MAGICS}.cell({cell[2]!r}, {cell[3].strip()!r}, {source[cell.end() :]!r}, {blank + 1})"
    first = next((line for line in source.split("\n") if line.strip()), "")
    lines = (dedent(source) if first[:1].isspace() else source).split("\n")
    at = 0
    while at < len(lines):
        line = _BARE_PIP.sub(r"\1!", lines[at])
        if asked := _HELP.fullmatch(line):
            lines[at] = f"{asked[1]}help({asked[2] or asked[3]})"
            at += 1
        elif escape := _ESCAPE.fullmatch(line):
            text, end = escape["text"], at + 1
            while text.endswith("\\") and end < len(lines):
                text, lines[end], end = text[:-1] + " " + lines[end], "", end + 1
            lines[at] = escape["indent"] + (escape["targets"] or "") + _call(escape, text.strip())
            at = end
        else:
            at += _statement_length(lines, at)
    return "\n".join(lines)


def _call(escape: re.Match[str], text: str) -> str:
    if escape["mark"] == "%":
        name, _, rest = text.partition(" ")
        return f"{MAGICS}.line({name!r}, {rest.strip()!r})"
    if escape["targets"] or text.startswith("!"):
        return f"{MAGICS}.line('sx', {text.removeprefix('!')!r})"
    return f"{MAGICS}.line('system', {text!r})"


def _statement_length(lines: list[str], start: int) -> int:
    """Count the lines of one Python statement, so that nothing in its strings or brackets is taken for a magic."""

    def feed() -> Iterator[str]:
        yield lines[start].lstrip() + "\n"
        for index in range(start + 1, len(lines)):
            yield lines[index] + "\n"

    rest = feed()
    depth = 0
    with suppress(TokenError, SyntaxError):
        for token in generate_tokens(lambda: next(rest, "")):
            if token.type == OP:
                depth += (token.string in ("(", "[", "{")) - (token.string in (")", "]", "}"))
            elif token.type == NEWLINE or (token.type == NL and depth <= 0):
                return token.start[0]
    return len(lines) - start
