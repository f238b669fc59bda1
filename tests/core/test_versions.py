import os
import random
import shutil

import fsspec
import pytest

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.core.versions import WHOLE_BYTES, version


@pytest.fixture(params=[100, 3 * WHOLE_BYTES])
def twins(request, tmp_path):
    """Two files of one size and time."""
    paths = [tmp_path / "a", tmp_path / "b"]
    for seed, path in enumerate(paths):
        path.write_bytes(random.Random(seed).randbytes(request.param))
        os.utime(path, (1e9, 1e9))
    return paths


def copy_during(change, source, out, **inputs):
    def plan(run):
        run.outputs.append(str(out), storage.read_bytes(str(source)))
        change()

    Run("copy", JobOptions(), **(inputs or {"inputs": [str(source)]}), output=str(out)).perform(
        plan
    )


def test_a_version_follows_the_content_and_not_the_name_or_the_disk(twins, tmp_path):
    a, b = twins
    before = version(str(a)), version(str(b))
    a.chmod(0o600)
    shutil.copy2(a, tmp_path / "copy")
    b.replace(a)
    assert before[0] != before[1]
    assert (version(f"{tmp_path}/copy"), version(str(a))) == before


@pytest.mark.parametrize("change", [os.replace, shutil.copy2, lambda _, path: path.unlink()])
def test_an_input_that_is_replaced_during_the_run_is_refused(twins, tmp_path, change):
    a, b = twins
    with pytest.raises(InputError, match="a changed while"):
        copy_during(lambda: change(b, a), a, tmp_path / "out")
    assert not list(tmp_path.glob("*out*"))


def test_a_backup_that_touches_an_input_is_no_change(twins, tmp_path):
    a, _ = twins
    copy_during(lambda: (a.touch(), a.chmod(0o600)), a, tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == a.read_bytes()


def test_the_change_is_named_and_not_the_damage_that_it_seems_to_be(twins, tmp_path):
    a, b = twins

    def replace_and_fail():
        b.replace(a)
        raise InputError("A record is damaged.")

    with pytest.raises(InputError, match="a changed while"):
        copy_during(replace_and_fail, a, tmp_path / "out")


def test_one_of_many_inputs_that_is_replaced_is_refused(twins, tmp_path):
    a, b = twins
    with pytest.raises(InputError, match="a changed while"):
        copy_during(
            lambda: (b.chmod(0o600), b.touch(), b.replace(a)),
            *(a, tmp_path / "out"),
            inputs=[],
            many_inputs=[str(a)],
        )


def test_a_remote_input_that_is_replaced_is_refused(tmp_path):
    url, remote = f"memory://{tmp_path.name}/reads", fsspec.filesystem("memory")
    remote.pipe_file(url, b"old")
    with pytest.raises(InputError, match="reads changed while"):
        copy_during(lambda: remote.pipe_file(url, b"new"), url, tmp_path / "out")
