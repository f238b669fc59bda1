"""Who may use the page. It runs code, so every request is checked before any route sees it."""

import secrets
from collections.abc import Iterable, Mapping
from urllib.parse import urlsplit

from flask import Flask, Request, abort, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from werkzeug.wrappers import Response

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
# Bytes in a login's form.
LOGIN_BYTES = 4096


class Guard:
    def __init__(self, app: Flask, token: str, hosts: Iterable[str]) -> None:
        self._app = app
        self._token = token
        self._hosts = {host.lower().strip("[]") for host in (*LOOPBACK_NAMES, *hosts)}
        app.secret_key = secrets.token_bytes(32)
        # Cookies ignore the port, so two servers on one machine need two names.
        app.config["SESSION_COOKIE_NAME"] = f"seal-{secrets.token_hex(4)}"
        app.config["SESSION_COOKIE_SAMESITE"] = "Strict"
        app.before_request(self._check)
        app.after_request(_add_headers)
        app.add_url_rule("/login", "login", self._login, methods=["POST"])
        app.add_url_rule("/logout", "logout", _logout, methods=["POST"])

    def knows(self, environ: Mapping[str, str]) -> bool:
        """Whether a request's headers, under their WSGI names, hold the token or a login."""
        asked = Request(dict(environ))
        login = self._app.session_interface.open_session(self._app, asked)
        return self._has_token(asked) or "csrf" in (login or {})

    def _has_token(self, asked: Request) -> bool:
        scheme, _, given = asked.headers.get("Authorization", "").partition(" ")
        return scheme.lower() in ("token", "bearer") and _same(given, self._token)

    def _check(self) -> ResponseReturnValue | None:
        g.nonce = secrets.token_urlsafe()
        # A page elsewhere can point its own name at this machine, so the name is checked too.
        if _host_name(request.headers.get("Host", "")) not in self._hosts:
            abort(403, "This server does not go by that name. Start it with --allow-host NAME.")
        if _is_from_elsewhere():
            abort(403, "Requests from other sites are refused. Type or paste the address instead.")
        if request.endpoint == "login":
            return None
        if self._has_token(request):
            return None  # No browser adds this header unasked, so it can't be forged.
        if request.method == "GET" and "token" in request.args:
            values = request.view_args or {}
            here = request.endpoint and url_for(request.endpoint, **values)
            return self._admit(request.args["token"], here or "/")
        if "csrf" not in session:
            return _login_page(wrong=False)
        if request.method not in ("GET", "HEAD"):
            proof = request.headers.get("X-CSRF-Token") or request.form.get("csrf", "")
            if not _same(proof, session["csrf"]):
                abort(403, "This form is out of date. Copy your code, then reload the page.")
        return None

    def _login(self) -> ResponseReturnValue:
        request.max_content_length = LOGIN_BYTES
        return self._admit(request.form.get("token", "").strip(), "/")

    def _admit(self, given: str, target: str) -> ResponseReturnValue:
        if not _same(given, self._token):
            return _login_page(wrong=True)
        session.setdefault("csrf", secrets.token_urlsafe())
        return redirect(target, 303)


def _logout() -> ResponseReturnValue:
    session.clear()
    return redirect(url_for("jobs.home"), 303)


def _login_page(wrong: bool) -> ResponseReturnValue:
    return render_template("login.html", wrong=wrong), 403


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _host_name(header: str) -> str | None:
    try:
        return urlsplit(f"//{header}").hostname
    except ValueError:
        return None


def _is_from_elsewhere() -> bool:
    """Another port of this machine is elsewhere too: it may be another user's."""
    headers = request.headers
    if headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
        return True
    source = headers.get("Origin") or headers.get("Referer")
    ours = tuple(f"{scheme}://{headers['Host']}/" for scheme in ("http", "https"))
    return source is not None and not f"{source}/".startswith(ours)


def _add_headers(response: Response) -> Response:
    response.headers.setdefault(
        "Content-Security-Policy",
        f"default-src 'self'; style-src 'self' 'nonce-{g.nonce}'; img-src data:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    )
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
    response.headers["Cache-Control"] = "no-store"
    return response
