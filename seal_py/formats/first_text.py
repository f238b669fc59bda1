"""The text at the start of a file, from which to judge the whole."""

import io
from contextlib import suppress

from seal_py.core import storage
from seal_py.core.fast_zlib import gzip, zlib
from seal_py.formats.text_stream import GZIP_MAGIC, TextStream, is_compressed

# Bytes of a file. They hold a few thousand reads, and take one request.
HEAD_BYTES = 256 << 10
# Bytes of text. A `TextStream` has read up to a block further than its text, as of bzip2's 900 KB.
STREAMED_BYTES = 8 << 20
PIECE_BYTES = 64 << 10


def first_text(url: str) -> tuple[bytes, int]:
    """Text that may end within a line, and how many of the file's bytes hold it."""
    head = storage.read_range(url, 0, HEAD_BYTES)
    if not is_compressed(head):
        return head, len(head)
    if head.startswith(GZIP_MAGIC) and len(head) == HEAD_BYTES and (text := _inflated(head)):
        return text, len(head)
    # For a remote file this fetches tens of megabytes. It also words any damage.
    stream, pieces = TextStream(url, PIECE_BYTES), bytearray()
    for piece in stream:
        pieces += piece.data
        if len(pieces) >= STREAMED_BYTES:
            break
    return bytes(pieces), stream.position


def _inflated(head: bytes) -> bytes | None:
    """All the text in the start of a gzip file, unless it is damaged or swells past belief."""
    text = bytearray()
    try:
        with suppress(EOFError), gzip.open(io.BytesIO(head)) as file:
            while len(text) < STREAMED_BYTES and (piece := file.read1(PIECE_BYTES)):
                text += piece
    except (OSError, zlib.error):
        return None
    return bytes(text) if len(text) < STREAMED_BYTES else None
