"""Read pairs from a genome, with duplicates, adapters and substitution errors.

A read is a row of calls as BCL files have them: the quality times four plus the base, or 0 for N.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from seal_py.core.batch import Bytes, Offsets
from seal_py.core.errors import InputError
from seal_py.core.fast_zlib import GZIP_WINDOW, zlib
from seal_py.simulate.genome import LETTERS, Genome, N, to_codes

# A NovaSeq's quality bins, of which the first is the no-call, and how often each is reported.
QUALITY_BINS = (0, 11, 25, 37)
BIN_SHARES = (0.0002, 0.0298, 0.05, 0.92)
# TruSeq's, as reads 1 and 2 run into them. After an adapter, a two-colour instrument reads G.
ADAPTERS = (b"AGATCGGAAGAGCACACGTCTGAACTCCAGTCA", b"AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTGT")
# Calls. Each read takes its qualities and errors from a random place in one stream, which is far
# quicker than drawing each. It is long enough that a compressor finds no repeats.
NOISE_LENGTH = 1 << 22
SHORTEST_FRAGMENT = 20
PAIRS_AT_ONCE = 1 << 16
MAX_DRAWS = 1000

# Where a pair comes from: `start` counts from 0, `reverse` is read 1's strand, and `duplicate`
# marks all but one of the pairs that copy one molecule.
FRAGMENT = np.dtype(
    [("contig", "i4"), ("start", "i4"), ("length", "i4"), ("reverse", "?"), ("duplicate", "?")]
)


@dataclass(frozen=True)
class Library:
    read_length: int = 150
    insert_mean: int = 400
    insert_deviation: int = 60
    duplicate_rate: float = 0.05
    error_scale: float = 1.5
    """How many times more often a base is wrong than its quality claims."""


class Sequencer:
    """Draws fragments of a genome, and reads them with errors."""

    def __init__(self, genome: Genome, library: Library, seed: int) -> None:
        self.genome = genome
        self.library = library
        self.random = random = np.random.default_rng([seed, 3])
        self._qualities = random.choice(
            np.array(QUALITY_BINS, np.uint8), NOISE_LENGTH, p=BIN_SHARES
        )
        chances = library.error_scale * 10 ** (np.arange(64) / -10)
        wrong = random.random(NOISE_LENGTH) < chances[self._qualities]
        self._errors = random.integers(1, 4, NOISE_LENGTH, np.uint8) * wrong
        padding = np.zeros(library.read_length, np.uint8)
        self._windows = sliding_window_view(
            np.concatenate([padding, genome.codes, padding]), library.read_length
        )

    def fragments(self, count: int) -> tuple[NDArray[np.void], Offsets]:
        """`count` FRAGMENTs, and for each the row of the one that it copies, or its own."""
        fragments = np.zeros(count, FRAGMENT)
        wanted = np.arange(count)
        for _ in range(MAX_DRAWS):
            fragments[wanted], fits = self._draw(len(wanted))
            wanted = wanted[~fits]
            if not len(wanted):
                break
        else:
            raise InputError("The genome has no stretch of bases as long as a fragment.")
        copies = self.random.random(count) < self.library.duplicate_rate
        copies[:1] = False
        originals = np.arange(count)
        originals[copies] = self.random.choice(np.flatnonzero(~copies), copies.sum())
        fragments = fragments[originals]
        fragments["duplicate"] = copies
        return fragments, originals

    def read(self, fragments: NDArray[np.void], mate: int) -> Bytes:
        """The calls of read 1 (`mate` 0) or read 2 of each fragment."""
        length = self.library.read_length
        starts = self.genome.offsets[fragments["contig"]] + fragments["start"]
        backward = fragments["reverse"] != bool(mate)
        codes = self._windows[starts + np.where(backward, fragments["length"], length)]
        codes[backward] = codes[backward, ::-1] ^ np.uint8(3)
        adapter = to_codes(ADAPTERS[mate].ljust(length, b"G"))
        for size in np.unique(fragments["length"][fragments["length"] < length]):
            codes[fragments["length"] == size, size:] = adapter[: length - size]
        return self.call(codes)

    def call(self, codes: Bytes) -> Bytes:
        """What the instrument reports for rows of true bases."""
        count, length = codes.shape
        places = self.random.integers(0, NOISE_LENGTH - length, count)
        qualities = sliding_window_view(self._qualities, length)[places]
        calls: Bytes = (codes ^ sliding_window_view(self._errors, length)[places]) | qualities * 4
        calls *= (qualities > 0) & (codes < N)
        return calls

    def _draw(self, count: int) -> tuple[NDArray[np.void], NDArray[np.bool_]]:
        genome, library = self.genome, self.library
        sizes = self.random.normal(library.insert_mean, library.insert_deviation, count)
        starts = self.random.integers(0, len(genome.codes), count)
        drawn = np.zeros(count, FRAGMENT)
        drawn["contig"], drawn["start"] = genome.locate(starts)
        drawn["length"] = np.maximum(sizes.round(), SHORTEST_FRAGMENT)
        drawn["reverse"] = self.random.random(count) < 0.5
        ends = starts + drawn["length"]
        fits = ends <= genome.offsets[drawn["contig"] + 1]
        fits &= (genome.codes[starts] != N) & (genome.codes.take(ends - 1, mode="clip") != N)
        return drawn, fits


def write_fastq_pairs(
    first: str | Path,
    second: str | Path,
    genome: Genome,
    count: int,
    library: Library | None = None,
    seed: int = 0,
) -> NDArray[np.void]:
    """Write two FASTQ files, with gzip if their names end in `.gz`. Returns each pair's FRAGMENT.

    A pair's name is `sim` and its row there, in ten digits.
    """
    sequencer = Sequencer(genome, library or Library(), seed)
    truth = np.zeros(count, FRAGMENT)

    def batches() -> Iterator[NDArray[np.void]]:
        for start in range(0, count, PAIRS_AT_ONCE):
            fragments = truth[start : start + PAIRS_AT_ONCE]
            fragments[:], _ = sequencer.fragments(len(fragments))
            yield fragments

    write_fragments(first, second, sequencer, batches())
    return truth


def write_fragments(
    first: str | Path, second: str | Path, sequencer: Sequencer, batches: Iterable[NDArray[np.void]]
) -> None:
    written = 0
    with _writing(first) as write_first, _writing(second) as write_second:
        for fragments in batches:
            write_first(_fastq(written, sequencer.read(fragments, 0)))
            write_second(_fastq(written, sequencer.read(fragments, 1)))
            written += len(fragments)


@contextmanager
def _writing(path: str | Path) -> Iterator[Callable[[bytes], object]]:
    with open(path, "wb") as file:
        if not str(path).endswith(".gz"):
            yield file.write
            return
        gzip = zlib.compressobj(2, wbits=GZIP_WINDOW)
        yield lambda text: file.write(gzip.compress(text))
        file.write(gzip.flush())


def _fastq(first_number: int, calls: Bytes) -> bytes:
    def repeated(text: bytes) -> Bytes:
        return np.tile(np.frombuffer(text, np.uint8), (len(calls), 1))

    def translated(table: Bytes) -> Bytes:
        text = calls.tobytes().translate(table.tobytes())
        return np.frombuffer(text, np.uint8).reshape(calls.shape)

    every_call = np.arange(256, dtype=np.uint8)
    bases = translated(LETTERS[np.where(every_call, every_call % 4, N)])
    qualities = translated(np.maximum(every_call // 4, 2) + np.uint8(33))
    numbers = np.arange(first_number, first_number + len(calls))[:, None]
    digits = (numbers // 10 ** np.arange(9, -1, -1) % 10 + ord("0")).astype(np.uint8)
    name = [repeated(b"@sim"), digits, repeated(b"\n")]
    return np.hstack([*name, bases, repeated(b"\n+\n"), qualities, repeated(b"\n")]).tobytes()
