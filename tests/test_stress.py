"""Every tool gives one thread's results on many threads that switch constantly, in tiny memory.

SEAL_STRESS_ROUNDS repeats each case, with other numbers of threads.
"""

import gzip
import json
import os
import sys
from types import SimpleNamespace

import pysam
import pytest

from seal_py import api
from seal_py.core import options as job_options
from seal_py.core.executors import threads
from seal_py.formats import bgzf
from seal_py.simulate import Flowcell, Genome, Library, Variants, write_fastq_pairs, write_flowcell
from seal_py.tools.seqal import index_builder as index_job
from tests.support import PROJECT

ROUNDS = int(os.environ.get("SEAL_STRESS_ROUNDS", 1))
TASK_MEMORY = 256 << 10


class Watcher(api.Progress):
    most_tasks = 0

    def advance(self, tasks, share, counters):
        self.most_tasks = max(self.most_tasks, tasks)

    def note(self, message):
        assert "again" not in message, "A work file was damaged, and only made again"


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stress")
    reference, sites, bam, run = (folder / name for name in ("ref.fa", "x.vcf", "x.bam", "run"))
    genome = Genome.random((60_000, 20_000))
    genome.write(reference)
    (variants := Variants.random(genome)).write_vcf(sites)
    first, second = ([folder / f"{lane}_R{mate}.fq.gz" for lane in "ab"] for mate in (1, 2))
    for seed, lane in enumerate(zip(first, second, strict=True)):
        write_fastq_pairs(*lane, variants.donor(), 2000, Library(100, duplicate_rate=0.2), seed)
    for path in first[1], second[1]:
        path.write_bytes(bgzf.compress(gzip.decompress(path.read_bytes())) + bgzf.EOF)
    for name in ("x.sam", "x.cram", "x.bam"):
        api.seqal(reference, first, second, folder / name, api.SeqalOptions(known_sites=[sites]))
    api.seqal(reference, first, second, folder / "unsorted.bam", api.SeqalOptions(unsorted=True))
    write_flowcell(run, genome, Flowcell(lanes=2, tiles=6, clusters=1500, library=Library(20)))
    words = folder / "words.txt"
    words.write_text("".join(f"{n % 7} {n % 1009} {n * n % 5003}\n" for n in range(50_000)))
    return SimpleNamespace(**locals())


def index(given, out, options):
    (reference := out.with_suffix(".fa")).symlink_to(given.reference)
    api.build_index(reference, options)
    api.seqal(reference, given.first[0], given.second[0], out / "x.sam")


def fused_run(name, **settings):
    def tool(given, out, options):
        sites = [] if "unsorted" in settings else [given.sites]
        job = api.SeqalOptions(known_sites=sites, **settings)
        api.seqal(given.reference, given.first, given.second, out / name, job, options=options)

    return tool


def readsort(source, name, order):
    return lambda given, out, options: api.readsort(
        given.folder / source, out / name, order=order, reference=given.reference, options=options
    )


def recab_table(given, out, options):
    api.recab_table(
        given.bam,
        out / "table",
        reference=given.reference,
        known_sites=given.sites,
        options=options,
    )


def compare(given, out, options):
    api.compare(given.bam, given.folder / "unsorted.bam", json=out / "x.json", options=options)


def stream(given, out, options):
    job = api.StreamOptions(mapper="tr ' ' '\\n'", reducer="uniq -c", num_reducers=8)
    api.run_stream([given.words], out, job, options)


def script(given, out, options):
    job = api.ScriptOptions(num_reducers=4)
    api.run_script(PROJECT / "examples/word_count.py", [given.words], out, job, options)


TOOLS = {
    "index": index,
    "seqal": fused_run("x.bam"),
    "seqal to CRAM": fused_run("x.cram", remove_duplicates=True),
    "seqal unsorted": fused_run("x.sam", unsorted=True),
    "readsort BAM": readsort("unsorted.bam", "x.bam", "coordinate"),
    "readsort SAM": readsort("x.sam", "x.sam", "name"),
    "readsort CRAM": readsort("x.cram", "x.bam", "name"),
    "markdup": lambda given, out, options: api.markdup(
        given.bam, out / "x.bam", metrics=out / "metrics", options=options
    ),
    "recab table": recab_table,
    "recab apply": lambda given, out, options: api.recab_apply(
        given.bam, out / "x.bam", table=given.folder / "x.recal.table", options=options
    ),
    "qc": lambda given, out, options: api.qc(given.bam, out / "x.job.json", options=options),
    "compare": compare,
    "demux": lambda given, out, options: api.demux(
        given.run, given.run / "SampleSheet.csv", out, None, options
    ),
    "script": script,
    "stream": stream,
}


def results(given, out):
    """What the files hold, without their compression, times and command lines."""
    found = {}
    for path in filter(os.path.isfile, out.rglob("*")):
        if path.suffix in (".bam", ".sam", ".cram"):
            with pysam.AlignmentFile(path, reference_filename=str(given.reference)) as file:
                reads = file.fetch("chr2", 5000, 9000) if file.has_index() else []
                found["region"] = [read.to_string() for read in reads]
            with pysam.AlignmentFile(path, reference_filename=str(given.reference)) as file:
                found[path.name] = [read.to_string() for read in file]
        elif path.name.endswith("job.json"):
            found[path.name] = json.loads(path.read_text()).get("qc")
        elif path.suffix == ".gz":
            found[path.name] = gzip.decompress(path.read_bytes())
        elif path.suffix not in (".bai", ".crai"):
            lines = path.read_text().replace(str(out), "").splitlines()
            found[path.name] = [line for line in lines if not line.startswith("# ")]
    return found


@pytest.fixture
def constant_switching():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


@pytest.mark.parametrize("tool", TOOLS)
def test_many_threads_give_the_results_of_one(
    given, tmp_path, monkeypatch, constant_switching, tool
):
    monkeypatch.setattr(threads, "MAX_ATTEMPTS", 1)  # A second attempt would hide a race.
    monkeypatch.setattr(index_job, "SHARD_BASES", 5000)
    monkeypatch.setattr(job_options, "LEAST_TASK_MEMORY", TASK_MEMORY)
    TOOLS[tool](given, tmp_path / "calm", api.JobOptions(threads=1))
    expected = results(given, tmp_path / "calm")
    assert any(expected.values())
    for number in range(ROUNDS):
        out, watcher = tmp_path / f"round-{number}", Watcher()
        count = 32 - number * 5 % 17
        TOOLS[tool](given, out, api.JobOptions(count, count * TASK_MEMORY, progress=watcher))
        assert watcher.most_tasks >= 8
        found = results(given, out)
        assert found.keys() == expected.keys()
        assert [name for name in found if found[name] != expected[name]] == []
