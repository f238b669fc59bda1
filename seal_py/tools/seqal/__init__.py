"""Our own short-read aligner, and its index."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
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
_MODULES = {
    "AlignerOptions": "options",
    "Index": "index_file",
    "InsertSizes": "inserts",
    "align": "aligner",
    "build_index": "indexing",
    "ensure_index": "indexing",
    "estimate_inserts": "aligner",
}


def __getattr__(name: str) -> object:
    """Import a name at its first use, since `--help` needs only the options."""
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
