"""The file systems behind URLs, through fsspec, and the cluster whose store `seal://` means."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from seal_py.core.errors import InputError, SealError

STORE_SCHEME, WORK_SCHEME = "seal://", "seal-work://"

_cluster: ContextVar[object] = ContextVar("cluster", default=None)


@contextmanager
def using_cluster(where: object) -> Iterator[None]:
    """Make the two schemes name that cluster's disks, in this block and thread. None keeps them."""
    before = _cluster.set(where or _cluster.get())
    try:
        yield
    finally:
        _cluster.reset(before)


def remote(url: str) -> tuple[Any, str]:
    """The fsspec file system that holds `url`, and its path there."""
    import fsspec

    if url.startswith((STORE_SCHEME, WORK_SCHEME)):  # Not `url_to_fs`: a name may hold "::".
        filesystem = fsspec.filesystem(url.partition(":")[0], cluster=_cluster.get())
        return filesystem, filesystem._strip_protocol(url)
    try:
        # Other processes write here too, so a listing must never come from memory.
        options = {"use_listings_cache": False} if url.startswith("s3://") else {}
        filesystem, path = fsspec.url_to_fs(url, **options)
    except (ImportError, ValueError) as error:
        raise InputError(f"Can't reach {url}: {error}") from error
    return filesystem, path


@contextmanager
def reaching(url: str) -> Iterator[tuple[Any, str]]:
    """`remote(url)`, for calls whose failures become an OSError that names `url`.

    Each file system has errors of its own, such as for a missing key or a server that is down.
    """
    try:
        yield remote(url)
    except SealError:
        raise
    except OSError as error:
        error.filename, error.strerror = error.filename or url, error.strerror or _why(error)
        raise
    except Exception as error:
        raise OSError(errno.EIO, _why(error), url) from error


def _why(error: Exception) -> str:
    return str(next(iter(error.args), type(error).__name__)).rstrip(".")
