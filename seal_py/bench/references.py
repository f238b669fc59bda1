"""The references that the suites align to."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pysam

from seal_py.bench.session import Bench
from seal_py.core.batch import Offsets
from seal_py.core.errors import InputError
from seal_py.formats.alt_contigs import is_alt, listed_names, read_alt_file
from seal_py.formats.fasta import read_fasta
from seal_py.simulate.genome import Genome, to_codes
from seal_py.simulate.human_like import HUMAN_BASES, SMALLEST, HumanLike

# From Debian's smalt-examples: the first 70 Mb of GRCh37's chrX.
CHRX = Path("/usr/share/doc/smalt/test/data/hs37chrXtrunc.fa.gz")
CHRX_BASES = 70_000_000
# From Debian's vt-examples: all of GRCh37's chr20.
CHR20 = Path("/usr/share/doc/vt/examples/ref/20.fa.gz")
CHR20_BASES = 63_025_520
FASTA = "genome.fa"


@dataclass(frozen=True)
class Reference:
    fasta: Path
    """Plain and with a `.fai`, so that every peer reads it."""
    description: str

    @property
    def name(self) -> str:
        return self.fasta.parent.name

    def layout(self) -> tuple[tuple[str, ...], Offsets]:
        """The names and offsets of `primary`."""
        listed = listed_names(read_alt_file(str(self.fasta)))
        with pysam.FastaFile(str(self.fasta)) as file:
            lengths = dict(zip(file.references, file.lengths, strict=True))
        names = tuple(name for name in lengths if not is_alt(name, listed))
        return names, np.cumsum([0, *(lengths[name] for name in names)])

    def primary(self) -> Genome:
        """Its contigs but for the ALTs."""
        names, offsets = self.layout()
        codes, starts = np.empty(offsets[-1], np.uint8), dict(zip(names, offsets, strict=False))
        for contig in read_fasta(str(self.fasta)):
            if contig.name in starts:
                codes[starts[contig.name] :][: len(contig.bases)] = to_codes(contig.bases)
        return Genome(names, offsets, codes)


@dataclass(frozen=True)
class RealSample:
    """A folder with these five files."""

    reference: Path
    first: Path
    second: Path
    truth: Path
    confident: Path

    @classmethod
    def find(cls, bench: Bench) -> "RealSample | None":
        if not (folder := bench.options.real):
            bench.absent.add("real reads (--real)")
            return None
        files = []
        for name in ("ref.fa.gz", "*R1.fastq.gz", "*R2.fastq.gz", "truth.vcf.gz", "confident.bed"):
            found = list(Path(folder).absolute().glob(name))
            if len(found) != 1:
                raise InputError(f"--real needs one {name} in {folder}, not {len(found)}.")
            files += found
        return cls(*files)

    def with_reference(self, bench: Bench) -> Reference:
        """Its own reference after the standard one, whose repeats make it harder."""
        base = standard_reference(bench)
        name = f"{base.name}-{fingerprint(self.reference)}"
        folder = bench.cached(name, lambda to: _join(to, [base.fasta, self.reference]))
        return Reference(folder / FASTA, f"{base.description} and the reads' own reference")


def standard_reference(bench: Bench) -> Reference:
    """The user's, or else chrX, or else a simulated one of its size."""
    if given := bench.options.reference:
        return reference_from(bench, Path(given))
    return _chromosome(bench, "chrX", CHRX, CHRX_BASES, "smalt-examples")


def chr20(bench: Bench) -> Reference:
    return _chromosome(bench, "chr20", CHR20, CHR20_BASES, "vt-examples")


def _chromosome(bench: Bench, name: str, fasta: Path, length: int, package: str) -> Reference:
    """As much of its end as the run's scale asks for; without the package, a simulated one."""
    bases = min(bench.options.scaled(length, SMALLEST), length)
    if not fasta.exists():
        bench.absent.add(f"{name} (Debian's {package})")
        return human_like(bench, bases)

    def make(folder: Path) -> None:
        whole = Genome.read(fasta)
        codes = whole.codes[-bases:]
        Genome(whole.names, np.array([0, len(codes)]), codes).write(folder / FASTA)
        pysam.faidx(str(folder / FASTA))

    folder = bench.cached(f"{name}-{bases}", make)
    return Reference(folder / FASTA, f"{bases / 1e6:.3g} Mb of {name}")


def reference_from(bench: Bench, fasta: Path) -> Reference:
    folder = bench.cached(f"own-{fingerprint(fasta)}", lambda to: _copy(to, str(fasta)))
    return Reference(folder / FASTA, fasta.name)


def human_like(bench: Bench, bases: int | None = None) -> Reference:
    """Beside it, `alts.npy` has the place and length of each stretch that an ALT stands for."""
    bases = bases or bench.options.scaled(HUMAN_BASES, SMALLEST)

    def make(folder: Path) -> None:
        genome = HumanLike.random(bases)
        genome.write(folder / FASTA)
        np.save(folder / "alts.npy", [(alt.place, alt.length) for alt in genome.alts])
        pysam.faidx(str(folder / FASTA))

    folder = bench.cached(f"human-like-{bases}", make)
    return Reference(folder / FASTA, f"a simulated human-like genome of {bases / 1e6:,g} Mb")


def fingerprint(*paths: Path) -> str:
    facts = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:10]


def _copy(folder: Path, fasta: str) -> None:
    _join(folder, [Path(fasta)])
    if alt_file := read_alt_file(fasta):
        (folder / f"{FASTA}.alt").write_bytes(alt_file)


def _join(folder: Path, fastas: Iterable[Path]) -> None:
    with open(folder / FASTA, "wb") as file:
        for contig in chain.from_iterable(read_fasta(str(fasta)) for fasta in fastas):
            codes = to_codes(contig.bases)
            Genome((contig.name,), np.array([0, len(codes)]), codes).write_to(file)
    pysam.faidx(str(folder / FASTA))
