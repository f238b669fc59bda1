"""A quick check that files of known sites fit a reference, before any long work."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from seal_py.core import storage
from seal_py.formats.fasta import read_fasta
from seal_py.genome._sites import SiteWriter, pack
from seal_py.genome.reference import Reference, compile_reference, is_compiled
from seal_py.genome.sites import misfits, read_sites

Mask, compile_mask = Reference, compile_reference


def check_known_sites(reference: str, sites: Sequence[str]) -> None:
    """Raise InputError if the sites don't fit. It takes seconds if their first records do fit."""
    if any(map(storage.is_stream, [reference, *sites])) or is_compiled(reference, sites):
        return
    if not _starts_fit(reference, sites):
        compile_reference(reference, sites)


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
