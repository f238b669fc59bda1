"""Our own short-read aligner, and its index."""

from seal_py.tools.seqal.aligner import align, estimate_inserts
from seal_py.tools.seqal.index_file import Index
from seal_py.tools.seqal.indexing import build_index, ensure_index
from seal_py.tools.seqal.inserts import InsertSizes
from seal_py.tools.seqal.options import AlignerOptions

__all__ = [
    "AlignerOptions",
    "Index",
    "InsertSizes",
    "align",
    "build_index",
    "ensure_index",
    "estimate_inserts",
]
