from collections.abc import Iterable

from seal_py.core.batch import Offsets

WRITE_BYTES: int

def write_summed(file: int, data: memoryview, crc32: int) -> int: ...
def punch_holes(paths: Iterable[str], starts: Offsets, ends: Offsets) -> None: ...
