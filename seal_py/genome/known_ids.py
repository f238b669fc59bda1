"""A VCF's IDs, compiled once for each reference into a file that tasks map.

The file holds the entries and texts of known_ids.h, then a JSON footer and its size.
"""

import hashlib
import json
import shutil
import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from seal_py.core import storage
from seal_py.core.errors import InputError, UsageError
from seal_py.core.locks import locked
from seal_py.core.versions import version
from seal_py.formats.unzipped import open_unzipped
from seal_py.genome._ids import ENTRY_BYTES, IdParser
from seal_py.genome.intervals import check_contig_names
from seal_py.genome.known_sites import Mask
from seal_py.genome.known_sites.sites import CHUNK_BYTES, EARLY_VERDICT, MAX_RECORD_BYTES, misfits

VERSION = 1
FOOTER_SIZE = struct.Struct("<Q")


class KnownIds:
    def __init__(self, path: str) -> None:
        self.entries = np.asarray(np.memmap(path, np.uint8, "r"))
        (size,) = FOOTER_SIZE.unpack(self.entries[-FOOTER_SIZE.size :].tobytes())
        footer = json.loads(self.entries[-FOOTER_SIZE.size - size : -FOOTER_SIZE.size].tobytes())
        self.texts = self.entries[footer["entries"] * ENTRY_BYTES :]
        self.ranges: dict[str, list[int]] = footer["ranges"]
        """Each contig's first entry, and the one after its last."""
        self.notes: list[str] = footer["notes"]


def compile_ids(url: str, mask_path: str) -> str:
    """The path of the compiled file, beside the reference's mask in this node's cache."""
    if storage.is_stream(url):
        raise UsageError(f"--dbsnp is compiled once and kept, so {url} can't be a pipe.")
    facts = ascii((VERSION, mask_path, url, version(url)))
    path = Path(mask_path).with_name(f"{hashlib.sha256(facts.encode()).hexdigest()}.ids")
    with locked(path.with_suffix(".lock")), storage.naming(str(path)):
        if not path.exists():
            partial = path.with_suffix(".partial")
            try:
                with partial.open("wb") as file:
                    _write(file, url, Mask(mask_path), path.parent)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
    return str(path)


def _write(file: BinaryIO, url: str, mask: Mask, scratch: Path) -> None:
    parser = IdParser(mask.codes, {name.encode(): place for name, place in mask.contigs.items()})
    lengths = {name: length for name, (_, length) in mask.contigs.items()}
    with tempfile.TemporaryFile(dir=scratch) as all_texts:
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
    note = check_contig_names(url, parser.strays, parser.placed, lengths)
    _check_build(url, parser)
    bounds = [*parser.firsts.values(), count]
    ranges = {name.decode(): bounds[i : i + 2] for i, name in enumerate(parser.firsts)}
    footer = json.dumps({"entries": count, "ranges": ranges, "notes": [note] if note else []})
    file.write(footer.encode() + FOOTER_SIZE.pack(len(footer)))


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
