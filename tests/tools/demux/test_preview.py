"""The preview of a run against what demultiplexing then writes."""

import gzip
from collections import Counter

import pytest

from seal_py.simulate import Flowcell, Genome, Library, write_flowcell
from seal_py.tools.demux.options import DemuxOptions
from seal_py.tools.demux.preview import preview
from tests.tools.demux.runs import run_demux, sheet_text
from tests.tools.demux.test_read_files import folder_of
from tests.tools.demux.test_real_runs import unpacked


def check(run, sheet=None, rel=0.1, **options):
    sheet, expected = sheet or run / "SampleSheet.csv", Counter()
    for sample, scale in preview(str(run), str(sheet), DemuxOptions(**options)):
        expected.update({path: scale * size for path, size in sample.file_bytes.items()})
    output, _ = run_demux(run, sheet, **options)
    files = {str(path.relative_to(output)): path for path in output.rglob("*.fastq.gz")}
    sizes = {name: len(gzip.decompress(path.read_bytes())) for name, path in files.items()}
    assert expected == pytest.approx({name: n for name, n in sizes.items() if n}, rel=rel)


def simulated(folder, **settings):
    library = Library(read_length=30)
    flowcell = Flowcell(("a", "b"), (0.6, 0.4), library=library, stray_rate=0.2, **settings)
    write_flowcell(folder, Genome.random((5000,)), flowcell)
    return folder


@pytest.mark.parametrize("kind", ["cbcl", "bcl", "bcl.gz"])
def test_part_of_a_tile_stands_for_its_lane(tmp_path, kind):
    check(simulated(tmp_path / "run", format=kind, lanes=2, clusters=25_000))


def test_only_the_chosen_tiles_count(tmp_path):
    check(simulated(tmp_path / "run", lanes=2, clusters=3000), tiles="s_2_1101", rel=0.001)


def test_a_tile_that_is_left_out_as_damaged_counts_for_nothing(tmp_path):
    run = simulated(tmp_path / "run", clusters=3000)
    next(run.rglob("*1101.filter")).unlink()
    check(run, ignore_damaged_files=True, rel=0.001)


def test_a_nextseqs_files_of_whole_lanes_are_read_from_their_start(tmp_path):
    check(unpacked(tmp_path, "nextseq_bgzf_noindex"))


def test_undemultiplexed_fastq_is_sampled_too(tmp_path):
    run = simulated(tmp_path / "run", lanes=2, clusters=12_000)
    sheet = (run / "SampleSheet.csv").rename(tmp_path / "sheet.csv")
    pooled = sheet_text(["all,AAAAAAAAAA,CCCCCCCCCC"])
    output, _ = run_demux(run, pooled, tmp_path / "pooled")
    for path in output.glob("all_*"):
        path.unlink()
    check(output, sheet)


def test_a_lanes_first_qseq_files_stand_for_its_others(tmp_path):
    line = "M\t1\t1\t1\t1000\t5\t0\t{}\t{}\t{}\t1\n"
    reads = {1: line.format(1, "ACGTACGTAC", "h" * 10), 2: line.format(2, "AAAA", "hhhh")}
    tiles = {1: 100, 2: 300}
    files = {f"s_1_{r}_000{t}_qseq.txt": reads[r] * n for r in reads for t, n in tiles.items()}
    check(folder_of(tmp_path, files | {"SampleSheet.csv": sheet_text(["a,AAAA"])}), rel=0.001)
