"""A split for what can only be read in order."""

from dataclasses import dataclass

from seal_py.core import storage
from seal_py.core.split import Extent, Split


@dataclass(frozen=True)
class WholeFile(Split):
    """All of a file or a pipe."""

    url: str

    def extent(self) -> Extent:
        return Extent(self.url, 0, 0 if storage.is_stream(self.url) else storage.size(self.url))

    def __str__(self) -> str:
        return self.url
