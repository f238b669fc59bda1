"""Finds a reference's index, checks that it still fits the FASTA, and builds it when needed."""

import hashlib
import os
import uuid
from dataclasses import replace
from functools import partial
from pathlib import Path

from seal_py.core import storage
from seal_py.core.cache import cache_folder
from seal_py.core.errors import InputError, UsageError
from seal_py.core.fast_zlib import zlib
from seal_py.core.locks import locked
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.core.versions import version
from seal_py.formats.alt_contigs import has_siblings, listed_names, read_alt_file
from seal_py.tools.seqal.index_builder import index_plan
from seal_py.tools.seqal.index_file import (
    VERSION,
    Source,
    forget_cached_pages,
    read_summary,
    unusable,
)

SUFFIX = ".seal"
CHECKSUM_BYTES = 8 << 20


def build_index(reference: storage.Location, options: JobOptions | None = None) -> str:
    """Write `REFERENCE.seal` afresh, or a file in the cache if that folder is read-only.

    Returns where the index is.
    """
    reference = _existing(reference)
    if storage.is_stream(reference):
        raise UsageError(f"{reference} is a pipe, so no index can lie beside it. Name a file.")
    url = _in_cache(reference) if _is_read_only(reference) else reference + SUFFIX
    with locked(_lock_of(url)):
        _build(reference, url, options or JobOptions())
    return url


def ensure_index(reference: storage.Location, options: JobOptions) -> str:
    """Where the reference's index is, after building it if there was none."""
    reference = _existing(reference)
    options = replace(options, work_dir=None)
    if storage.is_stream(reference):
        return _index_pipe(reference, options)
    url = reference + SUFFIX
    if _is_read_only(reference) or not storage.is_local(reference):
        # An index that we cannot replace gives way to one that we have built since.
        cached = _in_cache(reference)
        if storage.exists(cached) or not (has_siblings(reference) and storage.exists(url)):
            url = cached
    if not storage.exists(url):
        with locked(_lock_of(url)):
            if not storage.exists(url):
                options.progress.note(f"Indexing {reference}, once, as {url}")
                _build(reference, url, options)
    _check_source(reference, url)
    return url


def _existing(reference: storage.Location) -> str:
    url = os.fspath(reference).removeprefix("file://")
    if url != "-" and not storage.exists(url):
        raise InputError(f"The reference {url} does not exist. Check its name and folder.")
    return url


def _is_read_only(reference: str) -> bool:
    if not storage.is_local(reference):
        return not has_siblings(reference)
    # Root may write anywhere, but a folder without write bits is not meant to be written.
    folder = Path(reference).parent
    return not (os.access(folder, os.W_OK) and folder.stat().st_mode & 0o222)


def _in_cache(identity: str) -> str:
    name = hashlib.sha256(os.fsencode(storage.absolute(identity))).hexdigest()[:32]
    return str(cache_folder() / f"{name}{SUFFIX}")


def _lock_of(url: str) -> str:
    return f"{url if storage.is_local(url) else _in_cache(url)}.lock"


def _build(reference: str, url: str, options: JobOptions) -> None:
    if storage.is_stream(reference):
        alt_file, source = b"", Source("", 0, 0)
    else:
        alt_file = read_alt_file(reference)
        source = Source(_fingerprint(reference), _crc32(reference), zlib.crc32(alt_file))
    # Tasks map the packed genome from the work folder, so they run here and not on a cluster.
    options = replace(options, cluster=None)
    run = Run("index", options, inputs=[reference], output=url, settings=(VERSION, source))
    run.perform(partial(index_plan, reference, listed_names(alt_file), source, url))
    if storage.is_local(url):
        forget_cached_pages(url)


def _index_pipe(reference: str, options: JobOptions) -> str:
    """Index a pipe under a name from its content, so that the cache holds it only once."""
    fresh = cache_folder() / f"{uuid.uuid4().hex}{SUFFIX}"
    _build(reference, str(fresh), options)
    contigs = read_summary(str(fresh)).contigs
    name = hashlib.sha256(repr(contigs).encode()).hexdigest()[:32]
    return str(fresh.replace(fresh.with_stem(name)))


def _check_source(reference: str, url: str) -> None:
    source = read_summary(url).source
    if source.alt_crc32 != zlib.crc32(read_alt_file(reference)):
        raise unusable(url, f"was built before {reference}.alt changed")
    touched = source.fingerprint != _fingerprint(reference)
    if touched and source.fasta_crc32 != _crc32(reference):
        raise unusable(url, f"was built before {reference} changed")


def _fingerprint(url: str) -> str:
    """The FASTA's version. A local file's change time tells of edits that a sample misses."""
    return storage.fingerprint(url) if storage.is_local(url) else version(url)


def _crc32(url: str) -> int:
    crc32 = 0
    with storage.open_read(url) as file:
        while chunk := file.read(CHECKSUM_BYTES):
            crc32 = zlib.crc32(chunk, crc32)
    return crc32
