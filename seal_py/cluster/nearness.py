"""Which workers are near the bytes that a task reads."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice

from seal_py.core import storage
from seal_py.core.split import Extent
from seal_py.store.members import Member

# A worker is as near as the nearest if it holds this share of what that one does of the input.
NEAR_SHARE = 0.95


class Nearness:
    """Finds the workers near a task's input. It caches the store's answers, so use one a stage."""

    def __init__(self) -> None:
        self._blocks: dict[str, list[tuple[int, int, list[str]]]] = {}

    def workers(self, extents: Sequence[Extent], members: Mapping[str, Member]) -> set[str]:
        """The addresses of the workers on the nodes that have the most of the bytes."""
        held = {name: size for name, size in self._holdings(extents).items() if name in members}
        enough = NEAR_SHARE * max(held.values(), default=0)
        hosts = {members[name].host for name, size in held.items() if size >= enough > 0}
        return {each.address for each in members.values() if each.host in hosts}

    def _holdings(self, extents: Sequence[Extent]) -> Counter[str]:
        """How many of the bytes each worker has."""
        stored = {url for url, _, _ in extents if url.startswith(storage.STORE_SCHEME)}
        if new := [url for url in stored if url not in self._blocks]:
            self._blocks.update(zip(new, storage.remote(new[0])[0].holders(new), strict=True))
        held: Counter[str] = Counter()
        for url, start, end in extents:
            if url.startswith(storage.WORK_SCHEME):
                held[url.removeprefix(storage.WORK_SCHEME).partition("/")[0]] += end - start
            blocks = self._blocks.get(url, [])
            first = bisect_right(blocks, start, key=lambda block: block[1])
            for low, high, holders in islice(blocks, first, None):
                if low >= end:
                    break
                for holder in holders:
                    held[holder] += min(end, high) - max(start, low)
        return held
