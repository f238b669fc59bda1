"""What decides whether two templates are duplicates, and whether a duplicate is optical."""

import re
from dataclasses import dataclass, field

from seal_py.core.errors import InputError, UsageError
from seal_py.tools.markdup.options import MAX_OPTICAL_DISTANCE, DuplicateOptions

UNKNOWN_LIBRARY = "Unknown Library"
# Pixels. Picard's default, and its advice for patterned flowcells, where a molecule can seed the
# wells around its own.
UNPATTERNED_DISTANCE, PATTERNED_DISTANCE = 100, 2500
MAX_READ_GROUPS = 65_535

# Serial numbers of HiSeq X (E), 3000 (J) and 4000 (K), NovaSeq 6000 (A, ADX) and X
# (LH, LL), NextSeq 1000 and 2000 (VL, VH), iSeq (FS) and MiSeq i100 (SH, SL).
_PATTERNED_INSTRUMENT = re.compile(r"(?:[A-Z]+-)?(?:[AEJK]|ADX|L[HL]|V[HL]|FS|S[HL])\d{5,}[A-Z]?")
# Centres rename their instruments, but a flowcell's barcode ends in its kind.
_PATTERNED_FLOWCELL = re.compile(r"[A-Z0-9]{5}(?:(?:AL|CC|BB|D[MRS])..|.LT.|..(?:M5|HV|NX))")


def default_optical_distance(read_name: str) -> int:
    """2,500 pixels if the name is from a patterned Illumina flowcell, else 100."""
    fields = read_name.removeprefix("@").split(":")
    patterned = len(fields) >= 7 and (
        _PATTERNED_INSTRUMENT.fullmatch(fields[0]) or _PATTERNED_FLOWCELL.fullmatch(fields[2])
    )
    return PATTERNED_DISTANCE if patterned else UNPATTERNED_DISTANCE


def check_optical_distance(pixels: int) -> None:
    if not 0 <= pixels <= MAX_OPTICAL_DISTANCE:
        raise UsageError(
            f"--optical-distance must be from 0 to {MAX_OPTICAL_DISTANCE:,} pixels, not {pixels}."
        )


@dataclass(frozen=True)
class ReadGroupRule:
    id: str
    library: str = UNKNOWN_LIBRARY
    optical_distance: int = UNPATTERNED_DISTANCE

    def __post_init__(self) -> None:
        check_optical_distance(self.optical_distance)

    @property
    def raw_id(self) -> bytes:
        return self.id.encode(errors="surrogateescape")


@dataclass(frozen=True)
class DuplicateRules:
    """The defaults are those of the fused run."""

    read_groups: tuple[ReadGroupRule, ...]
    options: DuplicateOptions = field(default_factory=DuplicateOptions)
    umi_tag: str | None = "RX"
    whole_templates: bool = True
    """Mark a duplicate's secondary, supplementary and unmapped records too."""
    ties_as_sorted: bool = True
    """The last tie goes to the read that is first by coordinate, not first in the input."""
    unlisted: ReadGroupRule = ReadGroupRule("")
    """For records with no read group, or with one that the header lacks."""

    def __post_init__(self) -> None:
        if len(self.read_groups) > MAX_READ_GROUPS:
            raise InputError(
                f"There are {len(self.read_groups):,} read groups, and duplicates can be marked "
                f"in at most {MAX_READ_GROUPS:,}. Mark each library in a run of its own."
            )

    def numbered_read_groups(self) -> list[ReadGroupRule]:
        """In the order in which the kernels number them."""
        return [*sorted(self.read_groups, key=lambda group: group.raw_id), self.unlisted]

    def libraries(self) -> list[str]:
        return sorted({group.library for group in (*self.read_groups, self.unlisted)})
