"""What decides whether two templates are duplicates, and whether a duplicate is optical."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from seal_py.core.errors import InputError
from seal_py.tools.markdup.options import DuplicateOptions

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
# A lane, a field of view's column and row, and a number in that field. All MGI's are patterned.
_MGI_PLACE = re.compile(r"L\dC\d{3}R\d{4}")


def default_optical_distance(read_name: str) -> int:
    """2,500 pixels if the name is from a patterned flowcell, else 100."""
    fields = read_name.removeprefix("@").split(":")
    patterned = len(fields) >= 7 and (
        _PATTERNED_INSTRUMENT.fullmatch(fields[0]) or _PATTERNED_FLOWCELL.fullmatch(fields[2])
    )
    return PATTERNED_DISTANCE if patterned or _MGI_PLACE.search(fields[0]) else UNPATTERNED_DISTANCE


@dataclass(frozen=True)
class ReadGroupRule:
    id: str
    library: str = UNKNOWN_LIBRARY
    optical_distance: int = UNPATTERNED_DISTANCE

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

    @property
    def umi_mismatches(self) -> int:
        return 1 if self.options.umi_mismatches is None else self.options.umi_mismatches

    @property
    def writes_mi(self) -> bool:
        """Reads that another program has sorted into molecules keep its numbers."""
        return self.umi_tag != "MI"

    def with_distances(self, first_names: Mapping[int, str]) -> Self:
        """From the name of each read group's first read, by the group's number."""
        given = self.options.optical_distance
        *listed, unlisted = (
            replace(
                group,
                optical_distance=default_optical_distance(first_names.get(number, ""))
                if given is None
                else given,
            )
            for number, group in enumerate(self.numbered_read_groups())
        )
        return replace(self, read_groups=tuple(listed), unlisted=unlisted)

    def numbered_read_groups(self) -> list[ReadGroupRule]:
        """In the order in which the kernels number them."""
        return [*sorted(self.read_groups, key=lambda group: group.raw_id), self.unlisted]

    def libraries(self) -> list[str]:
        return sorted({group.library for group in (*self.read_groups, self.unlisted)})
