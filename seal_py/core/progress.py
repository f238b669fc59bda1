"""How a run tells of its progress."""

from collections.abc import Mapping


class Progress:
    """Hears nothing. Subclass it to show progress; only the thread that runs the job calls it."""

    def start(self, stage: str) -> None:
        """A stage begins."""

    def advance(self, tasks: int, share: float | None, counters: Mapping[str, int]) -> None:
        """`tasks` of the stage are done. `share` runs from 0 to 1, and is None for a pipe."""

    def detail(self, text: str) -> None:
        """What the stage is doing, beyond its counters. It shows from the next `advance` on."""

    def finish(self) -> None:
        """The stage has ended, well or badly."""

    def note(self, message: str) -> None:
        """Something that the user should know, though the job goes on."""
