import numpy as np
from numpy.typing import NDArray

from seal_py.formats.reads import Mates

def with_barcodes(mates: Mates, tag: bytes, parts: NDArray[np.int32]) -> Mates:
    """Each read gets `tag` first, in place of any that it had. A row of `parts` is a mate, a start
    and a length, which is -1 for the rest of the read."""
