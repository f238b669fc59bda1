import zlib
from pathlib import Path

from seal_py.core.side_data import SideData
from seal_py.core.work_file import WorkFile

PIECES = [b"%d," % number * number for number in range(1, 30)]


def test_pieces_fetched_in_any_order_make_the_file(tmp_path):
    files = []
    for number, piece in enumerate(PIECES):
        (path := tmp_path / str(number)).write_bytes(piece)
        files.append(WorkFile(str(path), len(piece), zlib.crc32(piece)))
    fetched = SideData(str(tmp_path / "unseen"), "1", tuple(files)).path()
    assert Path(fetched).read_bytes() == b"".join(PIECES)
