"""Calls functions of the C library one after another, with no Python running in between."""

import ctypes
import mmap
from collections.abc import Sequence
from ctypes import addressof, c_char, c_size_t, c_void_p
from typing import Any

# The GIL stays held during this library's calls.
libc: Any = ctypes.PyDLL(None)

# These are larger than a ucontext_t, and than the stack that a system call's wrapper needs, on x86-64 and on Arm.
_CONTEXT_BYTES, _STACK_BYTES = 8192, 32768


def call_in_a_row(calls: Sequence[tuple[Any, ...]]) -> None:
    """Each call is a function and its integer arguments. Their results are not kept.

    Each becomes a context of makecontext(3), which names the next as its successor. The last leads back here.
    """
    size = _CONTEXT_BYTES + _STACK_BYTES
    with mmap.mmap(-1, size * (len(calls) + 1)) as memory:
        start = addressof(c_char.from_buffer(memory))
        for number, (function, *arguments) in enumerate(calls):
            context = start + number * size
            libc.getcontext(c_void_p(context))
            # After its flags, a ucontext_t has its successor, and then its stack's address, flags and size.
            (c_size_t * 5).from_address(context)[1:] = [context + size, context + _CONTEXT_BYTES, 0, _STACK_BYTES]
            libc.makecontext(c_void_p(context), function, len(arguments), *map(c_size_t, arguments))
        libc.swapcontext(c_void_p(start + len(calls) * size), c_void_p(start))
