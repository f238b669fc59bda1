"""Which disks should hold a block: as many as it has copies, on two racks where there are two."""

import random
from collections.abc import Collection, Iterable, Sequence

from seal_py.store.members import Member
from seal_py.store.namespace import Block


def spread(holders: Iterable[Member]) -> tuple[int, int]:
    """The racks and hosts that hold copies. A third rack would only cost traffic."""
    holders = list(holders)
    return min(len({each.rack for each in holders}), 2), len({each.host for each in holders})


def has_room(member: Member, size: int) -> bool:
    return member.free_bytes >= 2 * size


def next_holder(
    block: Block, holders: Sequence[Member], others: Collection[Member]
) -> Member | None:
    """The one of `others` that should get a copy, if the block needs another."""
    others = [each for each in others if has_room(each, block.size)]
    if not others:
        return None
    best = max(spread([*holders, each]) for each in others)
    if len(holders) >= block.copies and (block.copies == 1 or best[0] == spread(holders)[0]):
        return None
    others = [each for each in others if spread([*holders, each]) == best]
    return min(others, key=lambda each: _draw(block, each) / (each.free_bytes + 1))


def _draw(block: Block, member: Member) -> float:
    """Rendezvous hashing: a waiting time that looks random, but follows from the affinity."""
    return random.Random(f"{block.affinity} {member.id}").expovariate(1)


def spare_holder(holders: Sequence[Member]) -> Member:
    """The one that would be missed least."""
    return max(
        holders,
        key=lambda spare: (spread(set(holders) - {spare}), -spare.free_bytes),
    )


def nearest_first(holders: Iterable[Member], reader: Member | None) -> list[Member]:
    """Equally near ones are shuffled, to share the load."""
    return sorted(holders, key=lambda holder: (distance(holder, reader), random.random()))


def distance(holder: Member, reader: Member | None) -> int:
    """0 for the reader's own disk, 1 for its node, 2 for its rack and 3 for the rest."""
    if reader is None:
        return 3
    same_rack = bool(holder.rack) and holder.rack == reader.rack
    return [holder.id == reader.id, holder.host == reader.host, same_rack, True].index(True)
