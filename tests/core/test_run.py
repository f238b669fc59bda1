import errno
import resource
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from seal_py.core import storage, work_folder
from seal_py.core.errors import InputError, SealError, UsageError
from seal_py.core.job import Job
from seal_py.core.journal import MAX_LOSSES
from seal_py.core.options import JobOptions, parse_size
from seal_py.core.partition import BalancedRanges, HashPartitions
from seal_py.core.run import Run
from seal_py.core.shuffle import Shuffle
from seal_py.core.task import MAIN
from tests.core.jobs import (
    batch_of,
    emit_random_pairs,
    pairs_in,
    random_pairs,
    sort_into,
    sorted_lines,
    write_lines,
)

TINY = 1 << 20


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.txt"


def run_job(out, job, **flags):
    run = Run("test", JobOptions(**{"threads": 2, **flags}), inputs=[], output=str(out))
    return run.perform(lambda run: run.job(job))


def collect(batches, task):
    return pairs_in(batches)


def fail_at(split, error):
    def mapper(seed, task):
        if seed == split:
            raise error
        emit_random_pairs(seed, task)

    return mapper


@pytest.mark.parametrize("flags", [{"threads": 1}, {"threads": 3}, {"memory": TINY}])
def test_output_is_a_stable_sort_whatever_the_resources(out, flags):
    run = sort_into(out, range(80), **flags)
    assert out.read_bytes() == sorted_lines(range(80))
    assert run.counters == {"splits": 80}
    assert list(out.parent.iterdir()) == [out]


def test_no_input_gives_an_empty_output(out):
    sort_into(out, [])
    assert out.read_bytes() == b""


def test_a_task_that_outgrows_its_memory_still_sorts(out):
    def emit_much(_, task):
        for seed in range(600):
            task.emit(batch_of(random_pairs(seed)))

    sort_into(out, [0], emit_much, memory=TINY)
    assert out.read_bytes() == sorted_lines(range(600))


def test_5000_spills_merge_with_256_open_files(out):
    def emit_three(seed, task):
        task.emit(batch_of(random_pairs(seed, 3)))

    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        stage = run_job(out, Job("sort", range(5000), emit_three, collect))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    pairs = [pair for seed in range(5000) for pair in random_pairs(seed, 3)]
    assert [pair for part in stage.values for pair in part] == sorted(pairs, key=lambda p: p[0])


@pytest.mark.parametrize(
    ("partition", "group_bytes"),
    [(HashPartitions(5), None), (BalancedRanges(count=5), None), (BalancedRanges(1, 5), 1)],
)
def test_a_group_goes_to_one_reducer(out, partition, group_bytes):
    job = Job("group", range(20), emit_random_pairs, collect, partition)
    parts = run_job(out, job, memory=TINY).values
    groups = [{key[:group_bytes] for key, _ in part} for part in parts]
    assert len(parts) == 5
    assert sum(map(bool, groups)) > 2
    assert sum(map(len, groups)) == len(set().union(*groups))
    assert sorted(pair for part in parts for pair in part) == sorted(
        pair for seed in range(20) for pair in random_pairs(seed)
    )


def test_a_group_larger_than_memory_streams(out):
    def emit_one_key(_, task):
        task.emit(batch_of([(b"key", b"x" * 1000)] * 300))

    def measure(batches, task):
        return [batch.nbytes for batch in batches]

    parts = run_job(out, Job("pile", range(30), emit_one_key, measure), memory=TINY).values
    (sizes,) = filter(None, parts)
    assert sum(sizes) > 8 * TINY
    assert max(sizes) < TINY // 8


def test_a_combiner_shrinks_the_shuffle_and_keeps_the_sums(out):
    def add_up(batch):
        sums = Counter()
        for key, value in pairs_in([batch]):
            sums[key] += int(value)
        return batch_of([(key, b"%d" % total) for key, total in sums.items()])

    def emit_ones(_, task):
        task.emit(batch_of([(b"b", b"1"), (b"a", b"1"), (b"b", b"1")]))

    job = Job("count", range(2), emit_ones, collect, HashPartitions(1), add_up)
    assert run_job(out, job).values == [[(b"a", b"1")] * 2 + [(b"b", b"2")] * 2]


def test_tallies_of_different_shapes_add_up(out):
    def tally(size, task):
        task.tally("seen", np.ones((size, 3 - size), np.int64))

    run = Run("test", JobOptions(), inputs=[], output=str(out))
    stage = run.perform(lambda run: run.map("tally", [1, 2], tally))
    assert stage.tallies["seen"].tolist() == [[2, 1], [1, 0]]


def test_a_failed_attempt_is_retried_and_not_counted(out):
    failed = set()

    def flaky(seed, task):
        emit_random_pairs(seed, task)
        if seed not in failed:
            failed.add(seed)
            raise OSError(errno.EIO, "a passing fault")

    assert sort_into(out, range(6), flaky).counters == {"splits": 6}
    assert out.read_bytes() == sorted_lines(range(6))


def test_a_task_that_keeps_failing_names_its_error_and_split(out):
    with pytest.raises(SealError, match=r"Task 4 of stage sort-map \(4\) .*KeyError: 'broken'"):
        sort_into(out, range(6), fail_at(4, KeyError("broken")))
    assert not out.exists()


def test_bad_input_is_not_retried_and_leaves_nothing(out):
    calls = []

    def refuse(seed, task):
        calls.append(seed)
        raise InputError("line 3 is wrong")

    with pytest.raises(InputError, match="line 3"):
        sort_into(out, [0], refuse)
    assert calls == [0]
    assert list(out.parent.iterdir()) == []


@pytest.mark.parametrize(("settings", "resumed"), [("same", 7), ("changed", 0)])
def test_only_the_same_command_resumes(out, settings, resumed):
    with pytest.raises(SealError):
        sort_into(out, range(9), fail_at(7, RuntimeError()), settings="same", threads=1)
    run = sort_into(out, range(9), settings=settings)
    assert run.stages[0].resumed_tasks == resumed
    assert run.counters == {"splits": 9}
    assert out.read_bytes() == sorted_lines(range(9))


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("damage", [flip_a_byte, Path.unlink])
@pytest.mark.parametrize("folder", ["files/sort-map-merge-main", "files/sort-reduce", "journal/*"])
def test_damaged_work_is_made_again(out, damage, folder):
    def fail_late(batches, task):
        if task.index == 3:
            raise RuntimeError
        return write_lines(batches, task)

    with pytest.raises(SealError):
        sort_into(out, range(120), reducer=fail_late, memory=TINY, threads=1)
    victims = sorted(out.parent.glob(f"out.txt.seal-work/{folder}/*"))
    for path in victims[1::5]:
        damage(path)
    run = sort_into(out, range(120), memory=TINY)
    assert len(victims) > 1
    assert out.read_bytes() == sorted_lines(range(120))
    assert run.counters == {"splits": 120}


def test_freed_files_are_made_again_once_and_only_for_tasks_that_need_them(out):
    written, damaged, count = [], [], 2 * MAX_LOSSES

    def write_number(number, task):
        written.append(number)
        with task.create() as file:
            file.write(b"%d" % number)
        return file.file

    def emit_seed(file, task):
        assert file.read() == (b"1" if task.index else b"0")
        emit_random_pairs(task.index, task)

    def plan(run):
        first, rest = run.map("numbers", range(2), write_number).values
        mapped = run.map("pairs", [first] + [rest] * count, emit_seed, {MAIN: Shuffle()})
        run.free("numbers")
        if not damaged:
            assert not any(Path(file.url).exists() for file in (first, rest))
            damaged.extend(flip_a_byte(Path(s.url)) for s in mapped.shuffled[MAIN].spills[1:])
        run.outputs.append(
            str(out), *run.reduce("lines", mapped.shuffled[MAIN], write_lines).values
        )

    Run("test", JobOptions(threads=1), inputs=[], output=str(out)).perform(plan)
    assert out.read_bytes() == sorted_lines(range(count + 1))
    assert written == [0, 1, 1]


def test_an_input_that_grows_during_the_run_is_refused_but_a_touched_one_is_not(out, tmp_path):
    source = tmp_path / "reads.txt"
    source.write_text("one\n")

    def copy_and(change):
        def plan(run):
            run.outputs.append(str(out), source.read_bytes())
            change()

        Run("test", JobOptions(), inputs=[str(source)], output=str(out)).perform(plan)

    with pytest.raises(InputError, match=r"reads\.txt changed while"):
        copy_and(lambda: source.write_text("one\ntwo\n"))
    assert not out.exists()
    copy_and(source.touch)
    assert out.read_text() == "one\ntwo\n"


def test_other_files_in_the_work_dir_are_left_alone(out, tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "journal").write_text("mine")
    sort_into(out, range(3), work_dir=tmp_path / "work")
    assert [path.name for path in (tmp_path / "work").iterdir()] == ["journal"]


def test_two_runs_cannot_write_one_output(out):
    def start_another(seed, task):
        sort_into(out, [1])

    with pytest.raises(SealError, match="Another run"):
        sort_into(out, [0], start_another)


def test_an_input_is_never_overwritten_even_through_a_link(out, tmp_path):
    out.write_text("precious")
    (tmp_path / "link").symlink_to(out)
    with pytest.raises(UsageError, match="would overwrite"):
        Run("test", JobOptions(), inputs=[str(out)], output=str(tmp_path / "link"))


@pytest.mark.parametrize(
    ("text", "size"), [("2G", 2 << 30), ("512m", 512 << 20), ("1.5 GiB", 3 << 29), ("64kb", 65536)]
)
def test_sizes_are_read_as_people_write_them(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("remote", [False, True])
def test_the_second_run_is_refused_whatever_its_work_dir_and_storage(out, tmp_path, remote):
    url = f"memory://{tmp_path.name}/out.txt" if remote else str(out)

    def start_another(seed, task):
        with pytest.raises(SealError, match="Another run"):
            sort_into(url, [1], work_dir=tmp_path / "other")
        emit_random_pairs(seed, task)

    sort_into(url, [0], start_another)
    assert storage.read_bytes(url) == sorted_lines([0])


def test_a_run_never_takes_up_the_journal_of_another(out, tmp_path):
    journal = tmp_path / "out.txt.seal-work/journal"
    with pytest.raises(SealError):
        sort_into(out, [5, 6, 7], fail_at(7, RuntimeError()), settings="theirs", threads=1)
    shutil.copytree(journal.parent, tmp_path / "theirs", ignore=lambda *_: ["identity"])
    with pytest.raises(SealError):
        sort_into(out, range(3), fail_at(0, RuntimeError()), settings="ours", threads=1)
    shutil.copytree(tmp_path / "theirs", journal.parent, dirs_exist_ok=True)
    sort_into(out, range(3), settings="ours")
    assert out.read_bytes() == sorted_lines(range(3))


def test_work_that_cannot_be_removed_does_not_fail_a_run_that_has_published(out, monkeypatch):
    def refuse(path):
        raise OSError(errno.ENOTEMPTY, "Directory not empty", path)

    monkeypatch.setattr(shutil, "rmtree", refuse)
    monkeypatch.setattr(work_folder, "TIDYING_PAUSES", [0])
    for seeds in ([0, 1], [2, 3]):
        sort_into(out, seeds)
        assert out.read_bytes() == sorted_lines(seeds)


@pytest.mark.parametrize(("aside", "left", "least"), [(1, 96, None), (40, 76, None), (300, 1, 364)])
def test_what_a_plan_holds_comes_out_of_the_cap_or_is_told(out, aside, left, least):
    def plan(run):
        before = run.budget.split_bytes
        run.set_aside(aside << 20, "many contigs")
        assert (run.budget.memory >> 20, run.budget.split_bytes) == (left, before)
        return run.notes

    notes = Run("test", JobOptions(2, 256 << 20), inputs=[], output=str(out)).perform(plan)
    told = f"With many contigs, this job needs about {least} MB at the least, "
    assert [note[: len(told)] for note in notes] == ([told] if least else [])


def test_a_scope_lets_a_plan_run_the_same_stages_twice(out):
    def sort(run, seeds):
        shared = run.share_bytes("seeds", repr(run.remember("seeds", lambda: seeds)).encode())
        return shared, run.job(Job("sort", seeds, emit_random_pairs, write_lines)).values

    def plan(run):
        first, parts = sort(run, [1, 2])
        with run.scope("again"):
            second, more = sort(run, [3])
            run.free("sort-map")
        run.outputs.append(str(out), *parts, *more)
        return run, [Path(each.path()).read_text() for each in (first, second)]

    run, shared = Run("twice", JobOptions(1), inputs=[], output=str(out)).perform(plan)
    assert out.read_bytes() == sorted_lines([1, 2]) + sorted_lines([3])
    assert shared == ["[1, 2]", "[3]"]
    assert [stage.name for stage in run.stages][1:3] == ["sort-reduce", "again.sort-map"]
    assert run.counters == {"splits": 2, "again.splits": 1}


def test_groups_hold_each_spill_once_and_stay_when_a_run_resumes_on_other_threads(out):
    seen = []

    def plan(run):
        records = run.map("emit", range(40), emit_random_pairs, {MAIN: Shuffle()}).shuffled[MAIN]
        seen.append([[each.url for each in group.slices] for group in run.groups("g", records)])
        assert [url for group in seen[-1] for url in group] == [s.url for s in records.spills]
        raise KeyboardInterrupt

    for threads in (2, 5):
        with pytest.raises(KeyboardInterrupt):
            Run("test", JobOptions(threads), inputs=[], output=str(out)).perform(plan)
    assert len(seen[0]) == 8
    assert seen[1] == seen[0]
