"""The page as a class or a centre runs it: behind a proxy, and on a cluster."""

import json
import os
import secrets
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from tests.cluster.clusters import Cluster, running
from tests.script.jobs import CAT, CAT_COUNTS, has_ended, wait_for, write
from tests.support import seal
from tests.web.browsing import choose_dataset, click, opened, rows
from tests.web.server import UNHURRIED, serving

COUNTS = CAT_COUNTS.splitlines()
USERS_PATH = "/user/zo%C3%AB@lab/"


@pytest.fixture
def jupyter(tmp_path):
    """A user's Jupyter server, which finds Seal by its entry point. Its process and its record."""
    write(tmp_path / "course {1}/cat.txt", CAT)
    environment = os.environ | {
        "HOME": str(tmp_path),
        "JUPYTER_RUNTIME_DIR": str(tmp_path),
        "JUPYTER_TOKEN": secrets.token_hex(16),
        "SEAL_WEB_FLAGS": f"--data 'course {{1}}' -t 2 {UNHURRIED}",
    }
    flags = ["--ip=127.0.0.1", f"--port={free_port()}", f"--ServerApp.base_url={USERS_PATH}"]
    flags.append("--ServerApp.jpserver_extensions=jupyter_server_proxy=True")
    command = [sys.executable, "-m", "jupyter_server", "--allow-root", "--no-browser", *flags]
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as process:
        try:
            path = tmp_path / f"jpserver-{process.pid}.json"
            wait_for(lambda: path.exists() and path.read_text().endswith("}"))
            record = json.loads(path.read_text())
            wait_for(lambda: is_listening(record["port"]))
            yield process, record
        finally:
            process.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def status_of(connection, method, path, headers=()):
    with closing(connection):
        connection.request(method, path, headers=dict(headers))
        return connection.getresponse().status


def test_a_job_runs_through_jupyter_and_stays_closed_to_other_users(browser, jupyter, tmp_path):
    process, record = jupyter
    with opened(browser, f"{record['url']}seal/?token={record['token']}") as page:
        page.get_by_role("link", name="New job").last.click()
        choose_dataset(page, "cat.txt")
        click(page, "Test")
        assert rows(page, "#reduce") == COUNTS
        click(page, "Submit")
        assert rows(page, "#output") == COUNTS
        job = urlsplit(page.url).path
        assert job.startswith(f"{USERS_PATH}seal/jobs/")
        expect(page.get_by_text("Log out")).to_have_count(0)
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        assert download.value.path().read_text() == CAT_COUNTS

    def through_jupyter(*request):
        return status_of(HTTPConnection("127.0.0.1", record["port"]), *request)

    from_elsewhere = {"Authorization": f"token {record['token']}", "Sec-Fetch-Site": "cross-site"}
    assert through_jupyter("GET", job) == 302  # To Jupyter's login.
    assert through_jupyter("GET", job, from_elsewhere) == 200
    assert through_jupyter("POST", f"{job}/delete", from_elsewhere) == 403

    [server] = psutil.Process(process.pid).children()
    assert server.net_connections("inet") == []
    [path] = {Path(each.laddr) for each in server.net_connections("unix") if each.laddr}
    for private in path, path.parent, tmp_path / "seal-web":
        assert private.stat().st_mode & 0o077 == 0
    direct = HTTPConnection("localhost")
    direct.sock = socket.socket(socket.AF_UNIX)
    direct.sock.connect(str(path))
    assert status_of(direct, "GET", job) == 403

    process.kill()
    wait_for(lambda: has_ended(server.pid))


def test_under_a_base_url_links_and_the_cookie_keep_to_it(tmp_path):
    token = secrets.token_hex(8)
    with serving(tmp_path, "--base-url", "node/n1/80/", SEAL_WEB_TOKEN=token) as server:
        assert server.login_url == f"{server.url}/node/n1/80/"
        reply = server.send("/node/n1/80/login?next=/new", {"token": token}, {})
        assert reply.headers["Location"] == "/node/n1/80/new"
        cookie, *flags = reply.headers["Set-Cookie"].split("; ")
        assert "Path=/node/n1/80/" in flags
        for path in "/node/n1/80/new", "/new":  # A proxy may take the prefix off.
            page = server.send(path, None, {"Cookie": cookie}).text
            assert 'action="/node/n1/80/jobs"' in page
            assert page.count('="/') == page.count('="/node/n1/80/')


@pytest.mark.parametrize(
    ("flag", "token", "message"),
    [
        ("--base-url=https://hub.test/seal", "x" * 16, "--base-url must be a path"),
        ("--port=0", "", "at least 16 characters"),
        ("--socket=notes.txt", "x" * 16, "is not a socket"),
    ],
)
def test_a_wrong_setting_is_refused(tmp_path, flag, token, message):
    write(tmp_path / "notes.txt", "mine")
    environment = os.environ | {"SEAL_WEB_TOKEN": token}
    assert message in seal("web", flag, cwd=tmp_path, env=environment, status=2).stderr
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_job_runs_on_a_cluster_with_a_data_set_in_the_store(browser, tmp_path):
    mapper = "import os\ndef mapper(key, value, writer): writer.emit(value, os.getppid())"
    with running(Cluster(tmp_path), 2) as cluster:
        cluster.seal("store", "put", write(tmp_path / "cat.txt", CAT), "seal://texts/cat.txt")
        with (
            serving(tmp_path, "--cluster", cluster.file, "--data", "seal://texts") as server,
            opened(browser, server.login_url) as page,
        ):
            page.goto(f"{server.url}/new")
            choose_dataset(page, "cat.txt")
            click(page, "Test")
            assert rows(page, "#reduce") == COUNTS
            page.locator("[name=mapper]").fill(mapper)
            click(page, "Submit")
            [(line, parent)] = (row.split("\t") for row in rows(page, "#output"))
        task = psutil.Process(int(parent))
        workers = {worker.pid for worker in cluster.workers.values()}
        assert workers & {each.pid for each in (task, *task.parents())}
    assert line == CAT.strip()
