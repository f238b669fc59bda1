"""Whose reads these are. File names, read groups, lists and reports all derive from one value."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

# What BCL Convert lists where the sheet names no library.
NO_LIBRARY = "UnknownLibrary"
# Seal's additions to fastq_list.csv.
PROJECT_COLUMN, OWN_NAME_COLUMN = "Sample_Project", "Name_In_Project"
FOLDER_COLUMN, CHECKSUM_COLUMN = "Written_In", "Text_CRC32"
# Characters of a name that go into a read group's ID, which every read carries.
MAX_NAME_IN_ID = 40


@dataclass(frozen=True)
class Identity:
    """The reads of one library in one lane. What is not known is empty."""

    sample: str
    project: str = ""
    library: str = ""
    flowcell: str = ""
    lane: str = ""
    barcode: str = ""
    """The indexes, joined by `+`."""
    has_namesake: bool = False
    """Another project of the run has a sample of this name. `told_apart` sets it."""

    @property
    def name(self) -> str:
        """No other sample of the run has it. It is the SM, and it names the sample's files."""
        return f"{self.project}.{self.sample}" if self.has_namesake else self.sample

    def read_group(self) -> dict[str, str]:
        """Samples that share a lane get different IDs, so that callers can read them together."""
        unit = [part for part in (self.flowcell, self.lane) if part]
        return {
            "ID": ".".join([*unit, _plain(self.name)]),
            "PU": ".".join([*unit, self.barcode or self.name]),
            "SM": self.name,
            "LB": self.library or self.name,
        }


def told_apart(identities: Iterable[Identity]) -> list[Identity]:
    """One name in two projects is two samples. Give all the identities of a run at once."""
    identities = list(identities)
    projects = defaultdict(set)
    for each in identities:
        projects[each.sample].add(each.project)
    return [
        replace(each, has_namesake=bool(each.project) and len(projects[each.sample]) > 1)
        for each in identities
    ]


def fastq_list(entries: Sequence[tuple[Identity, Sequence[str]]]) -> Iterator[list[str]]:
    """The rows of fastq_list.csv, for each identity and the paths of its R1 and any R2.

    They are BCL Convert's columns, and ours only where those would lose something.
    """
    identities = told_apart(identity for identity, _ in entries)
    width = 6 + any(each.project for each in identities) + any(e.has_namesake for e in identities)
    theirs = ["RGID", "RGSM", "RGLB", "Lane", "Read1File", "Read2File"]
    yield [*theirs, PROJECT_COLUMN, OWN_NAME_COLUMN][:width]
    for each, (_, files) in zip(identities, entries, strict=True):
        group = f"{each.barcode.replace('+', '.') or 'UnknownBarcode'}.{each.lane}"
        reads = [*files, ""][:2]
        library = each.library or NO_LIBRARY
        yield [group, each.name, library, each.lane, *reads, each.project, each.sample][:width]


def listed_checksums(checksums: Iterable[str]) -> str:
    """The CRC-32s of a row's files, in a form that no spreadsheet takes for a number."""
    return " ".join(f"R{read}:{crc32}" for read, crc32 in enumerate(checksums, 1))


def _plain(name: str) -> str:
    """Short ASCII without spaces, and still different for different names."""
    plain = re.sub(r"[^A-Za-z0-9._+-]", "_", name)[:MAX_NAME_IN_ID]
    digest = hashlib.sha256(name.encode(errors="surrogateescape")).hexdigest()
    return name if plain == name else f"{plain}-{digest[:8]}"
