import random
import struct
from dataclasses import dataclass
from itertools import pairwise

import pytest

from seal_py.core.batch import Column
from seal_py.core.options import JobOptions
from seal_py.core.partition import BalancedRanges
from seal_py.core.run import Run
from seal_py.core.shuffle import Shuffle
from seal_py.core.task import MAIN
from seal_py.formats.alignments.keys import coordinate_batch
from seal_py.genome.loci import END_OF_GENOME
from seal_py.stages.steps import Pass, Steps
from tests.core.jobs import batch_of, pairs_in
from tests.stages.keeping import Keeping

PILE = 1, 5000


def records_of(seed):
    """The start of a BAM record, which is all that a key needs, and bytes to tell it by."""
    rng = random.Random(seed)
    places = [(rng.randrange(3), rng.randrange(20_000)) for _ in range(2000)]
    places += [PILE] * 1500 + [(-1, -1)] * 500 + [(2, 0)] * 20
    return [
        struct.pack("<3i6xH", 0, *place, rng.choice([0, 16])) + rng.randbytes(80)
        for place in places
    ]


def place_of(record):
    contig, position = struct.unpack_from("<2i", record, 4)
    return END_OF_GENOME if contig < 0 else contig << 32 | position


def ranges_seen(tmp_path, margin, count):
    return perform(tmp_path, Keeping(margin), count)["kept"]


def perform(tmp_path, step, count):
    def emit(seed, task):
        task.emit(coordinate_batch(Column.of(records_of(seed)), task.first_position))

    def plan(run):
        mapped = run.map("emit", range(4), emit, {MAIN: Shuffle(BalancedRanges(count=count))})
        return Steps([step]).over_ranges(run, "keep", mapped.shuffled[MAIN])

    options = JobOptions(threads=1, memory=1 << 20)
    return Run("steps", options, inputs=[], output=str(tmp_path / "out")).perform(plan)


@pytest.mark.parametrize(("margin", "count"), [(0, 7), (1, 30), (300, 7), (300, 60), (50_000, 9)])
def test_each_range_sees_its_margins_and_every_record_is_owned_once(tmp_path, margin, count):
    ranges = ranges_seen(tmp_path, margin, count)
    (whole,) = ranges_seen(tmp_path, 0, 1)
    assert sorted(whole.own) == sorted(record for seed in range(4) for record in records_of(seed))
    assert [record for each in ranges for record in each.own] == whole.own
    assert (ranges[0].interval.start, ranges[-1].interval.end) == (0, END_OF_GENOME)
    assert all(one.interval.end == other.interval.start for one, other in pairwise(ranges))
    for each in ranges:
        start, end = each.interval
        if not margin or start == end:
            assert each.seen == each.own
            continue
        first = whole.own.index(each.seen[0])
        assert each.seen == whole.own[first : first + len(each.seen)]
        low, high = start - margin, min(end + margin, END_OF_GENOME)
        assert {r for r in whole.own if low <= place_of(r) < high} <= set(each.seen)


def test_a_pile_is_shared_out_and_read_whole_only_at_its_ends(tmp_path):
    ranges, pile = ranges_seen(tmp_path, 300, 60), PILE[0] << 32 | PILE[1]
    owned = [sum(place_of(record) == pile for record in each.own) for each in ranges]
    seen = [sum(place_of(record) == pile for record in each.seen) for each in ranges]
    assert max(owned) < sum(owned) / 10
    assert 1 <= seen.count(sum(owned)) <= 4


class SortingByTail(Keeping):
    """Emits each of a range's own records, keyed by its last bytes."""

    @property
    def shuffles(self):
        return {"tails": Shuffle()}

    def start(self, interval, task):
        return Emitting(task)

    def reduce(self, run, shuffled):
        ranges = run.reduce("tails", shuffled["tails"], lambda batches, task: pairs_in(batches))
        return {"by_tail": [record for pairs in ranges.values for _, record in pairs]}


@dataclass
class Emitting(Pass):
    task: object

    def add(self, records):
        self.task.emit(batch_of([(record[-8:], record) for record in records]), "tails")
        return records

    def finish(self):
        return None


def test_a_step_can_emit_to_a_shuffle_and_reduce_it(tmp_path):
    records = [record for seed in range(4) for record in records_of(seed)]
    figures = perform(tmp_path, SortingByTail(300), 7)
    assert figures["by_tail"] == sorted(records, key=lambda record: record[-8:])
