"""Executors decide where tasks run."""

from collections.abc import Iterator
from contextlib import contextmanager

from seal_py.core import storage
from seal_py.core.executors.base import Executor
from seal_py.core.executors.threads import ThreadExecutor
from seal_py.core.options import JobOptions


@contextmanager
def open_executor(options: JobOptions) -> Iterator[Executor]:
    if not options.cluster:
        yield ThreadExecutor(options)
        return
    from seal_py.cluster.launch import open_cluster

    with open_cluster(options) as where:
        from seal_py.cluster.executor import cluster_executor

        storage.cluster_in_use = where
        try:
            with cluster_executor(str(where), options) as executor:
                yield executor
        finally:
            storage.cluster_in_use = options.cluster
