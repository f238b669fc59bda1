"""Unaligned reads as compiled code takes them: FASTQ text, and where each read's fields lie."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Bytes, Column

# The same layout as `read_fields` in reads.h.
READ_FIELDS = np.dtype(
    [
        ("name", np.uint32),
        ("bases", np.uint32),
        ("qualities", np.uint32),
        ("length", np.uint16),
        ("name_length", np.uint8),
        ("failed_qc", np.uint8),
    ]
)

# Bases. Illumina's longest reads have 600.
MAX_READ_LENGTH = 1000


@dataclass(frozen=True, slots=True)
class Reads:
    """Checked reads, one for each row of the contiguous `fields`.

    Bases are letters of either case or `.`, and qualities are Phred+33. A name is a legal QNAME,
    without `/1` or a comment. Among second reads, a row with no name stands for the mate that a
    single read lacks.
    """

    text: Bytes
    fields: NDArray[np.void]
    tags: Column | None = None
    """For each read, the BAM tags that its records are to carry."""

    def __len__(self) -> int:
        return len(self.fields)

    def slice(self, start: int, stop: int) -> "Reads":
        return Reads(self.text, self.fields[start:stop], self.tags and self.tags.slice(start, stop))

    def name(self, row: int) -> str:
        return self._field(row, "name", "name_length").decode(errors="replace")

    def name_line(self, row: int) -> str:
        """With any comment."""
        line = self.text[self.fields["name"][row] : self.fields["bases"][row]]
        return line.tobytes().rstrip().decode("latin-1")

    def bases(self, row: int) -> bytes:
        return self._field(row, "bases", "length")

    def qualities(self, row: int) -> bytes:
        return self._field(row, "qualities", "length")

    def _field(self, row: int, start: str, length: str) -> bytes:
        return self.text[self.fields[start][row] :][: self.fields[length][row]].tobytes()


Mates = tuple[Reads, ...]
"""Templates' first reads and, if any has one, their second reads."""
