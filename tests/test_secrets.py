"""A URL's password and signature reach its server, and nothing that a command writes or prints."""

import gzip
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from seal_py.simulate import Genome, Variants, write_fastq_pairs
from tests.pipeline.bams import read_groups_in
from tests.support import seal


class SignedRanges(SimpleHTTPRequestHandler):
    def do_GET(self):
        if not self.path.endswith("?Signature=SECRET") or "Authorization" not in self.headers:
            return self.send_error(403)
        try:
            with open(self.translate_path(self.path), "rb") as file:
                content = file.read()
        except OSError:
            return self.send_error(404)
        first, _, last = self.headers.get("Range", "bytes=0-")[6:].partition("-")
        part = content[int(first) : int(last or len(content)) + 1]
        self.send_response(206 if "Range" in self.headers else 200)
        self.send_header("Content-Length", len(part))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(part)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    genome = Genome.random((20_000,), 1)
    genome.write(folder / "ref.fa")
    Variants.random(genome).write_vcf(folder / "k.vcf")
    write_fastq_pairs(folder / "s_R1.fastq.gz", folder / "s_R2.fastq.gz", genome, 200)
    seal(
        "seqal",
        *["-r", "ref.fa", "-1", "s_R1.fastq.gz", "-2", "s_R2.fastq.gz", "-o", "s.bam"],
        cwd=folder,
    )
    (folder / "ref.fa.seal").unlink()
    handler = partial(SignedRanges, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://lab:SECRET@127.0.0.1:{server.server_port}/{{}}?Signature=SECRET".format
        server.shutdown()


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (
            "seqal -r @ref.fa -1 @s_R1.fastq.gz -2 @s_R2.fastq.gz --known-sites @k.vcf -o x.bam",
            0,
        ),
        ("markdup @s.bam -o x.bam", 0),
        ("readsort @s.bam -r @ref.fa -o x.cram", 0),
        ("recab table @s.bam -r @ref.fa --known-sites @k.vcf -o x.table", 0),
        ("qc @s.bam -o x.json", 0),
        ("compare @s.bam @s.bam --json x.json", 0),
        ("readsort @absent.bam -o x.bam", 1),
        ("readsort @s_R1.fastq.gz -o x.bam", 1),
        ("qc @s.bam @s.bam", 2),
    ],
)
def test_no_secret_is_written_or_printed(signed, tmp_path, command, status):
    words = [signed(word[1:]) if word[0] == "@" else word for word in command.split()]
    done = seal(*words, cwd=tmp_path, status=status)
    assert "SECRET" not in done.stdout + done.stderr
    assert bool(list(tmp_path.iterdir())) == (status == 0)
    for path in tmp_path.iterdir():
        content = path.read_bytes()
        if path.suffix == ".cram":
            content = seal("readsort", path, "-r", signed("ref.fa"), "-o", "-", text=False).stdout
        assert b"SECRET" not in (gzip.decompress(content) if path.suffix == ".bam" else content)
    if words[0] == "seqal":
        assert [group["SM"] for group in read_groups_in(tmp_path / "x.bam")] == ["s"]
