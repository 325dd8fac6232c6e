"""Moves Python's heap into a file, so that all sandboxes that are restored from one checkpoint share its pages.

The host (the Sandchain server) writes the file, which a sandbox can only read. It is mapped privately over the heap,
so a sandbox that writes to a page gets a copy of its own. The rest of this module keeps those writes few.
"""

import gc
import mmap
import os
import re
import sys
from array import array
from bisect import bisect
from collections.abc import Iterable
from ctypes import addressof, c_char, c_size_t, c_uint32, c_void_p, pythonapi
from types import CodeType
from typing import Any

from .native import call_in_a_row, libc

_FILE = "/usr/share/sandchain/heap"
_FROM_HOST, _TO_HOST = 5, 6
_MAP_FIXED = 0x10
# Python keeps small objects in pools, within arenas that it maps apart from malloc's heap.
_POOL, _ARENA = 16 << 10, 1 << 20

Range = tuple[int, int]

libc.malloc.restype = pythonapi.PyObject_Malloc.restype = c_size_t


def keep_in_heap() -> None:
    """Have malloc use its heap for large blocks too, as it does once it has seen one freed."""
    libc.free(c_void_p(libc.malloc(30 << 20)))


def share_heap() -> None:
    """Call this once all is imported, and before `gc.freeze`."""
    pools = _settle_objects()
    libc.malloc_trim(0)
    ranges, relocated = _find_ranges(pools), _find_relocated()
    _fill_holes(ranges)
    # gVisor copies 2 MiB at a write to a private mapping, but only one page if the mapping is executable.
    writable = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
    _replace({**dict.fromkeys(ranges, writable), **dict.fromkeys(relocated, mmap.PROT_READ)})


def _fill_holes(ranges: list[Range]) -> None:
    """Use up the free blocks, so that new objects go to new pages, and cause no shared one to be copied."""
    edges = [edge for span in ranges for edge in span]
    for allocate, free, sizes in (
        (libc.malloc, libc.free, (1 << 20, 1 << 16, 1 << 12, *range(1032, 8, -16))),
        (pythonapi.PyObject_Malloc, pythonapi.PyObject_Free, range(512, 0, -16)),
    ):
        for size in sizes:
            # Free blocks elsewhere may be handed out first, so it takes a long run of those to show that none is left.
            elsewhere, run = array("Q"), 0
            while run < _ARENA:
                block = allocate(size)
                if bisect(edges, block) % 2:
                    run = 0
                else:
                    run += max(size, 128)
                    elsewhere.append(block)
            for block in elsewhere:
                free(c_void_p(block))


def _replace(ranges: dict[Range, int]) -> None:
    """Send the ranges to the host, wait for it to write the file, and map that with the access given for each.

    No byte may change meanwhile.
    """
    file, answer = os.open(_FILE, os.O_RDONLY), c_char()
    sending, mapping, offset = [], [], 0
    for (start, end), access in ranges.items():
        sending.append((libc.write, _TO_HOST, start, end - start))
        mapping.append((libc.mmap, start, end - start, access, mmap.MAP_PRIVATE | _MAP_FIXED, file, offset))
        offset += end - start
    os.write(_TO_HOST, offset.to_bytes(8, "big"))
    # The seek has gVisor look at the file's size again.
    waiting = [(libc.read, _FROM_HOST, addressof(answer), 1), (libc.lseek, file, 0, os.SEEK_END)]
    call_in_a_row([*sending, *waiting, *mapping])
    for descriptor in (file, _FROM_HOST, _TO_HOST):
        os.close(descriptor)


def _settle_objects() -> set[int]:
    """Make every object immortal, as None is, so that using it writes no count of references. Return their pools."""
    gc.collect()
    found: list[Any] = gc.get_objects()
    seen = set(map(id, found))
    for known in found:
        for part in _parts(known):
            if id(part) not in seen and part is not found:
                seen.add(id(part))
                found.append(part)
    if (3, 12) <= sys.version_info < (3, 15) and "t" not in sys.abiflags:
        immortal = c_uint32.from_address(id(None)).value
        for address in seen:
            c_uint32.from_address(address).value = immortal
    return {address // _POOL * _POOL for address in seen}


def _parts(whole: object) -> Iterable[object]:
    """The collector passes over what can be in no cycle, such as code and the text keys of a dictionary."""
    if isinstance(whole, CodeType):
        return whole.co_consts, whole.co_names, whole.co_name, whole.co_qualname, whole.co_filename
    return [*gc.get_referents(whole), *(whole if type(whole) is dict else ())]


def _find_ranges(pools: set[int]) -> list[Range]:
    """Return malloc's heap and Python's arenas.

    Other anonymous memory is left out, as its allocator may count on MADV_DONTNEED to make it zero.
    """
    arenas: list[Range] = []
    for pool in sorted(pools):
        arenas.append((arenas.pop()[0] if arenas and pool - arenas[-1][1] < _ARENA else pool, pool + _POOL))
    ranges = []
    with open("/proc/self/maps") as maps:
        for line in maps:
            addresses, access, _offset, _device, _inode, *name = line.split()
            start, end = (int(address, 16) for address in addresses.split("-"))
            if name == ["[heap]"]:
                ranges.append((start, end))
            elif not name and access == "rw-p":
                ranges += [(max(start, low), min(end, high)) for low, high in arenas if low < end and high > start]
    return ranges


def _find_relocated() -> list[Range]:
    """Return the libraries' tables of addresses, which the loader wrote and made read-only. Each ends its mapping."""
    with open("/proc/self/smaps") as maps:
        found = re.findall(r"^\w+-(\w+) r--p .*\n(?:.*\n)*?Anonymous: +(\d+) kB", maps.read(), re.MULTILINE)
    return [(int(end, 16) - int(size) * 1024, int(end, 16)) for end, size in found if int(size)]
