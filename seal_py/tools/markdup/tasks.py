"""The two passes over a file, in which a template's records may lie anywhere."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from seal_py.core.batch import Batch, Column
from seal_py.core.run import Run
from seal_py.core.shuffle import FAST, STORED, Shuffle
from seal_py.core.stage import Shuffled
from seal_py.core.task import MAIN, Tallies, Task
from seal_py.formats.alignments.keys import coordinate_batch
from seal_py.stages.alignment_input import AlignmentSplit
from seal_py.stages.alignment_output import AlignmentWriter, Part
from seal_py.tools.markdup._kernels import Signer
from seal_py.tools.markdup.duplicate_set import DuplicateSet
from seal_py.tools.markdup.rules import DuplicateRules, default_optical_distance
from seal_py.tools.markdup.stages import COUNTS, NOTHING, SIGNATURE_SHUFFLES, SIGNATURES

# Bytes into a BAM record.
NAME_OFFSET = 36


def join_templates(
    run: Run, rules: DuplicateRules, splits: Sequence[AlignmentSplit], optical_distance: int | None
) -> tuple[DuplicateRules, Shuffled, Tallies]:
    """What `find_duplicates` needs: the rules with their distances, signatures and counts."""
    # Signatures take 60 bytes a read, and are gone before the output needs its room.
    signatures = {SIGNATURES: replace(SIGNATURE_SHUFFLES[SIGNATURES], spill_level=STORED)}
    shuffles = {MAIN: Shuffle(spill_level=FAST), **signatures}
    read = run.map("reads", splits, partial(_emit_reads, rules), shuffles)
    first_names = {group: name for names in read.values[::-1] for group, name in names.items()}
    *listed, unlisted = (
        replace(
            group,
            optical_distance=default_optical_distance(first_names.get(number, ""))
            if optical_distance is None
            else optical_distance,
        )
        for number, group in enumerate(rules.numbered_read_groups())
    )
    rules = replace(rules, read_groups=tuple(listed), unlisted=unlisted)
    sign = partial(_sign_templates, rules)
    signed = run.reduce("templates", read.shuffled[MAIN], sign, shuffles=signatures)
    near, far = read.shuffled[SIGNATURES], signed.shuffled[SIGNATURES]
    return rules, Shuffled(near.spills + far.spills, near.partition), read.tallies


@dataclass(frozen=True)
class Marker:
    """The mappers of the second pass."""

    duplicates: DuplicateSet
    remove: bool

    def write(self, writer: AlignmentWriter, split: AlignmentSplit, task: Task) -> Part:
        return writer.write_part((batch.values for batch in self._marked(split, task)), task)

    def emit(self, split: AlignmentSplit, task: Task) -> None:
        for batch in self._marked(split, task):
            task.emit(batch)

    def _marked(self, split: AlignmentSplit, task: Task) -> Iterator[Batch]:
        for records, position in _numbered(split, task):
            yield self.duplicates.mark(coordinate_batch(records, position), self.remove)


def write_merged(writer: AlignmentWriter, batches: Iterator[Batch], task: Task) -> Part:
    return writer.write_part((batch.values for batch in batches), task)


def _emit_reads(rules: DuplicateRules, split: AlignmentSplit, task: Task) -> dict[int, str]:
    """Returns the name of each read group's first read."""
    signer = Signer(rules)
    first_names: dict[int, str] = {}
    for records, position in _numbered(split, task):
        reads, first_rows = signer.describe(records, position)
        if not rules.whole_templates:  # Most mates then lie near each other, and need no shuffle.
            signatures, reads = signer.sign_neighbours(reads)
            task.emit(signatures, SIGNATURES)
        task.emit(reads)
        task.count("records", len(records))
        for group in set(np.flatnonzero(first_rows >= 0).tolist()) - first_names.keys():
            name = records[first_rows[group]][NAME_OFFSET:].partition(b"\0")[0]
            first_names[group] = name.decode(errors="replace")
    task.tally(COUNTS, signer.counts)
    return first_names


def _sign_templates(rules: DuplicateRules, batches: Iterator[Batch], task: Task) -> None:
    signer, held = Signer(rules), NOTHING
    for batch in chain(batches, [NOTHING]):
        keys = Column.concatenate([held.keys, batch.keys])
        reads = Batch(keys, Column.concatenate([held.values, batch.values]))
        signatures, held = signer.sign(reads, last=batch is NOTHING)
        task.emit(signatures, SIGNATURES)


def _numbered(split: AlignmentSplit, task: Task) -> Iterator[tuple[Column, int]]:
    """Each batch of records, with the input position of its first."""
    position = task.index << 32
    for records in task.until_cancelled(split.records(task.budget.batch_bytes)):
        yield records, position
        position += len(records)
