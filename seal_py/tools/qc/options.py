"""What the figures are measured against, and the files that they go to."""

from dataclasses import dataclass

from seal_py.core.declarations import Options, option
from seal_py.core.storage import Location, Locations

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
class QcOptions(Options):
    intervals: Location | None = option(None, "The targets of an exome or panel.", "BED")
    fingerprint_sites: Location | None = option(
        None,
        "Common SNPs, with AF where known, to check contamination and identity. "
        "[default: those of the known sites]",
        "VCF",
    )
    known_sites: Locations = option(
        (), "Take the common SNPs from these, if they have frequencies.", "VCF"
    )
