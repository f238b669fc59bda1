"""What the report's figures add to the fused job, and comparing 1,000 samples."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np

from seal_py.bench import aligners
from seal_py.bench.reads import headline_reads
from seal_py.bench.results import Figure, Findings, at_most
from seal_py.bench.session import Bench
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.report.run import RunFigures
from seal_py.report.sample import SampleFigures
from seal_py.report.tables import pairs_table
from seal_py.stages.alignment_input import stream_alignments
from seal_py.tools.qc.collect import Collector
from seal_py.tools.qc.fingerprint import Fingerprint
from seal_py.tools.qc.layout import read_layout
from seal_py.tools.qc.options import QcOptions
from seal_py.tools.qc.sites import MOST_SITES
from seal_py.tools.qc.step import QcStep

SAMPLES, DEPTH = 1000, 30


def prepare(bench: Bench) -> None:
    aligners.index_for_seal(bench, headline_reads(bench))


def run(bench: Bench) -> Findings:
    reads = headline_reads(bench)
    yield str(reads)
    sites = [reads.sites] if reads.sites else []
    flags = ["--fingerprint-sites", *sites] if sites else []
    finished = aligners.finished_by_seal(bench, reads, "fingerprinted", *flags)
    printed, seconds = bench.work / "seconds.txt", []
    for _ in range(bench.options.repeats):
        files = finished.path, reads.reference.fasta, bench.work / "alone.json", *sites
        bench.run([sys.executable, "-m", __name__, *files], output=printed)
        seconds.append(float(printed.read_text()))
    step = float(np.median(seconds))
    yield (
        "The fused job always gathers the figures. So their step is timed by itself, over that "
        "job's records: planning, gathering, joining and writing its files."
    )
    added = 100 * step / (finished.cost.cpu - step)
    yield Figure("CPU time that the figures add to the fused job", added, "%", at_most(10))
    yield Figure("The same for each read", 1e9 * step / (2 * reads.pairs), "ns")

    count = bench.options.scaled(SAMPLES, 3)
    yield f"{count:,} simulated people are compared at {MOST_SITES:,} SNPs, read at {DEPTH}×."
    figures = _people(bench.work, count)
    started = time.process_time()
    pairs_table(figures)
    taken = time.process_time() - started
    yield Figure("Comparing every two samples, with qc/pairs.csv", taken, "CPU s", at_most(30, 10))


def _people(folder: Path, count: int) -> RunFigures:
    random = np.random.default_rng(1)
    frequencies, sites = (
        random.uniform(0.1, 0.9, MOST_SITES),
        np.arange(MOST_SITES, dtype=np.uint64),
    )
    record, samples = {"qc": {"identity": {"sites": MOST_SITES}}}, []
    for name in map(str, range(count)):
        other, path = random.binomial(2, frequencies) / 2, folder / f"{name}.npz"
        alleles = random.poisson(DEPTH * np.column_stack([1 - other, other]))
        path.write_bytes(Fingerprint.of(sites, alleles).to_bytes())
        samples.append(SampleFigures(name, name, None, {}, {}, record, None, fingerprint=path))
    return RunFigures("", datetime.now(), samples, [], [], {}, "", [])


def _time_the_step(bam: str, reference: str, record: str, sites: str | None = None) -> float:
    """CPU seconds, without the reading of `bam`, which the fused job is spared."""
    seconds = 0.0

    @contextmanager
    def timed() -> Iterator[None]:
        nonlocal seconds
        seconds -= time.process_time()
        yield
        seconds += time.process_time()

    def plan(run: Run) -> None:
        header, splits = stream_alignments(run, [bam])
        with timed():
            step = QcStep.plan(run, header, reference, QcOptions(None, sites), bam, record)
        results = []
        for split in splits:
            with timed():
                collector = Collector(step.layout.load(read_layout))
            for records in split.records(run.budget.batch_bytes):
                with timed():
                    collector.add(records)
            with timed():
                results.append(collector.finish())
        with timed():
            step.join(run, results, {})

    Run("qc", JobOptions(1), inputs=[bam], output=record).perform(plan)
    return seconds


if __name__ == "__main__":
    print(_time_the_step(*sys.argv[1:]))
