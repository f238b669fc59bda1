"""A folder that is served on the loopback, to those who know its password."""

import threading
from contextlib import contextmanager
from pathlib import Path

from flask import Flask, abort, request, send_from_directory
from werkzeug.serving import make_server

PASSWORD = "open-sesame"


@contextmanager
def protected_site(folder):
    """Its address, with the password in it."""
    app = Flask(__name__)

    @app.get("/<path:name>")
    def send(name):
        if not request.authorization or request.authorization.password != PASSWORD:
            abort(401)
        if (path := Path(folder, name)).is_dir():
            links = (f"/{each.relative_to(folder)}" for each in path.iterdir())
            return "".join(f'<a href="{link}">a file</a>' for link in links)
        return send_from_directory(Path(folder).absolute(), name)

    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://me:{PASSWORD}@127.0.0.1:{server.port}"
    finally:
        server.shutdown()
