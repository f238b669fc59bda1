"""Builds the index: one task packs the genome, then many each hash a share of its seeds."""

import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

import seal_py.tools.seqal._native as _native
from seal_py.core.errors import InputError
from seal_py.core.fast_zlib import zlib
from seal_py.core.run import Run
from seal_py.core.task import Task
from seal_py.core.work_file import WorkFile, WorkFileWriter
from seal_py.formats.alt_contigs import is_alt
from seal_py.formats.fasta import read_fasta
from seal_py.tools.seqal.index_file import (
    HEADER,
    GenomeSections,
    IndexedContig,
    IndexedFasta,
    IndexLayout,
    as_json,
    map_file,
    summary_and_trailer,
)

# A shard's seeds are then sorted within the CPU's caches, and 28 bits of hash tell them apart.
SHARD_BASES = 3_000_000
# A seed at every fifth base, of eight bytes, in a list that grows by halves.
SHARD_MEMORY = SHARD_BASES * 12 // 5
# Each task reads the whole genome, so more than this would cost too much time.
MAX_TASKS = 256
CACHE_LINE = 64
FIRST_POSITION = _native.MARGIN_BASES


@dataclass(frozen=True)
class PackedGenome:
    file: WorkFile
    contigs: bytes
    """As `summary_and_trailer` takes them."""
    contig_count: int
    sections: GenomeSections
    shard_count: int


@dataclass(frozen=True)
class Shards:
    file: WorkFile
    table: list[tuple[int, int, int]]
    """Where each one's slots and lists start in `file`, and its number of homes."""


def index_plan(
    reference: str, alt_names: frozenset[str], source: IndexedFasta, output: str, run: Run
) -> None:
    [genome] = run.map("pack-genome", [reference], partial(pack_genome, alt_names)).values
    shares = share_out(genome.shard_count, run.executor.slots, run.budget.memory)
    parts = run.map("hash-seeds", shares, partial(build_shards, genome)).values

    files = [genome.file, *(part.file for part in parts)]
    starts = np.cumsum([file.size for file in files]).tolist()
    table = b"".join(
        (np.array(part.table, np.int64) + np.array([start, start, 0])).tobytes()
        for part, start in zip(parts, starts, strict=False)
    )
    checks = [*((file.size, file.crc32) for file in files), (len(table), zlib.crc32(table))]
    layout = IndexLayout(source, genome.sections, starts[-1], genome.shard_count, checks)
    run.outputs.append(output, *files, table, summary_and_trailer(layout, genome.contigs))


def share_out(shard_count: int, slots: int, task_memory: int) -> list[range]:
    rounds = math.ceil(shard_count * SHARD_MEMORY / (task_memory * slots))
    tasks = min(rounds * slots, MAX_TASKS, shard_count)
    return [range(shard_count * i // tasks, shard_count * (i + 1) // tasks) for i in range(tasks)]


def pack_genome(alt_names: frozenset[str], reference: str, task: Task) -> PackedGenome:
    contigs, names, name_offsets = bytearray(), bytearray(), array("q", [0])
    stretches, runs = array("q"), array("q")
    position, bases = FIRST_POSITION, 0
    with task.create() as out:
        _put(out, np.frombuffer(HEADER, np.uint8))
        packed_at = out.file.size
        out.write(np.zeros(position // _native.WORD_BASES, np.uint64).data)
        for contig in task.until_cancelled(read_fasta(reference)):
            length, alt = len(contig.bases), is_alt(contig.name, alt_names)
            words, ambiguous = _native.pack(contig.bases, position)
            out.write(words.data)
            contigs += as_json(IndexedContig(contig.name, length, contig.md5, alt)) + b","
            names += contig.name.encode()
            name_offsets.append(len(names))
            stretches.extend((position, position + length, alt))
            runs.frombytes(ambiguous.tobytes())
            bases += length
            position += len(words) * _native.WORD_BASES
            if position >= _native.MAX_GENOME_BASES:
                raise InputError(
                    f"{reference} has more than the {_native.MAX_GENOME_BASES:,} bases that an "
                    "index can hold."
                )
        _put(out, np.zeros(_native.MARGIN_BASES // _native.WORD_BASES, np.uint64))
        tables: list[NDArray[np.generic]] = [
            *_with_blocks(np.reshape(stretches, (-1, 3)), position),
            *_with_blocks(np.reshape(runs, (-1, 3)), position),
            np.frombuffer(names, np.uint8),
            np.asarray(name_offsets),
        ]
        sections = GenomeSections(packed_at, *(_put(out, table) for table in tables))
    shard_count = math.ceil(bases / SHARD_BASES)
    return PackedGenome(out.file, bytes(contigs[:-1]), len(name_offsets) - 1, sections, shard_count)


def build_shards(packed: PackedGenome, share: range, task: Task) -> Shards:
    genome = _native.Genome(map_file(packed.file.url), packed.sections, packed.contig_count)
    shards = genome.shards(share.start, len(share), packed.shard_count)
    with task.create() as out:
        table = [
            (_put(out, slots), _put(out, lists), homes)
            for homes, slots, lists in task.until_cancelled(shards)
        ]
    return Shards(out.file, table)


def _with_blocks(stretches: NDArray[np.int64], end: int) -> Sequence[NDArray[np.int64]]:
    """The two arrays of `stretches` in native/genome.h."""
    past = np.iinfo(np.int64).max
    block_starts = np.arange(end // _native.BLOCK_BASES + 2) * _native.BLOCK_BASES
    first_in_block = np.searchsorted(stretches[:, 1], block_starts, side="right")
    return np.concatenate([stretches, [[past, past, 0]]]), first_in_block


def _put(out: WorkFileWriter, section: NDArray[np.generic]) -> int:
    """Write a section, and say where it starts."""
    start = out.file.size
    out.write(section.reshape(-1).view(np.uint8).data)
    _pad(out)
    return start


def _pad(out: WorkFileWriter) -> None:
    out.write(bytes(-out.file.size % CACHE_LINE))
