"""The store's names, as the sum of numbered changes.

Changes may be applied in any order and any number of times, with the same result: the highest
generation wins, and a removal is remembered. So any logs of one store can be merged.
"""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from sortedcontainers import SortedDict


class Block(NamedTuple):
    id: str
    size: int
    copies: int
    affinity: int
    """Blocks that have the same go to the same disks."""


class File(NamedTuple):
    """A manifest."""

    blocks: tuple[Block, ...]
    written: float

    @property
    def size(self) -> int:
        return sum(block.size for block in self.blocks)


@dataclass(frozen=True)
class Change:
    """A change to the names, which happens whole or not at all."""

    generation: int
    files: dict[str, File] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)
    """Paths to remove, each with whatever is older below it."""
    disks: dict[str, str] | None = None
    """The disks that take changes from now on, each with a description."""
    store: str = ""
    """Whose change it is. Merged into another store, a removal would take that one's files."""


class Namespace:
    def __init__(self) -> None:
        self._files: SortedDict[str, tuple[int, File]] = SortedDict()
        self._removals: dict[str, int] = {}
        self._disks_generation = 0
        self.disks: dict[str, str] = {}
        self.store = ""
        self.generation = 0
        self.uses: Counter[Block] = Counter()

    def next_generation(self) -> int:
        """A new change's number. It follows the clock, so as to outrank changes not yet seen."""
        return max(self.generation + 1, time.time_ns())

    def file(self, path: str) -> File | None:
        return self._files[path][1] if path in self._files else None

    def under(self, path: str) -> Iterator[tuple[str, File]]:
        """The file at `path`, or those below it, in order."""
        if path in self._files:
            yield path, self._files[path][1]
        # "0" is the character after "/".
        for name in self._files.irange(*(f"{path}/", f"{path}0") if path else (), inclusive=(1, 0)):
            yield name, self._files[name][1]

    def apply(self, change: Change) -> tuple[bool, set[Block]]:
        """Whether it was news, and the blocks whose need it may have changed."""
        generation = change.generation
        self.generation = max(self.generation, generation)
        self.store = self.store or change.store
        news = False
        touched = {block for file in change.files.values() for block in file.blocks}
        if change.disks is not None and generation > self._disks_generation:
            self.disks, self._disks_generation, news = change.disks, generation, True
        for path in change.removed:
            if generation > self._removed_at(path):
                self._removals[path], news = generation, True
                for name, _ in list(self.under(path)):
                    if self._files[name][0] < generation:
                        touched.update(self._drop(name))
        for path, file in change.files.items():
            standing = self._files.get(path, (0,))[0]
            if generation > standing and generation >= self._removed_at(path):
                touched.update(self._drop(path))
                self._files[path], news = (generation, file), True
                self.uses.update(file.blocks)
        return news, touched

    def snapshot(self) -> list[Change]:
        """The fewest changes that add up to this."""
        self._removals = {
            path: generation
            for path, generation in self._removals.items()
            if generation == self._removed_at(path)
        }
        change = partial(Change, store=self.store)
        return [
            change(self._disks_generation, disks=self.disks),
            *(change(generation, removed=[path]) for path, generation in self._removals.items()),
            *(change(generation, {path: file}) for path, (generation, file) in self._files.items()),
        ]

    def _removed_at(self, path: str) -> int:
        return max(self._removals.get(each, 0) for each in (path, *folders_above(path)))

    def _drop(self, path: str) -> tuple[Block, ...]:
        blocks = self._files.pop(path)[1].blocks if path in self._files else ()
        for block in blocks:
            self.uses[block] -= 1
            if not self.uses[block]:
                del self.uses[block]
        return blocks


def folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
