from collections import Counter

import numpy as np
from numpy.typing import NDArray

SITE: np.dtype[np.void]
"""As `qc_site` in gather.h. An unknown frequency is NaN."""

def find_snps(
    lines: bytes, contigs: dict[bytes, int], rarest: float, strays: Counter[bytes]
) -> NDArray[np.void]:
    """The unfiltered SNPs among whole lines. Unless `rarest` is 0, both alleles must be so common.

    `contigs` numbers the contigs, and `strays` counts the SNPs on any other.
    """
