"""The old name of index_builder.py, until tests/test_stress.py has moved."""

from seal_py.tools.seqal.index_builder import SHARD_BASES

__all__ = ["SHARD_BASES"]
