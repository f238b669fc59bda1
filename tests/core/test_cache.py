import errno
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import pytest

from seal_py.core import cache as cache_module
from seal_py.core import storage
from seal_py.core.cache import DAY_SECONDS, Cache, CacheError
from seal_py.core.errors import InputError


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache", kept_days=30)


def writing(text):
    return lambda path: path.write_text(text)


def age(cache, days):
    for path in cache.folder.iterdir():
        then = path.stat().st_mtime - days * DAY_SECONDS
        os.utime(path, (then, then))


def test_an_entry_is_made_again_only_when_a_source_or_a_fact_changes(cache, tmp_path):
    (source := tmp_path / "source").write_text("one")

    def got(facts, text):
        return Path(cache.get("copy", facts, [str(source)], writing(text))).read_text()

    assert cache.find("copy", 1, [str(source)]) is None
    assert [got(1, "a"), got(1, "b"), got(2, "c")] == ["a", "a", "c"]
    assert Path(cache.find("copy", 1, [str(source)])).read_text() == "a"
    source.write_text("two")
    assert got(1, "d") == "d"
    source.unlink()
    with pytest.raises(InputError, match="source does not exist"):
        got(1, "e")


def test_jobs_that_start_together_make_an_entry_once(cache):
    made = []

    def make(path):
        made.append(path)
        time.sleep(0.05)
        path.write_text("whole")

    with ThreadPoolExecutor(4) as pool:
        paths = set(pool.map(lambda _: cache.get("x", 1, [], make), range(4)))
    assert len(made) == len(paths) == 1


def test_two_makers_that_no_lock_parts_leave_one_whole_entry(cache, monkeypatch):
    monkeypatch.setattr(cache_module, "locked", nullcontext)
    both = threading.Barrier(2)

    def make(path):
        with path.open("a", buffering=1) as file:
            file.write("first\n")
            both.wait(30)
            file.write("second\n")

    with ThreadPoolExecutor(2) as pool:
        [path] = set(pool.map(lambda _: cache.get("x", 1, [], make), range(2)))
    assert Path(path).read_text() == "first\nsecond\n"
    assert not list(cache.folder.glob("*.partial"))


def test_a_full_disk_leaves_nothing_and_names_the_cache(cache):
    def make(path):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(CacheError, match=r"No space left on device.*SEAL_CACHE"):
        cache.get("x", 1, [], make)
    assert not list(cache.folder.iterdir())


def test_only_entries_that_nobody_uses_are_evicted(cache):
    def make_folder(path):
        path.mkdir()
        (path / "inside").write_text("old")

    used, unused = cache.get("x", 1, [], writing("old")), cache.get("x", 2, [], make_folder)
    age(cache, 20)
    before = storage.fingerprint(used)
    cache.get("x", 1, [], writing("new"))
    assert storage.fingerprint(used) == before
    age(cache, 20)
    cache.get("x", 3, [], writing("new"))
    assert Path(used).read_text() == "old"
    assert not Path(unused).exists()


def test_what_is_made_from_a_pipe_is_kept_once_for_each_content(cache, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    first, again, other = (cache.get("x", 1, [str(pipe)], writing(text)) for text in "aab")
    assert first == again != other
    assert Path(other).read_text() == "b"


@pytest.mark.parametrize("size", [10, 3 << 20])
def test_a_link_or_a_copy_finds_the_entry_but_one_changed_byte_does_not(cache, tmp_path, size):
    paths = [tmp_path / name / "source" for name in ("first", "link", "copy", "edited")]
    for path in paths:
        path.parent.mkdir()
    first, link, copy, edited = paths
    link.symlink_to(first)
    for path in first, copy:
        path.write_bytes(bytes(size))
    edited.write_bytes(bytes(size // 100) + b"x" + bytes(size - size // 100 - 1))  # Not sampled.
    os.utime(copy, (0, 0))
    os.utime(edited, ns=(0, first.stat().st_mtime_ns))
    entries = [cache.get("x", 1, [str(path)], writing(path.parent.name)) for path in paths]
    assert [Path(entry).read_text() for entry in entries] == ["first", "first", "first", "edited"]


def test_past_its_size_the_cache_drops_the_least_used_but_not_todays(tmp_path):
    cache = Cache(tmp_path / "cache", kept_days=30, most_bytes=25_000)

    def kept():
        return [name for name in "abcde" if cache.find("x", name)]

    for name in "ab":
        cache.get("x", name, [], writing(name * 10_000))
        age(cache, 2)
    cache.get("x", "a", [], writing(""))
    age(cache, 2)
    cache.get("x", "c", [], writing("c" * 10_000))
    assert kept() == ["a", "c"]
    for name in "de":
        cache.get("x", name, [], writing(name * 10_000))
    assert kept() == ["c", "d", "e"]
