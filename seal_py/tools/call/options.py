"""How to call, and the names of the files that calling writes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from seal_py.core.declarations import option
from seal_py.core.errors import UsageError
from seal_py.core.storage import Location
from seal_py.stages.assay_options import SampleOptions

UNCALLED_SUFFIX, CONSENSUS_SUFFIX = "uncalled.bed", "consensus.fa"
MITO_SUFFIX = "mito.vcf.gz"


@dataclass(frozen=True)
class CallOptions(SampleOptions):
    gvcf: bool = option(False, "Cover every base, for joint genotyping.", alone=True)
    intervals: Location | None = option(None, "Call only in an exome's or panel's targets.", "BED")
    ploidy: Literal[1, 2] = option(2, "Copies of the genome.")
    haploid_regions: Location | None = option(None, "Where there is only one copy.", "BED")
    pcr_free: bool = option(False, "The library was made without PCR: expect no slips in repeats.")
    dbsnp: Location | None = option(None, "Give known variants their IDs from this file.", "VCF")
    ploidy_regions: Location | None = option(
        None, "Regions with their ploidy in column 4, as GATK takes them.", "BED"
    )
    sex_ploidy: Literal["auto", "off"] = option(
        "auto", "auto gives X and Y their own copies; off gives one ploidy everywhere."
    )
    interval_padding: int = option(
        0, "Also call this many bases on each side of a target.", limits=(0, 2**31)
    )
    no_filter: bool = option(False, "Leave FILTER empty.")
    gq_bands: Sequence[int] = option(
        (), "Coarser gVCF blocks, which part only at these GQs.", "20,30,40", limits=(1, 100)
    )
    consensus_fasta: bool = option(False, "Also write the sample's sequence, as x.consensus.fa.")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "gq_bands", tuple(sorted(set(self.gq_bands))))
        if self.haploid_regions and self.ploidy_regions:
            raise UsageError("Give --haploid-regions or --ploidy-regions, not both.")

    @property
    def suffix(self) -> str:
        """How a file that is named after its sample ends."""
        return ".g.vcf.gz" if self.gvcf else ".vcf.gz"


def beside_calls(output: str, suffix: str) -> str:
    """`x.uncalled.bed` for `x.vcf`, `x.g.vcf.gz` or `x.bcf`."""
    return re.sub(r"(?i)(\.g)?\.(vcf(\.b?gz)?|bcf)$", "", output) + f".{suffix}"
