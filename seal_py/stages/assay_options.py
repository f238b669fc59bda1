"""What the user may state of a sample, to any job that marks its duplicates or calls it."""

from dataclasses import dataclass
from typing import Literal

from seal_py.core.declarations import Options, option
from seal_py.core.errors import UsageError
from seal_py.core.storage import Location

Kind = Literal["auto", "shotgun", "amplicon"]


@dataclass(frozen=True, kw_only=True)
class AssayOptions(Options):
    assay: Kind = option("auto", "How the library was made. auto tells it from the reads.")
    primers: Location | None = option(
        None, "The amplicons' primers, which are no evidence for a call. Implies amplicon.", "BED"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.primers and self.assay == "shotgun":
            raise UsageError("--primers is for amplicons, so it can't go with --assay shotgun.")

    @property
    def stated_assay(self) -> Kind:
        return "amplicon" if self.primers else self.assay


@dataclass(frozen=True, kw_only=True)
class SampleOptions(AssayOptions):
    sex: Literal["female", "male", "unknown"] = option("unknown", "The sample's stated sex.")
