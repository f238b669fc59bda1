"""Read one VCF, BCF or BED file into a mask, and judge whether it fits the reference."""

import codecs
import io
import re
from collections import Counter
from collections.abc import Generator, Iterator, Mapping
from itertools import islice

from seal_py.core.batch import Bytes
from seal_py.core.errors import InputError
from seal_py.formats.unzipped import open_unzipped
from seal_py.genome._sites import SiteWriter
from seal_py.genome.contigs import check_contig_names
from seal_py.genome.interval_files import parse_intervals

CHUNK_BYTES = 4 << 20
CHUNK_INTERVALS = 50_000
# Bytes in a record, or in a BCF's header. A line with half a million genotypes takes some 20 MB.
MAX_RECORD_BYTES = 128 << 20
# In a file for another build, three REFs in four differ; in a real file for this one, very few do.
MISFIT_SHARE = 0.3
# Records that may misfit whatever the share, so that one odd record can't fail a tiny file.
MISFIT_ALLOWANCE = 2
# Records after which a misfit is certain, and the rest of a huge file need not be read.
EARLY_VERDICT = 500_000


def mark_sites(url: str, codes: Bytes, places: Mapping[str, tuple[int, int]]) -> list[str]:
    """Mark the file's sites in `codes`. The result says what was odd, but not wrong."""
    writer = SiteWriter(codes, {name.encode(): place for name, place in places.items()})
    lengths = {name: length for name, (_, length) in places.items()}
    for _ in read_sites(url, writer, lengths):
        if writer.checked > EARLY_VERDICT:
            _check_build(url, writer)
        if writer.strays:
            check_contig_names(url, _strays(writer), max(writer.placed, 1), lengths)
    if not writer.records:
        return [f"{url} holds no sites, so it masks nothing."]
    notes = [
        check_contig_names(url, _strays(writer), writer.placed + writer.past_end, lengths),
        _check_build(url, writer),
    ]
    return [note for note in notes if note]


def _strays(writer: SiteWriter) -> Counter[str]:
    return Counter({name.decode(errors="replace"): n for name, n in writer.strays.items()})


def misfits(count: int, among: int) -> bool:
    return count > MISFIT_ALLOWANCE + MISFIT_SHARE * among


def _check_build(url: str, writer: SiteWriter) -> str | None:
    wrong = f"{writer.wrong:,} of {writer.checked:,} REF alleles differ from the reference"
    total = writer.placed + writer.past_end
    outside = f"{writer.past_end:,} of {total:,} records lie past the end of their contig"
    advice = "The file seems to be for another build; use one made for this reference."
    if misfits(writer.wrong, writer.checked):
        raise InputError(f"{url}: {wrong}. {advice}")
    # Alleles that agree show that the reference is the first part of the file's own.
    confirmed = misfits(writer.checked - writer.wrong, writer.checked)
    if not writer.placed or (misfits(writer.past_end, total) and not confirmed):
        raise InputError(f"{url}: {outside}. {advice}")
    found = [text for text, n in ((wrong, writer.wrong), (outside, writer.past_end)) if n]
    return f"{url}: {', and '.join(found)}." if found else None


def read_sites(
    url: str, writer: SiteWriter, lengths: Mapping[str, int]
) -> Generator[None, None, None]:
    """Give the file's records to `writer`, with a pause after each chunk."""
    with open_unzipped(url) as stream:
        head = stream.peek().removeprefix(codecs.BOM_UTF8).lstrip()
        if not stream.peek():
            raise InputError(f"{url} is empty. Copy it again.")
        if head.startswith(b"BCF\2"):
            yield from _read_bcf(url, stream, writer)
        elif re.match(rb"##fileformat=VCF|#CHROM\s+POS", head) or re.search(
            r"\.vcf(\.b?gz)?$", url
        ):
            yield from _read_vcf(url, stream, writer)
        else:
            intervals = parse_intervals(url, stream, lengths)
            while chunk := list(islice(intervals, CHUNK_INTERVALS)):
                for contig, start, end, _ in chunk:
                    writer.mark(contig.encode(), start, end)
                yield
            if not writer.records:
                raise InputError(f"{url} is not VCF or BCF, and holds no BED intervals either.")


def _read_vcf(url: str, stream: io.BufferedReader, writer: SiteWriter) -> Iterator[None]:
    if stream.peek().startswith(codecs.BOM_UTF8):
        stream.read(len(codecs.BOM_UTF8))
    while chunk := stream.read(CHUNK_BYTES) + stream.readline(MAX_RECORD_BYTES):
        if len(chunk) == CHUNK_BYTES + MAX_RECORD_BYTES:
            raise InputError(f"{url} has a line of over {MAX_RECORD_BYTES:,} bytes. Is it a VCF?")
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        try:
            writer.mark_vcf(chunk)
        except ValueError as error:
            raise InputError(f"{url}, line {writer.lines:,} is not VCF: {error}.") from None
        yield


def _read_bcf(url: str, stream: io.BufferedReader, writer: SiteWriter) -> Iterator[None]:
    header_size = int.from_bytes(stream.read(9)[5:], "little")
    header = stream.read(min(header_size, MAX_RECORD_BYTES))
    if len(header) != header_size or not header:
        raise InputError(f"The header of {url} is cut short or corrupt. Copy it again.")
    names, rest = _bcf_contigs(header), b""
    while len(rest) <= MAX_RECORD_BYTES and (chunk := stream.read(CHUNK_BYTES)):
        rest += chunk
        try:
            rest = rest[writer.mark_bcf(rest, names) :]
        except ValueError as error:
            raise InputError(f"{url}, record {writer.records + 1:,} is corrupt: {error}.") from None
        yield
    if rest:
        raise InputError(f"{url} is cut short or corrupt at record {writer.records + 1:,}.")


def _bcf_contigs(header: bytes) -> dict[int, bytes]:
    names: dict[int, bytes] = {}
    for line in re.findall(rb"^##contig=(<.*)", header, re.MULTILINE):
        if name := re.search(rb"[<,]ID=([^,>]*)", line):
            number = re.search(rb"[<,]IDX=(\d{1,10})", line)
            names[int(number[1]) if number else len(names)] = name[1]
    return names
