"""How to call."""

from dataclasses import dataclass
from typing import Literal

from seal_py.core.declarations import Options, option
from seal_py.core.storage import Location


@dataclass(frozen=True)
class CallOptions(Options):
    gvcf: bool = option(False, "Cover every base, for joint genotyping.", alone=True)
    intervals: Location | None = option(None, "Call only in an exome's or panel's targets.", "BED")
    ploidy: Literal[1, 2] = option(2, "Copies of the genome.")
    haploid_regions: Location | None = option(None, "Where there is only one copy.", "BED")
    pcr_free: bool = option(False, "The library was made without PCR: expect no slips in repeats.")
    dbsnp: Location | None = option(None, "Give known variants their IDs from this file.", "VCF")

    @property
    def suffix(self) -> str:
        """How a file that is named after its sample ends."""
        return ".g.vcf.gz" if self.gvcf else ".vcf.gz"
