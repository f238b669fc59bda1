"""The entry point for jupyter-server-proxy, which gives each user of a hub a `seal web`."""

import os
import secrets
import shlex
import signal
import sys
from pathlib import Path
from typing import Any

from seal_py.core.processes import die_with_parent
from seal_py.web.options import TOKEN_VARIABLE

NAME = "seal"
FLAGS_VARIABLE = "SEAL_WEB_FLAGS"
START_SECONDS = 120


def server_process() -> dict[str, Any]:
    """The proxy's settings. The server listens on a socket that only this user can reach.

    Jupyter checks the user's login, and then adds the token to each request.
    """
    token = secrets.token_hex(24)
    flags = ["--dir", str(Path.home() / "seal-web"), *shlex.split(os.getenv(FLAGS_VARIABLE, ""))]
    words = [sys.executable, "-P", "-m", __name__, *flags]
    return {
        # The proxy fills in each word as a format string.
        "command": [
            *(word.replace("{", "{{").replace("}", "}}") for word in words),
            "--socket={unix_socket}",
            f"--base-url={{base_url}}{NAME}",
        ],
        "unix_socket": True,
        "absolute_url": True,
        "environment": {TOKEN_VARIABLE: token},
        "request_headers_override": {"Authorization": f"token {token}"},
        "timeout": START_SECONDS,
        "launcher_entry": {"title": "Seal"},
    }


if __name__ == "__main__":
    # Jupyter can end without a word to its children, and this one would keep its folder locked.
    die_with_parent(signal.SIGTERM)
    os.execv(sys.executable, [sys.executable, "-P", "-m", "seal_py", "web", *sys.argv[1:]])
