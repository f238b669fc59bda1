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


async def call(pool: ConnectionPool, address: str, method: str, *arguments: object) -> Any:
    """None if the other end has no handler of Seal's."""
    answer = await send(pool, address, op=SEAL, request=pickle.dumps((method, arguments)))
    value, error = pickle.loads(answer) if answer else (None, None)
    if error:
        raise error
    return value


async def call_while(
    alive: Callable[[], Awaitable[bool]],
    pool: ConnectionPool,
    address: str,
    method: str,
    *arguments: object,
    seconds: float = CALL_SECONDS,
) -> Any:
    """Call a worker, but wait only as long as the cluster itself waits for it."""
    request = asyncio.ensure_future(call(pool, address, method, *arguments))
    try:
        while seconds > 0 and await alive():
            await asyncio.wait([request], timeout=LOOK_SECONDS)
            if request.done():
                return request.result()
            seconds -= LOOK_SECONDS
        raise Unreachable(f"The worker at {address} doesn't answer")
    finally:
        request.cancel()
