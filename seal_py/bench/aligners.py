"""How Seal and each peer are run on a set of reads. Indexes are made first, and not timed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seal_py.bench.measure import Command, Cost
from seal_py.bench.reads import Reads
from seal_py.bench.results import Figure, Target
from seal_py.bench.session import SEAL, Bench

BWA = "bwa mem"
READ_GROUP = r"@RG\tID:lane1\tSM:sample\tLB:sample\tPL:ILLUMINA"


@dataclass(frozen=True)
class Aligned:
    cost: Cost
    path: Path


@dataclass(frozen=True)
class Peer:
    """The commands are given a link to the FASTA, in a folder that is the peer's own."""

    program: str
    index: Callable[[Path, int], Command]
    """The second argument is the read length."""
    align: Callable[[Path, int, Sequence[Path]], Command]
    """Then the read length and the FASTQ files. It writes SAM to standard output."""
    index_by_length: bool = False


PEERS = {
    BWA: Peer(
        "bwa",
        lambda fasta, _: ["index", fasta],
        lambda fasta, _, lane: ["mem", "-R", READ_GROUP, fasta, *lane],
    ),
    "SNAP": Peer(
        "snap-aligner",
        lambda fasta, _: ["index", fasta, fasta.parent],
        lambda fasta, _, lane: ["paired", fasta.parent, *lane, "-o", "-sam", "-"],
    ),
    "strobealign": Peer(
        "strobealign",
        lambda fasta, length: ["--create-index", "-r", length, fasta],
        lambda fasta, length, lane: ["--use-index", "-r", length, fasta, *lane],
        index_by_length=True,
    ),
    "minibwa": Peer(
        "minibwa",
        lambda fasta, _: ["index", fasta],
        lambda fasta, _, lane: ["map", fasta, *lane],
    ),
}


def index_for_seal(bench: Bench, reads: Reads) -> None:
    """The index, and the mask of the known sites, which is also made only once."""
    reference = reads.reference.fasta
    bench.run(bench.seal("index", "--if-missing", reference))
    if reads.sites:
        empty = bench.work / "empty.fastq"
        empty.touch()
        sites = ("--known-sites", reads.sites, "-o", bench.work / "empty.bam")
        bench.run(bench.seal("seqal", "-r", reference, "-1", empty, *sites))


def index_for_peer(bench: Bench, name: str, reads: Reads) -> Path | None:
    peer, reference = PEERS[name], reads.reference
    if not bench.find(peer.program):
        return None
    own = bench.options.reference
    if name == BWA and own and reads.name == "own" and Path(f"{own}.bwt").exists():
        return Path(own)  # A human genome's takes an hour to build.

    def make(folder: Path) -> None:
        link = folder / reference.fasta.name
        link.symlink_to(Path("..", reference.name, link.name))
        bench.run([peer.program, *peer.index(link, reads.read_length)])

    length = f"-{reads.read_length}" if peer.index_by_length else ""
    return bench.cached(f"{reference.name}-{peer.program}{length}", make) / reference.fasta.name


def with_peer(bench: Bench, name: str, reads: Reads, **more: Any) -> Aligned | None:
    if not (index := index_for_peer(bench, name, reads)):
        return None
    peer, sam = PEERS[name], bench.work / f"{reads.name}.{PEERS[name].program}.sam"
    [lane] = reads.lanes
    words = peer.align(index, reads.read_length, lane)
    command = [peer.program, *words, "-t", bench.options.threads]
    return Aligned(bench.time(f"{reads.name}: {name}", command, output=sam, **more), sam)


def with_seal(bench: Bench, reads: Reads, baseline: str | None = None, **more: Any) -> Aligned:
    """Alignment alone, as the peers give it. `baseline` is another version's program."""
    who = "the baseline" if baseline else "Seal"
    bam = bench.work / f"{reads.name}.{who}.unsorted.bam"
    flags = ("--unsorted", "--compression-level", 0, "-o", bam)
    command = bench.seal("seqal", *reads.arguments, *flags)
    if baseline:
        command = [baseline, *command[len(SEAL) :]]
    return Aligned(bench.time(f"{reads.name}: {who}, alignment alone", command, **more), bam)


def speed_figure(name: str, other: str, value: float | None, target: Target | None) -> Figure:
    basis = "Seal's reads per CPU second over the other's, for the whole command"
    return Figure(f"{name}: speed against {other}", value, "×", target, basis=basis)


def baseline_figures(name: str, ours: Cost, theirs: Cost, target: Target) -> list[Figure]:
    """The kernel's time varies most, with what a fresh page of the cache costs."""
    in_user_mode = (theirs.cpu - theirs.system) / (ours.cpu - ours.system)
    basis = "The baseline's user time over Seal's, for the whole command"
    return [
        speed_figure(name, "the baseline", theirs.cpu / ours.cpu, target),
        Figure(f"{name}: the same, in user time", in_user_mode, "×", basis=basis),
    ]


def finished_by_seal(
    bench: Bench, reads: Reads, how: str, *flags: object, threads: int | None = None, **more: Any
) -> Aligned:
    """`how` names the `flags` in the run's label. `more` goes to `Bench.time`."""
    bam = bench.work / f"{reads.name}.{''.join(filter(str.isalnum, how))}.bam"
    command = bench.seal("seqal", *reads.arguments, *flags, "-o", bam, threads=threads)
    return Aligned(bench.time(f"{reads.name}: Seal, {how}", command, **more), bam)


def finished_by_samtools(bench: Bench, reads: Reads, aligned: Aligned | None) -> Aligned | None:
    """Sort and mark bwa mem's output at samtools' quickest: one compression, at level 1."""
    if not bench.find("samtools") or not aligned:
        return None
    bam = bench.work / f"{reads.name}.samtools.bam"
    label = f"{reads.name}: samtools fixmate, sort, markdup"
    return Aligned(bench.time(label, *samtools_marking(bench, aligned.path, bam)), bam)


def samtools_marking(bench: Bench, source: object, bam: Path, memory: str = "2G") -> list[Command]:
    helpers = ("-@", bench.options.threads - 1)
    return [
        ["samtools", "fixmate", "-m", "-u", source, "-"],
        ["samtools", "sort", "-u", "-m", memory, "-T", bench.work / "sort", "-"],
        ["samtools", "markdup", *helpers, "-O", "bam,level=1", "--write-index", "-", bam],
    ]
