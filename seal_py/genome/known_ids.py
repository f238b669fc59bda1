"""A VCF's IDs, compiled once for each reference into a file that tasks map.

The file holds the entries and texts of known_ids.h, and then a footer.
"""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from seal_py.core import storage
from seal_py.core.cache import user_cache
from seal_py.core.errors import InputError, UsageError
from seal_py.formats.unzipped import open_unzipped
from seal_py.genome._ids import ENTRY_BYTES, IdParser
from seal_py.genome.contigs import check_contig_names
from seal_py.genome.footer import footer_bytes, map_compiled
from seal_py.genome.reference import Reference
from seal_py.genome.sites import CHUNK_BYTES, EARLY_VERDICT, MAX_RECORD_BYTES, misfits

VERSION = 2


class KnownIds:
    def __init__(self, path: str) -> None:
        self.entries, footer = map_compiled(path)
        self.texts = self.entries[footer["entries"] * ENTRY_BYTES :]
        self.ranges: dict[str, list[int]] = footer["ranges"]
        """Each contig's first entry, and the one after its last."""
        self.notes: list[str] = footer["notes"]


def compile_ids(url: str, reference: str) -> str:
    """The path of the compiled file, in the cache. `reference` is from `compile_reference`."""
    if storage.is_stream(url):
        raise UsageError(f"--dbsnp is compiled once and kept, so {url} can't be a pipe.")
    return user_cache().get("ids", (VERSION, reference), [url], partial(_write, url, reference))


def _write(url: str, reference_path: str, path: Path) -> None:
    reference = Reference(reference_path)
    parser = IdParser(reference.codes, {k.encode(): each for k, each in reference.contigs.items()})
    with path.open("wb") as file, tempfile.TemporaryFile(dir=path.parent) as all_texts:
        for lines in _whole_lines(url):
            try:
                entries, texts = parser.parse(lines)
            except ValueError as error:
                raise InputError(f"{url}, line {parser.lines:,} is not usable: {error}.") from None
            file.write(entries)
            all_texts.write(texts)
            if parser.placed > EARLY_VERDICT:
                _check_build(url, parser)
        count = file.tell() // ENTRY_BYTES
        all_texts.seek(0)
        shutil.copyfileobj(all_texts, file)
        note = check_contig_names(url, parser.strays, parser.placed, reference.lengths)
        _check_build(url, parser)
        bounds = [*parser.firsts.values(), count]
        ranges = {name.decode(): bounds[i : i + 2] for i, name in enumerate(parser.firsts)}
        file.write(footer_bytes(entries=count, ranges=ranges, notes=[note] if note else []))


def _whole_lines(url: str) -> Iterator[bytes]:
    with open_unzipped(url) as stream:
        if not stream.peek() or stream.peek().startswith(b"BCF\2"):
            raise InputError(f"{url} is empty, or is BCF. Give --dbsnp a VCF, plain or in gzip.")
        while lines := stream.read(CHUNK_BYTES) + stream.readline(MAX_RECORD_BYTES):
            yield lines.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _check_build(url: str, parser: IdParser) -> None:
    if misfits(parser.wrong, parser.placed):
        raise InputError(
            f"{url}: {parser.wrong:,} of {parser.placed:,} records don't fit the reference. "
            "The file seems to be for another build; use one made for this reference."
        )
