import threading
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seal_py.core.errors import LostWork
from seal_py.core.stretches import check_whole, cut
from seal_py.core.work_file import WorkFile


def work_file(path, content):
    path.write_bytes(content)
    return WorkFile(str(path), len(content), zlib.crc32(content))


def written(pieces, size):
    return [stretch.write(b"".join, threading.Event()) for stretch in cut(pieces, size)]


@given(st.lists(st.tuples(st.binary(max_size=40), st.booleans()), max_size=6), st.integers(1, 50))
def test_every_cut_is_at_a_multiple_of_the_size(tmp_path, contents, size):
    pieces = [
        work_file(tmp_path / str(number), content) if is_file else content
        for number, (content, is_file) in enumerate(contents)
    ]
    results, whole = written(pieces, size), b"".join(content for content, _ in contents)
    check_whole(pieces, results)
    expected = [whole[start : start + size] for start in range(0, len(whole) or 1, size)]
    assert [each.receipt for each in results] == expected


@pytest.mark.parametrize("damaged", [b"01234X6789", b"012345678"])
def test_damage_in_a_file_that_several_tasks_share_is_found(tmp_path, damaged):
    pieces = [b"head", work_file(tmp_path / "part", b"0123456789")]
    (tmp_path / "part").write_bytes(damaged)
    with pytest.raises(LostWork, match="part"):
        check_whole(pieces, written(pieces, 4))
