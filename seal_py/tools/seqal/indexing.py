"""Finds a reference's index, checks that it still fits the FASTA, and builds it when needed."""

import hashlib
import os
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from seal_py.core import storage
from seal_py.core.cache import CacheError, cache_folder, user_cache
from seal_py.core.errors import InputError, UsageError
from seal_py.core.fast_zlib import zlib
from seal_py.core.locks import locked
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.core.versions import version
from seal_py.formats.alt_contigs import has_siblings, listed_names, read_alt_file
from seal_py.genome.reference_folder import fasta_of
from seal_py.tools.seqal.index_builder import index_plan
from seal_py.tools.seqal.index_file import (
    VERSION,
    Index,
    IndexedFasta,
    forget_cached_pages,
    read_summary,
    unusable,
)

SUFFIX = ".seal"
CHECKSUM_BYTES = 8 << 20
# The kind of cache entry that says where a FASTA's content was last indexed.
_PLACE = "index-place"


def build_index(reference: storage.Location, options: JobOptions | None = None) -> str:
    """Write `REFERENCE.seal` afresh, or a file in the cache if that folder is read-only.

    Returns where the index is.
    """
    reference = _existing(reference)
    if storage.is_stream(reference):
        raise UsageError(f"{reference} is a pipe, so no index can lie beside it. Name a file.")
    options = options or JobOptions()
    if _is_read_only(reference):
        user_cache().discard(*_cache_entry(reference))
        return _in_cache(reference, options)
    with locked(_lock_of(url := reference + SUFFIX)):
        _build(reference, url, options)
    return url


def ensure_index(reference: storage.Location, options: JobOptions) -> str:
    """Where the reference's index is, after building it if there was none."""
    reference = _existing(reference)
    options = replace(options, work_dir=None)
    if storage.is_stream(reference):
        return _in_cache(reference, options)
    url, is_local = reference + SUFFIX, storage.is_local(reference)
    is_beside = has_siblings(reference) and storage.exists(url)
    is_ours = is_local and not _is_read_only(reference)
    # An index that we cannot replace gives way to one that we have built since.
    if not is_ours and user_cache().find(*_cache_entry(reference)):
        return _in_cache(reference, options)
    if not is_beside:
        if is_local and _fits(reference, linked := os.path.realpath(reference) + SUFFIX):
            return linked
        if not is_ours:
            return _in_cache(reference, options)
        with locked(_lock_of(url)):
            if not storage.exists(url) and not _copy_from_twin(reference, url):
                options.progress.note(f"Indexing {reference}, once, as {url}")
                _build(reference, url, options)
    elif is_local and not is_ours:
        return url if _fits(reference, url) else _in_cache(reference, options)
    _check_source(reference, url)
    return url


def _existing(reference: storage.Location) -> str:
    url = os.fspath(reference).removeprefix("file://")
    if url != "-" and not storage.exists(url):
        raise InputError(f"The reference {url} does not exist. Check its name and folder.")
    return fasta_of(url) if storage.is_local(url) and Path(url).is_dir() else url


def _is_read_only(reference: str) -> bool:
    if not storage.is_local(reference):
        return not has_siblings(reference)
    # Root may write anywhere, but a folder without write bits is not meant to be written.
    folder = Path(reference).parent
    return not (os.access(folder, os.W_OK) and folder.stat().st_mode & 0o222)


def _cache_entry(reference: str, kind: str = "seal") -> tuple[str, object, list[str]]:
    alt_file = b"" if storage.is_stream(reference) else read_alt_file(reference)
    return kind, (VERSION, zlib.crc32(alt_file)), [reference]


def _in_cache(reference: str, options: JobOptions) -> str:
    def build(path: Path) -> None:
        if not storage.is_stream(reference):
            options.progress.note(f"Indexing {reference}, once, in {path.parent}")
        _write(reference, str(path), options)

    return user_cache().get(*_cache_entry(reference), build)


def _copy_from_twin(reference: str, url: str) -> bool:
    """Copy the index of another copy of this FASTA, whose folder may go while our job runs."""
    with suppress(OSError, InputError):
        if note := user_cache().find(*_cache_entry(reference, _PLACE)):
            twin = os.fsdecode(Path(note).read_bytes())
            _check_source(reference, twin)
            Index(twin)  # It checks every byte.
            with open(twin, "rb") as file:
                storage.write_atomically(url, iter(partial(file.read, CHECKSUM_BYTES), b""))
            forget_cached_pages(url)
            return True
    return False


def _lock_of(url: str) -> str:
    if storage.is_local(url):
        return f"{url}.lock"
    return str(cache_folder() / f"{hashlib.sha256(os.fsencode(url)).hexdigest()[:32]}.lock")


def _build(reference: str, url: str, options: JobOptions) -> None:
    """Write an index beside its FASTA, and note its place for copies of that."""
    _write(reference, url, options)
    if storage.is_local(url):
        entry, place = _cache_entry(reference, _PLACE), os.fsencode(storage.absolute(url))
        with suppress(CacheError):
            user_cache().discard(*entry)
            user_cache().get(*entry, lambda path: path.write_bytes(place))


def _write(reference: str, url: str, options: JobOptions) -> None:
    if storage.is_stream(reference):
        alt_file, source = b"", IndexedFasta("", 0, 0)
    else:
        alt_file = read_alt_file(reference)
        source = IndexedFasta(_fingerprint(reference), _crc32(reference), zlib.crc32(alt_file))
    # Tasks map the packed genome from the work folder, so they run here and not on a cluster.
    options = replace(options, cluster=None)
    run = Run("index", options, inputs=[reference], output=url, settings=(VERSION, source))
    run.perform(partial(index_plan, reference, listed_names(alt_file), source, url))
    if storage.is_local(url):
        forget_cached_pages(url)


def _fits(reference: str, url: str) -> bool:
    with suppress(OSError, InputError):
        _check_source(reference, url)
        return True
    return False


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
