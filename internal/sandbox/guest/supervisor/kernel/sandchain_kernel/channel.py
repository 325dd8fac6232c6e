"""The socket to the supervisor, the sandbox's process 1: JSON lines, with file descriptors attached to a request."""

from _socket import CMSG_SPACE, MSG_CMSG_CLOEXEC, socket
from fcntl import F_DUPFD_CLOEXEC, fcntl
from json import JSONDecoder, JSONEncoder
from os import close, register_at_fork
from typing import Any

Message = dict[str, Any]

_INHERITED_FD = 3
_HIGH_FD = 200
_decode = JSONDecoder().decode
_encode = JSONEncoder().encode


class Channel:
    """One connection, which no child process shares."""

    def __init__(self) -> None:
        self._socket = socket(fileno=fcntl(_INHERITED_FD, F_DUPFD_CLOEXEC, _HIGH_FD))
        close(_INHERITED_FD)
        register_at_fork(after_in_child=self._socket.close)

    def receive(self) -> tuple[Message, list[int]]:
        line = b""
        fds: list[int] = []
        while not line.endswith(b"\n"):
            data, extras, _, _ = self._socket.recvmsg(4096, CMSG_SPACE(8), MSG_CMSG_CLOEXEC)
            if not data:
                raise EOFError
            line += data
            for _, _, packed in extras:
                fds += memoryview(packed).cast("i").tolist()
        return _decode(line.decode()), fds

    def send(self, message: Message) -> None:
        self._socket.sendall(_encode(message).encode() + b"\n")
