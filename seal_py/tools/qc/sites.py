"""The common SNPs at which alleles are counted."""

import codecs
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from seal_py.core import storage
from seal_py.core.batch import Offsets
from seal_py.core.errors import InputError
from seal_py.core.storage import absolutes
from seal_py.formats.alignments.header import Header, decode, encode
from seal_py.formats.unzipped import open_unzipped
from seal_py.genome.arrays import Arrays, cached
from seal_py.genome.contigs import check_contig_names, is_autosome, is_primary, lengths_in
from seal_py.genome.intervals import Intervals
from seal_py.genome.known_sites import check_known_sites
from seal_py.genome.loci import contig_of
from seal_py.genome.sites import MAX_RECORD_BYTES
from seal_py.tools.qc._sites import SITE, find_snps
from seal_py.tools.qc.options import QcOptions

# Over the genome, and as many again in the targets. At 30×, 1% of contamination is then known to
# within about a twentieth of itself.
MOST_SITES = 20_000
# Among known sites, both alleles of a common SNP are at least this frequent.
COMMON = 0.1
CHUNK_BYTES, CHUNK_RECORDS = 1 << 20, 10_000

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
    sites = cached(urls, ("sites", bool(given), reference, header.contigs), read)["sites"]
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
    strays: Counter[bytes] = Counter()
    sites = _snps([url], header, 0, strays)
    lengths = lengths_in(header)
    check_contig_names(url, Counter({decode(k): n for k, n in strays.items()}), len(sites), lengths)
    if not len(sites):
        raise InputError(
            f"{url} holds no SNPs. Give a VCF of common SNPs as the fingerprint sites, with tabs "
            "between its columns."
        )
    return {"sites": _fit_for_people(sites, header)}


def _common_sites(urls: Sequence[str], header: Header) -> Arrays:
    return {"sites": _fit_for_people(_snps(urls, header, COMMON, Counter()), header)}


def _snps(urls: Sequence[str], header: Header, rarest: float, strays: Counter[bytes]) -> Sites:
    """In order, and one at each place."""
    contigs = {encode(name): number for number, name in enumerate(header.contig_names)}
    found = (find_snps(lines, contigs, rarest, strays) for url in urls for lines in _vcf_text(url))
    sites = np.concatenate([np.zeros(0, SITE), *found])
    return sites[np.unique(sites["place"], return_index=True)[1]]


def _fit_for_people(sites: Sites, header: Header) -> Sites:
    """Only those of which everyone has two copies, unless the file is about the others."""
    diploid = [is_primary(each) and is_autosome(each["SN"]) for each in header.contigs]
    wanted = np.array(diploid, bool)[contig_of(sites["place"])]
    return sites[wanted] if 2 * wanted.sum() > len(sites) else sites


def _vcf_text(url: str) -> Iterator[bytes]:
    with open_unzipped(url) as stream:
        if stream.peek().startswith(b"BCF\2"):
            yield from _bcf_text(url)
            return
        while lines := stream.read(CHUNK_BYTES) + stream.readline(MAX_RECORD_BYTES):
            yield lines.removeprefix(codecs.BOM_UTF8).replace(b"\r", b"\n")


def _bcf_text(url: str) -> Iterator[bytes]:
    """htslib needs a file of its own to open, so any other BCF gives no sites."""
    import pysam

    if not storage.is_local(url) or storage.is_stream(url):
        return
    try:
        with pysam.VariantFile(url, drop_samples=True) as records:
            while lines := "".join(map(str, islice(records, CHUNK_RECORDS))):
                yield encode(lines)
    except (OSError, ValueError) as error:
        raise InputError(f"{url} is not a readable BCF: {error}. Copy it again.") from None
