"""Seal: Illumina runs to analysis-ready BAMs. The Python functions are in `seal_py.api`."""

__version__ = "0.3.0"
