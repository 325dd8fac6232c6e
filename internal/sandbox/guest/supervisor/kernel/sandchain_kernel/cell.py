"""Runs source as a notebook's cell: with top-level await, and a value at the end."""

import __future__

import ast
import sys
from builtins import compile, eval  # noqa: A004 - bound now, in case the code replaces them
from contextlib import suppress
from inspect import CO_COROUTINE
from types import CodeType
from typing import Any, NamedTuple

from .interrupts import postponed
from .syntax import is_quiet, parse

Namespace = dict[str, Any]

_FUTURES = __future__.annotations.compiler_flag


class CellResult(NamedTuple):
    """The value of a cell's last statement, and whether that was an assignment."""

    value: object = None
    assigned: bool = False


def _assigned_names(statement: ast.stmt) -> ast.expr | None:
    """Return an expression that reads back what a statement assigned to plain names."""
    target: ast.expr
    if isinstance(statement, ast.Assign):
        target = statement.targets[0]
    elif isinstance(statement, (ast.AugAssign, ast.AnnAssign)) and statement.value:
        target = statement.target
    else:
        return None
    parts = target.elts if isinstance(target, (ast.Tuple, ast.List)) else [target]
    names: list[ast.expr] = [ast.Name(part.id, ast.Load()) for part in parts if isinstance(part, ast.Name)]
    if len(names) != len(parts):
        return None
    read = names[0] if isinstance(target, ast.Name) else ast.Tuple(names, ast.Load())
    return ast.fix_missing_locations(ast.copy_location(read, statement))


class Cells:
    """Cells share one event loop, which runs only while one of them awaits, so `asyncio.run` works too."""

    def __init__(self) -> None:
        self._loop: Any = None

    def run(self, source: str, path: str, names: Namespace, local: Any = None) -> CellResult:
        tree = parse(source, path)
        last = tree.body[-1] if tree.body else None
        shown, assigned = None, False
        if last and not is_quiet(source, last):
            if isinstance(last, ast.Expr):
                shown = last.value
                tree.body.pop()
            else:
                shown, assigned = _assigned_names(last), True
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        body = compile(tree, path, "exec", flags, dont_inherit=True)
        flags |= body.co_flags & _FUTURES
        tail = shown and compile(ast.Expression(shown), path, "eval", flags, dont_inherit=True)
        parts = [body, tail] if tail else [body]
        if any(part.co_flags & CO_COROUTINE for part in parts):
            value = self._await(parts, names, local)
        else:
            eval(body, names, local)
            value = eval(tail, names, local) if tail else None
        return CellResult(value, assigned) if tail else CellResult()

    def _await(self, parts: list[CodeType], names: Namespace, local: Any) -> object:
        """Run all of a cell inside the loop, and return the value of its last part."""

        async def whole() -> object:
            for part in parts:
                value = eval(part, names, local)
                if part.co_flags & CO_COROUTINE:
                    value = await value
            return value

        with postponed():  # Half a loop would fail again when it was collected.
            import asyncio

            if self._loop is None or self._loop.is_closed():
                self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        earlier = asyncio.all_tasks(self._loop)
        try:
            return self._loop.run_until_complete(whole())
        except KeyboardInterrupt:
            # Left alone, the stopped cell would carry on inside the next one that awaits.
            for task in asyncio.all_tasks(self._loop) - earlier:
                task.cancel()
            self._loop.run_until_complete(asyncio.sleep(0))
            raise

    def reset(self) -> None:
        """Let `get_event_loop` make a loop again, as in a new process, after `asyncio.run` has closed one."""
        events = sys.modules.get("asyncio.events")
        with suppress(AttributeError):
            state = events._event_loop_policy._local  # type: ignore[union-attr]
            if state._loop is None or state._loop.is_closed():
                state._loop, state._set_called = None, False
