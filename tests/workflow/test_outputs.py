"""What a run may replace, what it must keep, and what it must not show."""

import hashlib
import json
import os
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from stat import S_IMODE

import pytest

from seal_py.core.errors import SealError
from seal_py.workflow.launch import run_workflow
from seal_py.workflow.status import run_status
from tests.support import run
from tests.workflow.runs import (
    add_contig,
    listed_in,
    modified,
    names_in,
    names_of,
    records,
    sequence,
    verdicts,
    write_reads,
    write_reference,
    write_sheet,
    write_table,
)
from tests.workflow.warm import seal

COMMAND = ["run", "samples.csv", "-r", "ref.fa", "-o", "out"]


@pytest.fixture
def lab(tmp_path):
    genome = write_reference(tmp_path)
    rows = [[name, *write_reads(tmp_path, genome, name, seed=n)] for n, name in enumerate("abc")]
    write_table(tmp_path / "samples.csv", rows)
    return tmp_path


def test_a_rerun_keeps_each_bam_until_its_reads_have_a_successor_and_keeps_it_private(lab):
    out = lab / "out"
    seal(*COMMAND, cwd=lab, umask=0o022)
    old = {name: (out / f"bam/{name}.bam").read_bytes() for name in "abc"}
    for path in (*out.glob("bam/*"), out / "report.html"):
        path.chmod(0o600)
    whole = (lab / "a_2.fq").read_bytes()
    (lab / "a_2.fq").write_bytes(whole[:10_000])
    (lab / "b_1.fq").write_text(""), (lab / "b_2.fq").write_text("")
    seal(*COMMAND, "--duplicates", "ignore", cwd=lab, status=1, umask=0o022)
    assert verdicts(out) == {"a": "failed", "b": "no reads", "c": "pass"}
    assert [sample.verdict for sample in run_status(out).samples] == ["failed", "no reads", "pass"]
    kept = {path.stem: path.read_bytes() for path in out.glob("superseded/*/*.bam")}
    assert kept == {name: old[name] for name in "ab"}
    assert not [*out.glob("[bq]*/a.*"), *out.glob("bam/*.duplicates.txt")]

    (lab / "a_2.fq").write_bytes(whole)
    seal(*COMMAND, "--duplicates", "ignore", cwd=lab, umask=0o022)
    assert [path.name for path in out.glob("superseded/*/*.bam")] == ["b.bam"]
    private = (*out.glob("bam/*"), out / "report.html", *out.glob("superseded/*/*"))
    assert {S_IMODE(path.stat().st_mode) for path in private} == {0o600}


@pytest.mark.parametrize(
    "name",
    [
        "bam/a.bam",
        "bam/a.bai",
        "bam/a.duplicates.txt",
        "checksums.md5",
        "report.html",
        "qc/samples.csv",
        "logs/seqal/a.log",
        "logs/snakemake.log",
        "fastq/x_S1_L001_R1_001.fastq.gz",
        "fastq/Reports/fastq_list.csv",
        "projects/P/report.html",
    ],
)
def test_a_file_that_seal_did_not_write_stops_the_run_before_any_work(lab, name):
    truth = sequence(lab, "first", ("x",), clusters=10)
    write_sheet(lab / "first", [("x", *truth.indexes[0], ""), ("y", "A" * 10, "C" * 10, "P")])
    (path := lab / "out" / name).parent.mkdir(parents=True)
    path.write_text("mine")
    with pytest.raises(SealError, match=f"no record of writing: {name}"):
        run_workflow([lab / "samples.csv", lab / "first"], lab / "out", reference=lab / "ref.fa")
    assert [each for each in (lab / "out").rglob("*") if each.is_file()] == [path]
    assert path.read_text() == "mine"


def test_a_partial_run_certifies_nothing_stale_and_no_input_is_replaced(lab):
    out = lab / "out"
    write_table(lab / "samples.csv", [["a", "a_1.fq", "a_2.fq"]])
    seal(*COMMAND, cwd=lab)
    md5 = json.loads((out / "run.json").read_text())["inputs"][str(lab / "a_1.fq")]["md5"]
    assert md5 == hashlib.md5((lab / "a_1.fq").read_bytes()).hexdigest()
    write_table(lab / "again.csv", [["b", "out/bam/a.bam"]], ["sample", "bam"])
    with pytest.raises(SealError, match=r"bam/a\.bam is an input"):
        run_workflow(lab / "again.csv", out, reference=lab / "ref.fa", drop="samples.csv")

    first, written = (lab / "ref.fa").read_bytes(), modified(out)["bam/a.bam"]
    add_contig(lab, "decoy")
    seal(*COMMAND, "--", "--until", "index", cwd=lab)
    assert "a: It has not been made" in seal("report", out, status=1).stderr
    assert not (out / "checksums.md5").exists()
    assert (verdicts(out), run_status(out).samples[0].state) == ({"a": "failed"}, "waiting")

    (lab / "ref.fa").write_bytes(first)
    seal(*COMMAND, cwd=lab)
    assert (verdicts(out), modified(out)["bam/a.bam"]) == ({"a": "pass"}, written)


def test_files_that_swap_names_at_one_size_and_time_are_seen(lab):
    for name in "ab":
        lines = (lab / "a_1.fq").read_text().splitlines(keepends=True)
        (lab / f"{name}.fq").write_text(
            "".join(f"@{name}{line[1:]}" if n % 4 == 0 else line for n, line in enumerate(lines))
        )
        os.utime(lab / f"{name}.fq", (1e9, 1e9))
    write_table(lab / "samples.csv", [["a", "a.fq"], ["b", "b.fq"]])
    seal(*COMMAND, cwd=lab)
    for old, new in [("a.fq", "was"), ("b.fq", "a.fq"), ("was", "b.fq")]:
        (lab / old).rename(lab / new)
    seal(*COMMAND, cwd=lab)
    assert [records(lab / f"out/bam/{name}.bam")[0].query_name[0] for name in "ab"] == ["b", "a"]


class SignedFiles(SimpleHTTPRequestHandler):
    """Sends ranges of a file, to those who have the signature."""

    def do_GET(self):
        if "Signature=SECRET" not in self.path:
            return self.send_error(403)
        with open(self.translate_path(self.path), "rb") as file:
            content = file.read()
        first, _, last = self.headers.get("Range", "bytes=0-").removeprefix("bytes=").partition("-")
        content = content[int(first) : int(last) + 1 if last else None]
        self.send_response(206 if "Range" in self.headers else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def test_no_file_holds_a_urls_secret_and_a_new_signature_is_no_change(lab):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SignedFiles, directory=lab)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def run_signed(signature, status):
            place = f"http://lab:SECRET@127.0.0.1:{server.server_port}"
            first, second, other, bed = (
                f"{place}/{name}?Signature=SECRET{signature}"
                for name in ("a_1.fq", "a_2.fq", "b_1.fq", "targets.bed")
            )
            write_table(lab / "samples.csv", [["a", first, second], ["b", other, "cut.fq"]])
            return seal(*COMMAND, "--intervals", bed, cwd=lab, status=status)

        (lab / "targets.bed").write_text("chr1\t0\t9000\n")
        (lab / "cut.fq").write_text("")
        assert "SECRET" not in run_signed(1, status=1).stderr
        before = modified(lab / "out")["bam/a.bam"]
        (lab / "b_2.fq").replace(lab / "cut.fq")
        run_signed(2, status=0)
        server.shutdown()
    assert modified(lab / "out")["bam/a.bam"] == before
    assert "Signature=***" in (lab / "out/run.json").read_text()
    files = [path for path in (lab / "out").rglob("*") if path.is_file()]
    assert [path for path in files if b"SECRET" in path.read_bytes()] == []


def test_each_project_gets_its_own_files_and_no_word_of_another(lab):
    truth, out = sequence(lab, "first", ("ann", "bob", "rna")), lab / "out"
    owners = [("ann", "Oak"), ("bob", "Elm"), ("rna", "Yew")]
    rows = zip(owners, truth.indexes, strict=True)
    write_sheet(lab / "first", [(name, *indexes, project) for (name, project), indexes in rows])
    columns = ["sample", "fastq_1", "fastq_2", "project", "align"]
    write_table(lab / "samples.csv", [["given", "a_1.fq", "a_2.fq", "Yew", ""]], columns)
    (lab / "config.yaml").write_text(
        "runs: first\nsamples: samples.csv\nper_project:\n  Yew: {align: false}\n"
        "  Oak: {reference: ref.fa, call: vcf}\n  Elm: {reference: ref.fa}\n"
    )
    seal("run", "config.yaml", "-o", "out", cwd=lab)
    assert sorted(path.name for path in out.glob("bam/*.bam")) == ["ann.bam", "bob.bam"]
    assert names_in(out / "projects/Elm/bam/bob.bam") == names_of(truth, "bob")
    for name in ("bam/ann.bam", "vcf/ann.vcf.gz"):
        assert (out / "projects/Oak" / name).samefile(out / name)
    assert listed_in(out / "projects/Yew/checksums.md5") == {
        "report.html",
        *(f"fastq/rna_S3_L001_R{mate}_001.fastq.gz" for mate in (1, 2)),
        *(f"fastq/given/a_{mate}.fq" for mate in (1, 2)),
    }
    assert (out / "projects/Yew/fastq/given/a_2.fq").read_text() == (lab / "a_2.fq").read_text()
    for own in owners:
        folder = out / "projects" / own[1]
        run("md5sum", "--check", "checksums.md5", cwd=folder)
        files = [path for path in folder.rglob("*") if path.is_file()]
        assert {str(f.relative_to(folder)) for f in files if f.suffix != ".md5"} == listed_in(
            folder / "checksums.md5"
        )
        texts = [f.read_text() for f in files if f.suffix in (".html", ".json", ".txt", ".md5")]
        words = {word for text in texts for word in re.findall("[A-Za-z]+", text)}
        assert words & {word for owner in owners for word in owner} == set(own)
