"""Read one VCF, BCF or BED file of sites, and judge whether it fits the reference."""

from collections.abc import Generator, Mapping
from itertools import islice
from typing import TypeVar

import numpy as np

from seal_py.core.batch import Bytes
from seal_py.core.errors import InputError
from seal_py.formats.unzipped import open_unzipped
from seal_py.formats.variants.reader import read_records, starts_variants
from seal_py.genome._sites import SiteChecker, SiteWriter
from seal_py.genome.contigs import FileContigs
from seal_py.genome.interval_files import parse_intervals

CHUNK_INTERVALS = 50_000
# In a file for another build, three REFs in four differ; in a real file for this one, very few do.
MISFIT_SHARE = 0.3
# Records that may misfit whatever the share, so that one odd record can't fail a tiny file.
MISFIT_ALLOWANCE = 2
# Records after which a misfit is certain, and the rest of a huge file need not be read.
EARLY_VERDICT = 500_000

Extents = Mapping[str, tuple[int, int]]
"""Each contig's offset in a compiled reference and its length, in bases."""
C = TypeVar("C", bound=SiteChecker)


def checker_for(kind: type[C], url: str, codes: Bytes, extents: Extents) -> C:
    contigs = FileContigs(url, {name: length for name, (_, length) in extents.items()})
    return kind(contigs, codes, np.array(list(extents.values()), np.int64).reshape(-1, 2))


def mark_sites(url: str, codes: Bytes, extents: Extents) -> list[str]:
    """Mark the file's sites in `codes`. The result says what was odd, but not wrong."""
    writer = checker_for(SiteWriter, url, codes, extents)
    for _ in read_sites(url, writer):
        judge_so_far(writer)
    if not writer.contigs.records:
        return [f"{url} holds no sites, so it masks nothing."]
    return judge(writer)


def read_sites(url: str, writer: SiteWriter) -> Generator[None, None, None]:
    """Give the file's records to `writer`, with a pause after each batch."""
    with open_unzipped(url) as stream:
        if not stream.peek() or starts_variants(url, stream.peek()):
            yield from map(writer.add, read_records(url, stream))
            return
        rows = parse_intervals(url, stream, writer.contigs.lengths)
        while chunk := list(islice(rows, CHUNK_INTERVALS)):
            for row in chunk:
                writer.add_interval(row.contig, row.start, row.end)
            yield
        if not writer.contigs.records:
            raise InputError(f"{url} is not VCF or BCF, and holds no BED intervals either.")


def misfits(count: int, among: int) -> bool:
    return count > MISFIT_ALLOWANCE + MISFIT_SHARE * among


def judge_so_far(seen: SiteChecker) -> None:
    if seen.checked > EARLY_VERDICT:
        judge(seen)


def judge(seen: SiteChecker) -> list[str]:
    """Refuse a file that is for another reference. Else say what was odd about it."""
    url, left_out, total = seen.contigs.url, seen.contigs.judge(), seen.placed + seen.past_end
    wrong = f"{seen.wrong:,} of {seen.checked:,} REF alleles differ from the reference"
    outside = f"{seen.past_end:,} of {total:,} records lie past the end of their contig"
    advice = "The file seems to be for another build; use one made for this reference."
    if misfits(seen.wrong, seen.checked):
        raise InputError(f"{url}: {wrong}. {advice}")
    # Alleles that agree show that the reference is the first part of the file's own.
    confirmed = misfits(seen.checked - seen.wrong, seen.checked)
    if (total and not seen.placed) or (misfits(seen.past_end, total) and not confirmed):
        raise InputError(f"{url}: {outside}. {advice}")
    found = [text for text, n in ((wrong, seen.wrong), (outside, seen.past_end)) if n]
    return left_out + [f"{url}: {', and '.join(found)}."] * bool(found)
