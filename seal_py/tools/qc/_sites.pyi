import numpy as np
from numpy.typing import NDArray

from seal_py.formats.variants._records import Records
from seal_py.genome._sites import ContigFinder
from seal_py.genome.contigs import FileContigs

SITE: np.dtype[np.void]
"""As `qc_site` in gather.h. An unknown frequency is NaN."""

class SnpFinder(ContigFinder):
    def __init__(self, contigs: FileContigs, rarest: float) -> None:
        """With `rarest`, both alleles must be at least that frequent."""
    def snps(self, batch: Records) -> NDArray[np.void]:
        """Those that pass their filters, each with its commonest other allele."""
