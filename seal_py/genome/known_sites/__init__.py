"""Known variant sites, compiled with their reference into one file that tasks map."""

from seal_py.genome.known_sites.cache import check_known_sites, compile_mask
from seal_py.genome.known_sites.mask import Mask

__all__ = ["Mask", "check_known_sites", "compile_mask"]
