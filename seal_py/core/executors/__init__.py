"""Executors decide where tasks run."""

from collections.abc import Iterator
from contextlib import contextmanager

from seal_py.core.executors.base import Executor
from seal_py.core.executors.threads import ThreadExecutor
from seal_py.core.options import JobOptions


@contextmanager
def open_executor(options: JobOptions) -> Iterator[Executor]:
    if not options.cluster:
        yield ThreadExecutor(options)
        return
    from importlib.metadata import entry_points  # It takes a hundredth of a second.

    with entry_points(group="seal_py.executors")["dask"].load()(options) as executor:
        yield executor
