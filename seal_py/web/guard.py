"""Who may use the page. It runs code, so every request is checked before any route sees it."""

import secrets
from collections.abc import Mapping
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from flask import Flask, Request, abort, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from werkzeug.wrappers import Response

from seal_py.web.options import WebOptions

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
# Bytes in a login's form.
LOGIN_BYTES = 4096


class Guard:
    def __init__(self, app: Flask, token: str, web: WebOptions) -> None:
        self._app = app
        self._token = token
        hosts = (*LOOPBACK_NAMES, web.host, *web.allowed_hosts)
        self._hosts = {host.lower().strip("[]") for host in hosts}
        # No browser can reach a socket, so all comes through a proxy, under the proxy's name.
        self._is_behind_a_proxy = bool(web.socket)
        self._logins: set[str] = set()
        """Each session's proof in forms. A cookie is void once its login has gone."""
        app.secret_key = secrets.token_bytes(32)
        # Cookies ignore the port, so two servers on one machine need two names.
        app.config["SESSION_COOKIE_NAME"] = f"seal-{secrets.token_hex(4)}"
        app.config["SESSION_COOKIE_SAMESITE"] = "Strict"
        # Other paths of a proxy lead to other users' servers.
        app.config["SESSION_COOKIE_PATH"] = f"{web.prefix}/"
        app.before_request(self._check)
        app.after_request(_add_headers)
        app.add_url_rule("/login", "login", self._login, methods=["GET", "POST"])
        app.add_url_rule("/logout", "logout", self._logout, methods=["POST"])

    def knows(self, environ: Mapping[str, str]) -> bool:
        """Whether a request's headers, under their WSGI names, hold the token or a login."""
        asked = Request(dict(environ))
        login = self._app.session_interface.open_session(self._app, asked)
        return self._has_token(asked) or bool(login and login.get("csrf") in self._logins)

    def _has_token(self, asked: Request) -> bool:
        scheme, _, given = asked.headers.get("Authorization", "").partition(" ")
        return scheme.lower() in ("token", "bearer") and _same(given, self._token)

    def _check(self) -> ResponseReturnValue | None:
        g.nonce = secrets.token_urlsafe()
        # A page elsewhere can point its own name at this machine, so the name is checked too.
        if not (
            self._is_behind_a_proxy or _host_name(request.headers.get("Host", "")) in self._hosts
        ):
            abort(403, "This server does not go by that name. Start it with --allow-host NAME.")
        only_reads, has_token = request.method in ("GET", "HEAD"), self._has_token(request)
        # Behind a hub's login, a link on a course's page may open ours, but can change nothing.
        if _is_from_elsewhere() and not (self._is_behind_a_proxy and has_token and only_reads):
            abort(403, "Requests from other sites are refused. Type or paste the address instead.")
        if request.endpoint == "login":
            return None
        if not has_token:
            if only_reads and "token" in request.args:
                return self._admit(request.args["token"], _this_page())
            if session.get("csrf") not in self._logins:
                return _login_page(_this_page() if only_reads else "/", wrong=False)
            # A tab from before a restart has an old proof, and must still be able to log out.
            if not only_reads and not (request.endpoint == "logout" and _is_from_our_page()):
                proof = request.headers.get("X-CSRF-Token") or request.form.get("csrf", "")
                if not _same(proof, session["csrf"]):
                    abort(403, "This form is out of date. Copy your code, then reload the page.")
        g.admitted = True
        return None

    def _login(self) -> ResponseReturnValue:
        page = request.args.get("next", "/")
        if request.method != "POST":
            if self.knows(request.environ):
                return self._admit(self._token, page)
            given = request.args.get("token")
            return self._admit(given, page) if given else _login_page(page, wrong=False)
        request.max_content_length = LOGIN_BYTES
        token_or_address = request.form.get("token", "").strip()
        return self._admit(token_or_address.rpartition("?token=")[2], page)

    def _admit(self, given: str, page: str) -> ResponseReturnValue:
        if not _same(given, self._token):
            return _login_page(page, wrong=True)
        if session.get("csrf") not in self._logins:
            session["csrf"] = secrets.token_urlsafe()
            self._logins.add(session["csrf"])
        # Whatever `page` holds, this leads to one of ours.
        path, mark, query = page.partition("?")
        ours = quote(f"{request.script_root}/{path.lstrip('/')}", safe="/@")
        return redirect(f"{ours}{mark}{urlencode(parse_qsl(query))}", 303)

    def _logout(self) -> ResponseReturnValue:
        self._logins.discard(session.pop("csrf", ""))
        return redirect(url_for("jobs.home"), 303)


def _this_page() -> str:
    query = urlencode([(name, value) for name, value in request.args.items() if name != "token"])
    return f"{request.path}?{query}" if query else request.path


def _login_page(page: str, wrong: bool) -> ResponseReturnValue:
    return render_template("login.html", page=page, wrong=wrong), 403


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _host_name(header: str) -> str | None:
    try:
        return urlsplit(f"//{header}").hostname
    except ValueError:
        return None


def _is_from_our_page() -> bool:
    """Whether the browser says so. It names the origin of each form that it posts."""
    return "Origin" in request.headers and not _is_from_elsewhere()


def _is_from_elsewhere() -> bool:
    """Another port of this machine is elsewhere too: it may be another user's."""
    headers = request.headers
    if (site := headers.get("Sec-Fetch-Site", "none")) != "none":
        return site != "same-origin"  # The browser's word holds even where a proxy changes Host.
    source = headers.get("Origin") or headers.get("Referer")
    ours = tuple(f"{scheme}://{headers.get('Host')}/" for scheme in ("http", "https"))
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
