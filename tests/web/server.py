"""A real `seal web` on the loopback, and a plain client for it."""

import io
import json
import os
import subprocess
from collections import namedtuple
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

from seal_py.web.starters import STARTERS
from tests.script.jobs import CAT, wait_for
from tests.support import SEAL

Reply = namedtuple("Reply", "status text headers")

WORD_COUNT_FORM = {"name": "Words", "text": CAT, **STARTERS["python"]}
# A busy machine must not make a test of the form meet its time limit.
UNHURRIED = "--test-time-limit=300"
ENDLESS = "def mapper(key, value, writer):\n    while True: pass"


def upload(name, content):
    return {"source": "upload", "upload": FileStorage(io.BytesIO(content), name)}


class Server:
    def __init__(self, process, folder):
        self.process = process
        self.jobs = folder / "seal-web"
        self.login_url = process.stdout.readline().split()[-1]
        address = urlsplit(self.login_url)
        self.port, self.token = address.port, address.query.removeprefix("token=")
        self.url = f"http://{address.netloc}"

    def send(self, path, form=None, headers=None):
        """With the token, unless `headers` are given."""
        headers = {"Authorization": f"token {self.token}"} if headers is None else dict(headers)
        body = None
        if form is not None:
            boundary, body = encode_multipart(form)
            headers["Content-Type"] = f'multipart/form-data; boundary="{boundary}"'
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET" if form is None else "POST", path, body, headers)
            reply = connection.getresponse()
            return Reply(reply.status, reply.read().decode(), reply.headers)

    def submit(self, **form):
        """The new job's path."""
        reply = self.send("/jobs", WORD_COUNT_FORM | form)
        assert reply.status == 303, reply.text
        return reply.headers["Location"]

    def record(self, job):
        return json.loads((self.jobs / job.rpartition("/")[2] / "job.json").read_text())

    def finish(self, job):
        wait_for(lambda: self.record(job)["state"] not in ("queued", "running"))
        return self.record(job)

    def output(self, job):
        record = self.finish(job)
        assert record["state"] == "done", record["error"]
        return self.send(f"{job}/download").text


@contextmanager
def serving(folder, *flags, **variables):
    command = [*SEAL, "web", "--port", "0", "-t", "2", UNHURRIED, *map(str, flags)]
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | variables, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield Server(process, folder)
        finally:
            process.terminate()
