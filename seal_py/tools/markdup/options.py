"""What the user can choose about duplicates, in `seal seqal` and in `seal markdup`."""

import re
from dataclasses import dataclass

from seal_py.core.declarations import Options, option
from seal_py.core.errors import UsageError
from seal_py.stages.assay_options import Kind

MAX_OPTICAL_DISTANCE = 1_000_000_000
# A search for more would visit most of a crowded position's UMIs.
MAX_UMI_MISMATCHES = 3


@dataclass(frozen=True, kw_only=True)
class DuplicateOptions(Options):
    remove_duplicates: bool = option(False, "Leave duplicates out of the output.")
    optical_distance: int | None = option(
        None,
        "How near optical duplicates lie. [default: 2500 on patterned flowcells, else 100]",
        "PIXELS",
        limits=(0, MAX_OPTICAL_DISTANCE),
    )
    umi_mismatches: int | None = option(
        None, "Join UMIs this far apart; 0 is exact. [default: 1]", limits=(0, MAX_UMI_MISMATCHES)
    )
    duplex_umi: bool = option(False, "Join a molecule's two strands, with UMIs A-B and B-A.")

    @property
    def asks_for_umis(self) -> bool:
        return self.duplex_umi or self.umi_mismatches is not None


@dataclass(frozen=True, kw_only=True)
class MarkdupOptions(DuplicateOptions):
    assay: Kind = option(
        "shotgun", "Amplicons without UMIs get no marks. auto tells them from the reads."
    )
    umi_tag: str | None = option(
        None,
        "The tag that holds the UMI, or none. [default: RX if seal seqal aligned IN, or with "
        "another UMI option]",
        "TAG",
        flags=("--umi-tag", "--barcode-tag"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.umi_tag is not None and not re.fullmatch(r"(?i)[a-z][a-z0-9]|none", self.umi_tag):
            raise UsageError(f"--umi-tag must be a tag such as RX, or none, not {self.umi_tag!r}.")
        if self.asks_for_umis and (self.umi_tag or "").lower() == "none":
            raise UsageError("--umi-tag none can't go with --umi-mismatches or --duplex-umi.")
