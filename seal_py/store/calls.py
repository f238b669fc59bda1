"""Calls between a cluster's processes, over Dask's own connections."""

import asyncio
import pickle
from collections.abc import Awaitable, Callable
from typing import Any

from distributed.core import ConnectionPool

# The name of Seal's handler, and of its plugin, in the scheduler and in each worker.
SEAL = "seal"
# Seconds between looks at whether a slow call's worker still belongs to the cluster.
LOOK_SECONDS = 0.5
# Seconds for a worker that the scheduler hears but we don't: enough for a block on a poor network.
CALL_SECONDS = 180.0


Method = Callable[..., Awaitable[Any]]


class Unreachable(ConnectionError):
    """The other end didn't answer. Any other error was raised by the call itself."""


def handler(*methods: Method) -> Callable[[bytes], Awaitable[bytes]]:
    """A Dask handler that offers `methods` by name."""
    by_name = {method.__name__: method for method in methods}

    async def handle(request: bytes) -> bytes:
        name, arguments = pickle.loads(request)
        try:
            return pickle.dumps((await by_name[name](*arguments), None))
        except Exception as error:
            return pickle.dumps((None, error))

    return handle


async def send(pool: ConnectionPool, address: str, **message: Any) -> Any:
    try:
        comm = await pool.connect(address)
        try:
            await comm.write(message)
            return await comm.read()
        except BaseException:
            comm.abort()  # Dask's own calls close politely, and so wait for a hung peer.
            raise
        finally:
            pool.reuse(address, comm)
    except OSError as error:
        raise Unreachable(f"{address} doesn't answer ({error.__cause__ or error})") from error


async def call(
    pool: ConnectionPool,
    address: str,
    request: tuple[str, tuple[object, ...]],
    seconds: float,
    alive: Callable[[], Awaitable[object]] | None = None,
) -> Any:
    """Wait only while the other end is `alive`. None if it has no handler of Seal's."""
    sending = asyncio.create_task(send(pool, address, op=SEAL, request=pickle.dumps(request)))
    try:
        while not (await asyncio.wait([sending], timeout=LOOK_SECONDS))[0]:
            seconds -= LOOK_SECONDS
            if seconds <= 0 or (alive and not await alive()):
                raise Unreachable(f"{address} doesn't answer")
    finally:
        sending.cancel()
    value, error = pickle.loads(answer) if (answer := sending.result()) else (None, None)
    if error:
        raise error
    return value
