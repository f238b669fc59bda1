"""BAM records as rows that sort beside their mates', and such rows as reads."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Batch, Column
from seal_py.core.errors import InputError
from seal_py.formats.alignments.bam_reader import FIXED_BYTES
from seal_py.formats.alignments.header import encode
from seal_py.formats.reads import Mates
from seal_py.formats.templates._kernels import (
    KEY_PREFIX_BYTES,
    LANE_BYTES,
    BadRow,
    join_mates,
    strip_records,
)

MAX_LANES = (1 << 8 * LANE_BYTES) - 1


@dataclass(frozen=True)
class GroupLanes:
    """The lane for each of one input's read groups, and for its other reads."""

    ids: Column
    lanes: NDArray[np.int32]
    other_lane: int

    @classmethod
    def of(cls, lanes: Mapping[str, int], other_lane: int) -> Self:
        ids = sorted(lanes, key=encode)
        numbers = np.array([lanes[each] for each in ids], np.int32)
        return cls(Column.of([encode(each) for each in ids]), numbers, other_lane)


def stripped(
    records: Column, groups: GroupLanes, is_aligned: bool, url: str
) -> tuple[Batch, NDArray[np.int64], NDArray[np.int64]]:
    """`strip_records`, with an error that names the read."""
    try:
        return strip_records(records, groups, is_aligned)
    except BadRow as error:
        row, problem = error.args
        name = records[row][FIXED_BYTES:].partition(b"\0")[0].decode(errors="replace")
        raise InputError(f"{url}, read {name}: {problem}.") from None


def first_key(lane: int) -> bytes:
    return lane.to_bytes(LANE_BYTES)


def joined(batches: Iterable[Batch], sources: Sequence[str]) -> Iterator[tuple[int, Mates]]:
    """Templates of one lane at a time, with its number. `sources` names each lane's files."""
    for batch in _whole_templates(batches):
        while len(batch):
            lane = int.from_bytes(batch.keys[0][:LANE_BYTES])
            count = bisect_left(batch.keys, first_key(lane + 1))
            yield lane, join_lane(batch.slice(0, count), sources[lane])
            batch = batch.slice(count, len(batch))


def join_lane(batch: Batch, source: str) -> Mates:
    try:
        return join_mates(batch)
    except BadRow as error:
        name = batch.keys[error.args[0]][KEY_PREFIX_BYTES:].decode(errors="replace")
        raise InputError(
            f"{source}: more than one pair of a read group is called {name}, "
            "so mates can't be told apart. Give each read once, and each pair its own name."
        ) from None


def concatenated(batches: Sequence[Batch]) -> Batch:
    keys, values = [each.keys for each in batches], [each.values for each in batches]
    return Batch(Column.concatenate(keys), Column.concatenate(values))


def _whole_templates(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Each batch's last template waits for the next batch, which may hold more of it."""
    held: list[Batch] = []
    for more in filter(len, batches):
        batch = concatenated([*held, more])
        last = bisect_left(batch.keys, batch.keys[-1])
        if len(batch) - last > 2:  # These are single reads, or a fault.
            last = len(batch)
        yield batch.slice(0, last)
        held = [batch.slice(last, len(batch))]
    yield from held
