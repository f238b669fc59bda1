"""From pieces of text to whole records, cut at the same template in every file."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from seal_py.core.batch import Bytes, Column, Offsets
from seal_py.core.errors import InputError
from seal_py.formats.fastq._scan import record_offsets
from seal_py.formats.fastq.parse import PHRED33, FastqChunk, FastqFiles, parse_reads, record_error

# Bytes in a record, with its comment and the blank lines before it.
MAX_RECORD_BYTES = 1 << 20
# What looks like a record's start, and how far into a piece it is sought.
_RECORD_START, _SOUGHT_BYTES = re.compile(rb"\n@.*\n.*\n\+"), 8192


class Scanned(NamedTuple):
    """A piece whose records were found without the text before it, from a guessed `start` on."""

    piece: Bytes
    start: int
    offsets: Offsets


def scan_alone(piece: Bytes) -> Scanned | Bytes:
    if not (found := _RECORD_START.search(piece[:_SOUGHT_BYTES].tobytes())):
        return piece
    start = found.start() + 1
    return Scanned(piece, start, record_offsets(piece[start:])[0])


def _offsets_in(text: Bytes, end: Scanned | Bytes) -> Offsets:
    """The guess for the text's `end` counts only if a record ends exactly where it starts."""
    if isinstance(end, Scanned):
        start = len(text) - len(end.piece) + end.start
        before, _ = record_offsets(text[:start])
        if before[-1] == start:
            return np.concatenate([before[:-1], end.offsets + start])
    return record_offsets(text)[0]


def whole_records(
    pieces: Iterable[Scanned | Bytes],
    url: str,
    per_template: int,
    first_record: int = 0,
    join: Callable[[Bytes, Bytes], Bytes] = np.append,
) -> Iterator[Column]:
    """Whole templates' records. A last record that is cut short is left for the parser to name."""
    rest, count = np.empty(0, np.uint8), first_record
    for each in pieces:
        piece = each.piece if isinstance(each, Scanned) else each
        text = join(rest, piece) if len(rest) else piece
        offsets = _offsets_in(text, each)
        offsets = offsets[: len(offsets) - (len(offsets) - 1) % per_template]
        rest = text[offsets[-1] :]
        if len(offsets) > 1:
            yield Column(text[: offsets[-1]], offsets)
            count += len(offsets) - 1
        if len(rest) > MAX_RECORD_BYTES:
            record = rest.tobytes()
            parse_reads(Column.of([record]), url, count, PHRED33)
            raise record_error(url, count, record, "it passes the limit of 1 MB for one record.")
    offsets, begun = record_offsets(rest)
    last = Column(rest, np.append(offsets, len(rest))) if begun else Column(rest, offsets)
    if len(last) % per_template:
        parse_reads(last, url, count, PHRED33)
        raise odd_count_error(url, count + len(last))
    if len(last):
        yield last.slice(0, len(last))


def in_step(
    files: FastqFiles, streams: Sequence[Iterator[Column]], first_template: int = 0
) -> Iterator[FastqChunk]:
    held = [next(stream, None) for stream in streams]
    while len(columns := [column for column in held if column]) == len(held):
        count = min(map(len, columns))
        chunk = FastqChunk(files, first_template, tuple(c.slice(0, count) for c in columns))
        yield chunk
        first_template += len(chunk)
        held = [
            column.slice(count, len(column)) or next(stream, None)
            for column, stream in zip(columns, streams, strict=True)
        ]
    if columns:
        shorter = files.urls[[not column for column in held].index(True)]
        longer = files.urls[[not column for column in held].index(False)]
        raise unequal_count_error(shorter, longer, first_template)


def unequal_count_error(shorter: str, longer: str, count: int) -> InputError:
    return InputError(
        f"{shorter} ends after {count:,} reads but {longer} goes on. "
        "One of them may be a partial copy."
    )


def odd_count_error(url: str, count: int) -> InputError:
    return InputError(
        f"{url} holds {count:,} reads, an odd number, so its last read has no mate. "
        "It may be a partial copy, or not interleaved."
    )
