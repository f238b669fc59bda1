"""The fused run's records cross the shuffle packed, as packing.c describes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from seal_py.core.batch import Batch, Bytes, Column
from seal_py.core.run import Run
from seal_py.core.shuffle import STORED, Shuffle
from seal_py.core.side_data import SideData
from seal_py.core.spill import SpillSlice, read_spills
from seal_py.core.task import Task
from seal_py.formats.alignments.keys import coordinate_batch
from seal_py.pipeline._packing import MODEL_BYTES, model_of, pack, unpack
from seal_py.tools.seqal import Index

PACKED_SHUFFLE = Shuffle(spill_level=STORED)
# No usual record grows by more when it is unpacked. One that does only makes another batch.
MOST_GROWTH = 8


class RecordPacker:
    """Emits one task's records by coordinate. The task must return `model`."""

    def __init__(self, index: Index, task: Task) -> None:
        self._index, self._task = index, task
        self._position = task.first_position
        self.model = bytes(MODEL_BYTES)

    def emit(self, records: Column) -> None:
        if self._position == self._task.first_position:
            self.model = model_of(records)
        keys = coordinate_batch(records, self._position).keys
        self._task.emit(Batch(keys, pack(records, self._index, self.model)))
        self._position += len(records)


@dataclass(frozen=True)
class RecordUnpacker:
    index: SideData
    models: SideData

    @classmethod
    def share(cls, run: Run, index: SideData, models: Iterable[bytes]) -> Self:
        """`models` are what the packing tasks returned."""
        return cls(index, run.share_bytes("record-models", b"".join(models)))

    def batches(self, packed: Iterable[Batch], task: Task) -> Iterator[Batch]:
        index, models = self.index.load(Index), self.models.load(_read_models)
        for batch in packed:
            start, room = 0, min(task.budget.batch_bytes, MOST_GROWTH * len(batch.values.data))
            while start < len(batch):
                records = unpack(batch, start, index, models, room)
                yield Batch(batch.keys.slice(start, start + len(records)), records)
                start += len(records)

    def of_spill(self, spill: SpillSlice, task: Task) -> Iterator[Batch]:
        return self.batches(read_spills([spill], task.budget), task)


def _read_models(path: str) -> Bytes:
    return np.fromfile(path, np.uint8)
