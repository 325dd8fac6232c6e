"""The main loop of the kernel, the Python process that runs code for the supervisor (the sandbox's process 1).

A request is "bind" (set the threads and random seeds), "run" (execute a file), "forget" (drop all that has run),
"warm up" (before any code), "reseed" (after a fork of the sandbox) or "cleanup" (end what stopped code left running).
Each gets one reply. With the argument "preload", the kernel imports pandas and Matplotlib before its first. With
"share" as well, it imports what the image lists, and moves its heap into a file.
"""

import sys
from base64 import b64decode
from contextlib import suppress
from os import _exit, close, environ
from typing import NoReturn

from .channel import Channel, Message
from .session import Session
from .warmup import Preloader

_ARCHIVE_FD = 4


def main() -> NoReturn:
    libraries, share = "preload" in sys.argv, "share" in sys.argv  # Running a cell replaces the arguments.
    channel = Channel()
    sys.path_importer_cache.pop(sys.path.pop(0), None)
    close(_ARCHIVE_FD)
    session = Session(environ["PWD"], channel)
    session.warm_up()
    preloader = Preloader(libraries=libraries, share=share, run_cells=session.warm_up)
    reply: Message = {}
    while True:
        try:
            channel.send(reply)
            session.idle(channel.fileno())
            request = channel.receive()
        except (OSError, EOFError):  # The code has closed the socket. Its exit code is all that can still be told.
            _exit(reply.get("exit_code", 0))
        reply = {}
        if request["op"] == "run":
            reply = session.run(request)
        elif request["op"] == "bind":
            if request.get("warm_up"):
                preloader.touch_pages()
            preloader.bind(b64decode(request["entropy"]), request["threads"])
        elif request["op"] == "reseed":
            with suppress(Exception):  # The code may have replaced any of the libraries.
                entropy = b64decode(request["entropy"])
                preloader.reseed(entropy)
                session.seeds.set(entropy.hex())
        elif request["op"] == "warm up":
            preloader.warm_up_preloads()
        elif request["op"] == "forget":
            session.forget()
        else:
            with suppress(Exception):
                session.clean_up()
