import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Column

REVERSE: int

def read_starts(records: Column) -> tuple[NDArray[np.int64], bool]: ...
