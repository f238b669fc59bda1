"""`--consensus`: raw reads are aligned and grouped, and their consensus reads take their place."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Column
from seal_py.core.run import Run
from seal_py.core.side_data import SideData
from seal_py.core.task import MAIN, Task
from seal_py.formats.read_structure import ReadStructures
from seal_py.pipeline.align import Align, ReadSplit
from seal_py.pipeline.inputs import ReadInput
from seal_py.pipeline.lanes import Lane
from seal_py.pipeline.options import SeqalOptions
from seal_py.stages.assay import Assay
from seal_py.tools.consensus.stages import (
    GATHERING,
    TEMPLATE_SHUFFLE,
    FamilyRange,
    emit_templates,
    figures,
    gather_families,
)
from seal_py.tools.markdup.metrics import DuplicationMetrics
from seal_py.tools.markdup.position_table import open_table
from seal_py.tools.markdup.rules import DuplicateRules
from seal_py.tools.markdup.stages import SIGNATURE_SHUFFLES, find_duplicates, signed

RAW = "raw"


class _ConsensusInput(ReadInput):
    def free(self, run: Run) -> None:
        run.free(GATHERING)


def consensus_reads(
    run: Run, raw: ReadInput, settings: SeqalOptions
) -> tuple[ReadInput, DuplicationMetrics]:
    """The consensus reads, which are called as they are read, and the raw reads' duplication."""
    grouping = replace(settings, duplex_umi=settings.duplex_umi or settings.consensus == "duplex")
    rules, lanes = raw.duplicate_rules(grouping), library_lanes(raw.lanes)
    libraries = [lane.read_group["LB"] for lane in lanes]
    numbers = {library: number for number, library in enumerate(libraries)}
    with run.scope(RAW):
        shuffles = {MAIN: TEMPLATE_SHUFFLE, **SIGNATURE_SHUFFLES}
        aligned = run.map("align", raw.splits, partial(_align, raw.align, rules, numbers), shuffles)
    raw.free(run)
    with run.scope(RAW):
        found = find_duplicates(run, rules, aligned, find_assay=lambda _: Assay())
    splits = []
    if table := found.marker.molecules:  # There is none if no read is mapped.
        ranges = gather_families(run, aligned.shuffled[MAIN], partial(_labels, table))
        splits = [FamilyRange(each, settings, grouping.duplex_umi, libraries) for each in ranges]
    run.free(aligned.name)
    align = replace(raw.align, structures=ReadStructures(), collated_lanes=dict(enumerate(lanes)))
    return _ConsensusInput(lanes, splits, align), found.metrics


def consensus_figures(run: Run, settings: SeqalOptions) -> dict[str, Any]:
    """For the job's record, once the consensus reads are aligned."""
    return {"consensus": figures(run, settings, f"{RAW}.")} if settings.consensus else {}


def library_lanes(lanes: Sequence[Lane]) -> list[Lane]:
    """One for each library, as a family may span its lanes. It keeps the fields that they share."""
    by_library: dict[str, list[Lane]] = {}
    for lane in lanes:
        by_library.setdefault(lane.read_group["LB"], []).append(lane)
    joined = []
    for first, *rest in by_library.values():
        group = {
            tag: value
            for tag, value in first.read_group.items()
            if tag == "ID" or all(lane.read_group.get(tag) == value for lane in rest)
        }
        files = dict.fromkeys(url for lane in (first, *rest) for url in lane.files)
        joined.append(replace(first, files=tuple(files), read_group=group))
    return joined


def _align(
    align: Align, rules: DuplicateRules, libraries: Mapping[str, int], split: ReadSplit, task: Task
) -> None:
    def emitted() -> Iterator[Column]:
        position = task.first_position
        for lane, records in align.by_lane(split, task):
            emit_templates(records, position, libraries[lane.read_group["LB"]], lane.files[0], task)
            position += len(records)
            yield records

    for _ in signed(rules, emitted(), task):
        pass


def _labels(molecules: SideData, positions: NDArray[np.uint64]) -> NDArray[np.uint32]:
    """Every mapped template with a UMI is in the table, which holds its label plus one."""
    starts, content = molecules.load(open_table)
    splits, rows = np.divmod(positions.astype(np.int64), 1 << 32)
    labels: NDArray[np.uint32] = content.view("<u4")[starts[splits] // 4 + rows]
    return labels - np.uint32(1)
