"""The shuffles that bring rival templates together, and emitting into them."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Batch, Column
from seal_py.core.partition import BalancedRanges
from seal_py.core.shuffle import FAST, STORED, Shuffle
from seal_py.core.stage import Shuffled
from seal_py.core.task import Task
from seal_py.tools.markdup._kernels import END_BYTES, GROUP_BYTES

SIGNATURES, VOTES = "signatures", "votes"
SIGNATURE_SHUFFLES = {
    # Signatures take 30 bytes a read, and are gone before the output needs its room.
    SIGNATURES: Shuffle(BalancedRanges(END_BYTES), spill_level=STORED),
    VOTES: Shuffle(BalancedRanges(GROUP_BYTES), spill_level=FAST),
}
NOTHING = Batch(Column.of([]), Column.of([]))


def emit_signatures(task: Task, made: tuple[Batch, Batch]) -> None:
    for name, batch in zip(SIGNATURE_SHUFFLES, made, strict=True):
        task.emit(batch, name)


def with_ending(batches: Iterable[Batch]) -> Iterator[tuple[Batch, bool]]:
    """Each batch, and then an empty one that is marked as the last."""
    yield from ((batch, False) for batch in batches)
    yield NOTHING, True


def together(shuffles: Iterable[Shuffled]) -> Shuffled:
    """What several stages emitted into shuffles of one kind."""
    first, *rest = shuffles
    return Shuffled([spill for each in (first, *rest) for spill in each.spills], first.partition)


def count_pairs(rows: NDArray[np.integer]) -> Counter[tuple[int, int]]:
    """How often each row of two 32-bit numbers occurs."""
    kinds, counts = np.unique(rows[:, 0].astype(np.int64) << 32 | rows[:, 1], return_counts=True)
    pairs = (divmod(kind, 1 << 32) for kind in kinds.tolist())
    return Counter(dict(zip(pairs, counts.tolist(), strict=True)))
