"""Files on a web server that sends only whole files."""

import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from seal_py.core import storage
from seal_py.core.errors import InputError


@pytest.fixture
def site(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_file_that_changes_on_a_server_changes_its_fingerprint(site, tmp_path):
    (tmp_path / "sites.vcf").write_text("old")
    os.utime(tmp_path / "sites.vcf", (1e9, 1e9))
    old = storage.fingerprint(f"{site}/sites.vcf")
    assert storage.fingerprint(f"{site}/sites.vcf") == old
    (tmp_path / "sites.vcf").write_text("new")
    assert storage.fingerprint(f"{site}/sites.vcf") != old


def test_a_whole_file_is_not_taken_for_the_part_that_was_asked_for(site, tmp_path):
    (tmp_path / "reads").write_text("0123456789")
    with pytest.raises(InputError, match="Download it first"):
        storage.read_range(f"{site}/reads", 2, 5)
