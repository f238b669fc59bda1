"""The headline: alignment alone and the whole job, against one run of bwa mem."""

from seal_py.bench import aligners
from seal_py.bench.aligners import BWA
from seal_py.bench.reads import headline_reads
from seal_py.bench.results import Bars, Figure, Findings, at_least, at_most, ratio
from seal_py.bench.session import Bench


def prepare(bench: Bench) -> None:
    reads = headline_reads(bench)
    aligners.index_for_seal(bench, reads)
    aligners.index_for_peer(bench, BWA, reads)


def run(bench: Bench) -> Findings:
    reads = headline_reads(bench)
    yield str(reads)
    alone = aligners.with_seal(bench, reads).cost.cpu
    finished = aligners.finished_by_seal(bench, reads, "finished BAM").cost.cpu
    recalibrated = None
    if reads.sites:
        flags = ("--known-sites", reads.sites)
        recalibrated = aligners.finished_by_seal(bench, reads, "recalibrated", *flags).cost.cpu
    else:
        bench.absent.add("known sites (--known-sites)")
    by_bwa = aligners.with_peer(bench, BWA, reads)
    by_samtools = aligners.finished_by_samtools(bench, reads, by_bwa)
    bwa = by_bwa.cost.cpu if by_bwa else None
    chain = by_bwa.cost.cpu + by_samtools.cost.cpu if by_bwa and by_samtools else None

    over_seals = "CPU time of bwa mem and samtools fixmate, sort and markdup, over Seal's"
    yield Figure(
        "Alignment alone, against bwa mem",
        ratio(bwa, alone),
        "×",
        at_least(20, 30),
        "bwa mem's CPU time over Seal's",
    )
    yield Figure(
        "Finished BAM, against bwa mem and samtools",
        ratio(chain, finished),
        "×",
        at_least(7),
        over_seals,
    )
    yield Figure(
        "Recalibrated BAM, against bwa mem and samtools",
        ratio(chain, recalibrated),
        "×",
        at_least(12, 20),
        f"{over_seals}. Only Seal recalibrates.",
    )
    more = recalibrated and 100 * (recalibrated / finished - 1)
    yield Figure("CPU time that recalibration adds", more, "%", at_most(20))
    for title, seconds in {
        "Alignment alone": {"Seal": alone, BWA: bwa},
        "FASTQ to BAM": {
            "Seal": finished,
            "Seal, recalibrated": recalibrated,
            "bwa, samtools": chain,
        },
    }.items():
        rates = {name: reads.pairs / cpu for name, cpu in seconds.items() if cpu}
        yield from (Figure(f"{title}: {name}", rate, "pairs/CPU s") for name, rate in rates.items())
        thousands = {name: rate / 1000 for name, rate in rates.items()}
        yield Bars(title, "1,000 pairs per CPU second", thousands)
