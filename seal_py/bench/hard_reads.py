"""Reads that are hard to place: short, far from their reference, or from a locus that it lacks."""

import gzip
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pysam

from seal_py.bench import placements
from seal_py.bench.reads import LEAST_PAIRS, TRUTH, Reads, given
from seal_py.bench.references import (
    RealSample,
    Reference,
    fingerprint,
    reference_from,
    standard_reference,
)
from seal_py.bench.session import Bench
from seal_py.core.batch import Bytes
from seal_py.simulate.genome import LETTERS, Genome, N
from seal_py.simulate.pairs import Library, Sequencer

# From Debian's gasic-examples and ragout-examples.
VIRUS = Path("/usr/share/doc/gasic/examples/genomes/dwv.fasta.gz")
VIRUS_GENOMES = ("dwv", "vdv1", "vdv1dwv5", "vdv1dwv9")
VIRUS_READS = Path("/usr/share/doc/gasic/examples/reads/SRR059298_subset.fastq.gz")
E_COLI = Path("/usr/share/doc/ragout/examples/E.Coli/references/MG1655-K12.fasta.gz")
# Pairs in a set, at most: enough to tell shares a tenth of a point apart.
PAIRS = 20_000
ALL_VIRUS_PAIRS = 50_000
# Of a diverged genome's differences, as between humans or between bacterial strains.
INDEL_SHARE = 0.1
SEED = 16

# A read's name, bases and qualities; a template is one or two of them.
Template = Sequence[tuple[str, str, str]]


def real_sets(bench: Bench) -> Iterator[Reads]:
    """They have no truth, so bwa mem is the measure."""
    if real := RealSample.find(bench):
        reference, files = real.with_reference(bench), (real.first, real.second)
        yield given(bench, "real", reference, files)
        yield _taken(bench, "real 2x25", reference, [files], length=25)
        yield _taken(bench, "real 2x28", reference, [files], length=28)
        yield _taken(bench, "real 1x36", reference, [files[:1]], length=36)
    if _exists(bench, VIRUS, "a virus's reads (Debian's gasic-examples)"):
        yield _taken(bench, "virus", reference_from(bench, VIRUS), [(VIRUS_READS, VIRUS_READS)])
    if not (hard := _hard_folder(bench)):
        return
    yield _taken(bench, "HLA", _mhc(bench, hard), [_lane(hard / "hla_R1.fastq.gz")])
    if _exists(bench, E_COLI, "E. coli (Debian's ragout-examples)"):
        lane = _lane(hard / "shigella_R1.fastq.gz")
        yield _taken(bench, "Shigella", reference_from(bench, E_COLI), [lane])
    if _exists(bench, fasta := hard.with_name("lanes") / "ref.fa.gz", "lanes, beside --hard"):
        lanes = [_lane(first) for first in sorted(fasta.parent.glob("*_R1*.fastq.gz"))]
        yield _taken(bench, "Q2 tails", reference_from(bench, fasta), lanes)


def virus_sets(bench: Bench) -> Iterator[Reads]:
    """All the virus's reads on each of its relatives' genomes, as pairs and as single reads."""
    for name in VIRUS_GENOMES if VIRUS.exists() else ():
        reference = reference_from(bench, VIRUS.with_name(f"{name}.fasta.gz"))
        lane = (VIRUS_READS, VIRUS_READS)
        pairs = _taken(bench, f"{name}, pairs", reference, [lane], most=ALL_VIRUS_PAIRS)
        yield pairs
        yield replace(pairs, name=f"{name}, single reads", lanes=[pairs.lanes[0][1:]])


def simulated_sets(bench: Bench, seed: int = SEED) -> Iterator[Reads]:
    simulated = partial(_simulated, bench, seed)
    reference = standard_reference(bench)
    for percent in (5, 8, 15):
        yield simulated(f"{percent}% divergent", reference, divergence=percent / 100)
    yield simulated("short inserts", reference, Library(75), sizes=range(20, 30))
    yield simulated("2x25", reference, Library(25, 180, 40))
    yield simulated("1x36", reference, Library(36), mates=1)
    if hard := _hard_folder(bench):
        donor = hard / "mhc_haplotypes.fa.gz"
        yield simulated("MHC haplotypes", _mhc(bench, hard), donor=donor)


def absent_sets(bench: Bench, seed: int = SEED) -> Iterator[Reads]:
    """Reads of the real sample's stretch of genome, for a reference without it."""
    if real := RealSample.find(bench):
        reference = standard_reference(bench)
        yield _taken(bench, "absent, real", reference, [(real.first, real.second)])
        yield _simulated(bench, seed, "absent, simulated", reference, donor=real.reference)


def _hard_folder(bench: Bench) -> Path | None:
    if not bench.options.hard:
        bench.absent.add("hard real reads (--hard)")
        return None
    return Path(bench.options.hard).absolute()


def _exists(bench: Bench, path: Path, what: str) -> bool:
    if not path.exists():
        bench.absent.add(what)
    return path.exists()


def _mhc(bench: Bench, hard: Path) -> Reference:
    return reference_from(bench, hard / "mhc_genes.fa.gz")


def _lane(first: Path) -> tuple[Path, Path]:
    return first, first.with_name(first.name.replace("_R1", "_R2"))


def _taken(
    bench: Bench,
    name: str,
    reference: Reference,
    lanes: Sequence[Sequence[Path]],
    length: int | None = None,
    most: int = PAIRS,
) -> Reads:
    """The first reads of real lanes, cut to `length`. A file named twice is interleaved."""

    def templates(lane: Sequence[Path]) -> Iterator[Template]:
        files = {path: pysam.FastxFile(str(path)) for path in lane}
        for reads in zip(*(files[path] for path in lane), strict=True):
            yield [
                (str(reads[0].name), str(read.sequence)[:length], str(read.quality)[:length])
                for read in reads
            ]

    def make(folder: Path, pairs: int) -> None:
        _write(folder, list(islice(chain.from_iterable(map(templates, lanes)), pairs)))

    reads = _cached(bench, name, reference, fingerprint(*chain(*lanes)), make, most)
    return replace(reads, origin=f"from {lanes[0][0].name}")


def _simulated(
    bench: Bench,
    seed: int,
    name: str,
    reference: Reference,
    library: Library | None = None,
    *,
    divergence: float = 0.001,
    sizes: range | None = None,
    mates: int = 2,
    donor: Path | None = None,
) -> Reads:
    """A `donor`'s contig GENE_2 is a haplotype of the reference's GENE, at no known offset."""
    library = replace(library or Library(), duplicate_rate=0)

    def make(folder: Path, pairs: int) -> None:
        genome = Genome.read(donor) if donor else reference.primary()
        sequencer = Sequencer(genome, library, seed)
        fragments, _ = sequencer.fragments(pairs)
        if sizes:
            fragments["length"] = sequencer.random.choice(sizes, pairs)
        genes = tuple(name.rpartition("_")[0] for name in genome.names) if donor else genome.names
        truth = placements.of_fragments(
            fragments, replace(genome, names=genes), library.read_length
        )
        if donor:
            truth["start"] = truth["end"] = placements.ANYWHERE
        np.save(folder / TRUTH, truth.reshape(-1, 2)[:, :mates].reshape(-1))

        starts = genome.offsets[fragments["contig"]] + fragments["start"]
        pieces = [
            _diverged(genome.codes[start : start + size], divergence, sequencer.random)
            for start, size in zip(starts, fragments["length"], strict=True)
        ]
        fragments["contig"], fragments["start"] = range(pairs), 0
        fragments["length"] = list(map(len, pieces))
        molecules = Genome((), np.cumsum([0, *fragments["length"]]), np.concatenate(pieces))
        reader = Sequencer(molecules, library, seed)
        reads = (_as_text(reader.read(fragments, mate)) for mate in range(mates))
        _write(folder, list(zip(*reads, strict=True)))

    reads = _cached(bench, name, reference, f"{seed}-{fingerprint(donor) if donor else 0}", make)
    truth = reads.lanes[0][0].with_name(TRUTH)
    return replace(reads, origin="simulated by Seal itself", truth=truth)


def _diverged(codes: Bytes, rate: float, random: np.random.Generator) -> Bytes:
    changed = (random.random(len(codes)) < rate * (1 - INDEL_SHARE)) & (codes != N)
    codes = (codes ^ random.integers(1, 4, len(codes), np.uint8) * changed).astype(np.uint8)
    for _ in range(random.poisson(len(codes) * rate * INDEL_SHARE)):
        at, size = random.integers(len(codes)), random.geometric(0.5)
        added, lost = (size, 0) if random.random() < 0.5 else (0, size)
        inserted = random.integers(0, 4, added, np.uint8)
        codes = np.concatenate([codes[:at], inserted, codes[at + lost :]])
    return codes


def _as_text(calls: Bytes) -> Iterable[tuple[str, str, str]]:
    bases, qualities = LETTERS[np.where(calls, calls % 4, N)], np.maximum(calls // 4, 2) + 33
    for row in range(len(calls)):
        yield f"sim{row}", bases[row].tobytes().decode(), qualities[row].tobytes().decode()


def _write(folder: Path, templates: Sequence[Template]) -> None:
    for mate, reads in enumerate(zip(*templates, strict=True), 1):
        text = "".join("@{}\n{}\n+\n{}\n".format(*read) for read in reads)
        (folder / f"R{mate}.fastq.gz").write_bytes(gzip.compress(text.encode(), 4))


def _cached(
    bench: Bench,
    name: str,
    reference: Reference,
    source: str,
    make: Callable[[Path, int], None],
    most: int = PAIRS,
) -> Reads:
    pairs = bench.options.scaled(most, LEAST_PAIRS)
    key = f"{reference.name}-{''.join(filter(str.isalnum, name))}-{source}-{pairs}"
    folder = bench.cached(key, lambda to: make(to, pairs))
    return given(bench, name, reference, tuple(sorted(folder.glob("R?.fastq.gz"))))
