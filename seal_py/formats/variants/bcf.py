"""From VCF to BCF, through htslib."""

import struct
import tempfile
from typing import Any, cast

import numpy as np
import pysam

from seal_py.core import storage
from seal_py.core.batch import Column

# The magic and the size of the header's text.
_START = struct.Struct("<5sI")
# The sizes of a record's two parts.
_SIZES = struct.Struct("<II")


def to_bcf(header: bytes, lines: bytes) -> tuple[bytes, Column]:
    """The header and the records, not compressed."""
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as target:
        with storage.naming(tempfile.gettempdir()):
            source.write(header + lines)
            source.flush()
            with (
                pysam.VariantFile(f"/dev/fd/{source.fileno()}") as records,
                pysam.VariantFile(
                    f"/dev/fd/{target.fileno()}", cast(Any, "wbu"), header=records.header
                ) as out,
            ):
                for record in records:
                    out.write(record)
        content = target.read()
    start = _START.size + _START.unpack_from(content)[1]
    bounds = [start]
    while bounds[-1] < len(content):
        bounds.append(bounds[-1] + _SIZES.size + sum(_SIZES.unpack_from(content, bounds[-1])))
    records_alone = Column(np.frombuffer(content, np.uint8, offset=start), np.array(bounds) - start)
    return content[:start], records_alone
