"""The unit of data. Python handles batches; only compiled code looks at single records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Offsets = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Column:
    """Byte strings, back to back: item `i` is `data[offsets[i]:offsets[i + 1]]`.

    Both arrays are contiguous, `offsets[0]` is 0 and `offsets[-1]` is `len(data)`.
    """

    data: Bytes
    offsets: Offsets

    @classmethod
    def of(cls, items: Sequence[bytes]) -> Self:
        offsets = np.zeros(len(items) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, items), np.int64, len(items)), out=offsets[1:])
        return cls(np.frombuffer(bytearray().join(items), np.uint8), offsets)

    @classmethod
    def of_rows(cls, rows: NDArray[np.generic]) -> Self:
        """One item for each row of an array. Keys need big-endian numbers, to sort as bytes."""
        width = rows.itemsize * int(np.prod(rows.shape[1:]))
        data = np.ascontiguousarray(rows).reshape(-1).view(np.uint8)
        return cls(data, np.arange(len(rows) + 1, dtype=np.int64) * width)

    @classmethod
    def concatenate(cls, columns: Sequence[Self]) -> Self:
        if len(columns) <= 1:
            return columns[0] if columns else cls.of([])
        starts = np.cumsum([0, *(len(column.data) for column in columns)])
        offsets = [c.offsets[:-1] + start for c, start in zip(columns, starts, strict=False)]
        return cls(
            np.concatenate([column.data for column in columns]),
            np.concatenate([*offsets, starts[-1:]]),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> bytes:
        index = range(len(self))[index]
        return self.data[self.offsets[index] : self.offsets[index + 1]].tobytes()

    def __iter__(self) -> Iterator[bytes]:
        data = self.data.tobytes()
        return (data[start:end] for start, end in pairwise(self.offsets.tolist()))

    def slice(self, start: int, stop: int) -> "Column":
        """Items `start` to `stop`, sharing this column's data."""
        offsets = self.offsets[start : stop + 1]
        return Column(self.data[offsets[0] : offsets[-1]], offsets - offsets[0])

    def first(self, count: int) -> "Column":
        return Column(self.data[: self.offsets[count]].copy(), self.offsets[: count + 1].copy())

    @property
    def nbytes(self) -> int:
        return self.data.nbytes + self.offsets.nbytes


@dataclass(frozen=True, slots=True)
class Batch:
    """Records with a key each. Keys sort as bytes do; a shorter key comes before its extensions."""

    keys: Column
    values: Column

    def __post_init__(self) -> None:
        if len(self.keys) != len(self.values):
            raise ValueError(f"{len(self.keys)} keys for {len(self.values)} values")

    def __len__(self) -> int:
        return len(self.keys)

    def slice(self, start: int, stop: int) -> "Batch":
        return Batch(self.keys.slice(start, stop), self.values.slice(start, stop))

    def first(self, count: int) -> "Batch":
        """A copy, which keeps no larger buffer alive: a sort buffer counts no slack."""
        return Batch(self.keys.first(count), self.values.first(count))

    @property
    def nbytes(self) -> int:
        return self.keys.nbytes + self.values.nbytes
