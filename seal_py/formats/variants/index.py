"""The index of a bgzipped VCF or of a BCF. It has a BAM index's bins, under another header."""

import struct
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Offsets
from seal_py.formats import bgzf
from seal_py.formats.alignments._index import CHUNK, REACH
from seal_py.formats.alignments.index import BAI_WINDOWS, WINDOW_BITS, IndexEntries

# Tabix's settings for VCF: its format, the columns of contig, start and end, `#`, and no skip.
_VCF_SETTINGS = struct.pack("<6i", 2, 1, 2, 0, ord("#"), 0)
_CSI_LENGTH = (BAI_WINDOWS << WINDOW_BITS) + 1


def entries_of(spans: NDArray[np.int64], bounds: Offsets, blocks: bgzf.Blocks) -> IndexEntries:
    """`spans` has each record's contig, start and end. `bounds` cuts the content into records."""

    def offsets(rows: Offsets) -> Offsets:
        block = blocks.content_offsets.searchsorted(bounds[rows], "right") - 1
        return blocks.offsets[block] << 16 | bounds[rows] - blocks.content_offsets[block]

    columns = spans[:, 0], spans[:, 1] >> WINDOW_BITS, spans[:, 2] - 1 >> WINDOW_BITS
    # Nearly every record lies in the windows of the one before, and so adds nothing.
    moves = np.logical_or.reduce([each[1:] != each[:-1] for each in columns])
    rows = np.flatnonzero(np.append(True, moves))
    contigs, low, high = (each[rows] for each in columns)
    levels = (np.frexp(low ^ high)[1] + 2) // 3
    numbers = low >> 3 * levels
    firsts = np.flatnonzero(np.diff(contigs << 32 | numbers << 3 | levels, prepend=-1))
    chunks = np.zeros(len(firsts), CHUNK)
    for name, values in {"contig": contigs, "level": levels, "number": numbers}.items():
        chunks[name] = values[firsts]
    chunks["mapped"] = np.diff(rows[firsts], append=len(spans))
    chunks["start"], chunks["end"] = offsets(rows[firsts]), offsets(rows[firsts] + chunks["mapped"])

    windows = np.maximum.accumulate(contigs << 32 | high)
    further = np.flatnonzero(np.diff(windows, prepend=-1))
    reaches = np.zeros(len(further), REACH)
    reaches["window"], reaches["start"] = windows[further], offsets(rows[further])
    return IndexEntries(chunks, reaches)


def bcf_index(entries: IndexEntries, contig_count: int) -> tuple[str, bytes]:
    """The extension and content. Only CSI can index BCF."""
    return entries.to_file([_CSI_LENGTH] * contig_count)


def vcf_index(
    entries: IndexEntries, names: Sequence[str], lengths: Sequence[int]
) -> tuple[str, bytes]:
    """TBI, unless a contig needs CSI. Both list only the contigs that have records."""
    used = np.flatnonzero(np.bincount(entries.chunks["contig"]))
    chunks, reaches = entries.chunks.copy(), entries.reaches.copy()
    chunks["contig"] = used.searchsorted(chunks["contig"])
    contigs, windows = np.divmod(reaches["window"], 1 << 32)
    reaches["window"] = used.searchsorted(contigs) << 32 | windows
    entries = IndexEntries(chunks, reaches)
    listed = b"".join(names[contig].encode() + b"\0" for contig in used.tolist())
    settings = _VCF_SETTINGS + struct.pack("<i", len(listed)) + listed
    # A BAM's index has the count of contigs, and then the same sections.
    extension, content = entries.to_file([max(lengths)] * len(used))
    if extension == "bai":
        content = b"TBI\1" + content[4:8] + settings + content[8:]
    else:
        content = bgzf.Blocks.find(content, "an index").inflate().tobytes()
        content = content[:12] + struct.pack("<I", len(settings)) + settings + content[16:]
    return "tbi" if extension == "bai" else "csi", bgzf.compress(content) + bgzf.EOF
