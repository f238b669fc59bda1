"""Consensus calling as stages, for the fused run.

1. The stage that aligns the raw reads emits their templates, with `emit_templates`.
2. Once the molecules are known, `gather_families` shuffles the templates by molecule.
3. There is no reduce: its ranges are the splits of the stage that aligns the consensus reads.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Batch, Column
from seal_py.core.errors import InputError
from seal_py.core.partition import BalancedRanges
from seal_py.core.ranges import KeyRange
from seal_py.core.run import Run
from seal_py.core.shuffle import FAST, Shuffle
from seal_py.core.spill import SpillSlice, read_spills
from seal_py.core.split import WrappedSplit
from seal_py.core.stage import Shuffled
from seal_py.core.task import MAIN, Task
from seal_py.formats.reads import Mates
from seal_py.tools.consensus._kernels import (
    FAMILY_KEY,
    LONGEST_PREFIX,
    TEMPLATE_KEY,
    Caller,
    FamilyFate,
    TemplateFate,
    prepare,
)
from seal_py.tools.consensus.options import ConsensusOptions

GATHERING = "families"
TEMPLATE_SHUFFLE = Shuffle(spill_level=FAST)
MOLECULE_BYTES = FAMILY_KEY["library"].itemsize + FAMILY_KEY["molecule"].itemsize
# Templates called at once. With their tags, consensus reads may take seven times the room.
TEMPLATES_AT_ONCE = 2048

# A loss of more than this part of the reads or families is noted.
NOTED_SHARE = 0.1

_CAUSES = {
    "without_umi": "they have no UMI",
    "umi_with_n": "their UMIs have an N",
    "failed_qc": "they failed the sequencer's filter",
    "unplaced": "they are unmapped or at MAPQ 0",
    "one_strand": "only one strand was read. --consensus simplex would keep them",
    "too_few_reads": "they have too few reads for --min-family-size",
    "too_many_errors": "their reads disagree at over 2.5% of bases",
    "too_many_no_calls": "over a fifth of their bases would be N",
}

Labels = Callable[[NDArray[np.uint64]], NDArray[np.uint32]]
"""For input positions, twice each one's molecule, plus 1 if it is of the second strand."""


@dataclass(frozen=True)
class FamilyRange(WrappedSplit):
    split: KeyRange
    options: ConsensusOptions
    names_strands: bool
    """A simplex read's MI ends in /A or /B."""
    libraries: Sequence[str]

    def templates(self, task: Task) -> Iterator[tuple[int, Mates]]:
        """Consensus reads, in the order of their molecules, each with its library's number."""
        for library, pieces in groupby(_pieces(self.split.batches(task)), lambda piece: piece[0]):
            caller = Caller(
                self.options.consensus == "duplex",
                self.names_strands,
                self.options.min_family_size or 1,
                _name_prefix(self.libraries[library]),
            )
            for _, templates in pieces:
                yield library, caller.add(templates)
            yield library, caller.finish()
            for fate, count in zip(FamilyFate, caller.fates.tolist(), strict=True):
                task.count(_counter(fate), count)


def _counter(fate: TemplateFate | FamilyFate) -> str:
    return f"{'templates' if isinstance(fate, TemplateFate) else 'families'}_{fate.name.lower()}"


def emit_templates(records: Column, position: int, library: int, source: str, task: Task) -> None:
    """`records` are whole templates from `source`, and `position` is that of the first."""
    templates, fates = prepare(records, position, library)
    if fates[TemplateFate.ALREADY_CONSENSUS]:
        raise InputError(
            f"{source} holds consensus reads already. Leave out --consensus, or give the raw reads."
        )
    task.emit(templates)
    for fate, count in zip(TemplateFate, fates.tolist(), strict=True):
        task.count(_counter(fate), count)


def gather_families(run: Run, templates: Shuffled, labels: Labels) -> Sequence[KeyRange]:
    shuffle = Shuffle(BalancedRanges(MOLECULE_BYTES), spill_level=FAST)
    emit = partial(_emit_by_molecule, labels)
    gathered = run.map(GATHERING, templates.splits(), emit, {MAIN: shuffle})
    return run.ranges(GATHERING, gathered.shuffled[MAIN])


def figures(run: Run, options: ConsensusOptions, raw_scope: str) -> dict[str, Any]:
    """What became of the raw reads and their families, for the record. It notes large losses."""
    counts = run.counters
    templates = {fate.name.lower(): counts[raw_scope + _counter(fate)] for fate in TemplateFate}
    families = {fate.name.lower(): counts[_counter(fate)] for fate in FamilyFate}
    for fates, things in [
        (templates, "raw read pairs are in no family"),
        (families, "families give no consensus"),
    ]:
        total = sum(fates.values())
        for fate, count in fates.items():
            if fate in _CAUSES and count > NOTED_SHARE * total:
                run.note(f"{count:,} of {total:,} {things}, as {_CAUSES[fate]}.")
    return {
        "kind": options.consensus,
        "min_family_size": options.min_family_size or 1,
        "templates": templates,
        "families": families,
    }


def _emit_by_molecule(labels: Labels, spill: SpillSlice, task: Task) -> None:
    for batch in read_spills([spill], task.budget):
        old, new = batch.keys.data.view(TEMPLATE_KEY), np.empty(len(batch), FAMILY_KEY)
        new["library"], new["name_hash"] = old["library"], old["name_hash"]
        new["molecule"], new["strand"] = np.divmod(labels(old["position"]), 2)
        task.emit(Batch(Column.of_rows(new), batch.values))


def _pieces(batches: Iterator[Batch]) -> Iterator[tuple[int, Batch]]:
    for batch in batches:
        libraries = batch.keys.data.view(FAMILY_KEY)["library"]
        changes = np.flatnonzero(np.diff(libraries)) + 1
        cuts = {*range(0, len(batch), TEMPLATES_AT_ONCE), *changes.tolist(), len(batch)}
        for start, stop in pairwise(sorted(cuts)):
            yield int(libraries[start]), batch.slice(start, stop)


def _name_prefix(library: str) -> bytes:
    """The library's name, in the letters that SAM allows a read's."""
    return re.sub(r"[^!-?A-~]", "_", library)[: LONGEST_PREFIX - 1].encode() + b":"
