"""What the user can choose about consensus reads."""

from dataclasses import dataclass
from typing import Literal

from seal_py.core.declarations import Options, option
from seal_py.core.errors import UsageError

# Well under the thousand read pairs of a strand that are used.
MAX_MIN_FAMILY_SIZE = 500


@dataclass(frozen=True, kw_only=True)
class ConsensusOptions(Options):
    consensus: Literal["simplex", "duplex"] | None = option(
        None, "Write one consensus read pair for each UMI family: of one strand, or of both."
    )
    min_family_size: int | None = option(
        None,
        "Raw reads that a consensus base needs, on each strand of a duplex. [default: 1]",
        limits=(1, MAX_MIN_FAMILY_SIZE),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_family_size and not self.consensus:
            raise UsageError("--min-family-size needs --consensus simplex or --consensus duplex.")
