"""How a task's memory is shared out."""

from dataclasses import dataclass


def _between(least: int, value: int, most: int) -> int:
    return max(least, min(value, most))


@dataclass(frozen=True)
class Budget:
    """Sizes in bytes, all from the memory of one task."""

    memory: int
    aside: int = 0
    """What the plan has taken for itself. Splits ignore it, so that they stay as they were."""
    threads: int = 64
    """The tasks that share one GIL."""

    @property
    def split_bytes(self) -> int:
        """Uncompressed input for one map task: its input, its output and a copy fit at once.

        A power of two, so that a small change in free memory doesn't stop a run from resuming.
        """
        return 1 << _between(1 << 16, (self.memory + self.aside) // 4, 32 << 20).bit_length() - 1

    @property
    def held_bytes(self) -> int:
        """The input that one split holds, where a job makes few and large ones. Twice that fits."""
        return min(self.memory // 6, 256 << 20)

    @property
    def sort_bytes(self) -> int:
        """Records that a map task holds before it spills them."""
        return min(self.memory // 2, 1 << 30)

    @property
    def block_bytes(self) -> int:
        """A spill's block: small enough for the L2 cache, and to merge a genome's spills once."""
        return _between(8 << 10, self.memory // 2048, 96 << 10)

    @property
    def batch_bytes(self) -> int:
        """What compiled code gets at a time. Python's step between two takes some 0.2 ms.

        A few threads gain from batches that stay in the L3 cache, and many from fewer steps.
        """
        return _between(32 << 10, self.memory // 32, min(max(self.threads * 3, 4), 24) << 20)

    @property
    def fan_in(self) -> int:
        """Spills in one merge. Each has a block in memory, compressed and not."""
        return _between(16, self.memory // (4 * self.block_bytes), 4096)

    def read_bytes(self, spills: int) -> int:
        """What a merge of so many spills reads at once from each. It reads a block at least."""
        return min(self.memory // (8 * spills), 8 << 20)
