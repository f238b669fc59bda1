"""Sets of reads: simulated from a recipe, or the user's own."""

import gzip
import shutil
import tomllib
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
import pysam

from seal_py.bench import placements
from seal_py.bench.references import Reference, fingerprint, standard_reference
from seal_py.bench.session import Bench
from seal_py.formats import bgzf
from seal_py.simulate import Genome, Library, Variants, write_fastq_pairs
from seal_py.simulate.human_like import add_indels

# Enough to estimate insert sizes from.
LEAST_PAIRS = 500
MASON_VARIANTS = (
    *("-s", 1, "-n", 2, "--snp-rate", 0.001),
    *("--small-indel-rate", 0.00015, "--max-small-indel-size", 20),
    *("--sv-indel-rate", 0, "--sv-inversion-rate", 0),
    *("--sv-translocation-rate", 0, "--sv-duplication-rate", 0),
)
# The truth of more pairs than this would take too long to check.
MOST_PAIRS_WITH_TRUTH = 4_000_000
# Sequencers' converters compress FASTQ at a low level.
BGZF_LEVEL = 2
SITES, TRUTH = "sites.vcf", "truth.npy"


@dataclass(frozen=True)
class Recipe:
    """A file in benchmarks/datasets."""

    name: str
    pairs: int
    lanes: int
    read_length: int
    insert_mean: int
    insert_deviation: int
    error_scale: float
    seed: int
    simulator: Literal["mason", "seal"]

    @classmethod
    def named(cls, name: str) -> "Recipe":
        text = (files("seal_py.bench") / "recipes" / f"{name}.toml").read_text()
        return cls(name, **tomllib.loads(text))

    @classmethod
    def load(cls, bench: Bench, name: str, share: float = 1) -> "Recipe":
        """`share` of it at the run's scale, with a simulator that is there."""
        recipe = cls.named(name)
        per_lane = bench.options.scaled(recipe.pairs * share / recipe.lanes, LEAST_PAIRS)
        mason = recipe.simulator == "mason" and bench.find("mason_simulator")
        return replace(
            recipe, pairs=per_lane * recipe.lanes, simulator="mason" if mason else "seal"
        )

    @property
    def key(self) -> str:
        return "-".join(map(str, astuple(self))).replace(" ", "-")


@dataclass(frozen=True)
class Reads:
    name: str
    """Tells it from the run's other sets."""
    reference: Reference
    lanes: Sequence[tuple[Path, ...]]
    """R1 and R2 of each, or R1 alone."""
    pairs: int
    read_length: int
    origin: str
    sites: Path | None = None
    truth: Path | None = None

    @property
    def arguments(self) -> list[object]:
        """As `seal seqal` takes them."""
        flags = ((f"-{mate}", path) for lane in self.lanes for mate, path in enumerate(lane, 1))
        return ["-r", self.reference.fasta, *chain(*flags)]

    @property
    def count(self) -> int:
        return self.pairs * len(self.lanes[0])

    def __str__(self) -> str:
        mates = len(self.lanes[0])
        size = f"{self.pairs:,} {mates}×{self.read_length} {'pairs' if mates == 2 else 'reads'}"
        return f"{self.name}: {size} {self.origin}, aligned to {self.reference.description}."


def headline_reads(bench: Bench) -> Reads:
    options = bench.options
    if not (options.first and options.second):
        return simulated(bench, Recipe.load(bench, "2x150"))
    lane = Path(options.first).absolute(), Path(options.second).absolute()
    reads = given(bench, "own", standard_reference(bench), lane)
    return replace(reads, sites=Path(options.known_sites) if options.known_sites else None)


def given(bench: Bench, name: str, reference: Reference, lane: tuple[Path, ...]) -> Reads:
    def count(folder: Path) -> None:
        with pysam.FastxFile(str(lane[0]), persist=False) as file:
            lengths = np.fromiter((len(read.sequence or "") for read in file), np.int32)
        np.save(folder / "size.npy", [len(lengths), lengths.max(initial=0)])

    pairs, length = np.load(
        bench.cached(f"count-{fingerprint(*lane)}", count) / "size.npy"
    ).tolist()
    return Reads(name, reference, [lane], pairs, length, f"from {lane[0].name}")


def repeated(bench: Bench, reads: Reads, copies: int) -> Reads:
    """The same reads over and over, in the work folder."""
    [lane] = reads.lanes
    files = tuple(bench.work / f"repeated_R{mate + 1}.fastq.gz" for mate in range(len(lane)))
    for source, target in zip(lane, files, strict=True):
        target.write_bytes(source.read_bytes() * copies)
    return replace(reads, lanes=[files], pairs=reads.pairs * copies)


def simulated(bench: Bench, recipe: Recipe, reference: Reference | None = None) -> Reads:
    """Reads of a donor with SNPs and small indels, and the donor's variants as known sites."""
    reference = reference or standard_reference(bench)
    donor = _donor(bench, recipe, reference)

    def make_reads(folder: Path) -> None:
        if recipe.simulator == "mason":
            _mason(bench, recipe, reference.fasta, folder, "-iv", donor / SITES)
        else:
            codes = np.load(donor / "codes.npy", mmap_mode="r")
            _ours(recipe, Genome(*reference.layout(), codes), folder)

    folder = bench.cached(f"{reference.name}-{recipe.key}", make_reads)
    return replace(made(recipe, reference, folder), sites=donor / SITES, truth=folder / TRUTH)


def simulated_as_bgzf(bench: Bench, recipe: Recipe, reference: Reference) -> Reads:
    """`simulated`, for millions of Mason's pairs: in BGZF, and with no truth."""
    if recipe.simulator != "mason":
        return simulated(bench, recipe, reference)
    sites = _donor(bench, recipe, reference) / SITES

    def make_reads(folder: Path) -> None:
        [lane] = _lanes(recipe, folder)
        plain = _mason_text(bench, recipe, reference.fasta, lane, "-iv", sites)
        for source, target in zip(plain, lane, strict=True):
            with open(source, "rb") as text, open(target, "wb") as packed:
                while piece := text.read(256 * bgzf.CONTENT_BYTES):
                    packed.write(bgzf.compress(piece, BGZF_LEVEL))
                packed.write(bgzf.EOF)
            source.unlink()

    folder = bench.cached(f"{reference.name}-{recipe.key}-bgzf", make_reads)
    return replace(made(recipe, reference, folder), sites=sites)


def _donor(bench: Bench, recipe: Recipe, reference: Reference) -> Path:
    def make(folder: Path) -> None:
        if recipe.simulator == "mason":
            variator = bench.find("mason_variator")
            bench.run([variator, "-ir", reference.fasta, "-ov", folder / SITES, *MASON_VARIANTS])
            return
        variants = Variants.random(reference.primary())
        variants.write_vcf(folder / SITES)
        genome = variants.reference
        genome.codes[variants.places] = variants.alternatives  # In place: it may be large.
        add_indels(genome)
        np.save(folder / "codes.npy", genome.codes)

    return bench.cached(f"{reference.name}-donor-{recipe.simulator}", make)


def sequence(bench: Bench, recipe: Recipe, donor: Genome, folder: Path) -> None:
    """Put reads of `donor` in `folder`."""
    if recipe.simulator == "mason":
        donor.write(folder / "donor.fa")
        _mason(bench, recipe, folder / "donor.fa", folder)
    else:
        _ours(recipe, donor, folder)


def made(recipe: Recipe, reference: Reference, folder: Path) -> Reads:
    origin = f"simulated by {'Mason' if recipe.simulator == 'mason' else 'Seal itself'}"
    lanes = _lanes(recipe, folder)
    return Reads(recipe.name, reference, lanes, recipe.pairs, recipe.read_length, origin)


def _lanes(recipe: Recipe, folder: Path) -> list[tuple[Path, Path]]:
    return [
        (folder / f"sim_L{lane:03}_R1.fastq.gz", folder / f"sim_L{lane:03}_R2.fastq.gz")
        for lane in range(1, recipe.lanes + 1)
    ]


def _ours(recipe: Recipe, donor: Genome, folder: Path) -> None:
    library = Library(
        read_length=recipe.read_length,
        insert_mean=recipe.insert_mean,
        insert_deviation=recipe.insert_deviation,
        error_scale=recipe.error_scale,
    )
    for seed, lane in enumerate(_lanes(recipe, folder), recipe.seed):
        fragments = write_fastq_pairs(*lane, donor, recipe.pairs // recipe.lanes, library, seed)
        if recipe.lanes == 1 and recipe.pairs <= MOST_PAIRS_WITH_TRUTH:
            np.save(folder / TRUTH, placements.of_fragments(fragments, donor, recipe.read_length))


def _mason(bench: Bench, recipe: Recipe, fasta: Path, folder: Path, *more: object) -> None:
    [lane] = _lanes(recipe, folder)
    truth = folder / "truth.sam"
    plain = _mason_text(bench, recipe, fasta, lane, *more, "-oa", truth)
    np.save(folder / TRUTH, placements.read(truth, recipe.pairs))
    truth.unlink()
    for source, target in zip(plain, lane, strict=True):
        with open(source, "rb") as text, gzip.open(target, "wb", compresslevel=4) as packed:
            shutil.copyfileobj(text, packed)
        source.unlink()


def _mason_text(
    bench: Bench, recipe: Recipe, fasta: Path, lane: Sequence[Path], *more: object
) -> list[Path]:
    """The lane's files, not yet compressed."""
    plain = [path.with_suffix("") for path in lane]
    bench.run(
        [
            *(bench.find("mason_simulator"), "--seed", recipe.seed, "-n", recipe.pairs),
            *("-ir", fasta, *more, "--illumina-read-length", recipe.read_length),
            *("--fragment-mean-size", recipe.insert_mean),
            *("--fragment-size-std-dev", recipe.insert_deviation),
            *("--illumina-prob-mismatch-scale", recipe.error_scale),
            *("-o", plain[0], "-or", plain[1]),
        ]
    )
    return plain
