"""A sample's own sequence: the reference with the calls put in, and N where nothing was called."""

from collections.abc import Iterator, Sequence

import numpy as np

from seal_py.core import storage
from seal_py.core.errors import UsageError
from seal_py.formats.variants.writer import Lines
from seal_py.genome.intervals import Intervals
from seal_py.genome.reference import Reference

# Bases. The sequence is put together in memory, and the largest microbes have under half as many.
MAX_BASES = 500_000_000
LINE_BASES = 60

# The start and end in the reference of what is replaced, and what replaces it.
Edit = tuple[int, int, bytes]


def check_consensus(reference: Reference, fasta: str, output: str) -> None:
    if storage.is_stream(output):
        raise UsageError(
            "--consensus-fasta writes beside the calls, so give -o a file, not a pipe."
        )
    if (bases := sum(reference.lengths.values())) > MAX_BASES:
        raise UsageError(
            f"--consensus-fasta is for microbes, of up to {MAX_BASES:,} bases, and {fasta} has "
            f"{bases:,}. Run bcftools consensus on the VCF, with the uncalled bases as its mask."
        )


def consensus_fasta(
    reference: Reference,
    names: Sequence[str],
    sample: str,
    called: Intervals,
    edits: Sequence[Lines],
) -> Iterator[bytes]:
    """`edits` are those of native/consensus.c, in order. `names` give the contigs' numbers."""
    by_contig: dict[int, list[Edit]] = {}
    for lines in edits:
        for row, (contig, start, end, _) in enumerate(lines.spans.tolist()):
            by_contig.setdefault(contig, []).append((start, end, lines.text[row].split()[-1]))
    bounds = called.contigs.searchsorted(np.arange(len(names) + 1))
    spans = np.column_stack([called.starts, called.ends])
    for number, name in enumerate(names):
        if name in reference.contigs:
            known = spans[bounds[number] : bounds[number + 1]].tolist()
            bases = _edited(reference.bases(name), known, by_contig.get(number, []))
            rows = (bases[at : at + LINE_BASES] for at in range(0, len(bases), LINE_BASES))
            yield b"\n".join([f">{name} {sample}".encode(), *rows, b""])


def _edited(bases: bytes, called: list[list[int]], edits: list[Edit]) -> bytes:
    masked, is_called = bytearray(b"N" * len(bases)), np.zeros(len(bases), np.bool_)
    for start, end in called:
        masked[start:end], is_called[start:end] = bases[start:end], True
    pieces: list[bytes | bytearray] = []
    copied = 0
    for start, end, new in edits:
        if start >= copied and is_called[start:end].any():
            pieces += [masked[copied:start], new if is_called[start] else b"N" + new[1:]]
            copied = end
    return b"".join([*pieces, masked[copied:]])
