"""Between BAM records and CRAM containers, through htslib and a FASTA that the user names.

htslib would follow a contig's M5 and UR to other files or to the network, and would write an
index beside the FASTA. So it sees neither tag in what it reads, and sees the FASTA through a link
in the cache folder.
"""

import errno
import hashlib
import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, cast

import pysam

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.core.locks import locked
from seal_py.core.side_data import SideData
from seal_py.formats.alignments.header import Header
from seal_py.formats.fasta import read_fasta

# The version of a reference's folder in the cache.
CACHE_FORMAT = 1


@dataclass(frozen=True)
class Reference:
    fasta: SideData
    flag: str = "-r"
    """By which the user names another."""

    def indexed_path(self) -> str:
        """The FASTA on this node, with the index that htslib needs beside it."""
        folder = self._folder()
        link = folder / "reference.fa"
        with locked(folder / "lock"):
            if not (folder / "indexed").exists():
                _link_and_index(self.fasta.path(), link)
                (folder / "indexed").touch()
        return str(link)

    def lengths(self) -> dict[str, int]:
        with pysam.FastaFile(self.indexed_path()) as fasta:
            return dict(zip(fasta.references, fasta.lengths, strict=True))

    def checksums(self) -> dict[str, str]:
        path = self._folder() / "checksums.json"
        if not path.exists():
            checksums = {contig.name: contig.md5 for contig in read_fasta(self.fasta.path())}
            storage.write_atomically(str(path), json.dumps(checksums).encode())
        return cast(dict[str, str], json.loads(path.read_bytes()))

    def check_lengths(self, header: Header, url: str) -> list[str]:
        """Refuse a contig of another length. Returns the contigs that the FASTA lacks."""
        lengths = self.lengths()
        for name, length in zip(header.contig_names, header.contig_lengths, strict=True):
            if lengths.get(name, length) != length:
                raise self.refusal(url, f"its {name} has {lengths[name]:,} bases, not {length:,}")
        return [name for name in header.contig_names if name not in lengths]

    def refusal(self, url: str, cause: str) -> InputError:
        return InputError(
            f"{self.fasta.url} is not the reference of {url}: {cause}. "
            f"Give {self.flag} the FASTA that the reads were aligned to."
        )

    def _folder(self) -> Path:
        # Asking for the path fetches a remote FASTA again, if this node's copy has gone.
        facts = ascii((CACHE_FORMAT, self.fasta.path(), self.fasta.version))
        folder = storage.cache_folder() / f"{hashlib.sha256(facts.encode()).hexdigest()}.cram"
        folder.mkdir(exist_ok=True)
        return folder


@contextmanager
def converted(
    content: Iterable[bytes],
    mode: str,
    reference: Reference | None,
    *,
    reading: Sequence[str] = (),
    writing: Sequence[str] = (),
) -> Iterator[BinaryIO]:
    """A temporary file with `content` in pysam's `mode`. The others are htslib's options.

    Raises ValueError if htslib refuses the content.
    """
    pysam.set_verbosity(0)
    fasta = reference.indexed_path() if reference else None
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as target:
        with storage.naming(tempfile.gettempdir()):
            source.writelines(content)
            source.flush()
        try:
            with (
                _open(source, "r", reading, reference_filename=fasta, check_sq=False) as records,
                _open(target, mode, writing, reference_filename=fasta, template=records) as out,
            ):
                for record in records.fetch(until_eof=True):
                    out.write(record)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise ValueError(error) from error
        yield target


def _open(file: BinaryIO, mode: str, options: Sequence[str], **more: Any) -> pysam.AlignmentFile:
    encoded: Any = [option.encode(errors="surrogateescape") for option in options]
    return pysam.AlignmentFile(
        f"/dev/fd/{file.fileno()}", cast(Any, mode), format_options=encoded, **more
    )


def _link_and_index(fasta: str, link: Path) -> None:
    pysam.set_verbosity(0)
    for stale in link.parent.glob(f"{link.name}*"):
        stale.unlink()
    link.symlink_to(fasta)
    try:
        pysam.FastaFile(str(link)).close()
    except (OSError, ValueError):
        # htslib can't index plain gzip, or lines of uneven length.
        link.unlink()
        with storage.naming(str(link)), link.open("xb") as copy:
            for contig in read_fasta(fasta):
                copy.writelines([f">{contig.name}\n".encode(), contig.bases.data, b"\n"])
        pysam.FastaFile(str(link)).close()
