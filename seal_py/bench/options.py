"""What to measure, on what, and at which size."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from seal_py.bench.catalogue import SUITES
from seal_py.core.declarations import option
from seal_py.core.errors import InputError, UsageError
from seal_py.core.resources import granted_cores


@dataclass(frozen=True)
class BenchOptions:
    suites: Sequence[str] = ("speed",)
    """Names in SUITES, or `all`."""
    scale: float = option(1.0, "Multiplies the size of all simulated data.", "X")
    threads: int = field(default_factory=granted_cores)
    repeats: int = option(3, "Runs of each short command. The median counts.")
    reference: str | None = option(
        None, "Your own, in place of chrX.", "REF", flags=("--reference", "-r")
    )
    first: str | None = option(None, "Your reads, in place of the 2×150 set.", "R1", flags=("-1",))
    second: str | None = option(None, "Their mates.", "R2", flags=("-2",))
    known_sites: str | None = option(None, "To recalibrate your own reads.", "VCF")
    truth: str | None = option(None, "The true variants of your own reads.", "VCF")
    confident: str | None = option(None, "Where that truth is known.", "BED")
    sequenced: str | None = option(
        None, "Call your reads only here.", "BED", flags=("--intervals",)
    )
    real: str | None = option(
        None,
        "A small real sample for aligners, variants and calling: *R1.fastq.gz, *R2.fastq.gz, "
        "ref.fa.gz, truth.vcf.gz and confident.bed.",
        "DIR",
    )
    hard: str | None = option(None, "Real reads far from their reference, for aligners.", "DIR")
    baseline: str | None = option(None, "Another version's seal program, to time too.", "SEAL")
    clusters: Sequence[str] = option(
        (), "For scaling, smallest first. [default: local:1, ...]", "WHERE", flags=("--cluster",)
    )
    dataset_share: float = option(0.004, "How much of B3, MR1, MR3 and MR8 to run.", "X")
    node_cores: int = option(8, "Of a node in the projection.")
    network_gbits: float = option(10.0, "Of a node in the projection.", "X")

    def __post_init__(self) -> None:
        for name in self.suites:
            if name not in (*SUITES, "all"):
                raise UsageError(
                    f"There is no suite {name!r}. Choose from all, {', '.join(SUITES)}."
                )
        for name in ("scale", "threads", "repeats", "dataset_share", "node_cores", "network_gbits"):
            if not 0 < getattr(self, name) < float("inf"):
                raise UsageError(f"--{name.replace('_', '-')} must be a number above 0.")
        if bool(self.first) != bool(self.second) or (self.first and not self.reference):
            raise UsageError("To use your own reads, give all of -r, -1 and -2.")
        about_reads = {
            "--known-sites": self.known_sites,
            "--truth": self.truth,
            "--confident": self.confident,
            "--intervals": self.sequenced,
        }
        for flag, path in about_reads.items():
            if path and not self.first:
                raise UsageError(f"{flag} goes with your own reads: give -r, -1 and -2 too.")
        if bool(self.truth) != bool(self.confident):
            raise UsageError("Give --truth and --confident together.")
        for path in filter(None, (self.reference, self.first, self.second, *about_reads.values())):
            if not Path(path).is_file():
                raise InputError(f"{path} is not a local file. The peers can read nothing else.")

    @property
    def chosen(self) -> list[str]:
        return [name for name in SUITES if name in self.suites or "all" in self.suites]

    def scaled(self, size: float, least: int = 1) -> int:
        return max(round(size * self.scale), least)
