"""Telling Phred+33 from Phred+64, by a file's first reads."""

from collections.abc import Sequence

import numpy as np

from seal_py.core.errors import InputError
from seal_py.formats.fastq.parse import PHRED33, Encoding
from seal_py.formats.reads import Reads

# Phred+64 has nothing below `@`; its forerunner, Solexa's scale, went down to `;`.
LOWEST_PHRED64, LOWEST_SOLEXA = ord("@"), ord(";")
# Q60. Element's instruments reach Q55. As Phred+64 this is Q29, which every real run passes.
HIGHEST_PHRED33 = ord("]")
# Q42 as Phred+64.
HIGHEST_PHRED64 = ord("j")


def detect_encoding(sample: Sequence[Reads], url: str) -> Encoding:
    """`sample` must have been parsed as Phred+33. Raises InputError rather than guess."""
    qualities = np.frombuffer(b"".join(map(_qualities, sample)), np.uint8)
    lowest, highest = int(qualities.min(initial=255)), int(qualities.max(initial=0))
    if lowest < LOWEST_SOLEXA and highest > HIGHEST_PHRED64:
        return PHRED33  # Consensus reads, whose qualities go up to Q93.
    if lowest < LOWEST_SOLEXA or highest <= HIGHEST_PHRED33:
        return Encoding(highest_usual=HIGHEST_PHRED33)
    if lowest >= LOWEST_PHRED64 and highest <= HIGHEST_PHRED64:
        return Encoding(offset=64)
    raise InputError(
        f"The qualities in {url} run from {chr(lowest)} to {chr(highest)}, which could be "
        "Phred+33 or Phred+64. Say which with --quality-offset 33 or 64. "
        "Solexa qualities must be converted first."
    )


def _qualities(reads: Reads) -> bytes:
    text = reads.text.tobytes()
    spans = zip(reads.fields["qualities"].tolist(), reads.fields["length"].tolist(), strict=True)
    return b"".join(text[start : start + size] for start, size in spans)
