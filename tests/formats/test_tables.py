import pytest

from seal_py.core.errors import InputError
from seal_py.formats.tables import Row, find_header, read_rows, table_bytes, whole_number

COLUMNS = ["sample", "fastq_1"]


def rows_of(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    return read_rows(str(tmp_path / "t.csv"), COLUMNS)


@pytest.mark.parametrize(
    "content",
    [
        b'sample,fastq_1\n007,"a,b;c"\n',
        b'\xef\xbb\xbfsample,fastq_1,,\r\n007,"a,b;c",,\r\n,,,\r\n',
        b'Sample;FASTQ 1\r"007";"a,b;c"',
        "sample\tfastq_1\r\n007\ta,b;c\r\n".encode("utf-16"),
        ' sample , fastq_1\n\u200b007\xa0, "a,b;c" \n'.encode(),
        b'sample,fastq_1\n="007","a,b;c"\n',
        b'sep=;\nRun 7, M\xfcller, sample, today\n\nsample;fastq_1\n007;"a,b;c"\n',
    ],
)
def test_every_way_of_saving_reads_the_same(tmp_path, content):
    rows = rows_of(tmp_path, content)
    header, row = rows[find_header(rows, COLUMNS) :]
    assert (header.keys, row.cells) == (["sample", "fastq1"], ("007", "a,b;c"))


def test_rows_are_numbered_as_in_a_spreadsheet(tmp_path):
    rows = rows_of(tmp_path, b'sample,fastq_1\n\na,"two\nlines"\n,\nb\n')
    assert rows[1:] == [Row(3, ("a", "two\nlines")), Row(5, ("b",))]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'sample,fastq_1\na,"x\nb,y\n', "row 2: a quote"),
        (b'sample,fastq_1\na,"x\n' + b"b,y\n" * 50_000, "row 2: a quote"),
        (b"PK\x03\x04...", "Save it as CSV"),
        (b"\x1f\x8b\x08\x04\0\0\0", "not text"),
    ],
    ids=["open quote", "open quote in a long file", "workbook", "binary"],
)
def test_what_is_no_table_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        rows_of(tmp_path, content)


def test_whole_numbers_may_have_empty_decimals_but_not_thousands():
    cells = ["2", "02", "2.0", "2,00", "2.5", "2,000", ""]
    assert [whole_number(cell) for cell in cells] == [2, 2, 2, 2, None, None, None]


def test_written_text_never_becomes_a_formula():
    assert table_bytes([["=1+1", "a,b", -3, "007"]]) == b'\'=1+1,"a,b",-3,007\n'
