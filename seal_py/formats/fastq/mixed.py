"""One FASTQ file with pairs and single reads in any mix: neighbours with one name are mates."""

from collections.abc import Iterable, Iterator

from seal_py.core.batch import Bytes, Column
from seal_py.core.errors import InputError
from seal_py.formats.fastq._scan import parse_records, record_offsets
from seal_py.formats.fastq.parse import PHRED33, FastqChunk
from seal_py.formats.reads import Mates, Reads
from seal_py.formats.templates._kernels import BadRow, are_mates, pair_neighbours

# Records after a cut that `cut_near` looks at.
MARGIN = 2


def leading_templates(text: Bytes) -> Mates | None:
    """Those that `text` starts with. None if its names recur so often that they pair nothing."""
    offsets, _ = record_offsets(text)
    try:
        return pair_neighbours(_leading_reads(Column(text[: offsets[-1]], offsets)))
    except BadRow:
        return None


def paired(chunk: FastqChunk, reads: Reads) -> Mates:
    try:
        return pair_neighbours(reads)
    except BadRow as error:
        (row,) = error.args
        raise InputError(
            f"{chunk.files.urls[0]}, read {chunk.first_template + row + 1:,}: three reads in a "
            f"row are called {reads.name(row)}, so mates can't be told apart. Give each read "
            "once, and each pair its own name."
        ) from None


def cut_near(records: Column, row: int) -> int:
    """`row`, or just after it if that would part mates, or hide that three reads have one name."""
    if not 0 < row < len(records):
        return max(min(row, len(records)), 0)
    reads = _leading_reads(records.slice(row - 1, min(row + MARGIN, len(records))))
    return row + (are_mates(reads, 0) and 1 + are_mates(reads, 1))


def between_templates(columns: Iterable[Column]) -> Iterator[Column]:
    """The same records, cut so that mates stay together."""
    held: list[Column] = []
    try:
        for column in columns:
            records = Column.concatenate([*held, column])
            cut = cut_near(records, len(records) - MARGIN)
            held = [records.slice(cut, len(records))]
            if cut:
                yield records.slice(0, cut)
    except InputError:
        yield from filter(len, held)  # A fault among them may be the cause.
        raise
    yield from filter(len, held)


def owned(
    columns: Iterable[Column], at: int, start: int, stop: int
) -> Iterator[tuple[int, Column]]:
    """The templates that begin with records `start` to `stop`, with their first record's number.

    `columns` are cut between templates. They begin with record `at`, the one before `start` if
    there is one, and go on for `MARGIN` records after `stop`.
    """
    for column in columns:
        first, last = (cut_near(column, row - at) for row in (start, stop))
        if first < last:
            yield at + first, column.slice(first, last)
        if (at := at + len(column)) >= stop:
            return


def _leading_reads(records: Column) -> Reads:
    """Those before any fault, which is left for the task that reads it to name."""
    fields, row, fault = parse_records(records, PHRED33.offset, PHRED33.highest_usual)
    return Reads(records.data, fields[:row] if fault else fields)
