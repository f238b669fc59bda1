"""Loci: a contig's number and a position, both from 0, in one integer that sorts as reads do.

Each function takes integers or arrays of int64. loci.h is the same for C.
"""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Loci = NDArray[np.int64]
_L = TypeVar("_L", int, Loci)

# After every contig.
END_OF_GENOME = (1 << 31) - 1 << 32


def locus(contig: _L, position: Any = 0) -> _L:
    at: _L = (contig << 32) + position
    return at


def contig_of(at: _L) -> _L:
    return at >> 32


def position_of(at: _L) -> _L:
    return at & 0xFFFFFFFF
