"""What a model's binding gives the engine, and takes from it."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from seal_py.calling._engine import MARGIN as MARGIN
from seal_py.core.batch import Bytes, Column
from seal_py.formats.variants.writer import Lines
from seal_py.genome.territory import Territory


@dataclass(frozen=True)
class Settings:
    """The `call_settings` of native/engine.h."""

    codes: Bytes
    """The reference's."""
    territory: Territory
    pcr_free: bool = False
    is_amplicon: bool = False
    primers: NDArray[np.int64] = field(default_factory=lambda: np.empty((0, 3), np.int64))
    plain_kernels: bool = False
    """Avoid SIMD, to test it."""

    @cached_property
    def names(self) -> bytes:
        return self.territory.name_bytes


def as_lines(text: bytes, line_rows: bytes) -> Lines:
    rows = np.frombuffer(line_rows, np.int64).reshape(-1, 4)
    return Lines(Column(np.frombuffer(text, np.uint8), np.append(0, rows[:, 3])), rows)
