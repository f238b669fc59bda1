"""What the user can choose about duplicates, in `seal seqal` and in `seal markdup`."""

import re
from dataclasses import dataclass

from seal_py.core.errors import UsageError

MAX_OPTICAL_DISTANCE = 1_000_000_000
# A search for more would visit most of a crowded position's UMIs.
MAX_UMI_MISMATCHES = 3


@dataclass(frozen=True, kw_only=True)
class DuplicateOptions:
    """Each field is the flag of the same name."""

    remove_duplicates: bool = False
    optical_distance: int | None = None
    """Pixels. The default goes by each read group's kind of flowcell."""
    umi_mismatches: int | None = None
    """How far apart two UMIs of one molecule may be. The default is 1."""
    duplex_umi: bool = False
    """A UMI has a part from each end, so A-B and B-A are a molecule's two strands."""

    def __post_init__(self) -> None:
        if not 0 <= (self.optical_distance or 0) <= MAX_OPTICAL_DISTANCE:
            raise UsageError(
                f"--optical-distance must be from 0 to {MAX_OPTICAL_DISTANCE:,} pixels, "
                f"not {self.optical_distance}."
            )
        if self.umi_mismatches not in (None, *range(MAX_UMI_MISMATCHES + 1)):
            raise UsageError(
                f"--umi-mismatches must be from 0 to {MAX_UMI_MISMATCHES}, "
                f"not {self.umi_mismatches}."
            )

    @property
    def asks_for_umis(self) -> bool:
        return self.duplex_umi or self.umi_mismatches is not None


@dataclass(frozen=True, kw_only=True)
class MarkdupOptions(DuplicateOptions):
    umi_tag: str | None = None
    """A tag, or `none`. The default is RX for what Seal aligned, or with another UMI option."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.umi_tag is not None and not re.fullmatch(r"(?i)[a-z][a-z0-9]|none", self.umi_tag):
            raise UsageError(f"--umi-tag must be a tag such as RX, or none, not {self.umi_tag!r}.")
        if self.asks_for_umis and (self.umi_tag or "").lower() == "none":
            raise UsageError("--umi-tag none can't go with --umi-mismatches or --duplex-umi.")
