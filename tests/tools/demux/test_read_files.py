"""FASTQ and qseq files as input."""

import bz2
import gzip
import lzma

import pytest
import zstandard

from seal_py.core.errors import InputError, UsageError
from seal_py.core.options import JobOptions
from seal_py.simulate import Flowcell, Genome, Library, write_flowcell
from tests.tools.demux.runs import places, records, run_demux, sheet_text

BY_LANE = "Lane,Sample_ID,Index,Index2"


def folder_of(tmp_path, files):
    (tmp_path / "in").mkdir()
    for name, text in files.items():
        content = text.encode()
        (tmp_path / "in" / name).write_bytes(gzip.compress(content) if ".gz" in name else content)
    return tmp_path / "in"


def fastq(*reads):
    """Each read is a lane, the header's comment, and bases."""
    return "".join(
        f"@M:1:FC:{lane}:1101:{1000 + at}:5 {comment}\n{bases}\n+\n{'5' * len(bases)}\n"
        for at, (lane, comment, bases) in enumerate(reads)
    )


@pytest.mark.parametrize(
    ("index_files", "merged", "cluster"), [(1, False, None), (0, True, None), (0, False, "local:1")]
)
def test_undemultiplexed_fastq_gives_what_its_run_folder_does(
    tmp_path, index_files, merged, cluster
):
    run = tmp_path / "run"
    write_flowcell(run, Genome.random([5000]), Flowcell(lanes=2, clusters=500, library=Library(30)))
    header, *rows = (run / "SampleSheet.csv").read_text().splitlines()[4:]
    # The same indexes are other samples in the second lane.
    rows = [f"1,{row}" for row in rows] + [f"2,other_{row}" for row in rows]
    (tmp_path / "sheet.csv").write_text(sheet_text(rows, header=f"Lane,{header}"))
    whole = sheet_text(["all"], f"CreateFastqForIndexReads,{index_files}")
    reads, _ = run_demux(run, whole, tmp_path / "reads", no_lane_splitting=merged)
    expected, _ = run_demux(run, tmp_path / "sheet.csv", tmp_path / "expected")
    found, _ = run_demux(reads, tmp_path / "sheet.csv", job=JobOptions(cluster=cluster))
    assert {path.name: records(path) for path in found.glob("*.gz")} == {
        path.name: records(path) for path in expected.glob("*.gz")
    }
    for name in ("Demultiplex_Stats.csv", "Quality_Metrics.csv", "Top_Unknown_Barcodes.csv"):
        assert (found / "Reports" / name).read_text() == (expected / "Reports" / name).read_text()


def test_reads_keep_their_own_lengths_and_filter_flags(tmp_path):
    reads = [(1, "1:N:0:AAAA", "ACGT")] * 12_000
    reads += [(1, "1:Y:0:AAA", "ACGTACGT"), (1, "1:N:0:AA", "A"), (1, "", "")]
    output, _ = run_demux(folder_of(tmp_path, {"x.fq": fastq(*reads)}), sheet_text(["a,AAAA"]))
    last = records(output / "a_S1_L001_R1_001.fastq.gz")[-1]
    assert last == ("@M:1:FC:1:1101:13000:5 1:Y:0:AAAN", "ACGTACGT", "55555555")
    assert places(output)["Undetermined"] == [12_001, 12_002]


def test_one_set_can_be_chosen_from_a_folder_but_not_overwritten(tmp_path):
    names = ["Undetermined_S0_L001_R1_001.fastq.gz", "Undetermined_S0_L001_R2_001.fastq.gz", "x.fq"]
    folder = folder_of(tmp_path, dict.fromkeys(names, fastq((1, "1:N:0:AAAA", "AC"))))
    (tmp_path / "sheet.csv").write_text(sheet_text(["a,AAAA"]))
    output, _ = run_demux(folder / names[0], tmp_path / "sheet.csv", tmp_path / "out")
    assert len(records(output / "a_S1_L001_R2_001.fastq.gz")) == 1
    with pytest.raises(UsageError, match="would overwrite the input"):
        run_demux(folder / names[0], tmp_path / "sheet.csv", folder)


def test_no_file_is_passed_over_for_its_compression(tmp_path):
    folder, text = folder_of(tmp_path, {}), fastq((1, "1:N:0:AAAA", "AC")).encode()
    for name, module in (("w.fq.gz", gzip), ("x_R1.fq.bz2", bz2), ("y.fq.xz", lzma)):
        (folder / name).write_bytes(module.compress(text))
    (folder / "z_R1.fastq.zst").write_bytes(zstandard.compress(text))
    assert places(run_demux(folder, sheet_text(["a,AAAA"]))[0])["a"] == [0] * 4


def test_old_names_have_their_index_after_a_hash_and_phred_64(tmp_path):
    text = "@HWUSI:6:73:941:1973#ACGT/1\nAC\n+\nhB\n"
    sheet = sheet_text(["5,a,ACGT", "6,b,ACGT"], header=BY_LANE)
    output, _ = run_demux(folder_of(tmp_path, {"old_1.fq": text}), sheet)
    assert records(output / "b_S2_L006_R1_001.fastq.gz") == [
        ("@HWUSI:6:73:941:1973#ACGT 1:N:0:ACGT", "AC", "I#")
    ]


def test_qseq_tiles_may_be_compressed(tmp_path):
    def line(x, read, bases):
        return f"M\t1\t1\t1\t{x}\t5\t0\t{read}\t{bases}\t{'h' * len(bases)}\t1\r\n"

    files = {}
    for tile, index in enumerate(["AA.A", "CCCC"]):
        files[f"s_1_1_000{tile}_qseq.txt.gz"] = line(1000 + tile, 1, "ACGT.ACGTA")
        files[f"s_1_2_000{tile}_qseq.txt.gz"] = line(1000 + tile, 2, index)
    output, _ = run_demux(folder_of(tmp_path, files), sheet_text(["a,AAAA", "c,CCCC"]))
    assert places(output) == {"a": [0], "c": [1], "Undetermined": []}
    assert records(output / "a_S1_L001_R1_001.fastq.gz") == [
        ("@M:1::1:1:1000:5 1:N:0:AANA", "ACGTNACGTA", "I" * 10)
    ]
    output, _ = run_demux(tmp_path / "in", sheet_text(["lone,CCCC"]))
    assert places(output) == {"lone": [1], "Undetermined": [0]}


READ, INDEX = fastq((1, "", "ACGTACGTAC")), fastq((1, "", "AAAA"))
QSEQ = "M\t1\t1\t1\t1\t5\t0\t1\tAAAA\thhhh\t1\n"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"x_R1.fq": READ, "x_I1.fq": INDEX.replace("1000", "1001")}, "out of step"),
        ({"x_R1.fq": READ * 2, "x_I1.fq": INDEX}, "x_I1.fq ends"),
        ({"x_R2.fq": READ, "x_I1.fq": INDEX}, "lacks its R1 file"),
        ({"x_R1.fq": READ, "x_R1.fq.gz": READ}, "has both"),
        ({"x_R1.fq": READ, "x_I1.fq": INDEX, "y_R1.fq": READ}, "come with different reads"),
        ({"x_R1.fq": READ}, "Index has 4 bases, but the run read none"),
        ({"x_R1.fq": ""}, "has no reads"),
        ({"x_L002_R1.fq": READ, "x_L002_I1.fq": INDEX}, "has reads of lane 1"),
        ({"x.fq": "@r 1:N:0:AAAA\nAC\n+\n55\n"}, "Put the lane in the files' names"),
        ({"s_1_1_qseq.txt": QSEQ * 2, "s_1_2_qseq.txt": QSEQ}, "s_1_2_qseq.txt has fewer lines"),
        ({"s_1_1_qseq.txt": QSEQ + QSEQ[:20]}, "line 2: qseq has 11 fields"),
        ({"notes.txt": ""}, "has no RunInfo.xml"),
    ],
)
def test_files_that_could_give_a_read_the_wrong_index_are_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        run_demux(folder_of(tmp_path, files), sheet_text(["1,a,AAAA", "2,b,AAAA"], header=BY_LANE))
