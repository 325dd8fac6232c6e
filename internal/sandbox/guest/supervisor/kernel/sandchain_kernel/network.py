"""Points code at the proxy, or tells it why nothing can be reached."""

import errno
import socket
from functools import wraps
from os import environ
from typing import Any

from .errors import chain

OFF = "the sandbox's network is off, so only the files and packages already here can be used"
PROXIED = "the sandbox reaches the network only through the HTTP proxy in $https_proxy"

_PROXY_NAMES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
_PIP_ON = {"PIP_RETRIES": "1"}  # pip shows the proxy's reason for a refusal only as it retries.
_PIP_OFF = {"PIP_RETRIES": "0", "PIP_NO_INDEX": "1"}


class Network:
    """A failed name look-up carries the hint in its message, so it shows even if the code catches it."""

    def __init__(self) -> None:
        self._proxy = "unset"
        self.route("")
        look_up = socket.getaddrinfo

        @wraps(look_up)
        def getaddrinfo(*args: Any, **kwargs: Any) -> Any:
            try:
                return look_up(*args, **kwargs)
            except socket.gaierror as error:
                raise socket.gaierror(error.errno, f"{error.strerror} ({self.hint})") from None

        socket.getaddrinfo = getaddrinfo

    @property
    def hint(self) -> str:
        return PROXIED if self._proxy else OFF

    @property
    def off(self) -> bool:
        return not self._proxy

    def route(self, proxy: str) -> None:
        if proxy == self._proxy and environ.get("https_proxy", "") == proxy:
            return
        self._proxy = proxy
        for name in (*_PROXY_NAMES, *_PIP_OFF):
            environ.pop(name, None)
        environ.update({**dict.fromkeys(_PROXY_NAMES, proxy), **_PIP_ON} if proxy else _PIP_OFF)

    def explain(self, error: BaseException) -> str:
        unreachable = (errno.ENETUNREACH, errno.EHOSTUNREACH)
        if any(isinstance(link, OSError) and link.errno in unreachable for link in chain(error)):
            return f"Note: {self.hint}.\n"
        return ""
