"""The common SNPs at which alleles are counted."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from seal_py.core import storage
from seal_py.core.batch import Offsets
from seal_py.core.errors import InputError
from seal_py.core.storage import absolutes
from seal_py.formats.alignments.header import Header
from seal_py.formats.unzipped import open_unzipped
from seal_py.formats.variants.reader import read_records, starts_variants
from seal_py.genome.arrays import Arrays, cached
from seal_py.genome.contigs import FileContigs, is_autosome, lengths_in
from seal_py.genome.intervals import Intervals
from seal_py.genome.known_sites import check_known_sites
from seal_py.genome.loci import contig_of
from seal_py.tools.qc._sites import SITE, SnpFinder
from seal_py.tools.qc.options import QcOptions

# Over the genome, and as many again in the targets. At 30×, 1% of contamination is then known to
# within about a twentieth of itself.
MOST_SITES = 20_000
# Among known sites, both alleles of a common SNP are at least this frequent.
COMMON = 0.1

Sites = NDArray[np.void]


def choose_sites(
    options: QcOptions, header: Header, reference: str | None, targets: Intervals | None
) -> Sites:
    """An exome is counted at a genome's sites too, so that its stray reads can match a genome."""
    if given := absolutes(options.fingerprint_sites):
        urls, read = given, partial(_given_sites, given[0], header, reference)
    else:
        # A pipe can be read only once, and recalibration needs it.
        urls = [url for url in absolutes(options.known_sites) if not storage.is_stream(url)]
        read = partial(_common_sites, urls, header)
    if not urls:
        return np.zeros(0, SITE)
    sources = [*urls, *filter(None, [reference if given else None])]
    sites = cached(sources, ("sites", bool(given), header.contigs), read)["sites"]
    chosen = _spread(np.arange(len(sites)))
    if targets is not None:
        inside = targets.contain(sites["place"])
        chosen = np.union1d(chosen, _spread(np.flatnonzero(inside)))
    return sites[chosen]


def _spread(rows: Offsets) -> Offsets:
    count = min(len(rows), MOST_SITES)
    return rows[np.arange(count) * len(rows) // max(count, 1)]


def _given_sites(url: str, header: Header, reference: str | None) -> Arrays:
    if reference:
        check_known_sites(reference, [url])
    if not len(sites := _snps([url], header, 0)):
        raise InputError(
            f"{url} holds no SNPs. Give a VCF of common SNPs as the fingerprint sites."
        )
    return {"sites": _fit_for_people(sites, header)}


def _common_sites(urls: Sequence[str], header: Header) -> Arrays:
    return {"sites": _fit_for_people(_snps(urls, header, COMMON), header)}


def _snps(urls: Sequence[str], header: Header, rarest: float) -> Sites:
    """In order, and one at each locus. A BED file has none."""
    found = [np.zeros(0, SITE)]
    for url in urls:
        finder = SnpFinder(FileContigs(url, lengths_in(header)), rarest)
        with open_unzipped(url) as stream:
            if starts_variants(url, stream.peek()):
                found += map(finder.snps, read_records(url, stream))
        finder.contigs.judge()
    sites = np.concatenate(found)
    return sites[np.unique(sites["place"], return_index=True)[1]]


def _fit_for_people(sites: Sites, header: Header) -> Sites:
    """Only those of which everyone has two copies, unless the file is about the others."""
    diploid = [is_autosome(each) for each in header.contigs]
    wanted = np.array(diploid, bool)[contig_of(sites["place"])]
    return sites[wanted] if 2 * wanted.sum() > len(sites) else sites
