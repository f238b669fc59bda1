"""Freed memory is kept for the next batch, but not past `--memory`."""

import sys

import pytest

from tests.support import run

# The last of the 200 MB pins the others below it, where glibc gives nothing back.
LEAVE_HOLES_AND_RUN_A_TASK = """
import os, sys
from seal_py.bench.measure import status_bytes
from seal_py.core.allocator import reuse_freed_memory
from seal_py.core.options import JobOptions
from seal_py.core.run import Run

reuse_freed_memory(48 << 20, int(sys.argv[1]))
last = [b"x" * ((1 << 20) + n) for n in range(200)][-1]
job = Run("holes", JobOptions(threads=1), inputs=[], output=None)
job.perform(lambda run: run.map("nothing", [0], lambda split, task: None))
print(status_bytes(os.getpid(), "RssAnon") >> 20)
"""


@pytest.mark.parametrize(("tasks", "is_kept"), [(2, False), (8, True)])
def test_a_task_hands_back_the_heaps_holes_only_past_the_limit(tasks, is_kept):
    megabytes = int(run(sys.executable, "-c", LEAVE_HOLES_AND_RUN_A_TASK, tasks))
    assert megabytes > 200 if is_kept else megabytes < 96
