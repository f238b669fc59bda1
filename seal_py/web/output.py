"""A job's parts, read as one text."""

from collections.abc import Iterator
from pathlib import Path

from seal_py.core import storage
from seal_py.script.parts import data_files

# A page has the lines that start in this many bytes, so any page is found at once.
PAGE_BYTES = 4 << 10
READ_BYTES = 1 << 20


class Output:
    def __init__(self, folder: Path) -> None:
        paths = [str(folder / name) for name in data_files(str(folder))]
        self._sizes = {path: storage.size(path) for path in paths}
        self.size = sum(self._sizes.values())
        self.pages = max(-(-self.size // PAGE_BYTES), 1)

    def chunks(self) -> Iterator[bytes]:
        return (self._read(at, at + READ_BYTES) for at in range(0, self.size, READ_BYTES))

    def text(self) -> str:
        return self._read(0, self.size).decode(errors="replace")

    def page(self, number: int) -> list[str]:
        """Counted from 1. A line that runs on past the next page is cut short."""
        start = (number - 1) * PAGE_BYTES
        text = (b"" if start else b"\n") + self._read(start - 1, start + 2 * PAGE_BYTES)
        first = text.find(b"\n", 0, PAGE_BYTES) + 1
        if not first:
            return []
        last = text.find(b"\n", PAGE_BYTES)
        text = text[first : last + 1 or None]
        if text and not text.endswith(b"\n"):
            text += " …\n".encode()
        return text.decode(errors="replace").split("\n")[:-1]

    def _read(self, start: int, end: int) -> bytes:
        pieces = []
        for path, size in self._sizes.items():
            if start < size and end > 0:
                pieces.append(storage.read_range(path, max(start, 0), min(end, size)))
            start, end = start - size, end - size
        return b"".join(pieces)
