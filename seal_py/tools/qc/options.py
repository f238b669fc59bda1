"""What the figures are measured against, and the files that they go to."""

from dataclasses import dataclass

from seal_py.core.storage import Location, Locations, absolutes

FINGERPRINT_SUFFIX = "fingerprint.npz"
# What a job may write beside its record.
SIDE_SUFFIXES = (
    "wgs_metrics.txt",
    "hs_metrics.txt",
    "targets.tsv",
    "insert_size_metrics.txt",
    "alignment_summary_metrics.txt",
    FINGERPRINT_SUFFIX,
)


@dataclass(frozen=True)
class QcOptions:
    """Each field is the flag of the same name."""

    intervals: Location | None = None
    fingerprint_sites: Location | None = None
    known_sites: Locations = ()
    """Without `fingerprint_sites`, their common SNPs serve, if they have frequencies."""

    @property
    def files(self) -> list[str]:
        given = (self.intervals, self.fingerprint_sites, self.known_sites)
        return [url for each in given for url in absolutes(each)]
