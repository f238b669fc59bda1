"""The HTTP server. Waitress stores a whole body before the page sees it, so this says which."""

from collections.abc import Callable, Mapping
from typing import Any

import waitress
from flask import Flask
from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser

from seal_py.web.guard import LOGIN_BYTES

SERVER_THREADS = 8


class _FirstBytes(OverflowableBuffer):
    """Enough for a login. The rest is read and dropped, so that the sender hears the refusal."""

    def append(self, data: bytes) -> None:
        super().append(data[: LOGIN_BYTES - len(self)])


def listen(app: Flask, host: str, port: int, is_known: Callable[[Mapping[str, str]], bool]) -> Any:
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
    # Past twice the limit, waitress hangs up at once; a browser then can't show why.
    server = waitress.create_server(
        app,
        sockets,
        host=host,
        port=port,
        threads=SERVER_THREADS,
        max_request_body_size=2 * most,
        ident="Seal",
    )
    for each in sockets.values():
        each.channel_class = Channel
    return server
