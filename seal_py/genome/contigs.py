"""What a contig's name says about it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

from seal_py.core.errors import InputError
from seal_py.formats.alignments.header import Fields, Header
from seal_py.formats.alt_contigs import ALT_NAME

# Sequence that analysis sets add to catch reads which belong nowhere else.
_DECOY = re.compile(r".+_decoy|hs37d5|(chr)?EBV|NC_007605(\.1)?")
_REFSEQ = {"nc_000023": "x", "nc_000024": "y", "nc_012920": "m", "mt": "m"}
_RENAME = "Use a file made for this reference, or rename its contigs."

Lengths = Mapping[str, int]
"""Each contig's length, in the reference's order."""


def lengths_in(header: Header) -> dict[str, int]:
    return dict(zip(header.contig_names, header.contig_lengths, strict=True))


def is_primary(contig: Fields) -> bool:
    name = contig["SN"]
    return not ("AH" in contig or ALT_NAME.fullmatch(name) or _DECOY.fullmatch(name))


def plain_name(name: str) -> str:
    """The same in every naming: `x` for chrX, X and NC_000023.11."""
    plain = name.lower().removeprefix("chr")
    return _REFSEQ.get(plain.partition(".")[0], plain)


def is_autosome(name: str) -> bool:
    return plain_name(name) not in ("x", "y", "m")


class FileContigs:
    """Finds the contigs that a file names in the reference, and counts the records on each."""

    def __init__(self, url: str, lengths: Lengths) -> None:
        self.url, self.lengths = url, lengths
        self.records = 0
        self.strays: Counter[str] = Counter()
        """The records on each contig that the reference lacks."""
        self._numbers = {name: number for number, name in enumerate(lengths)}

    def number_of(self, name: str) -> int:
        """-1 for a stray."""
        return self._numbers.get(name, -1)

    def count(self, name: str, records: int) -> None:
        self.records += records
        if name not in self._numbers:
            # Real files mix up chrM and MT; anything more would leave out a chromosome unseen.
            if name not in self.strays and plain_name(name) != "m":
                self._refuse_if_renamed(name)
            self.strays[name] += records

    def judge(self) -> list[str]:
        """Refuse a file that has none of the reference's contigs. Else tell of any strays."""
        if not self.strays:
            return []
        if self.strays.total() == self.records:
            self._refuse_if_renamed(next(iter(self.strays)))
            raise InputError(
                f"None of the contigs in {self.url} ({_some(self.strays)}) is in the reference "
                f"({_some(self.lengths)}). {_RENAME}"
            )
        return [
            f"{self.url}: left out {self.strays.total():,} of {self.records:,} records, "
            f"on contigs that the reference lacks ({_some(self.strays)})."
        ]

    @cached_property
    def _by_plain_name(self) -> dict[str, str]:
        return {plain_name(name): name for name in self.lengths}

    def _refuse_if_renamed(self, name: str) -> None:
        if ours := self._by_plain_name.get(plain_name(name)):
            raise InputError(
                f"{self.url} has the contig {name} where the reference has {ours}. {_RENAME}"
            )


def _some(names: Iterable[str]) -> str:
    listed = [name[:40] for name in names]
    return ", ".join(listed[:3]) + (", ..." if len(listed) > 3 else "")


def check_same_length(name: str, length: int, actual: int, fasta: str | None) -> None:
    if length != actual:
        raise InputError(
            f"{fasta} is not the reference that the reads were aligned to: {name} has {length:,} "
            f"bases in the reads' header, but {actual:,} in it. Give -r that one."
        )
