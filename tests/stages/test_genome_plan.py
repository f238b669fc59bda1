"""The plan for a 30× genome, made without its reads."""

from types import SimpleNamespace

import numpy as np
import pytest

from seal_py.core.batch import Column
from seal_py.core.budget import Budget
from seal_py.core.options import MOST_DEFAULT_TASK_MEMORY
from seal_py.core.shuffle import SORT_BYTES_PER_ROW
from seal_py.formats.fastq.parse import FastqChunk, FastqFiles
from seal_py.formats.fastq.streamed import MOST_CHUNK_BYTES, Taper, _splits

PAIRS, PAIR_TEXT_BYTES = 400_000_000, 2 * 365
# A pair in the sort buffers: two records at their largest usual size, and a signature.
PAIR_SORT_BYTES = 2 * (170 + 32 + SORT_BYTES_PER_ROW) + 64 + SORT_BYTES_PER_ROW


def split_sizes(budget, expected_bytes, cores, chunk_bytes):
    text = Column(np.broadcast_to(np.uint8(0), chunk_bytes), np.array([0, chunk_bytes]))
    chunks = [FastqChunk(FastqFiles(("x",)), 0, (text,))] * (PAIRS * PAIR_TEXT_BYTES // chunk_bytes)
    reader = SimpleNamespace(chunks=chunks, texts=[SimpleNamespace(position=0)])
    taper = Taper.within(budget, expected_bytes, cores)
    splits = _splits(0, reader, MOST_CHUNK_BYTES, taper, 0)
    return [chunk_bytes * len(split.held) for split in splits]


@pytest.mark.parametrize("cores", [2, 16, 64])
@pytest.mark.parametrize("estimate", [0.85, 1, 1.15])
@pytest.mark.parametrize("chunk_bytes", [MOST_CHUNK_BYTES // 2, MOST_CHUNK_BYTES])
def test_no_record_is_merged_twice_at_default_memory(cores, estimate, chunk_bytes):
    budget = Budget(MOST_DEFAULT_TASK_MEMORY)
    sizes = split_sizes(budget, int(estimate * PAIRS * PAIR_TEXT_BYTES), cores, chunk_bytes)
    assert len(sizes) <= budget.fan_in, "a stage would merge the spills first"
    held = max(sizes) // PAIR_TEXT_BYTES * PAIR_SORT_BYTES
    assert held <= budget.sort_bytes, "a task would merge spills of its own"
    assert max(sizes) + held + 4 * MOST_CHUNK_BYTES <= budget.memory
