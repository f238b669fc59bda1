"""Builds the index: one task packs the genome, then many each hash a share of its seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Column
from seal_py.core.errors import InputError
from seal_py.core.fast_zlib import zlib
from seal_py.core.run import Run
from seal_py.core.task import Task
from seal_py.core.work_file import WorkFile, WorkFileWriter
from seal_py.formats.fasta import read_fasta
from seal_py.tools.seqal import _native
from seal_py.tools.seqal.alt_contigs import is_alt
from seal_py.tools.seqal.index_file import (
    HEADER,
    GenomeSections,
    IndexedContig,
    Source,
    Summary,
    map_file,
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
    contigs: list[IndexedContig]
    sections: GenomeSections
    shard_count: int


@dataclass(frozen=True)
class Shards:
    file: WorkFile
    table: list[tuple[int, int, int]]
    """Where each one's slots and lists start in `file`, and its number of homes."""


def index_plan(
    reference: str, alt_names: frozenset[str], source: Source, output: str, run: Run
) -> Summary:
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
    summary = Summary(
        source, genome.contigs, genome.sections, starts[-1], genome.shard_count, checks
    )
    run.outputs.append(output, *files, table, summary.with_trailer())
    return summary


def share_out(shard_count: int, slots: int, task_memory: int) -> list[range]:
    rounds = math.ceil(shard_count * SHARD_MEMORY / (task_memory * slots))
    tasks = min(rounds * slots, MAX_TASKS, shard_count)
    return [range(shard_count * i // tasks, shard_count * (i + 1) // tasks) for i in range(tasks)]


def pack_genome(alt_names: frozenset[str], reference: str, task: Task) -> PackedGenome:
    contigs, stretches, runs = [], [], []
    position = FIRST_POSITION
    with task.create() as out:
        _put(out, np.frombuffer(HEADER, np.uint8))
        packed_at = out.file.size
        out.write(np.zeros(position // _native.WORD_BASES, np.uint64).data)
        for contig in task.until_cancelled(read_fasta(reference)):
            length, alt = len(contig.bases), is_alt(contig.name, alt_names)
            words, ambiguous = _native.pack(contig.bases, position)
            out.write(words.data)
            contigs.append(IndexedContig(contig.name, length, contig.md5, alt))
            stretches.append((position, position + length, alt))
            runs.append(ambiguous)
            position += len(words) * _native.WORD_BASES
            if position >= _native.MAX_GENOME_BASES:
                raise InputError(
                    f"{reference} has more than the {_native.MAX_GENOME_BASES:,} bases that an "
                    "index can hold."
                )
        _put(out, np.zeros(_native.MARGIN_BASES // _native.WORD_BASES, np.uint64))
        names = Column.of([contig.name.encode() for contig in contigs])
        tables: list[NDArray[np.generic]] = [
            *_with_blocks(np.array(stretches, np.int64), position),
            *_with_blocks(np.concatenate(runs), position),
            names.data,
            names.offsets,
        ]
        sections = GenomeSections(packed_at, *(_put(out, table) for table in tables))
    shard_count = math.ceil(sum(contig.length for contig in contigs) / SHARD_BASES)
    return PackedGenome(out.file, contigs, sections, shard_count)


def build_shards(packed: PackedGenome, share: range, task: Task) -> Shards:
    genome = _native.Genome(map_file(packed.file.url), packed.sections, len(packed.contigs))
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
