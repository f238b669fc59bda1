"""The HTTP server. Waitress stores a whole body before the page sees it, so this says which.

Waitress has no public way to do so. `pyproject.toml` bounds its version, and
`test_waitress_still_has_the_private_parts_that_we_use` names what this relies on.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import waitress
from flask import Flask
from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser

from seal_py.core.errors import SealError, UsageError
from seal_py.web.guard import LOGIN_BYTES
from seal_py.web.options import WebOptions

SERVER_THREADS = 8


class _FirstBytes(OverflowableBuffer):
    """Enough for a login. The rest is read and dropped, so that the sender hears the refusal."""

    def append(self, data: bytes) -> None:
        super().append(data[: LOGIN_BYTES - len(self)])


def listen(app: Flask, web: WebOptions, is_known: Callable[[Mapping[str, str]], bool]) -> Any:
    """A body is stored only if it fits the page's limit, and `is_known` says so of its headers."""
    most = app.config["MAX_CONTENT_LENGTH"]

    class Parser(HTTPRequestParser):
        def parse_header(self, header_plus: bytes) -> None:
            super().parse_header(header_plus)
            environ = {f"HTTP_{name}": value for name, value in self.headers.items()}
            if self.body_rcv is not None and (self.content_length > most or not is_known(environ)):
                self.body_rcv.buf = _FirstBytes(2 * LOGIN_BYTES)

    class Channel(HTTPChannel):
        parser_class = Parser

    sockets: dict[int, Any] = {}
    where: dict[str, Any] = {"host": web.host, "port": web.port}
    place = f"{web.host}, port {web.port}"
    if web.socket:
        if Path(web.socket).exists() and not Path(web.socket).is_socket():  # Waitress removes it.
            raise UsageError(f"{web.socket} exists, and is not a socket. Name another --socket.")
        where, place = {"unix_socket": web.socket, "unix_socket_perms": "600"}, web.socket
    try:
        # Past twice the limit, waitress hangs up at once; a browser then can't show why.
        server = waitress.create_server(
            app,
            sockets,
            threads=SERVER_THREADS,
            max_request_body_size=2 * most,
            ident="Seal",
            **where,
        )
    except (OSError, ValueError) as error:
        flag = "--socket" if web.socket else "--port"
        raise SealError(f"Can't listen on {place}: {error}. Try another {flag}.") from error
    for each in sockets.values():
        each.channel_class = Channel
    return server


def port_of(server: Any) -> int:
    """The server's port. A name with several addresses gives a server of another class."""
    return int(getattr(server, "effective_port", None) or server.effective_listen[0][1])
