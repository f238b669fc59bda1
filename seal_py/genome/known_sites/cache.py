"""Compile a mask once for each reference and set of known sites."""

import hashlib
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from seal_py.core import storage
from seal_py.core.errors import InputError, SealError
from seal_py.core.locks import locked
from seal_py.core.versions import version
from seal_py.formats.fasta import read_fasta
from seal_py.genome.known_sites._sites import SiteWriter, pack
from seal_py.genome.known_sites.mask import VERSION, write_mask
from seal_py.genome.known_sites.sites import misfits, read_sites

# A human mask takes 1.6 GB, so those that nothing has read for this long make way for a new one.
KEPT_DAYS = {"*.mask": 30, "*.ids": 30, "*.partial": 1}

Reference = str | Mapping[str, int]
"""A FASTA file or, where no bases are needed, each contig's length."""


def compile_mask(reference: Reference, sites: Sequence[str]) -> str:
    """The path of the mask in this node's cache. Sites that don't fit raise InputError."""
    path = _cached_path(reference, sites)
    with _explaining(path.parent), locked(path.with_suffix(".lock")):
        return str(path if path.exists() else _compile(path, reference, sites))


def _compile(path: Path, reference: Reference, sites: Sequence[str]) -> Path:
    _remove_unused(path.parent)
    partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        with storage.naming(str(partial)):
            write_mask(partial, _contigs(reference), sites)
        if _reads_a_pipe(reference, sites):
            with partial.open("rb") as file:
                path = path.with_stem(hashlib.file_digest(file, "sha256").hexdigest())
        return partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _explaining(folder: Path) -> Iterator[None]:
    """The cache is in the home folder by default, which on a cluster is often small."""
    try:
        yield
    except OSError as error:
        if not str(error.filename).startswith(str(folder)):
            raise
        raise SealError(
            f"Can't write the mask of known sites in {folder}: {error.strerror}. It takes half a "
            "byte for each base of the reference. Set SEAL_CACHE to a folder with room for it."
        ) from error


def check_known_sites(reference: str, sites: Sequence[str]) -> None:
    """Raise InputError if the sites don't fit. It takes seconds if their first records do fit."""
    if _reads_a_pipe(reference, sites) or _cached_path(reference, sites).exists():
        return
    if not _starts_fit(reference, sites):
        compile_mask(reference, sites)


def _starts_fit(reference: str, sites: Sequence[str]) -> bool:
    """Whether each file's first chunk names only the reference's contigs, and fits one of them."""
    named = {url: _first_chunk(url, SiteWriter(np.zeros(1, np.uint8), {})).strays for url in sites}
    unseen = {name for names in named.values() for name in names}
    for contig in read_fasta(reference):
        name = contig.name.encode()
        for url in [url for url, names in named.items() if name in names]:
            codes = np.frombuffer(pack(contig.bases), np.uint8)
            seen = _first_chunk(url, SiteWriter(codes, {name: (0, len(contig.bases))}))
            if not seen.placed or misfits(seen.wrong + seen.past_end, named.pop(url)[name]):
                return False
        unseen.discard(name)
        if not unseen:
            return True
    return False


def _first_chunk(url: str, writer: SiteWriter) -> SiteWriter:
    with closing(read_sites(url, writer, {})) as chunks:
        next(chunks, None)
    return writer


def _files(reference: Reference, sites: Sequence[str]) -> list[str]:
    return [reference, *sites] if isinstance(reference, str) else list(sites)


def _reads_a_pipe(reference: Reference, sites: Sequence[str]) -> bool:
    return any(map(storage.is_stream, _files(reference, sites)))


def _cached_path(reference: Reference, sites: Sequence[str]) -> Path:
    """A pipe's content is unknown until it is read, so nothing is ever stored under its path."""
    facts: list[object] = [VERSION, isinstance(reference, str) or list(reference.items())]
    for url in _files(reference, sites):
        if storage.is_stream(url):
            facts.append(uuid.uuid4())
        elif storage.exists(url):
            real = str(Path(url).resolve()) if storage.is_local(url) else url
            facts.append((real, storage.fingerprint(url), version(url)))
        else:
            raise InputError(f"{url} does not exist. Check its name and folder.")
    folder = storage.cache_folder() / "masks"
    folder.mkdir(exist_ok=True)
    return folder / f"{hashlib.sha256(ascii(facts).encode()).hexdigest()}.mask"


def _contigs(reference: Reference) -> Iterator[tuple[str, int, bytes]]:
    if isinstance(reference, str):
        return ((each.name, len(each.bases), pack(each.bases)) for each in read_fasta(reference))
    return ((name, length, b"") for name, length in reference.items())


def _remove_unused(folder: Path) -> None:
    for pattern, days in KEPT_DAYS.items():
        for path in folder.glob(pattern):
            with suppress(FileNotFoundError):
                if path.stat().st_atime < time.time() - days * 24 * 3600:
                    path.unlink()
