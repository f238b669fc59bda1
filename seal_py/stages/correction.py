"""What a caller may put in front of itself, without importing the tool that it comes from."""

from typing import Any, Protocol

from seal_py.formats.alignments.header import Header
from seal_py.stages.steps import Step


class Correction(Protocol):
    """A step that changes the reads before they are called, by what one file says."""

    @property
    def url(self) -> str: ...

    def step(self, header: Header, source: str) -> Step[Any]: ...
