"""What a task and its Python child say to each other: pickles, each after its length."""

import pickle
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

LENGTH_BYTES = 8
# Bytes of pairs in one message: enough to hide its cost, and no burden on memory.
MESSAGE_BYTES = 1 << 19


class Order(NamedTuple):
    """The first message to a child. Its input follows."""

    role: str
    """`describe`, `map`, `map-only` or `reduce`."""
    script: str
    shown_folder: str
    """The script's folder as the user named it, for tracebacks."""
    map_fn: str
    reduce_fn: str | None
    combine_fn: str | None
    separators: tuple[str, str]
    """The text after a key in the output, and after its value."""
    settings: dict[str, str]
    partitions: int = 1
    held_bytes: int = 0
    input_kind: str = ""
    offset: int = 0


class Description(NamedTuple):
    has_reducer: bool
    has_partitioner: bool


class Pairs(NamedTuple):
    """Encoded keys, and a run of values for each."""

    keys: list[bytes]
    runs: list[bytes]


class Done(NamedTuple):
    counters: dict[str, int]
    status: str


class Failed(NamedTuple):
    function: str
    record: int | None
    """The record's number in the split, if the mapper failed."""
    subject: str
    traceback: str


def pack(message: object) -> bytes:
    content = pickle.dumps(message, 5)
    return len(content).to_bytes(LENGTH_BYTES) + content


def read(file: BinaryIO) -> Any:
    """The next message, and not a byte more; or None at the end."""
    size = int.from_bytes(file.read(LENGTH_BYTES))
    content = bytearray()
    while len(content) < size and (more := file.read(size - len(content))):
        content += more
    return pickle.loads(content) if size else None


def unpack(chunks: Iterable[bytes]) -> Iterator[Any]:
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        while len(pending) >= (end := LENGTH_BYTES + int.from_bytes(pending[:LENGTH_BYTES])):
            message = pickle.loads(pending[LENGTH_BYTES:end])
            del pending[:end]
            yield message
