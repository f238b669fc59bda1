"""Steps over sorted reads: what rides on the last stage, so that the data is read once.

A step sees a range's batches in coordinate order, may change them, and gives a result. The ranges'
results are joined in order. The fused run puts several steps behind its sort; a standalone command
puts a reader in front of the same step.

A step with a `margin` also sees the records that start within so many bases of its interval:

    margin      the range's own records      margin
  |-------|================================|-------|
          interval.start                   interval.end

Ranges are cut between records, even inside a pile, while intervals are cut between positions. A
range that lies inside a pile has an empty interval and no margins, so every core can write the
pile, and only the ranges at its ends read all of it.
"""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from seal_py.core.batch import Batch, Column
from seal_py.core.ranges import Bounds, KeyRange
from seal_py.core.run import Run
from seal_py.core.shuffle import Shuffle
from seal_py.core.stage import Shuffled, Stage
from seal_py.core.task import Tallies, Task
from seal_py.formats.alignments.source import AlignmentSplit
from seal_py.genome.loci import END_OF_GENOME, contig_of, locus, position_of
from seal_py.stages.alignment_output import AlignmentOutput, AlignmentWriter, Part

R = TypeVar("R")
S = TypeVar("S")

_LAST_POSITION = (1 << 31) - 2


class Interval(NamedTuple):
    """The loci `start <= locus < end`. It may span contigs, or pass a contig's end."""

    start: int
    end: int


WHOLE_GENOME = Interval(0, END_OF_GENOME)


class SortedRecords(NamedTuple):
    """Neighbouring records, which are all a task's own or all of its margin."""

    records: Column
    is_own: bool = True


Reader = Callable[[S, Task], tuple[Interval, Iterable[SortedRecords]]]
"""Gives the interval of a task's split, and its records in order."""
Prepare = Callable[[Iterator[Batch], Task], Iterator[Batch]]


class Pass(ABC, Generic[R]):
    """A step at work on one range. It must not keep a batch, which later steps may change."""

    @abstractmethod
    def add(self, records: Column) -> Column:
        """Take the next of the range's own records, and give them to the next step."""

    def add_margin(self, records: Column) -> Column:
        """The same for records that another range owns: change them alike, but count none."""
        return records

    @abstractmethod
    def finish(self) -> R: ...


class Step(ABC, Generic[R]):
    """Work on sorted reads. It travels with every task, so it is small and pickles."""

    @property
    def margin(self) -> int:
        """Bases on each side of its interval whose records it needs. It may get more."""
        return 0

    @property
    def shuffles(self) -> Mapping[str, Shuffle]:
        """What its passes emit to, with `task.emit(batch, name)`. No two steps share a name."""
        return {}

    @abstractmethod
    def start(self, interval: Interval, task: Task) -> Pass[R]: ...

    def reduce(self, run: Run, shuffled: Mapping[str, Shuffled]) -> dict[str, Any]:
        """Run the stages that read its shuffles, and give figures. It is called before `join`."""
        return {}

    @abstractmethod
    def join(self, run: Run, results: Sequence[R], tallies: Tallies) -> dict[str, Any]:
        """Add the step's outputs and notes to the run, and give its part of the job's record."""


class _Passed(NamedTuple):
    part: Part | None
    results: list[Any]


@dataclass(frozen=True)
class Steps:
    """A chain of steps. Each gets the records of the one before, and `output` the last one's."""

    steps: Sequence[Step[Any]]
    output: AlignmentOutput | None = None
    unwritten: Sequence[Step[Any]] = ()
    """Steps that follow the output. They get its records read-only, and change only a copy."""

    @property
    def _all(self) -> list[Step[Any]]:
        return [*self.steps, *self.unwritten]

    def over_ranges(
        self,
        run: Run,
        name: str,
        records: Shuffled,
        prepare: Prepare | None = None,
    ) -> dict[str, Any]:
        """Run as the reduce of a sort by coordinate. `prepare` sees the keyed records first."""
        margin = max((step.margin for step in self._all), default=0)
        work = self._work(partial(_read_range, prepare))
        reach = partial(_with_margins, margin) if margin else None
        stage = run.reduce_ranges(name, records, work, self._deliver, self._shuffles(), reach)
        return self._join(run, stage)

    def over_splits(
        self, run: Run, name: str, splits: Iterable[Any], read: Reader[Any] | None = None
    ) -> dict[str, Any]:
        """Run as a map over a file's splits. Steps that need an interval need a `read` for it."""
        work = self._work(read or _read_split)
        return self._join(run, run.map(name, splits, work, self._shuffles(), self._deliver))

    def _shuffles(self) -> dict[str, Shuffle]:
        named = [pair for step in self._all for pair in step.shuffles.items()]
        if len(shuffles := dict(named)) < len(named):
            raise ValueError("Two steps have a shuffle of the same name")
        return shuffles

    def _work(self, read: Reader[S]) -> Callable[[S, Task], _Passed]:
        writer = self.output.writer if self.output else None
        return partial(_pass, self.steps, writer, self.unwritten, read)

    def _deliver(self, passed: _Passed) -> None:
        if self.output and passed.part:
            self.output.add(passed.part)

    def _join(self, run: Run, stage: Stage[_Passed]) -> dict[str, Any]:
        if self.output:
            self.output.finish()
        figures: dict[str, Any] = {}
        for number, step in enumerate(self._all):
            results = [passed.results[number] for passed in stage.values]
            figures |= step.reduce(run, {name: stage.shuffled[name] for name in step.shuffles})
            figures |= step.join(run, results, stage.tallies)
        return figures


def _pass(
    steps: Sequence[Step[Any]],
    writer: AlignmentWriter | None,
    unwritten: Sequence[Step[Any]],
    read: Reader[S],
    split: S,
    task: Task,
) -> _Passed:
    interval, batches = read(split, task)
    passes = [step.start(interval, task) for step in steps]
    later = [step.start(interval, task) for step in unwritten]

    def own_records() -> Iterator[Column]:
        for records, is_own in task.until_cancelled(batches):
            records = _through(passes, records, is_own)
            if later:
                _through(later, _read_only(records), is_own)
            if is_own:
                yield records

    if writer:
        part = writer.write_part(own_records(), task)
    else:
        part = None
        for _ in own_records():
            pass
    return _Passed(part, [each.finish() for each in (*passes, *later)])


def _through(passes: Sequence[Pass[Any]], records: Column, is_own: bool) -> Column:
    for each in passes:
        records = each.add(records) if is_own else each.add_margin(records)
    return records


def _read_only(records: Column) -> Column:
    data = records.data.view()
    data.flags.writeable = False
    return Column(data, records.offsets)


def _read_split(split: AlignmentSplit, task: Task) -> tuple[Interval, Iterable[SortedRecords]]:
    return WHOLE_GENOME, map(SortedRecords, split.records(task.budget.batch_bytes))


def _read_range(
    prepare: Prepare | None, keys: KeyRange, task: Task
) -> tuple[Interval, Iterable[SortedRecords]]:
    batches = prepare(keys.batches(task), task) if prepare else keys.batches(task)
    if keys.read == keys.own:
        return _interval(keys.own), (SortedRecords(batch.values) for batch in batches)
    return _interval(keys.own), (each for batch in batches for each in _parted(batch, keys.own))


def _parted(batch: Batch, own: Bounds) -> Iterator[SortedRecords]:
    keys: Any = batch.keys
    start = 0 if own.low is None else bisect_left(keys, own.low)
    stop = len(batch) if own.high is None else bisect_left(keys, own.high)
    for first, end, is_own in [(0, start, False), (start, stop, True), (stop, len(batch), False)]:
        if first < end:
            yield SortedRecords(batch.values.slice(first, end), is_own)


def _interval(keys: Bounds) -> Interval:
    return Interval(
        0 if keys.low is None else _locus(keys.low),
        END_OF_GENOME if keys.high is None else _locus(keys.high),
    )


def _with_margins(margin: int, keys: Bounds) -> Bounds:
    start, end = _interval(keys)
    if start == end:
        return keys
    low, high = keys
    return Bounds(
        low and min(low, _key(start, -margin)),
        high and max(high, _key(end, margin)),
    )


def _locus(key: bytes) -> int:
    """Where the record with this key starts. `formats.alignments.keys` lays the keys out."""
    contig, doubled = divmod(int.from_bytes(key[:8]), 1 << 32)
    return min(locus(contig, max(doubled // 2 - 1, 0)), END_OF_GENOME)


def _key(start: int, shift: int) -> bytes:
    """The lowest key of the records that start `shift` bases from `start`, on its contig."""
    position = min(max(position_of(start) + shift, -1), _LAST_POSITION)
    return (contig_of(start) << 32 | 2 * (position + 1)).to_bytes(8)
