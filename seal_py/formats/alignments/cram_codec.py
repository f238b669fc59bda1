"""Between BAM records and CRAM containers, through htslib."""

import errno
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import pysam

from seal_py.core import storage
from seal_py.formats.alignments._htslib import HtsFile, copy_records


@contextmanager
def converted(
    content: Iterable[bytes],
    mode: str,
    fasta: str | None,
    *,
    reading: Sequence[str] = (),
    writing: Sequence[str] = (),
) -> Iterator[BinaryIO]:
    """A temporary file with `content` in htslib's `mode`. The others are its options.

    Raises ValueError if htslib refuses the content.
    """
    pysam.set_verbosity(0)
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as target:
        with storage.naming(tempfile.gettempdir()):
            source.writelines(content)
            source.flush()
            try:
                copy_records(
                    HtsFile(f"/dev/fd/{source.fileno()}", "r", reading, fasta),
                    HtsFile(f"/dev/fd/{target.fileno()}", mode, writing, fasta),
                )
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                    raise
                raise ValueError(error.strerror) from error
        yield target
