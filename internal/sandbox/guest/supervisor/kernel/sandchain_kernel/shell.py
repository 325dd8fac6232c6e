"""IPython's shell, adapted to run a recorded file with no terminal and no front end."""

import ast
import sys
import warnings
from builtins import compile, eval, exec  # noqa: A004 - bound now, in case the code replaces them
from collections.abc import Callable
from types import CodeType
from typing import Any

from IPython.core.compilerop import CachingCompiler
from IPython.core.inputtransformer2 import TransformerManager
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from .commands import Commands
from .display import Publisher, ValueHook

_TRIAL = "<>"  # The file name under which IPython compiles a cell to learn whether it awaits.


class _Transformer(TransformerManager):
    """Leaves valid Python as it is. IPython would trim it, which moves its line numbers and can change its strings."""

    def transform_cell(self, cell: str) -> str:
        try:
            compile(cell, _TRIAL, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        except (SyntaxError, ValueError):
            blank = cell[: len(cell) - len(cell.lstrip())].count("\n")
            return "\n" * blank + str(super().transform_cell(cell))
        return cell


class _Compiler(CachingCompiler):
    """Names the next cell after its file. The cells that magics run inside it keep IPython's names."""

    next_name = ""

    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        name, self.next_name = self.next_name, ""
        return name or str(super().get_code_name(raw_code, transformed_code, number))


def _assigned_names(statement: ast.stmt) -> str:
    """Return an expression that reads back what a statement assigned to plain names, if it did."""
    target: ast.expr
    if isinstance(statement, ast.Assign):
        target = statement.targets[0]
    elif isinstance(statement, (ast.AugAssign, ast.AnnAssign)) and statement.value:
        target = statement.target
    else:
        return ""
    parts = target.elts if isinstance(target, (ast.Tuple, ast.List)) else [target]
    return ast.unparse(target) if all(isinstance(part, ast.Name) for part in parts) else ""


class Shell(InteractiveShell):
    """Hands each uncaught exception to `on_error`, and calls `after_code` before IPython's own code goes on."""

    commands: Commands
    on_error: Callable[[BaseException], None]
    after_code: Callable[[], None]
    _last_statement: ast.stmt | None = None
    _path = ""

    @classmethod
    def start(cls) -> "Shell":
        warnings.filterwarnings("ignore", module=_TRIAL)  # They come again when the cell is compiled to be run.
        shell: Shell = cls.instance(
            config=Config({"HistoryManager": {"enabled": False}}),  # It would keep a database, and a thread.
            colors="nocolor",
            display_page=True,
            input_transformer_manager=_Transformer(),
            compiler_class=_Compiler,
            displayhook_class=ValueHook,
            display_pub_class=Publisher,
        )
        shell.builtin_trap.auto_builtins = {"get_ipython": shell.get_ipython}  # Python's own exit and quit stay.
        shell.register_magic_function(shell._pip, magic_name="pip")
        return shell

    def run_source(self, source: str, path: str) -> None:
        """Run a cell as Jupyter's kernel does. `run_cell` would also keep a copy of all that it prints."""
        self._path, self._last_statement = path, None
        options = {"transformed_cell": self.transform_cell(source)}
        self.compile.next_name = path
        result = None
        try:
            cell = self.run_cell_async(source, store_history=True, **options)
            if ("await" in source or "async" in source) and self.should_run_async(source, **options):
                result = self.loop_runner(cell)
            else:
                try:
                    cell.send(None)
                except StopIteration as end:
                    result = end.value
        finally:
            self.events.trigger("post_execute")
            self.events.trigger("post_run_cell", result)

    def assigned_value(self) -> object:
        """Return what the last statement of the latest cell assigned, unless a semicolon hides it."""
        names = self._last_statement and _assigned_names(self._last_statement)
        return eval(names, self.user_global_ns, self.user_ns) if names and not self.displayhook.quiet() else None

    async def run_ast_nodes(self, nodelist: list[ast.stmt], cell_name: str, *args: Any, **kwargs: Any) -> bool:
        if cell_name != self._path:
            return bool(await super().run_ast_nodes(nodelist, cell_name, *args, **kwargs))
        last = nodelist[-1] if nodelist and self.ast_node_interactivity == "last_expr" else None
        try:
            failed = await super().run_ast_nodes(nodelist, cell_name, *args, **kwargs)
        finally:
            self.after_code()
        self._last_statement = None if failed else last
        return bool(failed)

    async def run_code(self, code_obj: CodeType, result: Any = None, *, async_: bool = False) -> bool:
        """Run one statement, and report whether it failed. Unlike in a notebook, SystemExit is an ordinary ending."""
        try:
            if async_:
                await eval(code_obj, self.user_global_ns, self.user_ns)
            else:
                exec(code_obj, self.user_global_ns, self.user_ns)
        except BaseException as error:
            self.after_code()
            if result:
                result.error_in_exec = error
            self.showtraceback()
            return True
        return False

    def showtraceback(self, exc_tuple: Any = None, *_args: object, **_kwargs: object) -> None:
        error = (exc_tuple or sys.exc_info())[1]
        if error is None:  # %tb asks for the last one again.
            super().showtraceback()
        else:
            self._get_exc_info(exc_tuple)  # It sets sys.last_value.
            self.on_error(error)

    def showsyntaxerror(self, *_args: object, **_kwargs: object) -> None:
        self.showtraceback()

    def _format_exception_for_storage(self, *_args: object, **_kwargs: object) -> dict[str, Any]:
        """Keep no traceback for %notebook: IPython's own format takes far longer to load than most cells to run."""
        return {"ename": "", "evalue": "", "traceback": []}

    def init_user_ns(self) -> None:
        super().init_user_ns()
        for name in ("exit", "quit", "open"):  # IPython's take no exit code, and refuse the standard streams.
            self.user_ns.pop(name, None)

    def system(self, cmd: str) -> None:
        self.user_ns["_exit_code"] = self.commands.run(self.var_expand(cmd, depth=1))

    def _pip(self, line: str) -> None:
        """Run this Python's pip. What it installs can be imported at once."""
        self.user_ns["_exit_code"] = self.commands.run("pip " + line)

    def ask_yes_no(self, *_args: object, **_kwargs: object) -> bool:
        return True

    def enable_gui(self, gui: str | None = None) -> None:
        """There is no window to keep alive."""

    def enable_matplotlib(self, gui: str | None = None) -> tuple[str | None, str]:
        """Whatever back end `%matplotlib` names, figures are saved as pictures."""
        return gui, "agg"
