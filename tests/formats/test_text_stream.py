"""A compressed file gives the same text from any storage, on any number of threads."""

import gzip
import random

import numpy as np
import pytest

from seal_py.core import storage
from seal_py.core.errors import InputError, SealError
from seal_py.formats import bgzf, text_stream
from seal_py.formats.text_stream import SPARE_BYTES, TextStream, continued

TEXT = bytes(random.Random(1).choices(b"ACGT\n", k=1_500_000))
BLOCKS = bgzf.compress(TEXT)
FILES = {
    "bgzf": (BLOCKS + bgzf.EOF, TEXT),
    "gzip": (gzip.compress(TEXT, 1), TEXT),
    "bgzf then gzip": (BLOCKS + gzip.compress(TEXT, 1), 2 * TEXT),
    "blocks in blocks": (bgzf.compress(small := bgzf.EOF * 20_000, 0) + bgzf.EOF, small),
}


@pytest.fixture(params=["", "memory:/"])
def url(request, tmp_path, monkeypatch):
    monkeypatch.setattr(text_stream, "FETCH_BYTES", 50_000)
    return f"{request.param}{tmp_path}/x.gz"


def text_of(url, threads):
    return b"".join(piece.tobytes() for piece in TextStream(url, 100_000, threads))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("kind", FILES)
def test_the_text_is_whole(url, kind, threads):
    content, text = FILES[kind]
    storage.write_atomically(url, content)
    assert text_of(url, threads) == text


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("kind", ["bgzf", "gzip"])
def test_a_cut_or_damaged_file_is_refused(url, kind, threads):
    content = FILES[kind][0]
    for bad in (content[:300_001], content[:300_000] + bytes(50) + content[300_050:]):
        storage.write_atomically(url, bad)
        with pytest.raises(InputError, match=r"corrupt|partial copy"):
            text_of(url, threads)


@pytest.mark.parametrize("kind", ["bgzf", "gzip"])
def test_a_failed_fetch_is_not_blamed_on_the_file(tmp_path, monkeypatch, kind):
    url, read_range = f"memory:/{tmp_path}/x.gz", storage.read_range

    def failing(url, start, end):
        if start > 200_000:
            raise SealError("The server is gone.")
        return read_range(url, start, end)

    storage.write_atomically(url, FILES[kind][0])
    monkeypatch.setattr(text_stream, "FETCH_BYTES", 50_000)
    monkeypatch.setattr(storage, "read_range", failing)
    with pytest.raises(SealError, match="server is gone"):
        text_of(url, 3)


@pytest.mark.parametrize("size", [1, SPARE_BYTES, SPARE_BYTES + 1])
@pytest.mark.parametrize("kind", ["bgzf", "gzip"])
def test_a_piece_takes_what_the_last_one_left(url, kind, size):
    storage.write_atomically(url, FILES[kind][0])
    for piece in TextStream(url, 400_000):
        own = piece.tobytes()
        assert continued(np.full(size, 7, np.uint8), piece).tobytes() == b"\7" * size + own
