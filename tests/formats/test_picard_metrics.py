import json

import pytest

from seal_py.formats.picard_metrics import read_metrics
from seal_py.report.multiqc import multiqc_files
from seal_py.report.sample import read_umi_families
from seal_py.tools.markdup.metrics import DuplicationMetrics, LibraryMetrics, UmiFamilies
from tests.support import run
from tests.tools.qc.records import Read, measure

LIBRARY = 'Kit "B", 2'


def pair(position, size):
    mate = position + size - 100
    return [
        Read(position, flag=99, mate=mate, size=size, name=f"r{position}"),
        Read(mate, flag=147, mate=position, size=-size, name=f"r{position}"),
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each kind of file, with figures that are unknown: one insert is too long to measure."""
    folder = tmp_path_factory.mktemp("metrics")
    reads = sorted([*pair(0, 11_000), *pair(10, 300), *pair(20, 310)], key=lambda r: r.position)
    measure(folder, reads)
    figures = measure(folder, reads, targets=[(0, 0, 100), (1, 0, 900)])
    del figures["picard"]
    suffix = ".fragment_length_hist.txt"
    (folder / f"old{suffix}").write_bytes(multiqc_files(figures, "old")[suffix])
    libraries = [LibraryMetrics(LIBRARY, 0, 3, 0, 0, 0, 1, 0), LibraryMetrics("b", *[0] * 7)]
    metrics = DuplicationMetrics(libraries, {(1, 0): 1, (2, 0): 1}, UmiFamilies({(2, 0): 1}, False))
    (folder / "x.duplicates.txt").write_bytes(metrics.picard_text("x.bam"))
    return folder


def test_picard_parses_every_kind_of_file(folder):
    files = sorted(folder.glob("*.txt"))
    assert len(files) == 6
    for file in files:
        run("PicardCommandLine", "CompareMetrics", "-I", file, "-I", file)


def test_multiqc_parses_every_kind_of_file(folder):
    flags = "--no-version-check", "--no-ai", "--no-report", "--strict", "-m", "picard"
    run("multiqc", *flags, ".", cwd=folder)
    found = json.loads((folder / "multiqc_data/multiqc_data.json").read_text())
    tables = found["report_saved_raw_data"]
    assert tables["multiqc_picard_wgsmetrics"]["x"]["GENOME_TERRITORY"] == 21_000
    assert tables["multiqc_picard_HsMetrics"]["x"]["TARGET_TERRITORY"] == 1000
    assert tables["multiqc_picard_AlignmentSummaryMetrics"]["x"]["TOTAL_READS"] == 6
    assert tables["multiqc_picard_dups"]["x"]["READ_PAIR_DUPLICATES"] == 1
    sizes = tables["multiqc_picard_insertSize"]
    assert [sizes[name]["MEDIAN_INSERT_SIZE"] for name in ("x_FR", "old_FR")] == [310, 310]


@pytest.mark.parametrize("duplex", [False, True])
def test_the_files_umi_families_are_those_of_the_fused_jobs_record(tmp_path, duplex):
    families = UmiFamilies({(2, 0): 5, (1, 3): 2}, duplex)
    metrics = DuplicationMetrics([LibraryMetrics("a", 0, 18, 0, 0, 0, 11, 0)], {}, families)
    (tmp_path / "x.txt").write_bytes(metrics.picard_text("x.bam"))
    assert read_umi_families(tmp_path / "x.txt") == metrics.figures()["umi_families"]


def test_a_file_reads_back_with_its_names_and_histogram(folder):
    rows, histogram = read_metrics((folder / "x.duplicates.txt").read_bytes())
    assert [(row["LIBRARY"], row["ESTIMATED_LIBRARY_SIZE"]) for row in rows] == [
        (LIBRARY, "3"),
        ("b", ""),
    ]
    assert [(row["set_size"], row["umi_families"]) for row in histogram] == [
        ("1.0", "0"),
        ("2.0", "1"),
    ]
