"""Giving records the verdicts of `find_duplicates`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from seal_py.core.batch import Batch, Column
from seal_py.core.side_data import SideData
from seal_py.tools.markdup import _kernels
from seal_py.tools.markdup.duplicate_set import _open


@dataclass(frozen=True)
class Marker:
    """A small handle that travels with a task. Without its files, it changes nothing."""

    duplicates: SideData | None = None
    remove: bool = False

    def mark(self, batch: Batch) -> Batch:
        """Set or clear the flag of each record, whose key must end in its input position.

        The records are changed in place, if they can be written to.
        """
        if not self.duplicates:
            return batch
        if not batch.values.data.flags.writeable:
            batch = Batch(batch.keys, Column(batch.values.data.copy(), batch.values.offsets))
        marked = _kernels.mark(batch, *self.duplicates.load(_open)).view(np.uint8)
        if self.remove and marked.any():
            return Batch(*(_kernels.without(each, marked) for each in (batch.keys, batch.values)))
        return batch

    def records(self, batches: Iterable[Batch]) -> Iterator[Column]:
        return (self.mark(batch).values for batch in batches)
