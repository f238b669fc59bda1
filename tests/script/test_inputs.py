import bz2
import gzip
import lzma
from pathlib import Path

import pysam
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seal_py.core.errors import InputError, SealError, UsageError
from seal_py.script import text as text_module
from seal_py.script.text import TextRange
from tests.script.jobs import CAT, WORD_COUNT, output, random_text, script, stream, write
from tests.script.protected import PASSWORD, protected_site

ECHO = "def mapper(key, value, writer): writer.emit(key, value)"
READS = "def mapper(name, read, writer): writer.emit(name, '|'.join(read))"
PAIRS = "def mapper(name, pair, writer): writer.emit(name, pair[0].sequence + pair[1].sequence)"
RECORDS = "def mapper(name, r, writer): writer.emit(name, (r.reference_name, r.query_sequence))"
SAM_RECORDS = "r1\t0\tc\t1\t60\t4M\t*\t0\t0\tACGT\tIIII\nr2\t4\t*\t0\t0\t*\t*\t0\t0\tGG\tII\n"


@given(st.text("ab\n\r", max_size=40), st.integers(1, 9))
def test_ranges_cut_anywhere_give_each_line_once(text, size):
    path = write("in.txt", text)
    seen = b""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_module, "READ_BYTES", 3)
        for start in range(0, len(text), size):
            feed = TextRange(path, path, start, min(start + size, len(text))).open()
            if lines := b"".join(feed.chunks):
                assert feed.offset == len(seen)
                assert seen[-1:] in b"\n"
            seen += lines
    assert seen == text.encode()


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_the_key_is_the_lines_offset_in_the_uncompressed_text(compress):
    text = "é\n" + random_text(6000)
    script(ECHO, compress(text.encode()))
    offset, expected = 0, []
    for line in text.splitlines(keepends=True):
        expected.append(f"{offset}\t{line}")
        offset += len(line.encode())
    assert output() == "".join(expected)


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_any_line_ends_a_byte_order_mark_and_other_encodings_pass(compress):
    content = compress(b"\xef\xbb\xbfa\r\nb\rcaf\xe9\n\nend")
    script(ECHO, content)
    assert output() == "3\ta\n6\tb\n8\tcaf\udce9\n13\t\n14\tend\n"
    stream("cat", content)
    assert output() == "a\nb\ncaf\udce9\n\nend\n"


def test_an_empty_input_gives_an_empty_part():
    script(WORD_COUNT, "")
    assert Path("out/part-00000").read_bytes() == b""


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(CAT.encode())[:-9], "partial copy"),
        (lzma.compress(CAT.encode())[:-9], "partial copy"),
        (gzip.compress(gzip.compress(CAT.encode())), "compressed twice"),
        (CAT.encode("utf-16"), "Save it as UTF-8"),
        (b"x" * 2000, "line of over"),
    ],
)
def test_what_is_not_whole_text_is_refused(content, message, monkeypatch):
    monkeypatch.setattr(text_module, "MAX_LINE_BYTES", 1000)
    with pytest.raises(InputError, match=f"in.txt.*{message}"):
        script(ECHO, content)
    assert sorted(path.name for path in Path().iterdir()) == ["in.txt", "job.py"]


def test_an_error_in_compressed_text_names_its_line():
    with pytest.raises(SealError, match=r"in\.txt, line 70,001: 'x'"):
        script("def mapper(k, v, w): int(v)", gzip.compress(b"1\n" * 70_000 + b"x\n"))


def test_a_jobs_folder_is_an_input_only_once_it_is_finished():
    write("first/part-00001", "b\n")
    write("first/part-00000", "a\n")
    with pytest.raises(InputError, match="no _SUCCESS"):
        stream("cat", inputs=["first"])
    write("first/_SUCCESS", "hidden")
    stream("cat", inputs=["first/"])
    assert output() == "a\nb\n"


def test_fastq_comes_as_reads_or_as_four_lines_each():
    inputs = [write("a.FQ.gz", gzip.compress(b"@r1 x y\r\nAC\r\n+\r\n@I\r\n\n@r2\n\n+\n\n"))]
    script(READS, inputs=inputs)
    assert output() == "r1\tr1|AC|@I|x y\nr2\tr2|||\n"
    stream("cat", inputs=inputs)
    assert output() == "@r1 x y\nAC\n+\n@I\n@r2\n\n+\n\n"
    with pytest.raises(SealError, match=r"a.FQ.gz, read 2: 'r2'"):
        script("def mapper(name, read, writer): read.sequence[0]", inputs=inputs)
    with pytest.raises(UsageError, match="different formats"):
        script(READS, inputs=[*inputs, write("b.txt", CAT)])


def test_mates_come_together_from_two_files_or_one():
    first, second = "@r/1\nAA\n+\nII\n", "@r/2\nCC\n+\nII\n"
    inputs = [write("1.fq", first), write("2.fq", second)]
    script(PAIRS, inputs=inputs, input_format="fastq-pairs")
    assert output() == "r\tAACC\n"
    script(PAIRS, first + second, input_format="fastq-interleaved")
    assert output() == "r\tAACC\n"
    write("2.fq", second.replace("@r", "@other"))
    with pytest.raises(InputError, match="out of step"):
        script(PAIRS, inputs=inputs, input_format="fastq-pairs")


@pytest.mark.parametrize(("name", "mode"), [("a.sam", "w"), ("a.bam", "wb"), ("a.cram", "wc")])
def test_alignments_come_as_pysam_records_or_as_sam_lines(name, mode):
    reference = write("ref.fa", ">c\nACGTACGT\n")
    with (
        pysam.AlignmentFile(write("in.sam", f"@SQ\tSN:c\tLN:8\n{SAM_RECORDS}")) as source,
        pysam.AlignmentFile(name, mode, template=source, reference_filename=reference) as target,
    ):
        for record in source:
            target.write(record)
    script(RECORDS, inputs=[name], reference=reference)
    assert output() == "r1\t('c', 'ACGT')\nr2\t(None, 'GG')\n"
    stream("cut -f 1-11", inputs=[name], reference=reference)
    assert output() == SAM_RECORDS


def test_a_mapper_that_takes_a_record_for_a_line_is_told_what_to_add():
    inputs = [write("a.sam", f"@SQ\tSN:c\tLN:8\n{SAM_RECORDS}")]
    with pytest.raises(SealError, match=r"(?s)a.sam, at this record: 'r1\\t0.*--input-format text"):
        script(WORD_COUNT, inputs=inputs)


def test_a_program_may_stop_reading_alignments_early():
    stream(
        "cut -f 1 | head -n 1", inputs=[write("a.sam", f"@SQ\tSN:c\tLN:8\n{SAM_RECORDS * 20_000}")]
    )
    assert output() == "r1\n"


def test_a_signed_address_keeps_its_format_and_gives_its_secrets_to_no_output():
    write("r.fq", "@r\nAC\n+\nII\n")
    write("side.txt", "beside")
    code = "def mapper(k, read, w, c): w.emit(read.sequence + open('side.txt').read(), c)"
    with protected_site(".") as url:
        reads, side = (f"{url}/{name}?signature={PASSWORD}" for name in ("r.fq", "side.txt"))
        record = script(code, inputs=[reads], files=[side])
    assert output().startswith("ACbeside\t{'mapreduce.map.input.file': 'http://me:***@")
    assert PASSWORD not in output() + str(record)
