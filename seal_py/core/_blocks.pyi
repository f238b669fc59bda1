from collections.abc import Iterable
from typing import Self

from seal_py.core._rows import Rows
from seal_py.core.batch import Batch, Bytes, Offsets

LIGHT: int
FAST: int
STORED: int

class Packer:
    def __init__(self, rows: Rows, level: int, block_bytes: int, batch_bytes: int) -> None: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> tuple[Bytes, Offsets, Offsets, list[bytes], list[bytes]]: ...

class BadBlock(ValueError): ...

class LocalBlocks:
    def __init__(self, path: str, offsets: Offsets, read_bytes: int) -> None: ...

class Merge:
    def __init__(
        self,
        streams: Iterable[LocalBlocks | Iterable[bytes]],
        batch_bytes: int,
        low: bytes | None = None,
        high: bytes | None = None,
        key_skip: int = 0,
    ) -> None: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> Batch: ...
