"""What a sample of a lane's reads says of its UMIs: where they are, and whether they suffice."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from seal_py.core.errors import InputError
from seal_py.formats.reads import Mates, Reads
from seal_py.pipeline.options import SeqalOptions
from seal_py.tools.seqal import Index, align
from seal_py.tools.seqal.aligner import RECORD_START, REVERSE, SUPPLEMENTARY, SURE_MAPQ

SOFT_CLIP = 4
# Fewer surely placed reads than this say nothing of how the library's reads start.
LEAST_PLACED_READS = 50
# The aligner clips random bases unless they are few, or many happen to match.
LEAST_CLIPPED_SHARE = 0.4

_BASES_IN_NAME = re.compile(r"(?<![A-Za-z])[ACGTN]{6,}(?![A-Za-z])", re.IGNORECASE)
# A sample's index, as Illumina's comments, its old names and SAM's tag have it.
_INDEX = re.compile(r"(\d:[YN]:\d+:|#|BC:Z:)[ACGTN+_-]+")


def umi_notes(
    index: Index, url: str, mates: Mates, rows: Sequence[int], lines: Sequence[str]
) -> Iterator[str]:
    """Of UMIs that would go unused. `lines` are the name lines of these `rows`."""
    without = {row: line for row, line in zip(rows, lines, strict=True) if not _umi(mates[0], row)}
    if umi := _umi_in_names(list(without.values()), len(rows)):
        yield (
            f"In {url}, {umi} looks like a UMI, but is not used. A UMI must end the read's name, "
            "after : or _, or be in an RX:Z: tag."
        )
    elif 2 * len(without) > len(rows):
        lengths = [_foreign_start(index, reads, rows) for reads in mates]
        if any(lengths):
            flags = " ".join(f"--read-structure {f'{n}M' * bool(n)}+T" for n in lengths)
            yield (
                f"The reads of {url} start with about {max(lengths)} bases that are not the "
                "reference's. If those are a UMI, distinct molecules are taken for duplicates "
                f"unless you give the kit's structure, such as {flags}."
            )


def check_umis(settings: SeqalOptions, url: str, mates: Mates, rows: Sequence[int]) -> None:
    """Refuse a lane that can't give the consensus that is asked for."""
    if not settings.consensus or not rows:
        return
    umis = [umi for row in rows if (umi := _umi(mates[0], row))]
    if not umis:
        raise InputError(
            f"--consensus needs UMIs, but the reads of {url} have none. If they are in the bases, "
            "give --read-structure, such as 8M+T. Otherwise they must end the reads' names or be "
            "in RX tags."
        )
    if settings.consensus == "duplex" and len(mates) < 2:
        raise InputError(
            f"--consensus duplex needs pairs, but {url} has single reads. Give the mates with -2, "
            "or use --consensus simplex."
        )
    if settings.consensus == "duplex" and len(re.split("[-+_]", umis[0])) != 2:
        raise InputError(
            f"--consensus duplex needs a UMI from each end of a molecule, as in ACGT-TTGA, but "
            f"{url} has {umis[0]}. Check --read-structure, or use --consensus simplex."
        )


def _umi(reads: Reads, row: int) -> str:
    tags = reads.tags[row] if reads.tags else b""
    return tags[3:].partition(b"\0")[0].decode("latin-1") if tags.startswith(b"RXZ") else ""


def _umi_in_names(name_lines: Sequence[str], among: int) -> str | None:
    """An example, if most reads have a row of bases that is not the same in all of them."""
    found = {line: _BASES_IN_NAME.findall(_INDEX.sub("", line)) for line in name_lines}
    found = {line: fields for line, fields in found.items() if fields}
    if 2 * len(found) <= among or len(set(map(tuple, found.values()))) < 2:
        return None
    line, fields = next(iter(found.items()))
    return f"{fields[-1]} in {line[:100]!r}"


def _foreign_start(index: Index, reads: Reads, rows: Sequence[int]) -> int:
    """The length of the clip that many reads start with, or 0."""
    fields = reads.fields[list(rows)]
    clips = Counter[int]()
    for record in align(
        index, Reads(reads.text, fields[fields["name_length"] > 0]), None, None, ""
    ):
        head = np.frombuffer(record, RECORD_START, 1)[0]
        if head["mapq"] >= SURE_MAPQ and not head["flag"] & SUPPLEMENTARY:
            start = RECORD_START.itemsize + int(head["name_size"])
            ops = np.frombuffer(record, "<u4", head["cigar_count"], start)
            length, kind = divmod(int(ops[-1 if head["flag"] & REVERSE else 0]), 16)
            clips[length * (kind == SOFT_CLIP)] += 1
    placed, length = clips.total(), max(clips, key=lambda n: clips[n] * bool(n), default=0)
    near = clips[length] + clips[length - 1] * (length > 1)
    return length if placed >= LEAST_PLACED_READS and near >= LEAST_CLIPPED_SHARE * placed else 0
