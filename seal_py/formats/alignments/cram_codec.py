"""Between BAM records and CRAM containers, through htslib and files that live in memory.

Both directions raise ValueError if htslib refuses the content.
"""

import ctypes
import errno
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
import pysam

from seal_py.core.batch import Bytes, Column
from seal_py.formats.alignments._htslib import HtsFile, RecordWriter

# conda's Python is built for a glibc without it, so it has no os.memfd_create.
_memfd_create = ctypes.CDLL(None, use_errno=True).memfd_create
_CLOSE_ON_EXEC = 1

# htslib tries every codec on an encoder's first containers, at five times their usual cost, so
# those are kept short. If the next were over 16 times as long, it would try them all again.
TRIALS = 2
TRIAL_SIZE, USUAL_SIZE = "bases_per_slice=200000", "bases_per_slice=5000000"
# Records written at a time until the trials are over.
TRIAL_STEP = 500


def decoded(
    cram: Iterable[bytes], fasta: str | None, options: Sequence[str], piece_bytes: int
) -> Iterator[Bytes]:
    """The same header and records as BAM, but not in BGZF blocks."""
    with _in_memory(cram) as source, _in_memory() as target:
        with _refusing():
            writer = RecordWriter(
                HtsFile(source.fileno(), "r", options, fasta),
                HtsFile(target.fileno(), "wbu", (), None),
            )
        has_more = True
        while has_more:
            with _refusing():
                has_more = writer.copy(piece_bytes)
            yield _drain(target)


def encoded(
    bam_start: bytes, batches: Iterable[Column], fasta: str | None, options: Sequence[str]
) -> Iterator[bytes]:
    """Whole containers, some at a time. The last one marks the end."""
    with _in_memory([bam_start]) as source, _in_memory() as target:
        with _refusing():
            file = HtsFile(target.fileno(), "wc", [*options, TRIAL_SIZE], fasta)
            writer = RecordWriter(HtsFile(source.fileno(), "r", (), None), file)
        _drain(target)
        trials = TRIALS
        for records in batches:
            start = 0
            while start < len(records):
                stop = min(start + TRIAL_STEP, len(records)) if trials else len(records)
                with _refusing():
                    writer.write(records.slice(start, stop))
                start, containers = stop, _drain(target).tobytes()
                if trials and containers and not (trials := trials - 1):
                    file.configure([USUAL_SIZE])
                yield containers
        with _refusing():
            writer.close()
        yield _drain(target).tobytes()


def _in_memory(content: Iterable[bytes] = ()) -> BinaryIO:
    if (descriptor := _memfd_create(b"cram", _CLOSE_ON_EXEC)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    file = open(descriptor, "w+b")  # noqa: SIM115
    file.writelines(content)
    file.flush()
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    return file


def _drain(file: BinaryIO) -> Bytes:
    """What htslib has written. It shares the file's offset, so it then writes over that."""
    content = np.empty(os.lseek(file.fileno(), 0, os.SEEK_CUR), np.uint8)
    os.preadv(file.fileno(), [content.data], 0)
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    return content


@contextmanager
def _refusing() -> Iterator[None]:
    pysam.set_verbosity(0)
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EFBIG):
            raise
        raise ValueError(error.strerror) from error
