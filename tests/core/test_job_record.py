"""A run supersedes the files that its predecessor's record lists, and no others."""

import json
import zlib
from pathlib import Path

import pytest

from seal_py.core import storage
from seal_py.core.destinations import LocalFile
from seal_py.core.job_record import RecordFile
from seal_py.core.options import JobOptions
from seal_py.core.run import Run


def write(folder, sides, main="x.bam", job="job", inputs=(), record=None, **more):
    def plan(run):
        run.outputs.append(f"{folder}/{main}", b"main")
        for name in sides:
            run.outputs.append(f"{folder}/{name}", b"side ", name.encode())
        return run.write_record({"reference": "https://h/ref.fa?token=secret"}, **more)

    output, record = f"{folder}/{main}", record or f"{folder}/x.job.json"
    return Run(job, JobOptions(1), inputs=inputs, output=output, record=record).perform(plan)


def sides_in(folder):
    return set(storage.list_names(str(folder))) - {"x.bam", "x.cram", "x.job.json"}


@pytest.mark.parametrize("scheme", ["", "memory:/"])
def test_a_file_that_is_not_written_again_goes(tmp_path, scheme):
    folder = f"{scheme}{tmp_path}"
    write(folder, ["a", "b"])
    record = write(folder, ["b"])
    assert sides_in(folder) == {"b"}
    assert record == json.loads(storage.read_bytes(f"{folder}/x.job.json"))
    assert (record["output"], record["side_files"]) == ("x.bam", {"b": 6})
    assert record["side_crc32"] == {"b": f"{zlib.crc32(b'side b'):08x}"}
    assert record["reference"] == "https://h/ref.fa?token=***"


def test_files_that_were_changed_read_or_never_listed_stay(tmp_path):
    write(tmp_path, ["edited", "longer", "input", "stale"])
    for name, text in {"edited": "SIDE EDITED", "longer": "side longer!", "mine": ""}.items():
        (tmp_path / name).write_text(text)
    write(tmp_path, [], inputs=[f"{tmp_path}/input"])
    assert sides_in(tmp_path) == {"edited", "longer", "input", "mine"}


def test_a_kept_file_stays_listed(tmp_path):
    write(tmp_path, ["a", "b"])
    write(tmp_path, [], keeps=lambda name: name == "a")
    assert sides_in(tmp_path) == {"a"}
    write(tmp_path, [])
    assert sides_in(tmp_path) == set()


@pytest.mark.parametrize("other", [{"main": "x.cram"}, {"job": "other"}])
def test_another_job_with_the_same_record_removes_nothing(tmp_path, other):
    write(tmp_path, ["a"])
    write(tmp_path, [], **other)
    assert sides_in(tmp_path) == {"a"}


def test_the_files_of_a_run_that_was_stopped_before_its_record_are_known(tmp_path, monkeypatch):
    show = LocalFile.show

    def stop_at_the_record(file, receipts):
        if file.url.endswith("x.job.json"):
            raise KeyboardInterrupt
        show(file, receipts)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(LocalFile, "show", stop_at_the_record)
        write(tmp_path, ["a"])
    assert RecordFile(f"{tmp_path}/x.job.json").read().wrote(f"{tmp_path}/a")
    write(tmp_path, [])
    assert sides_in(tmp_path) == set()


def test_an_older_record_is_read_by_its_tools_rule(tmp_path):
    (tmp_path / "x.job.json").write_text('{"job": "job", "output": "x.bam", "figures": ["a"]}')
    for name in "ab":
        (tmp_path / name).touch()
    older = RecordFile(f"{tmp_path}/x.job.json", older_list=lambda record: record["figures"])
    write(tmp_path, [], record=older)
    assert sides_in(tmp_path) == {"b"}


@pytest.mark.parametrize("listed", ['{"../mine": 0}', '{"/mine": 0}', "[1]", '{"a": []}', "{"])
def test_a_damaged_record_costs_no_file(tmp_path, listed):
    (folder := tmp_path / "out").mkdir()
    mine = [tmp_path / "mine", folder / "mine", folder / "a"]
    for path in mine:
        path.touch()
    (folder / "x.job.json").write_text(
        f'{{"job": "job", "output": "x.bam", "side_files": {listed}}}'
    )
    write(folder, [])
    assert all(map(Path.exists, mine))
