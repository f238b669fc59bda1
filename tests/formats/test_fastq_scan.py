"""The parser checks several bytes at once, and must miss none."""

import pytest

from seal_py.core.batch import Column
from seal_py.core.errors import InputError
from seal_py.formats.fastq.parse import PHRED33, parse_reads


def parse(name, bases, qualities):
    record = b"@%b\n%b\n+\n%b\n" % (name, bases, qualities)
    return parse_reads(Column.of([record]), "reads.fq", 0, PHRED33)


@pytest.mark.parametrize("length", [1, 7, 8, 9, 15, 16, 17, 32, 37])
@pytest.mark.parametrize(("line", "wrong"), [(0, 0x01), (0, 0x7F), (0, 0xA1), (1, 0x2A), (2, 0x7F)])
def test_a_wrong_byte_is_refused_wherever_it_lies(length, line, wrong):
    good = [b"n" * length, b"A" * length, b"5" * length]
    assert parse(*good).name(0) == "n" * length
    for at in range(length):
        lines = list(map(bytearray, good))
        lines[line][at] = wrong
        with pytest.raises(InputError, match=r"reads\.fq"):
            parse(*lines)


def test_a_name_ends_at_its_first_blank():
    for length in range(1, 30):
        assert parse(b"n" * length + b" comment:1", b"A", b"5").name(0) == "n" * length
