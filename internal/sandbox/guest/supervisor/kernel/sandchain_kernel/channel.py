"""The socket to the supervisor, the sandbox's process 1: one JSON line for each request and each reply."""

from _socket import socket
from fcntl import F_DUPFD_CLOEXEC, fcntl
from json import JSONDecoder, JSONEncoder
from os import close, register_at_fork
from typing import Any

Message = dict[str, Any]

_INHERITED_FD = 3
HIGH_FD = 200  # The kernel keeps its own descriptors from here up, out of the way of code that uses low numbers.
_decode = JSONDecoder().decode
_encode = JSONEncoder().encode


class Channel:
    """One connection, which no child process shares."""

    def __init__(self) -> None:
        self._socket = socket(fileno=fcntl(_INHERITED_FD, F_DUPFD_CLOEXEC, HIGH_FD))
        close(_INHERITED_FD)
        register_at_fork(after_in_child=self._socket.close)

    def fileno(self) -> int:
        return self._socket.fileno()

    def receive(self) -> Message:
        line = b""
        while not line.endswith(b"\n") or line.isspace():  # An answer to send_and_wait may have been left unread.
            data = self._socket.recv(4096)
            if not data:
                raise EOFError
            line += data
        request: Message = _decode(line.decode())
        return request

    def send(self, message: Message) -> None:
        self._socket.sendall(_encode(message).encode() + b"\n")

    def send_and_wait(self, line: str) -> None:
        """Send a line that is no reply, and wait for the empty line which says that the supervisor has taken it."""
        self._socket.sendall(line.encode() + b"\n")
        self._socket.recv(1)
