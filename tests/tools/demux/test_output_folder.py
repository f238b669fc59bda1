"""What a job may replace in its output folder, and what it must leave."""

import json
import shutil

import pytest

from seal_py.core.destinations import LocalFile
from seal_py.core.errors import InputError
from seal_py.tools.demux import job
from seal_py.tools.demux.parts import write_parts
from tests.fuzzing import damaged, fuzz
from tests.tools.demux.runs import contents, places, run_demux, sheet_text, write_run

FASTQ = "a_S1_L001_R1_001.fastq.gz"


@pytest.fixture
def run(tmp_path):
    folder = write_run(tmp_path / "run", "Y2 I4", ["AC AAAA", "AC CCCC"])
    (folder / "SampleSheet.csv").write_text(sheet_text(["a,AAAA"]))
    return folder


def pool(folder, name, bases="ACGT", file="x.fq"):
    folder.mkdir(exist_ok=True)
    (folder / file).write_text(f"@{name} 1:N:0:AAAA\n{bases}\n+\n5555\n")
    return folder


def everything(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def drop_keys(path, *keys):
    record = json.loads(path.read_text())
    for key in ("side_files", "side_crc32", *keys):
        del record[key]
    path.write_text(json.dumps(record))


def as_the_second_release_wrote_it(output):
    drop_keys(output / "Reports/job.json")


def as_a_kill_leaves_it(output):
    (output / "Reports/job.json").unlink()


def as_the_first_release_wrote_it(output):
    drop_keys(output / "Reports/job.json", "pools", "reports", "samples", "lanes")
    for name in (".files.json", "Adapter_Metrics.csv", "Index_Hopping_Counts.csv"):
        (output / "Reports" / name).unlink()


@pytest.mark.parametrize("name", [FASTQ, "Reports/Demultiplex_Stats.csv"])
def test_a_file_that_no_record_lists_is_refused_before_any_work(run, tmp_path, monkeypatch, name):
    (tmp_path / "out/Reports").mkdir(parents=True)
    (tmp_path / "out" / name).write_text("another program's")
    before = everything(tmp_path)
    monkeypatch.setattr(job, "SortClusters", None)
    with pytest.raises(InputError, match=f"{name} would be overwritten, and Seal has no record"):
        run_demux(run)
    assert everything(tmp_path) == before


def test_a_file_that_appears_during_the_job_is_not_overwritten(run, tmp_path, monkeypatch):
    def meanwhile(*given):
        (tmp_path / "out").mkdir()
        (tmp_path / "out" / FASTQ).write_text("mine")
        return write_parts(*given)

    monkeypatch.setattr(job, "write_parts", meanwhile)
    with pytest.raises(InputError, match="would be overwritten"):
        run_demux(run)
    assert everything(tmp_path / "out") == {tmp_path / "out" / FASTQ: b"mine"}


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("name", ["SRR111.1", "M:1:FC:1:1101:1000:5"])
def test_another_pools_fastq_is_not_deleted(tmp_path, name, released):
    output, _ = run_demux(pool(tmp_path / "first", name), sheet_text(["mouse,AAAA"]))
    if released:
        as_the_first_release_wrote_it(output)
    before = everything(output)
    for sample in ["human"] if released and ":" in name else ["human", "mouse"]:
        with pytest.raises(InputError, match=r"mouse_S1.* would be lost.* another pool's"):
            run_demux(pool(tmp_path / "second", name, "TTTT"), sheet_text([f"{sample},AAAA"]))
    assert everything(output) == before


def test_a_pool_may_be_moved_and_added_to_but_not_cut_down(tmp_path):
    run_demux(pool(tmp_path / "first", "SRR1.1"), sheet_text(["wrong,AAAA"]))
    moved = pool(shutil.move(tmp_path / "first", tmp_path / "moved"), "SRR2.1", file="y.fq")
    output, _ = run_demux(moved, sheet_text(["a,AAAA"]))
    assert sorted(path.name[:4] for path in output.glob("*.gz")) == ["Unde", "a_S1"]
    with pytest.raises(InputError, match="another pool's"):
        run_demux(moved / "y.fq", moved / "SampleSheet.csv", output)


@pytest.mark.parametrize(
    "age",
    [
        as_the_first_release_wrote_it,
        as_the_second_release_wrote_it,
        as_a_kill_leaves_it,
    ],
)
def test_a_folder_of_an_earlier_release_can_be_written_again(run, age):
    output, _ = run_demux(run)
    age(output)
    run_demux(run, sheet_text(["c,CCCC"]))
    assert places(output) == {"c": [1], "Undetermined": [0]}


def test_a_record_whose_files_are_gone_does_not_hold_the_folder(run, tmp_path):
    output, _ = run_demux(write_run(tmp_path / "other", "Y2", ["AC"], "FC2"), sheet_text(["b"]))
    (output / "b_S1_L001_R1_001.fastq.gz").unlink()
    assert places(run_demux(run)[0]) == {"a": [0], "Undetermined": [1]}


@pytest.mark.parametrize("shown", [0, 1, 2, 5])
def test_a_job_stopped_while_its_files_appear_can_be_run_again(run, tmp_path, monkeypatch, shown):
    def stopping(file, receipts):
        if len(done) == shown:
            raise KeyboardInterrupt
        done.append(show(file, receipts))

    output, _ = run_demux(run, sheet_text(["first,AAAA"]))
    done, show = [], LocalFile.show
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(LocalFile, "show", stopping)
        run_demux(run, sheet_text(["second,AAAA"]))
    assert not (output / "Reports/job.json").exists()
    run_demux(run, sheet_text(["third,AAAA"]))
    assert contents(output) == contents(run_demux(run, output=tmp_path / "fresh")[0])


def test_fuzzed_records_never_cost_a_file_of_the_users(run):
    output, _ = run_demux(run)
    (output / "notes.txt").write_text("mine")
    lists = [(output / "Reports" / name).read_bytes() for name in (".files.json", "job.json")]

    def attempt(rng):
        (output / "Reports/job.json").write_bytes(damaged(rng.choice(lists), rng))
        run_demux(run)

    fuzz(attempt, rounds=60)
    assert (output / "notes.txt").read_text() == "mine"
