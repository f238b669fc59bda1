"""Whether BGZF text that lacks the end-of-file block is whole.

bcl2fastq writes no such block, so its absence proves nothing. But bgzip and its like fill every
block save the last, and a writer that is killed leaves only full ones. bcl2fastq ends a block
after each lot of clusters, and its full blocks are of other sizes. Seal's own FASTQ also has short
blocks, and says in each that it is Seal's.
"""

from collections.abc import Sequence

import numpy as np

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.formats import bgzf

# Bytes of content in a full block: htslib's and Seal's, htsjdk's, and the most that can be.
FULL_SIZES = (bgzf.CONTENT_BYTES, 65_498, bgzf.MAX_BLOCK_BYTES)
# Bytes. bgzip ends a block with its last whole line, and a line that didn't fit is seldom longer.
LINE_BYTES = 1024
# More blocks than bcl2fastq writes for one lot of clusters.
LAST_BLOCKS = 256


def check_last_blocks(last: bgzf.Blocks, sizes: Sequence[int]) -> None:
    """`sizes` are the bytes of content in the last blocks of a file, which ends in `last`."""
    if not sizes or not sizes[-1]:
        return
    run = sizes[len(sizes) - [*reversed(sizes), 0].index(0) :]
    if len(run) > 1 and run[0] < LINE_BYTES:
        run = run[1:]  # bgzip gives a first line that starts with @ or # a block of its own.
    are_full = all(0 <= bgzf.CONTENT_BYTES - size < LINE_BYTES for size in run)
    are_alike = sizes[-1] in FULL_SIZES and len(set(sizes[-2:])) == 1
    if last.ends_in_our_fastq or are_full or are_alike:
        raise missing_end(last.url)


def check_end(url: str) -> None:
    """Refuse a cut BGZF file before it is read. Other faults are left to its reader."""
    size = storage.size(url)
    if has_end(url, size):
        return
    start = bgzf.next_block(url, max(size - LAST_BLOCKS * bgzf.MAX_BLOCK_BYTES // 3, 0), size)
    try:
        blocks = bgzf.Blocks.find(storage.read_range(url, start, size), url, start)
    except InputError:
        return
    if blocks.end == size:
        check_last_blocks(blocks, np.diff(blocks.content_offsets)[-LAST_BLOCKS:].tolist())


def has_end(url: str, size: int) -> bool:
    return storage.read_range(url, max(size - len(bgzf.EOF), 0), size) == bgzf.EOF


def missing_end(url: str) -> InputError:
    name = "standard input" if url == "-" else url
    return InputError(f"{name} lacks the end-of-file block, so it is cut short. Copy it again.")
