"""Why reads can't be called from, in the user's terms."""

import struct
from collections.abc import Sequence

from seal_py.calling import _engine
from seal_py.core.errors import InputError
from seal_py.stages.sorted_input import unsorted

# A BAM record's contig, position, size of name and length, and where its name starts.
_FIELDS = struct.Struct("<4xiiB7xi12x")
_RIGHT_REFERENCE = "Give -r the FASTA that the reads were aligned to."


def refusal(
    status: int, record: bytes, names: Sequence[str], current: int, source: str, reference: str
) -> InputError:
    """`record` is the one that the caller stopped at, and `current` the contig that it was on."""
    if status == _engine.WRONG_REFERENCE:
        return InputError(
            f"{reference} is not the reference of {source}: on {names[current]}, much of what the "
            f"reads have differs from it. {_RIGHT_REFERENCE}"
        )
    contig, position, name_size, length = _FIELDS.unpack_from(record)
    name = record[_FIELDS.size : _FIELDS.size + name_size - 1].decode(errors="replace")
    read = f"read {name} at {names[contig]}:{position + 1:,}"
    if status == _engine.UNSORTED:
        return unsorted(source, f"{read} comes after one that lies further on")
    problems = {
        _engine.NO_QUALITIES: "has no base qualities, which calling needs. "
        "Align the reads again from their FASTQ files.",
        _engine.LONG_READ: f"has {length:,} bases, but the caller is made for short reads, "
        f"of up to {_engine.LONGEST_READ:,}.",
        _engine.UNKNOWN_CONTIG: f"lies on a contig that {reference} lacks. {_RIGHT_REFERENCE}",
    }
    return InputError(f"{source}: {read} {problems[status]}")
