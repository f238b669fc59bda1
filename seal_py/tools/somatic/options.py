"""How to call rare alleles."""

from dataclasses import dataclass

from seal_py.core.declarations import option
from seal_py.core.errors import UsageError
from seal_py.core.storage import Location
from seal_py.stages.assay_options import AssayOptions


@dataclass(frozen=True, kw_only=True)
class SomaticOptions(AssayOptions):
    germline_resource: Location | None = option(
        None, "A population's allele frequencies, such as gnomAD's, for somatic calls.", "VCF"
    )
    panel_of_normals: Location | None = option(
        None, "Sites of artefacts that other normals have, for somatic calls.", "VCF"
    )
    intervals: Location | None = option(None, "Call only in an exome's or panel's targets.", "BED")
    interval_padding: int = option(
        0, "Also call this many bases on each side of a target.", limits=(0, 1 << 31)
    )
    pcr_free: bool = option(False, "The library was made without PCR: expect no slips in repeats.")
    mitochondria: bool = option(False, "Call one sample's heteroplasmy instead.", alone=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mitochondria and (self.germline_resource or self.panel_of_normals):
            raise UsageError(
                "--germline-resource and --panel-of-normals are for tumours, "
                "so they can't go with --mitochondria."
            )
