"""One attempt at a task on a worker, and the bytes in which its work and its answer travel."""

import pickle
import threading
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import cloudpickle

from seal_py.core import storage
from seal_py.core.errors import SealError


class Unfit(SealError):
    """This worker can't do the stage's tasks, though another may."""


class Packed(NamedTuple):
    function: bytes
    arguments: bytes


class Packer:
    """A stage's tasks call one function, which may hold large tables. It is pickled once."""

    def __init__(self) -> None:
        self._function: object = None
        self._pickled = b""

    def pack(self, call: Callable[..., Any], stamps: Mapping[str, str | None]) -> Packed:
        """`stamps` has what the client sees of each local file that the call needs."""
        call = partial(call)
        if call.func != self._function:
            self._function, self._pickled = call.func, cloudpickle.dumps(call.func)
        return Packed(self._pickled, cloudpickle.dumps((call.args, call.keywords, stamps)))


def perform(packed: Packed, cancel: threading.Event) -> bytes:
    try:
        arguments, keywords, stamps = pickle.loads(packed.arguments)
        for path, stamp in stamps.items():
            if storage.stamp(path) != stamp:
                raise Unfit(
                    f"The workers don't see {path} as this machine does. Put it on a file system "
                    "that they share, on S3, or in the store with `seal store put`."
                )
        value = pickle.loads(packed.function)(*arguments, cancel, **keywords)
        return bytes(cloudpickle.dumps((value, None)))
    except BaseException as error:
        return _pack_error(error)


def unpack(answer: bytes) -> Any:
    value, error = pickle.loads(answer)
    if error:
        raise error
    return value


def _pack_error(error: BaseException) -> bytes:
    if not isinstance(error, Exception):  # Such as `sys.exit`, which must not end the client.
        error = RuntimeError(repr(error))
    error.add_note("On the worker:\n" + "".join(traceback.format_exception(error)))
    try:
        packed = bytes(cloudpickle.dumps((None, error)))
        pickle.loads(packed)
    except Exception:
        packed = pickle.dumps((None, RuntimeError(f"{type(error).__name__}: {error}")))
    return packed
