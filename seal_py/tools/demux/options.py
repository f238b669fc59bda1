"""What the user can choose about demultiplexing, beyond the sample sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from seal_py.core.errors import UsageError

MAX_MISMATCHES = 2

Orientation = Literal["auto", "as-read", "reverse-complement"]


@dataclass(frozen=True)
class DemuxOptions:
    mismatches: int | None = None
    """Allowed in each index, whatever the sheet says. Else the sheet's setting, or 1."""
    lanes: Sequence[int] | None = None
    tiles: str | None = None
    """Regular expressions, joined by `+` or `,`, to search for in names such as `s_1_1101`."""
    i5: Orientation = "auto"
    """How the sheet has the i5, against how it was read. `auto` follows RunInfo.xml."""
    no_lane_splitting: bool = False
    ignore_damaged_files: bool = False
    """Read a missing or damaged cycle as N, and leave out a tile without filter or positions."""
    library: str | None = None
    """The name of a new preparation of the samples, which fastq_list.csv adds to each library's."""

    def __post_init__(self) -> None:
        if self.mismatches not in (None, *range(MAX_MISMATCHES + 1)):
            raise UsageError(f"--mismatches must be 0, 1 or 2, not {self.mismatches}.")
        if self.i5 not in get_args(Orientation):
            raise UsageError(f"--i5 must be one of {', '.join(get_args(Orientation))}.")
        if self.library is not None and not (self.library and self.library.isprintable()):
            raise UsageError(f"--library must be a name, not {self.library!r}.")
        try:
            self.selects_tile(1, 1101)
        except re.error as error:
            raise UsageError(f"--tiles {self.tiles} is no regular expression: {error}.") from None

    def selects_lane(self, lane: int) -> bool:
        return not self.lanes or lane in self.lanes

    def selects_tile(self, lane: int, tile: int) -> bool:
        pattern = re.sub(r"(?<=[^\\])[+,](?=s_|\d{4})", "|", self.tiles or "")
        return bool(re.search(pattern, f"s_{lane}_{tile:04d}"))
