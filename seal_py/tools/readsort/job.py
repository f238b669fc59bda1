"""Sorting as a job: map keys each record, the shuffle orders them, reduce writes a range."""

from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from typing import Literal

from seal_py.core.batch import Batch, Column
from seal_py.core.errors import UsageError
from seal_py.core.job import Job
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.core.shuffle import FAST, STORED
from seal_py.core.storage import Location, Locations, absolute, absolutes
from seal_py.core.task import Task
from seal_py.formats.alignments.bam_reader import FIXED_BYTES
from seal_py.formats.alignments.keys import coordinate_batch, name_batch
from seal_py.stages.alignment_input import AlignmentSplit, stream_alignments
from seal_py.stages.alignment_output import AlignmentOutput, AlignmentWriter, Part, output_format

Order = Literal["coordinate", "name"]

KEYS = {"coordinate": coordinate_batch, "name": name_batch}
# Bytes. Past this, scratch space matters more than the second that compressing a gigabyte takes.
MOST_STORED_BYTES = 2 << 30
# Records at the start of a range that are searched for copies, which sorting brings together.
SEARCHED_RECORDS = 200


def readsort(
    inputs: Locations,
    output: Location,
    *,
    order: Order = "coordinate",
    reference: Location | None = None,
    options: JobOptions | None = None,
    command_line: str | None = None,
) -> int:
    """Sort and merge SAM, BAM or CRAM files into one. Returns the number of records.

    Records that compare equal keep the order of the inputs. `reference` is for CRAM, and
    `command_line` for the header's @PG line.
    """
    if order not in KEYS:
        raise UsageError(f"The order must be coordinate or name, not {order!r}.")
    urls = absolutes(inputs)
    target = absolute(output)
    fasta = None if reference is None else absolute(reference)
    output_format(target)

    def plan(run: Run) -> int:
        header, splits = stream_alignments(run, urls, fasta)
        if order == "coordinate":
            header = header.with_order("coordinate")
        else:
            header = header.with_order("queryname", sub="queryname:natural")
        out = AlignmentOutput(run, target, header.with_program("seal", command_line), fasta)
        job = Job(
            "sort",
            splits,
            map=partial(key_records, KEYS[order]),
            reduce=partial(write, out.writer),
            spill_level=_spill_level(run, splits, order),
        )
        if run.job(job, deliver=out.add).counters["ranges_with_copies"]:
            run.note(
                "Some reads occur twice, with the same name and place, and both are kept. "
                "Check that no input is a copy of another, or holds another."
            )
        out.finish()
        return run.counters["records"]

    read = [*urls, fasta] if fasta else urls
    run = Run("readsort", options or JobOptions(), inputs=read, output=target, settings=order)
    return run.perform(plan)


def key_records(keyed: Callable[[Column, int], Batch], split: AlignmentSplit, task: Task) -> None:
    position = task.first_position
    for records in split.records(task.budget.batch_bytes):
        task.emit(keyed(records, position))
        task.count("records", len(records))
        position += len(records)


def write(writer: AlignmentWriter, batches: Iterator[Batch], task: Task) -> Part:
    return writer.write_part(_watching_for_copies(batches, task), task)


def _watching_for_copies(batches: Iterator[Batch], task: Task) -> Iterator[Column]:
    for number, batch in enumerate(batches):
        if number == 0:
            first = [batch.values[row] for row in range(min(len(batch), SEARCHED_RECORDS))]
            # The fixed fields and the name, without the size: a merge may have renamed a tag.
            heads = {each[4 : each.index(0, FIXED_BYTES)] for each in first}
            task.count("ranges_with_copies", len(heads) < len(first))
        yield batch.values


def _spill_level(run: Run, splits: Iterable[AlignmentSplit], order: Order) -> int:
    """Even fast compression is a quarter of a sort's cost, so what would fit in memory has none.

    Nor has a sort by name: its neighbours share no bases, so they would shrink but little.
    """
    room = min(run.executor.task_memory * run.executor.slots, MOST_STORED_BYTES)
    fits = isinstance(splits, Sized) and len(splits) * run.budget.split_bytes <= room
    return STORED if fits or order == "name" else FAST
