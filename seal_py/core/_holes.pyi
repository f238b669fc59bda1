from collections.abc import Iterable

from seal_py.core.batch import Offsets

def punch_holes(paths: Iterable[str], starts: Offsets, ends: Offsets) -> None: ...
