import re

import psutil
import pytest
from waitress.adjustments import Adjustments
from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import BaseWSGIServer

from seal_py.core.options import JobOptions
from seal_py.web.options import WebOptions
from seal_py.web.server import open_app
from tests.web.server import WORD_COUNT_FORM

SECRET = "private-words"


@pytest.fixture(scope="module")
def routes(server, tmp_path_factory):
    """Every route of the application, aimed at a finished job: its path, and a form if it posts."""
    job = server.submit(name=SECRET, text=SECRET)
    assert SECRET in server.output(job)
    with open_app(WebOptions(tmp_path_factory.mktemp("jobs")), JobOptions(), "token") as app:
        rules = [rule for rule in app.url_map.iter_rules() if rule.endpoint != "login"]
    assert len(rules) > 10
    return [
        (
            rule.rule.replace("/jobs/<job_id>", job).replace("<path:filename>", "seal.js"),
            WORD_COUNT_FORM if "POST" in rule.methods else None,
        )
        for rule in rules
    ]


def log_in(server):
    reply = server.send(f"/?token={server.token}", headers={})
    assert (reply.status, reply.headers["Location"]) == (303, "/")
    cookie, *flags = reply.headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Strict"} <= set(flags)
    return {"Cookie": cookie}


def assert_refused(server, routes, headers, extra=None):
    before = sorted(server.jobs.rglob("*"))
    for path, form in routes:
        reply = server.send(path, form and form | (extra or {}), headers)
        assert reply.status == 403, path
        assert SECRET not in reply.text
        assert "csrf" not in reply.text
    assert sorted(server.jobs.rglob("*")) == before


@pytest.mark.parametrize(
    "headers", [{}, {"Authorization": "token wrong"}, {"Authorization": "token "}]
)
def test_without_the_token_nothing_runs_and_nothing_is_read(server, routes, headers):
    assert_refused(server, routes, headers)


def test_a_cookie_is_void_after_logging_out(server, routes):
    cookie, other = log_in(server), log_in(server)
    csrf = re.search(r'name="csrf" value="(.*?)"', server.send("/new", None, cookie).text)[1]
    assert server.send("/logout", {"csrf": csrf}, cookie).status == 303
    assert_refused(server, routes, cookie, {"csrf": csrf})
    assert server.send("/", None, other).status == 200


@pytest.mark.parametrize(
    ("asked", "reached"),
    [
        ("/run%3Ffolder%3Da%2526b", "/run?folder=a%26b"),
        ("//other.test", "/other.test"),
        ("/%5Cother.test", "/%5Cother.test"),
        ("http://other.test", "/http%3A//other.test"),
    ],
)
def test_a_login_leads_only_to_a_page_of_ours(server, asked, reached):
    reply = server.send(f"/login?next={asked}", {"token": server.token}, {})
    assert reply.headers["Location"] == reached


def test_a_wrong_token_does_not_log_in(server):
    for reply in server.send("/?token=%C3%A9", None, {}), server.send("/login", {"token": ""}, {}):
        assert reply.status == 403
        assert "Set-Cookie" not in reply.headers


@pytest.mark.parametrize(
    "header",
    [
        ("Origin", "http://other.test"),
        ("Origin", "http://127.0.0.1"),
        ("Origin", "null"),
        ("Referer", "http://other.test/page"),
        ("Sec-Fetch-Site", "same-site"),
        ("Host", "other.test"),
    ],
)
def test_from_elsewhere_even_a_login_is_not_enough(server, routes, header):
    cookie = log_in(server)
    csrf = re.search(r'name="csrf" value="(.*?)"', server.send("/new", None, cookie).text)[1]
    assert_refused(server, routes, cookie | dict([header]), {"csrf": csrf})


def test_a_form_needs_its_sessions_proof(server, routes):
    headers = log_in(server) | {"Origin": server.url}
    posts = [(path, form) for path, form in routes if form and path != "/logout"]
    assert_refused(server, [("/logout", {"csrf": "wrong"})], log_in(server))
    assert_refused(server, posts, headers)
    assert_refused(server, posts, headers, {"csrf": "wrong"})
    csrf = re.search(r'name="csrf" value="(.*?)"', server.send("/new", None, headers).text)[1]
    assert server.send("/test", WORD_COUNT_FORM | {"csrf": csrf}, headers).status == 200


@pytest.mark.parametrize(
    ("headers", "size", "status"), [({}, 900_000, 403), (None, 2_000_000, 413)]
)
def test_an_upload_that_is_refused_is_never_written_to_disk(server, headers, size, status):
    def written():
        return psutil.Process(server.process.pid).io_counters().write_chars

    form = WORD_COUNT_FORM | {"text": "x" * size}
    server.send("/jobs", form, headers)  # Python may write its compiled modules the first time.
    before = written()
    assert server.send("/jobs", form, headers).status == status
    assert written() - before < 10_000


def test_waitress_still_has_the_private_parts_that_we_use():
    """If this fails with a new waitress, mend `listener.py` before raising the bound."""
    assert BaseWSGIServer.channel_class is HTTPChannel
    assert HTTPChannel.parser_class is HTTPRequestParser
    parser = HTTPRequestParser(Adjustments())
    parser.parse_header(b"POST / HTTP/1.1\r\nContent-Length: 4\r\nX-Name: a\r\n\r\n")
    assert (parser.content_length, parser.headers["X_NAME"]) == (4, "a")
    parser.body_rcv.buf = ours = OverflowableBuffer(100)
    parser.body_rcv.received(b"body")
    assert len(ours) == 4


def test_a_login_may_upload(server):
    headers = log_in(server)
    csrf = re.search(r'name="csrf" value="(.*?)"', server.send("/new", None, headers).text)[1]
    form = WORD_COUNT_FORM | {"text": "cat\n" * 150_000, "csrf": csrf}
    assert server.output(server.send("/jobs", form, headers).headers["Location"]) == "cat\t150000\n"


def test_it_listens_on_the_loopback_and_keeps_its_jobs_private(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
    assert {path.stat().st_mode & 0o077 for path in (server.jobs, *server.jobs.glob("2*"))} == {0}


def test_only_listed_files_can_be_named(server, home):
    (home / "unlisted.txt").write_text(SECRET)
    for url in home / "unlisted.txt", home / "data" / ".." / "unlisted.txt":
        reply = server.send("/test", WORD_COUNT_FORM | {"source": "dataset", "dataset": str(url)})
        assert (reply.status, reply.text) == (400, "Choose a data set from the list.\n")
    assert server.send("/jobs/../download").status == 404
    assert server.send("/run/report?folder=..").status == 404
