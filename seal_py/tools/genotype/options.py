"""How to genotype."""

from dataclasses import dataclass

from seal_py.core.declarations import Options, option
from seal_py.core.storage import Location


@dataclass(frozen=True)
class GenotypeOptions(Options):
    gvcf_list: Location | None = option(
        None,
        "More gVCFs: a path on each line, or GATK's sample-name map.",
        "FILE",
        flags=("--list",),
    )
    pedigree: Location | None = option(None, "Find de novo variants and Mendelian errors.", "PED")
    intervals: Location | None = option(None, "Write only the variants that overlap these.", "BED")
    dbsnp: Location | None = option(None, "Give known variants their IDs from this file.", "VCF")
    no_filter: bool = option(False, "Leave FILTER empty.")
