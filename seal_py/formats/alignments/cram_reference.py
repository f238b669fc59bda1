"""The FASTA that a user names for CRAM, prepared for htslib in the cache folder.

htslib would follow a contig's M5 and UR to other files or to the network, and would write an
index beside the FASTA. So it sees no such tag of an input's, and sees the FASTA through a link.
"""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import cast

import pysam

from seal_py.core.cache import BESIDE_SOURCES, user_cache
from seal_py.core.errors import InputError
from seal_py.core.side_data import SideData
from seal_py.formats.alignments.header import Header
from seal_py.formats.fasta import read_fasta

# The version of what the cache holds for a reference.
CACHE_FORMAT = 2
LINK = "reference.fa"
# Each takes one of a process's 65,530 maps, in every thread that reads it.
MOST_MAPPED_CONTIGS = 5000
# Bases. A task can afford to load a smaller reference.
LEAST_MAPPED_BASES = 16 << 20


def is_worth_mapping(header: Header) -> bool:
    bases = sum(header.contig_lengths)
    return bases >= LEAST_MAPPED_BASES and len(header.contigs) <= MOST_MAPPED_CONTIGS


@dataclass(frozen=True)
class Reference:
    fasta: SideData
    version: str
    """The version of the FASTA's content."""
    flag: str = "-r"
    """The flag by which the user names another FASTA."""

    def indexed_path(self) -> str:
        """The FASTA on this node, with the index that htslib needs beside it."""
        fasta = self.fasta.path()
        real = Path(fasta).resolve()
        if real.with_name(BESIDE_SOURCES).is_dir() and Path(f"{real}.fai").exists():
            return str(real)  # It is a reference folder's.
        # The link leads to this very path, so a copy of the FASTA can't share the entry.
        facts = CACHE_FORMAT, fasta, self.fasta.version, self.version
        return f"{user_cache().get('faidx', facts, [], partial(_link_and_index, fasta))}/{LINK}"

    def for_htslib(self, is_mapped: bool) -> str | None:
        """The FASTA to give htslib, or None once it can find the contigs by itself."""
        if not is_mapped:
            return self.indexed_path()
        self._offer_contigs()
        return None

    def _offer_contigs(self) -> None:
        """Let htslib find each contig by its M5. It then maps the bases, which all tasks share.

        From a FASTA, each task would load every contig that its reads touch.
        """
        folder = _derived(self.fasta.path(), "contigs", _unpack)
        place, others = f"{folder.replace(':', '::')}/%s", os.environ.get("REF_PATH", "")
        if place not in others:
            os.environ["REF_PATH"] = f"{place}:{others}" if others else place

    def checksums(self) -> dict[str, str]:
        path = Path(_derived(self.fasta.path(), "md5s", _write_checksums))
        return cast(dict[str, str], json.loads(path.read_bytes()))

    def misfits(self, header: Header, by_checksum: bool) -> dict[str, str]:
        """The header's contigs that this does not have, each with the cause."""
        with pysam.FastaFile(self.indexed_path()) as fasta:
            lengths = dict(zip(fasta.references, fasta.lengths, strict=True))
        checksums = self.checksums() if by_checksum else {}
        absent = [name for name in header.contig_names if name not in lengths]
        found = {}
        for contig, length in zip(header.contigs, header.contig_lengths, strict=True):
            name = contig["SN"]
            if lengths.get(name, length) != length:
                found[name] = f"its {name} has {lengths[name]:,} bases, not {length:,}"
            elif name in checksums and contig.get("M5", checksums[name]).lower() != checksums[name]:
                found[name] = f"the checksum (M5) of its {name} differs"
        return found | dict.fromkeys(absent, f"it lacks {', '.join(absent[:3])}")

    def refusal(self, url: str, cause: str) -> InputError:
        return InputError(
            f"{self.fasta.url} is not the reference of {url}: {cause}. "
            f"Give {self.flag} the FASTA that the reads were aligned to."
        )


def prepare_for_cram(fasta: str, header: Header) -> None:
    """Make ahead all that CRAM needs of a reference folder's FASTA."""
    Path(f"{fasta}.fai").unlink(missing_ok=True)
    pysam.FastaFile(fasta).close()
    _derived(fasta, "md5s", _write_checksums)
    if is_worth_mapping(header):
        _derived(fasta, "contigs", _unpack)


def _derived(fasta: str, kind: str, make: Callable[[str, Path], None]) -> str:
    return user_cache().get(kind, CACHE_FORMAT, [fasta], partial(make, fasta))


def _write_checksums(fasta: str, path: Path) -> None:
    path.write_text(json.dumps({contig.name: contig.md5 for contig in read_fasta(fasta)}))


def _unpack(fasta: str, folder: Path) -> None:
    folder.mkdir()
    for contig in read_fasta(fasta):
        (folder / contig.md5).write_bytes(contig.bases.data)


def _link_and_index(fasta: str, folder: Path) -> None:
    pysam.set_verbosity(0)
    folder.mkdir()
    link = folder / LINK
    link.symlink_to(fasta)
    try:
        pysam.FastaFile(str(link)).close()
    except (OSError, ValueError):
        # htslib can't index plain gzip, or lines of uneven length.
        link.unlink()
        with link.open("xb") as copy:
            for contig in read_fasta(fasta):
                copy.writelines([f">{contig.name}\n".encode(), contig.bases.data, b"\n"])
        pysam.FastaFile(str(link)).close()
