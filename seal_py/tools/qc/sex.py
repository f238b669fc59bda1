"""Sex, from the depth of X and Y beside that of the other chromosomes."""

from typing import Any

import numpy as np

from seal_py.genome.contigs import is_autosome, plain_name
from seal_py.tools.qc.collect import Counts
from seal_py.tools.qc.layout import lengths_of

# A chromosome is judged if one copy of it would get this many reads: then chance moves X by under
# a sixth of a copy. Y needs fewer, as it is only there or not.
LEAST_READS = {"x": 100, "y": 25}
# Copies. Capture and GC bias move X by a fifth, and X's reads stray to a woman's Y.
X_COPIES = {"male": (0.6, 1.4), "female": (1.6, 2.6)}
Y_COPIES = {"male": (0.4, 2.6), "female": (0, 0.25)}
# Reads that a piece must expect for its depth to mean something.
READS_IN_A_PIECE = 20


def infer_sex(counts: Counts) -> dict[str, Any]:
    """It is unknown if the two disagree, as in XXY, in a mixture, or in a tumour that lost Y."""
    layout = counts.layout
    lengths, bases = lengths_of(layout.plain), counts.plain_bases
    contigs = layout.plain[:-1, 0] >> 32
    names = np.array(["" if is_autosome(name) else plain_name(name) for name in layout.contigs])
    kinds = names[contigs]
    mapped = sum(each["mapped"] for each in counts.reads)
    read_length = sum(each["aligned_bases"] for each in counts.reads) / max(mapped, 1)
    rough = bases[kinds == ""].sum() / max(lengths[kinds == ""].sum(), 1)
    copies: dict[str, float | None] = dict.fromkeys(LEAST_READS)
    if rough and read_length:
        bases_for_a_read = read_length / rough

        def typical_depth(kind: str) -> float:
            """The median over pieces, which are joined where reads are few."""
            own_lengths, own_bases = lengths[kinds == kind], bases[kinds == kind]
            pieces = (np.cumsum(own_lengths) // (READS_IN_A_PIECE * bases_for_a_read)).astype(int)
            pieces = np.unique(pieces, return_inverse=True)[1]
            sizes = np.bincount(pieces, own_lengths)
            depths = np.bincount(pieces, own_bases) / sizes
            return float(np.quantile(depths, 0.5, weights=sizes, method="inverted_cdf"))

        one_copy = typical_depth("") / 2
        for kind, least in LEAST_READS.items():
            if one_copy and lengths[kinds == kind].sum() * one_copy / read_length >= least:
                copies[kind] = round(typical_depth(kind) / one_copy, 2)
    x, y = copies.values()
    fitting = (
        sex
        for sex, (low, high) in X_COPIES.items()
        if x is not None
        and low <= x <= high
        and (y is None or Y_COPIES[sex][0] <= y <= Y_COPIES[sex][1])
    )
    return {"sex": next(fitting, "unknown"), "x_copies": x, "y_copies": y}
