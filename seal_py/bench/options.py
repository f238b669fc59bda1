"""What to measure, on what, and at which size."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from seal_py.bench.catalogue import SUITES
from seal_py.core.errors import InputError, UsageError
from seal_py.core.resources import granted_cores


@dataclass(frozen=True)
class BenchOptions:
    suites: Sequence[str] = ("speed",)
    """Names in SUITES, or `all`."""
    scale: float = 1.0
    """Multiplies the size of all simulated data. The targets are set for 1."""
    threads: int = field(default_factory=granted_cores)
    repeats: int = 3
    """Runs of each short command. The median counts."""
    reference: str | None = None
    first: str | None = None
    second: str | None = None
    """With `first`, reads to time in place of the simulated 2×150 set."""
    known_sites: str | None = None
    truth: str | None = None
    confident: str | None = None
    """The true variants of those reads, as VCF, and a BED file of where they are known."""
    sequenced: str | None = None
    """A BED file of where to call from those reads, if not everywhere."""
    real: str | None = None
    """A folder of real reads, laid out as `RealSample` says."""
    hard: str | None = None
    """A folder of real reads that lie far from their reference, for `aligners`."""
    baseline: str | None = None
    """Another version's `seal` program, to time beside this one."""
    clusters: Sequence[str] = ()
    """For `scaling`, smallest first. The default is local clusters of one core a node."""
    dataset_share: float = 0.004
    """How much of B3, MR1, MR3 and MR8 to make, before `scale`."""
    node_cores: int = 8
    network_gbits: float = 10.0
    """These two describe a node in the projection."""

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
