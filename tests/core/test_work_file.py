import errno
import random
import zlib

import pytest

from seal_py.core.work_file import WorkFileWriter


def test_small_and_large_writes_keep_their_order_and_checksum(tmp_path):
    pieces = [random.Random(size).randbytes(size) for size in (5, 700_001, 0, 9, 300_000, 3)]
    with open(tmp_path / "work", "wb") as stream:
        writer = WorkFileWriter(str(tmp_path / "work"), stream)
        for piece in pieces:
            writer.write(piece)
    assert writer.file.read() == b"".join(pieces)
    assert writer.file.crc32 == zlib.crc32(b"".join(pieces))


def test_a_large_write_to_a_full_disk_says_so():
    with open("/dev/full", "wb") as stream, pytest.raises(OSError, match="space") as raised:
        WorkFileWriter("/dev/full", stream).write(bytes(1 << 20))
    assert raised.value.errno == errno.ENOSPC
