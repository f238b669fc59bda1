"""One attempt at a task on a worker, and the bytes in which its work and its answer travel."""

import pickle
import time
import traceback
from contextlib import suppress
from functools import lru_cache

import cloudpickle
from distributed import Worker, get_worker

from seal_py.cluster.agent import Agent
from seal_py.core import storage
from seal_py.core.errors import SealError
from seal_py.core.executors.base import is_worth_retrying
from seal_py.core.remote import using_cluster
from seal_py.core.secrets import masked
from seal_py.core.task import Cancelled
from seal_py.core.work_file import WorkFile
from seal_py.store.calls import SEAL
from seal_py.store.members import PATIENCE


class Unfit(SealError):
    """This worker can't do the stage's tasks, though another may."""


class Failed(Exception):
    """What Dask is told of an error. It logs the text, so the error itself is kept apart."""

    address: str
    error: bytes


_read_once = lru_cache(maxsize=4)(WorkFile.read)


def perform(function: bytes | WorkFile, arguments: bytes) -> bytes | Failed:
    """The value and its seconds. A failure is raised only if Dask should try again."""
    worker, started = get_worker(), time.monotonic()
    try:
        agent = _admitted_agent(worker)
        with agent.watching(worker.get_current_task()) as cancel, using_cluster(agent.link):
            positional, keywords, stamps = pickle.loads(arguments)
            for path, stamp in stamps.items():
                if storage.stamp(path) != stamp:
                    raise Unfit(
                        f"The workers don't see {path} as this machine does. Put it on a file "
                        "system that they share, on S3, or in the store with `seal store put`."
                    )
            call = pickle.loads(function if isinstance(function, bytes) else _read_once(function))
            value = call(*positional, cancel, **keywords)
            if cancel.is_set():  # Dask may want it again by now, but the value can't be trusted.
                raise Cancelled
        return bytes(cloudpickle.dumps((value, time.monotonic() - started)))
    except BaseException as raised:
        error = _portable(raised)
    failure = Failed(masked(f"{type(error).__name__}: {error}")[:1000])
    failure.address = worker.contact_address or worker.address
    failure.error = cloudpickle.dumps(error)
    if is_worth_retrying(error):
        raise failure
    return failure


def _admitted_agent(worker: Worker) -> Agent:
    """The worker's agent. One that has just joined may get a task first, and must wait."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if isinstance(agent := worker.plugins.get(SEAL), Agent) and agent.has_asked:
            if agent.link:
                return agent
            break
        time.sleep(0.02)
    raise Unfit(f"The worker at {worker.address} can't work for Seal.")


def _portable(error: BaseException) -> Exception:
    if isinstance(error, Exception):  # Not such as `sys.exit`, which must not end the client.
        error.add_note("On the worker:\n" + "".join(traceback.format_exception(error)))
        with suppress(Exception):
            pickle.loads(cloudpickle.dumps(error))
            return error
    return RuntimeError(f"{type(error).__name__}: {error}")
