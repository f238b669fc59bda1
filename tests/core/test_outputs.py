"""What an output may replace, and what it must leave alone."""

import subprocess

import fsspec
import pytest

from seal_py.core.errors import InputError, UsageError
from seal_py.tools.markdup.job import markdup
from seal_py.tools.readsort.job import readsort
from tests.formats.alignments.samples import line, view, write_sam
from tests.support import SEAL, seal


@pytest.fixture
def source(tmp_path):
    return write_sam(tmp_path / "in.sam", [line()])


@pytest.mark.parametrize("name", ["/dev/stderr", "/dev/fd/2"])
def test_a_log_behind_a_descriptor_is_added_to(source, tmp_path, name):
    with (tmp_path / "job.log").open("w") as log:
        print("before", file=log, flush=True)
        command = [*SEAL, "markdup", source, "-q", "-o", tmp_path / "x.bam", "--metrics", name]
        subprocess.run(command, stderr=log, check=True)
        print("after", file=log)
    lines = (tmp_path / "job.log").read_text().splitlines()
    assert (lines[0], lines[2], lines[-1]) == ("before", "# MarkDuplicates INPUT=in.sam", "after")


def test_the_file_behind_standard_input_is_not_overwritten(source):
    with source.open() as given:
        done = seal("markdup", "-", "-o", source, stdin=given, status=2)
    assert "would overwrite the input" in done.stderr


def test_a_remote_folder_given_as_a_side_file_keeps_its_files(source, tmp_path):
    folder, remote = f"memory://{tmp_path.name}/results", fsspec.filesystem("memory")
    remote.pipe_file(f"{folder}/only-copy", b"reads")
    with pytest.raises(InputError, match="is a folder"):
        markdup(source, tmp_path / "x.bam", metrics=folder)
    assert remote.cat_file(f"{folder}/only-copy") == b"reads"


def test_only_its_own_index_goes_with_an_old_file(source, tmp_path):
    (tmp_path / "x.bam.bam.csi").mkdir()
    kept = [tmp_path / "x.bam.bam.csi/notes", tmp_path / "x.bam.bai"]
    for path in kept:
        path.touch()
    readsort(source, tmp_path / "x.bam.bam")
    assert all(path.exists() for path in kept)


@pytest.mark.parametrize("index_is_linked", [False, True])
def test_no_old_index_stays_beside_the_file_behind_a_link(source, tmp_path, index_is_linked):
    readsort(source, tmp_path / "real.bam")
    for ending in ["bam", "bam.bai"][: 1 + index_is_linked]:
        (tmp_path / f"link.{ending}").symlink_to(f"real.{ending}")
    new = line(contig="chr2")
    readsort(write_sam(source, [new]), tmp_path / "link.bam")
    assert (tmp_path / "real.bam.bai").exists() == index_is_linked
    assert view(tmp_path / "link.bam", "chr2") == view(tmp_path / "real.bam") == [new]


def test_a_tilde_that_no_shell_expanded_means_the_home_folder(source, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    readsort("~/in.sam", "~/x.sam")
    assert view(tmp_path / "x.sam") == [line()]


def test_a_private_file_is_replaced_by_a_private_one(source, tmp_path):
    (tmp_path / "x.bam").touch(0o400)
    readsort(source, tmp_path / "x.bam")
    assert (tmp_path / "x.bam").stat().st_mode & 0o777 == 0o600


def test_a_side_file_cannot_take_the_name_of_the_index(source, tmp_path):
    with pytest.raises(UsageError, match="index"):
        markdup(source, tmp_path / "x.bam", metrics=tmp_path / "x.bam.bai")


def test_a_folder_given_for_a_file_is_named_and_nothing_is_left(source, tmp_path):
    folder = tmp_path / "x.bam"
    folder.mkdir()
    with pytest.raises(InputError, match=r"x\.bam is a folder"):
        readsort(source, folder)
    assert sorted(tmp_path.iterdir()) == [source, folder]
    assert f"{folder}: Is a directory" in seal("readsort", folder, "-o", "-", status=1).stderr
