"""How to call."""

from dataclasses import dataclass

from seal_py.core.errors import UsageError
from seal_py.core.storage import Location, absolute

_FILES = ("intervals", "haploid_regions", "dbsnp")


@dataclass(frozen=True)
class CallOptions:
    gvcf: bool = False
    """Also write how sure each other base is to be the reference's, for joint genotyping."""
    intervals: Location | None = None
    """Call only here: the targets of an exome or panel."""
    ploidy: int = 2
    haploid_regions: Location | None = None
    """Where a diploid sample has one copy, such as a male's X and Y."""
    pcr_free: bool = False
    """Expect no slippage in repeats, as GATK's `--pcr-indel-model NONE`."""
    dbsnp: Location | None = None
    """A VCF whose IDs are given to the same alleles."""

    def __post_init__(self) -> None:
        if self.ploidy not in (1, 2):
            raise UsageError(f"--ploidy must be 1 or 2, not {self.ploidy}.")
        for name in _FILES:
            if (file := getattr(self, name)) is not None:
                object.__setattr__(self, name, absolute(file))

    @property
    def files(self) -> list[str]:
        """The inputs that these options name."""
        return [file for name in _FILES if (file := getattr(self, name))]

    @property
    def suffix(self) -> str:
        """How a file that is named after its sample ends."""
        return ".g.vcf.gz" if self.gvcf else ".vcf.gz"
