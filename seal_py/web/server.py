"""Putting the page together, and serving it."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, Response, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from seal_py.core import storage
from seal_py.core.errors import InputError, SealError, UsageError, explain_os_error
from seal_py.core.locks import locked
from seal_py.core.options import JobOptions
from seal_py.core.remote import using_cluster
from seal_py.web import job_pages, run_pages
from seal_py.web.guard import LOOPBACK_NAMES, Guard
from seal_py.web.listener import listen, port_of
from seal_py.web.options import WebOptions, describe_size
from seal_py.web.site import Site, site
from seal_py.web.store import JobStore
from seal_py.web.supervisor import Supervisor
from seal_py.web.wording import for_the_form

# Bytes of pasted text or code.
MAX_FIELD_BYTES = 16 << 20
# Bytes of a request that are not its upload.
FORM_BYTES = 64 << 10


def serve(
    web: WebOptions | None = None,
    options: JobOptions | None = None,
    announce: Callable[[str], None] = print,
) -> None:
    """Serve until interrupted. `announce` gets the address to open, with any token made here."""
    web, options = web or WebOptions(), options or JobOptions()
    token = web.token or secrets.token_hex(24)
    with (
        open_app(web, options, token) as app,
        closing(listen(app, web, app.extensions["guard"].knows)) as server,
    ):
        host = "localhost" if web.host in ("0.0.0.0", "::") else web.host
        address = f"[{host}]" if ":" in host else host
        if not web.socket:
            address += f":{port_of(server)}"
            if web.host not in LOOPBACK_NAMES:
                options.progress.note(
                    "Other machines can reach this page, and its token travels unencrypted. "
                    "An SSH tunnel to the default address is safer."
                )
        announce(f"http://{address}{web.prefix}/" + ("" if web.token else f"?token={token}"))
        server.run()


@contextmanager
def open_app(web: WebOptions, options: JobOptions, token: str) -> Iterator[Flask]:
    if options.work_dir:
        raise UsageError("The page keeps each job's work files with the job. Use --dir instead.")
    with using_cluster(options.cluster):
        for folder in (*web.data, storage.absolute(web.runs)):
            if not storage.is_folder(folder):
                raise InputError(f"{folder} is not a folder. Check its name.")
    store = JobStore(Path(web.folder).absolute())
    store.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(store.folder / ".lock", wait=False))
        except BlockingIOError:
            raise SealError(
                f"Another seal web is using {web.folder}. Name another --dir."
            ) from None
        store.tidy()
        supervisor = stack.enter_context(closing(Supervisor(store, web, options)))
        yield _create_app(Site(web, store, supervisor, options.cluster), token)


def _create_app(state: Site, token: str) -> Flask:
    app = Flask(__name__)
    app.extensions["seal"] = state
    app.config["MAX_CONTENT_LENGTH"] = state.options.limits.upload + FORM_BYTES
    app.config["MAX_FORM_MEMORY_SIZE"] = MAX_FIELD_BYTES
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters |= {"size": describe_size, "when": _when, "duration": _duration}
    app.response_class = _Response
    app.wsgi_app = _under(state.options.prefix, app.wsgi_app)  # type: ignore[assignment]
    app.extensions["guard"] = Guard(app, token, state.options)
    app.register_blueprint(job_pages.pages)
    app.register_blueprint(run_pages.pages)
    app.register_error_handler(RequestEntityTooLarge, _too_large)
    app.register_error_handler(HTTPException, lambda error: _error(error.description, error.code))
    app.register_error_handler(SealError, lambda error: _error(error, 400))
    app.register_error_handler(OSError, lambda error: _error(explain_os_error(error), 500))
    return app


def _under(prefix: str, app: WSGIApplication) -> WSGIApplication:
    """Links get the prefix. A proxy may take it off, pass it on, or quote it once more."""
    plain = unquote(prefix.encode(), "latin-1")

    def prefixed(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        found = next((each for each in (plain, prefix) if f"{path}/".startswith(f"{each}/")), "")
        return app(environ | {"SCRIPT_NAME": plain, "PATH_INFO": path[len(found) :] or "/"}, start)

    return prefixed


class _Response(Response):
    def set_data(self, value: bytes | str) -> None:
        """A page may name a file whose name is not UTF-8."""
        if isinstance(value, str):
            value = value.encode(errors="backslashreplace")
        super().set_data(value)


def _too_large(_error_: RequestEntityTooLarge) -> ResponseReturnValue:
    upload = site().options.limits.upload
    return _error(
        f"That is too large. The limit is {describe_size(upload)} for an upload, and "
        f"{describe_size(min(upload, MAX_FIELD_BYTES))} for pasted text. "
        "Offer larger inputs as data sets, with seal web --data FOLDER.",
        413,
    )


def _error(message: object, status: int) -> ResponseReturnValue:
    message = for_the_form(str(message))
    if "text/html" not in request.accept_mimetypes.values():
        return Response(f"{message}\n", status, mimetype="text/plain")
    return render_template("error.html", message=message), status


def _when(moment: float | str) -> str:
    parse: Any = datetime.fromisoformat if isinstance(moment, str) else datetime.fromtimestamp
    return f"{parse(moment).astimezone():%Y-%m-%d %H:%M}"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    minutes = int(seconds // 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {int(seconds % 60)} s" if minutes else f"{seconds:.1f} s"
