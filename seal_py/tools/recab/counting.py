"""The map side of a table: count BAM records into a task's tallies."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Column
from seal_py.core.run import Run
from seal_py.core.side_data import SideData
from seal_py.core.task import Tallies, Task, add_tallies
from seal_py.formats.alignments.header import Header
from seal_py.genome.contigs import Lengths, lengths_in
from seal_py.genome.intervals import read_intervals, union
from seal_py.genome.loci import Loci
from seal_py.genome.reference import Reference, compile_reference
from seal_py.tools.recab import _kernels as kernels
from seal_py.tools.recab.options import CountOptions
from seal_py.tools.recab.read_groups import ReadGroups, table_names
from seal_py.tools.recab.refusals import contig_of, length_of, refusal

TableFormat = Literal["gatk", "seal"]

# The tables start with room for this many cycles, and double when a read is longer.
FIRST_CYCLES = 160
# Bytes for a read group's counts, table and part of the report, at 2×150 and binned qualities.
GROUP_BYTES = 600 << 10
# Bytes of recab.h's `pending`: eight read groups at 2×150. More would not stay in the cache.
MOST_PENDING = 4 << 20
ALL_HASHES = 2**32 - 1
LONGEST_READ = "recab/longest-read"
WINDOWS = "recab/windows"
COUNTERS = {
    kernels.USED: "recab_reads_counted",
    kernels.FILTERED: "recab_reads_filtered",
    kernels.OFF_TARGET: "recab_reads_off_target",
    kernels.NO_READ_GROUP: "recab_reads_without_read_group",
    kernels.MALFORMED: "recab_reads_malformed",
}


def tally_name(group: str, table: str) -> str:
    """`table` is `joint`, or an event's letter and `-context` or `-cycle`."""
    return f"recab/{table}/{group}"


@dataclass(frozen=True)
class Counting:
    """All that a task needs in order to count. From `plan_counting`."""

    options: CountOptions
    format: TableFormat
    names: tuple[str, ...]
    """The read groups as the table names them, sorted."""
    groups: ReadGroups
    contig_names: Sequence[str]
    contig_extents: NDArray[np.int64]
    mask: SideData
    targets: SideData | None
    errors_from_md: bool

    def count(self, batches: Iterable[Column], task: Task) -> None:
        counter = BaseCounter(self)
        for records in task.until_cancelled(batches):
            counter.add(records)
        for name, counts in counter.tallies().items():
            task.tally(name, counts)
        task.tally(WINDOWS, np.frombuffer(counter.kernel.windows, np.int64).copy())
        for verdict, name in COUNTERS.items():
            task.count(name, counter.kernel.verdicts[verdict])


def plan_counting(
    run: Run,
    header: Header,
    reference: str | None,
    known_sites: Sequence[str],
    intervals: Sequence[str] = (),
    options: CountOptions | None = None,
    format: TableFormat = "gatk",
) -> Counting:
    """Check the sites and intervals, compile the mask or find it in the cache, and share it.

    Only the `seal` format can do without a reference, by reading MD tags.
    """
    options = options or CountOptions()
    names = table_names(header)
    if format == "seal":
        names = {each: each for each in names}
    numbers = {name: number for number, name in enumerate(sorted(set(names.values())))}
    run.set_aside(len(numbers) * GROUP_BYTES, f"{len(numbers):,} read groups to recalibrate")
    lengths = lengths_in(header)
    targets = _share_targets(run, intervals, lengths, options.interval_padding)
    path = compile_reference(reference or lengths, known_sites)
    mask = Reference(path)
    sizes = header.contig_lengths
    for note in mask.notes:
        run.note(note)
    return Counting(
        options,
        format,
        tuple(numbers),
        ReadGroups.of({each: numbers[name] for each, name in names.items()}),
        header.contig_names,
        np.column_stack([mask.offsets_of(lengths, reference), np.array(sizes, np.int64)]),
        run.share(path),
        targets,
        errors_from_md=reference is None,
    )


def _share_targets(
    run: Run, urls: Sequence[str], lengths: Lengths, padding: int
) -> SideData | None:
    targets = union(read_intervals(url, lengths, run.note) for url in urls).padded(padding, lengths)
    return run.share_bytes("recab-targets", targets.rows.tobytes()) if urls else None


def _load_targets(path: str) -> Loci:
    return np.fromfile(path, np.int64)


class BaseCounter:
    """One task's counts, of a `share` of the reads that is chosen by their names."""

    def __init__(self, counting: Counting, share: float = 1) -> None:
        self._counting, self._counts_all = counting, share == 1
        self._seen = np.zeros(len(counting.names), np.uint8)
        self._tables: Tallies = {}
        self._tallies: Tallies = {}
        targets = counting.targets
        self.kernel = kernels.CountKernel(
            counting.groups,
            counting.mask.load(Reference).codes,
            counting.contig_extents,
            targets.load(_load_targets) if targets else np.zeros(0, np.int64),
            counting.options,
            int(share * ALL_HASHES),
            self._seen,
        )

    def add(self, records: Column) -> None:
        row, verdict = self.kernel.count(records, 0)
        while row < len(records):
            record = records[row]
            if verdict != kernels.TOO_LONG or length_of(record) > kernels.MAX_READ_LENGTH:
                raise refusal(verdict, record, self._counting.contig_names[contig_of(record)])
            self._make_room(length_of(record))
            row, verdict = self.kernel.count(records, row)

    def tallies(self) -> Tallies:
        """Call this once, at the end."""
        self._put_tables_away()
        # Tallies can only be added, but a sum does take the longest shape.
        longest = min(self.kernel.longest_read, kernels.MAX_READ_LENGTH)
        return {**self._tallies, LONGEST_READ: np.zeros(longest, np.int64)}

    def _make_room(self, length: int) -> None:
        self._put_tables_away()
        cycles = FIRST_CYCLES
        while cycles < length:
            cycles = min(2 * cycles, kernels.MAX_READ_LENGTH)
        rows = kernels.QUALITY_ROWS

        def table(name: str, *shape: int) -> NDArray[np.int64]:
            self._tables[name] = np.zeros((len(self._seen), 2, *shape), np.int64)
            return self._tables[name]

        if self._counting.format == "seal":
            joint = table("joint", 2, rows, cycles, kernels.DINUCLEOTIDES)
            self.kernel.count_jointly(joint, cycles, self._counting.errors_from_md)
            return
        tables = [
            (
                k,
                table(f"{event}-context", 1, rows, 4**k + 1),
                table(f"{event}-cycle", 2, rows, cycles),
            )
            for event, k in self._counting.options.context_sizes.items()
        ]
        cells = len(self._seen) * 2 * cycles * rows * kernels.DINUCLEOTIDES
        has_pairs = self._counting.options.mismatches_context_size == 2
        is_worth = has_pairs and self._counts_all and cells <= MOST_PENDING
        self.kernel.count_apart(tables, cycles, np.zeros(cells, np.uint8) if is_worth else None)

    def _put_tables_away(self) -> None:
        """Without the qualities above those that were seen, as every task's tallies are stored."""
        for group in np.flatnonzero(self._seen):
            self.kernel.add_pending(int(group))
        for name, table in self._tables.items():
            for group in np.flatnonzero(self._seen):
                counts = table[group, :, :, : kernels.MAX_QUALITY + 1]
                seen = np.flatnonzero(counts[0].any(axis=(0, *range(2, counts.ndim - 1))))
                if len(seen):
                    tally = tally_name(self._counting.names[group], name)
                    add_tallies(self._tallies, {tally: counts[:, :, : seen[-1] + 1]})
        self._seen[:] = 0
