"""Giving records the verdicts of `find_duplicates`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from seal_py.core.batch import Batch, Column
from seal_py.core.side_data import SideData
from seal_py.tools.markdup import _kernels
from seal_py.tools.markdup.options import DuplicateOptions
from seal_py.tools.markdup.position_table import open_table


@dataclass(frozen=True)
class Marker:
    """A small handle that travels with a task. Without its tables, it changes nothing."""

    duplicates: SideData | None = None
    molecules: SideData | None = None
    options: DuplicateOptions = field(default_factory=DuplicateOptions)

    def mark(self, batch: Batch) -> Batch:
        """Give each record its flag and its MI tag. Its key must end in its input position.

        The records may be changed in place, if they can be written to.
        """
        if not self.duplicates:
            return batch
        if self.molecules:
            table = self.molecules.load(open_table)
            batch = Batch(
                batch.keys, _kernels.with_molecules(batch, table, self.options.duplex_umi)
            )
        elif not batch.values.data.flags.writeable:
            batch = Batch(batch.keys, Column(batch.values.data.copy(), batch.values.offsets))
        marked = _kernels.mark(batch, self.duplicates.load(open_table)).view(np.uint8)
        if self.options.remove_duplicates and marked.any():
            return Batch(*(_kernels.without(each, marked) for each in (batch.keys, batch.values)))
        return batch

    def records(self, batches: Iterable[Batch]) -> Iterator[Column]:
        return (self.mark(batch).values for batch in batches)
