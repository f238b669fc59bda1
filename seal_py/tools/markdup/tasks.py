"""The two passes over a file, in which a template's records may lie anywhere."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from seal_py.core.batch import Batch, Column
from seal_py.core.errors import InputError
from seal_py.core.run import Run
from seal_py.core.shuffle import FAST, Shuffle
from seal_py.core.stage import Stage
from seal_py.core.task import MAIN, Task
from seal_py.formats.alignments.keys import coordinate_batch
from seal_py.stages.alignment_input import AlignmentSplit
from seal_py.stages.alignment_output import AlignmentWriter, Part
from seal_py.tools.markdup._kernels import MAX_NAMESAKES, CrowdedName, Signer, name_of
from seal_py.tools.markdup.marker import Marker
from seal_py.tools.markdup.rules import DuplicateRules
from seal_py.tools.markdup.signatures import (
    NOTHING,
    SIGNATURE_SHUFFLES,
    emit_signatures,
    with_ending,
)
from seal_py.tools.markdup.stages import COUNTS


def join_templates(
    run: Run, rules: DuplicateRules, splits: Sequence[AlignmentSplit]
) -> tuple[DuplicateRules, Stage[Any], Stage[Any]]:
    """What `find_duplicates` needs: the rules with their distances, and the stages that signed."""
    shuffles = {MAIN: Shuffle(spill_level=FAST), **SIGNATURE_SHUFFLES}
    read = run.map("reads", splits, partial(_emit_reads, rules), shuffles)
    sign = partial(_sign_templates, rules)
    joined = run.reduce("templates", read.shuffled[MAIN], sign, shuffles=SIGNATURE_SHUFFLES)
    if crowded := [position for position in joined.values if position is not None]:
        raise InputError(
            f"Over {MAX_NAMESAKES:,} records of one read group are named "
            f"{_name_at(splits, min(crowded))}, so their mates can't be told. "
            "Give each pair a name of its own."
        )
    if repeated := joined.counters["repeated_names"]:
        run.note(
            f"At least {repeated:,} read names occur in more than one template of a read group. "
            "If a file was merged with a copy of itself, the copies count as duplicates."
        )
    first_names = {group: name for names in read.values[::-1] for group, name in names.items()}
    return rules.with_distances(first_names), read, joined


def write_marked(
    marker: Marker, writer: AlignmentWriter, split: AlignmentSplit, task: Task
) -> Part:
    return writer.write_part(marker.records(_keyed(split, task)), task)


def emit_marked(marker: Marker, split: AlignmentSplit, task: Task) -> None:
    for batch in _keyed(split, task):
        task.emit(marker.mark(batch))


def write_merged(writer: AlignmentWriter, batches: Iterator[Batch], task: Task) -> Part:
    return writer.write_part((batch.values for batch in batches), task)


def _emit_reads(rules: DuplicateRules, split: AlignmentSplit, task: Task) -> dict[int, str]:
    """Returns the name of each read group's first read."""
    signer = Signer(rules)
    first_names: dict[int, str] = {}
    for records, position in _numbered(split, task):
        reads, first_rows = signer.describe(records, position)
        if not rules.whole_templates:  # Most mates then lie near each other, and need no shuffle.
            made, reads = signer.sign_neighbours(reads)
            emit_signatures(task, made)
        task.emit(reads)
        task.count("records", len(records))
        for group in set(np.flatnonzero(first_rows >= 0).tolist()) - first_names.keys():
            first_names[group] = name_of(records[first_rows[group]])
    task.tally(COUNTS, signer.counts)
    return first_names


def _sign_templates(rules: DuplicateRules, batches: Iterator[Batch], task: Task) -> int | None:
    """Returns the input position of a record whose name too many have, if it meets one."""
    signer, held = Signer(rules), NOTHING
    for batch, last in with_ending(batches):
        keys = Column.concatenate([held.keys, batch.keys])
        reads = Batch(keys, Column.concatenate([held.values, batch.values]))
        try:
            made, held = signer.sign_by_name(reads, last)
        except CrowdedName as crowded:
            return int(crowded.args[0])
        emit_signatures(task, made)
    task.count("repeated_names", signer.repeated_names)
    return None


def _name_at(splits: Sequence[AlignmentSplit], position: int) -> str:
    split, row = divmod(position, 1 << 32)
    return name_of(next(islice(chain.from_iterable(splits[split].records()), row, None)))


def _keyed(split: AlignmentSplit, task: Task) -> Iterator[Batch]:
    return (coordinate_batch(records, position) for records, position in _numbered(split, task))


def _numbered(split: AlignmentSplit, task: Task) -> Iterator[tuple[Column, int]]:
    """Each batch of records, with the input position of its first."""
    position = task.first_position
    for records in task.until_cancelled(split.records(task.budget.batch_bytes)):
        yield records, position
        position += len(records)
