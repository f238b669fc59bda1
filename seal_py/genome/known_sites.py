"""A quick check that files of known sites fit a reference, before any long work."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from seal_py.core import storage
from seal_py.formats.fasta import Contig, read_fasta
from seal_py.genome._sites import SiteWriter, pack
from seal_py.genome.contigs import FileContigs
from seal_py.genome.reference import compile_reference, is_compiled
from seal_py.genome.sites import checker_for, misfits, read_sites


def check_known_sites(reference: str, sites: Sequence[str]) -> None:
    """Raise InputError if the sites don't fit. It takes seconds if their first records do fit."""
    if any(map(storage.is_stream, [reference, *sites])) or is_compiled(reference, sites):
        return
    if not _starts_fit(reference, sites):
        compile_reference(reference, sites)


def _starts_fit(reference: str, sites: Sequence[str]) -> bool:
    """Whether each file's first batch names only the reference's contigs, and fits one of them."""
    named = {url: _first_batch(url, None).contigs.strays for url in sites}
    unseen = {name for names in named.values() for name in names}
    for contig in read_fasta(reference):
        own = FileContigs("", {contig.name: len(contig.bases)}).lengths.keys() & unseen
        for url in [url for url, names in named.items() if own & names.keys()]:
            seen, names = _first_batch(url, contig), named.pop(url)
            if not seen.placed or misfits(seen.wrong + seen.past_end, sum(names[n] for n in own)):
                return False
        unseen -= own
        if not unseen:
            return True
    return False


def _first_batch(url: str, contig: Contig | None) -> SiteWriter:
    codes = np.frombuffer(pack(contig.bases) if contig else b"", np.uint8)
    extents = {contig.name: (0, len(contig.bases))} if contig else {}
    writer = checker_for(SiteWriter, url, codes, extents)
    with closing(read_sites(url, writer)) as batches:
        next((True for _ in batches if writer.contigs.records), None)
    return writer
