"""What the user can choose about demultiplexing, beyond the sample sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from seal_py.core.declarations import Options, option
from seal_py.core.errors import UsageError

MAX_MISMATCHES = 2

Orientation = Literal["auto", "as-read", "reverse-complement"]


@dataclass(frozen=True)
class DemuxOptions(Options):
    mismatches: int | None = option(
        None, "Allowed in each index. [default: the sheet's, else 1]", limits=(0, MAX_MISMATCHES)
    )
    lanes: Sequence[int] | None = option(None, "Only these lanes.", "1,2", limits=(1, 99))
    tiles: str | None = option(
        None,
        "Only tiles whose names, such as s_1_1101, have this regular expression in them.",
        "PATTERN",
    )
    i5: Orientation = option(
        "auto", "How the sheet has the i5, against how it was read. auto follows RunInfo.xml."
    )
    no_lane_splitting: bool = option(False, "One file for all of a sample's lanes.", alone=True)
    ignore_damaged_files: bool = option(
        False, "Read a missing or damaged cycle as N; leave out a tile without filter or positions."
    )
    library: str | None = option(
        None, "A new preparation of the samples: NAME is added to each library's name.", "NAME"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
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
