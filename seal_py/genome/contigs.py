"""What a contig's name says about it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

from seal_py.core.errors import InputError
from seal_py.formats.alignments.header import Fields, Header
from seal_py.formats.alt_contigs import ALT_NAME
from seal_py.genome.builds import (
    BY_ACCESSION,
    BY_LENGTH,
    MITOCHONDRION_ACCESSIONS,
    MITOCHONDRION_LENGTH,
    T2T_MITOCHONDRION,
)

# Sequence that analysis sets add to catch reads which belong nowhere else.
_DECOY = re.compile(r".+_decoy|hs37d5|(chr)?EBV|NC_007605(\.1)?")
_REFSEQ = {"nc_000023": "x", "nc_000024": "y", "nc_012920": "m", "mt": "m"}
# Records. A file that starts with so many, all on contigs named unlike any of the reference's, is
# refused without reading the rest.
FOREIGN_RECORDS = 50_000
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


def chromosome_of(name: str, length: int) -> str:
    """`x`, `y`, `m`, a number or else a plain name. A human length outranks the name."""
    if known := BY_LENGTH.get(length) or BY_ACCESSION.get(name):
        return known.name
    return "m" if name in (*MITOCHONDRION_ACCESSIONS, T2T_MITOCHONDRION) else plain_name(name)


def is_autosome(contig: Fields) -> bool:
    """Whether everyone has two copies of it."""
    name = chromosome_of(contig["SN"], int(contig["LN"]))
    return is_primary(contig) and name not in ("x", "y", "m")


class FileContigs:
    """Finds the contigs that a file names in the reference, and counts the records on each."""

    def __init__(self, url: str, lengths: Lengths) -> None:
        self.url, self._reference = url, lengths
        self.records = 0
        self.strays: Counter[str] = Counter()
        """The records on each contig that the reference lacks."""
        self._builds = {BY_LENGTH[each].build for each in lengths.values() if each in BY_LENGTH}
        translated = self._accessions()
        self.lengths = {alias: lengths[name] for alias, name in translated.items()} | dict(lengths)
        """By each name that the file may use."""
        numbers = {name: number for number, name in enumerate(lengths)}
        self._numbers = {alias: numbers[name] for alias, name in translated.items()} | numbers
        self._may_fit = False

    def number_of(self, name: str) -> int:
        """-1 for a stray."""
        return self._numbers.get(name, -1)

    def count(self, name: str, records: int) -> None:
        """It refuses a misnamed file as soon as that is sure, since dbSNP takes minutes to read."""
        self.records += records
        if name in self._numbers:
            self._may_fit = True
            return
        if name not in self.strays:
            self._meet_stray(name)
        self.strays[name] += records
        if not self._may_fit and self._reference and self.records > FOREIGN_RECORDS:
            self.judge()

    def judge(self) -> list[str]:
        """Refuse a file that has none of the reference's contigs. Else tell of any strays."""
        if not self.strays:
            return []
        if self.strays.total() == self.records:
            self._refuse_if_renamed(next(iter(self.strays)))
            raise InputError(
                f"None of the contigs in {self.url} ({_some(self.strays)}) is in the reference "
                f"({_some(self._reference)}). {_RENAME}"
            )
        return [
            f"{self.url}: left out {self.strays.total():,} of {self.records:,} records, "
            f"on contigs that the reference lacks ({_some(self.strays)})."
        ]

    def _accessions(self) -> dict[str, str]:
        """The reference's name for each accession of its human build."""
        if not self._builds:
            return {}
        by_length = {length: name for name, length in self._reference.items()}
        found = {
            accession: by_length.get(each.length) or self._by_plain_name.get(each.name)
            for accession, each in BY_ACCESSION.items()
            if each.build in self._builds
        }
        mitochondrion = self._by_plain_name.get("m")
        if mitochondrion and self._reference[mitochondrion] == MITOCHONDRION_LENGTH:
            found |= dict.fromkeys(MITOCHONDRION_ACCESSIONS, mitochondrion)
        return {accession: name for accession, name in found.items() if name}

    def _meet_stray(self, name: str) -> None:
        if (known := BY_ACCESSION.get(name)) and self._builds:
            if known.build not in self._builds:
                ours = min(build.name for build in self._builds)
                raise InputError(
                    f"{self.url} is for another build: its {name} is a chromosome of "
                    f"{known.build.name}, but the reference is {ours}. Use the file for {ours}."
                )
            self._may_fit = True
        # Real files mix up chrM and MT; anything more would leave out a chromosome unseen.
        if plain_name(name) != "m":
            self._refuse_if_renamed(name)
        self._may_fit |= not known and _prefix(name) in self._prefixes

    @cached_property
    def _prefixes(self) -> set[str]:
        return set(map(_prefix, self._reference))

    @cached_property
    def _by_plain_name(self) -> dict[str, str]:
        return {plain_name(name): name for name in self._reference}

    def _refuse_if_renamed(self, name: str) -> None:
        if ours := self._by_plain_name.get(plain_name(name)):
            raise InputError(
                f"{self.url} has the contig {name} where the reference has {ours}. {_RENAME}"
            )


def _prefix(name: str) -> str:
    """What a naming puts before a contig's number: `chr`, `NC_`, or nothing."""
    return re.split(r"\d|(?:X|Y|MT?)$", name, maxsplit=1)[0]


def _some(names: Iterable[str]) -> str:
    listed = [name[:40] for name in names]
    return ", ".join(listed[:3]) + (", ..." if len(listed) > 3 else "")


def check_same_length(name: str, length: int, actual: int, fasta: str | None) -> None:
    if length != actual:
        raise InputError(
            f"{fasta} is not the reference that the reads were aligned to: {name} has {length:,} "
            f"bases in the reads' header, but {actual:,} in it. Give -r that one."
        )
