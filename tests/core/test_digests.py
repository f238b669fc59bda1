"""A record's MD5s are those of the files, and large files are written past the page cache."""

import errno
import hashlib
import os
import random
from pathlib import Path

import pytest

from seal_py.core import direct_writes
from seal_py.core.options import JobOptions
from seal_py.core.run import Run


def write_part(number, task):
    with task.create() as out:
        out.write(random.Random(number).randbytes(50_000))
    return out.file


@pytest.mark.parametrize("damaged", [False, True])
def test_the_record_has_each_files_md5(tmp_path, damaged):
    main, side, spoiled = f"{tmp_path}/x.bam", f"{tmp_path}/x.txt", []

    def plan(run):
        def deliver(part):
            if damaged and not spoiled:
                spoiled.append(Path(part.url).write_bytes(bytes(part.size)))
            run.outputs.append(main, b"between", part)

        run.map("write", range(9), write_part, deliver=deliver)
        run.outputs.append(side, b"side")
        return run.write_record({})

    options = JobOptions(3, md5=True)
    run = Run("job", options, inputs=[], output=main, record=f"{tmp_path}/x.job.json")
    found = run.perform(plan)["md5"]
    assert found == {
        name: hashlib.md5((tmp_path / name).read_bytes()).hexdigest() for name in ("x.bam", "x.txt")
    }
    assert Path(main).read_bytes().startswith(b"between" + random.Random(0).randbytes(50_000))


@pytest.mark.parametrize("is_refused", [False, True])
@pytest.mark.parametrize("size", [0, 100, 8192, 30_000])
def test_a_stretch_changes_only_its_own_bytes(tmp_path, monkeypatch, size, is_refused):
    def refusing(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(direct_writes, "WRITE_BYTES", 8192)
    if is_refused:
        monkeypatch.setattr(os, "pwrite", refusing)
    path, content = tmp_path / "x", random.Random(size).randbytes(size)
    path.write_bytes(b"-" * 60_000)
    chunks = [content[:7], b"", content[7:20_000], content[20_000:]]
    direct_writes.write_directly(str(path), 16384, chunks)
    assert path.read_bytes() == (b"-" * 16384 + content).ljust(60_000, b"-")
