"""The parts of the store that need no cluster."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seal_py.core.errors import SealError
from seal_py.store import placement
from seal_py.store.disk import CHUNK_BYTES, BadCopy, Disk
from seal_py.store.log import Log
from seal_py.store.members import Member
from seal_py.store.namespace import Block, Change, File, Namespace
from tests.cluster.clusters import flip_a_byte

PATHS = st.sampled_from(["a", "a/b", "a/b/c", "a0", "a.b", "b"])


def file(number):
    return File((Block(str(number), 1, 3, 0),), 0.0)


def summed(changes):
    names = Namespace()
    for change in changes:
        names.apply(change)
    return names


@given(st.lists(st.tuples(PATHS, st.booleans()), max_size=12), st.randoms())
def test_changes_add_up_to_the_same_in_any_order(steps, rng):
    expected, changes = {}, []
    for generation, (path, writes) in enumerate(steps, 1):
        if writes:
            expected[path] = file(generation)
            changes.append(Change(generation, {path: file(generation)}))
        else:
            expected = {k: v for k, v in expected.items() if not f"{k}/".startswith(f"{path}/")}
            changes.append(Change(generation, removed=[path]))
    mixed = changes + summed(changes[: len(changes) // 2]).snapshot()
    rng.shuffle(mixed)
    for names in (summed(mixed), summed(summed(changes).snapshot() + changes[:3])):
        assert dict(names.under("")) == expected
        assert set(names.uses) == {each.blocks[0] for each in expected.values()}


def test_a_torn_or_damaged_line_costs_only_its_own_change(tmp_path):
    log, path = Log(tmp_path), tmp_path / "namespace.log"
    changes = [Change(number, {f"é\n{number}": file(number)}, ["gone"]) for number in range(4)]
    log.append_log(changes[:3])
    flip_a_byte(path)
    path.write_bytes(path.read_bytes()[:-5])
    log.append_log(changes[3:])
    assert log.read_log() == [changes[0], changes[3]]


def test_any_damage_to_a_block_is_seen(tmp_path):
    disk, size = Disk(tmp_path), 2 * CHUNK_BYTES + 10
    for name in "ab":
        disk.write_block(name, bytes(size))
    path = tmp_path / "blocks" / "a"
    good = path.read_bytes()
    flipped = (
        good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in (0, size - 1, size + 11)
    )
    for bad in (*flipped, b"", good[:-1], good[1:], path.with_name("b").read_bytes()):
        path.write_bytes(bad)
        with pytest.raises(BadCopy):
            disk.read_block("a", size, 0, size)


def test_a_folder_of_another_format_or_another_owner_is_left_alone(tmp_path):
    (tmp_path / "newer").mkdir()
    (tmp_path / "newer" / "disk.json").write_text(json.dumps({"format": 2, "id": "x"}))
    with pytest.raises(SealError, match="format 2"):
        Disk(tmp_path / "newer")
    (tmp_path / "theirs" / "work" / "thesis").mkdir(parents=True)
    with pytest.raises(SealError, match="not Seal's"):
        Disk(tmp_path / "theirs")


def member(name, host, rack, free=1 << 30):
    return Member(name, name, host, rack, 0, 1, 0, 0, name, True, free)


def test_a_read_takes_the_nearest_copy():
    places = {"own": ("h1", "a"), "node": ("h1", "a"), "rack": ("h2", "a"), "far": ("h3", "b")}
    members = [member(name, *place) for name, place in places.items()]
    assert placement.nearest_first(reversed(members), members[0]) == members
    assert [placement.distance(each, members[0]) for each in members] == [0, 1, 2, 3]


@given(st.integers(0, 1 << 32))
def test_copies_span_racks_and_hosts_and_shun_a_full_disk(affinity):
    others = {member(f"{host}{n}", host, "a") for host in "pq" for n in range(3)}
    others |= {member("r", "r", "b"), member("full", "s", "c", free=10)}
    block, holders = Block("x", 100, 3, affinity), []
    while chosen := placement.next_holder(block, holders, others - set(holders)):
        holders.append(chosen)
    assert sorted(each.host for each in holders) == ["p", "q", "r"]
