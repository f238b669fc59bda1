"""Other people's runs and sheets, against other programs' answers."""

import csv
import hashlib
import json
import tarfile

import pytest

from seal_py.core.errors import InputError
from seal_py.tools.demux.check import check_sample_sheet, describe_rows
from tests.support import run, shared
from tests.tools.demux.runs import records, report, run_demux


def unpacked(tmp_path, name, archive="run.tar.gz"):
    with tarfile.open(shared(f"illumina/runs/{name}/{archive}")) as tar:
        tar.extractall(tmp_path)
    return tmp_path / name


def table(path):
    with open(shared(path), newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.mark.parametrize("name", ["novaseq_cbcl_dual", "hiseq_bcl_single", "nextseq_bgzf_noindex"])
def test_each_sample_gets_the_expected_reads(tmp_path, name):
    output, _ = run_demux(unpacked(tmp_path, name))
    found = {}
    for path in output.rglob("*.fastq.gz"):
        sample, _, lane, read, _ = path.name.rsplit("_", 4)
        text = "".join(sorted(f"{bases}\n" for _, bases, _ in records(path)))
        found[sample, lane[3], read[1]] = text.count("\n"), hashlib.md5(text.encode()).hexdigest()
    assert found == {
        (row["sample"], row["lane"], row["read"]): (
            int(row["pf_reads"]),
            row["md5_sorted_sequences"],
        )
        for row in table(f"illumina/runs/{name}/expected.tsv")
    }


def test_cbcl_qualities_and_positions_are_upstreams(tmp_path):
    def from_the_lane_on(path):
        return sorted((name.split()[0].split(":")[3:], *rest) for name, *rest in records(path))

    output, _ = run_demux(unpacked(tmp_path, "novaseq_cbcl_dual"))
    unpacked(tmp_path, "novaseq_cbcl_dual", "upstream_fastqs.tar.gz")
    theirs = list((tmp_path / "fastqs").iterdir())
    assert len(theirs) > 100
    for path in theirs:
        sample, rest = path.name.split("_", 1)
        (ours,) = output.glob(f"project_*/{sample}_S*_{rest}")
        assert from_the_lane_on(ours) == from_the_lane_on(path)


def test_bcl_qualities_and_clocs_positions_are_picards(tmp_path):
    folder = unpacked(tmp_path, "hiseq_bcl_single")
    output, _ = run_demux(folder, "Sample_ID\nall\n")
    run(
        *("PicardCommandLine", "IlluminaBasecallsToFastq", "-L", 1, "-RS", "25T8S25T"),
        *("-B", folder / "Data/Intensities/BaseCalls", "-O", tmp_path / "picard"),
        *("--MACHINE_NAME", "HS001", "--RUN_BARCODE", 1, "--FLOWCELL_BARCODE", "FC1ACXX"),
        *("--INCLUDE_NON_PF_READS", "false", "--APPLY_EAMSS_FILTER", "false"),
        *("--COMPRESS_OUTPUTS", "true"),
    )
    for read in (1, 2):
        ours, theirs = (
            sorted((name.split()[0], *rest) for name, *rest in records(path))
            for path in (
                output / f"all_S1_L001_R{read}_001.fastq.gz",
                tmp_path / f"picard.{read}.fastq.gz",
            )
        )
        assert len(ours) == 148
        assert ours == theirs


def test_multiqc_shows_the_same_counts(tmp_path):
    output, _ = run_demux(unpacked(tmp_path, "novaseq_cbcl_dual"))
    options = ["--no-version-check", "--no-ai", "--data-format", "json"]
    run("multiqc", "-m", "bclconvert", *options, "-o", tmp_path / "qc", output)
    table_file = tmp_path / "qc/multiqc_data/bclconvert-sample-stats-table.json"
    assert {
        name.removesuffix(" (L1)"): (round(row["Clusters"] * 1e6), round(row["Yield"] * 1e6))
        for name, row in json.loads(table_file.read_text()).items()
    } == {
        row["sample"]: (int(row["pf_reads"]), 8 * int(row["pf_reads"]))
        for row in table("illumina/runs/novaseq_cbcl_dual/expected.tsv")
        if row["sample"] != "Undetermined"
    }
    assert sum(int(row["# Reads"]) for row in report(output, "Demultiplex_Stats.csv")) == 245


def test_each_sheet_is_read_or_refused_as_its_table_says():
    causes = {
        "v1_bad_sample_ids.csv": "20 problems:\n  row 21: Sample_ID .* can't name a file",
        "v2_same_index_two_samples.csv": r"row 18: lib002 .* lib001 .* of row 17 have the same",
        "v2_spaces_in_index.csv": "row 25: Index 'AGGTC  AGATA' has ' ' in it",
    }
    for row in table("illumina/sheets/sheets.tsv"):
        path = shared(f"illumina/sheets/{row['file']}")
        if row["valid"] == "yes":
            rows = describe_rows(check_sample_sheet(path)).splitlines()
            assert len(rows) == 1 + int(row["sample_rows"]), row["file"]
        else:
            with pytest.raises(InputError, match=causes[row["file"]]):
                check_sample_sheet(path)


# Where the first Seal put each case's clusters, by their y. Its expected files give the reads.
SAMPLE = "csct_007107_S1"
FIRST_SEAL = {
    # It gave a lane's only sample these reads of another index.
    "demux_lane_w_one_sample": {"Undetermined_S0": [2430]},
    "demux_lane_w_one_sample_project": {"Undetermined_S0": [2430]},
    "demux_with_barcode_errors": {SAMPLE: [2430, 2431]},
    "simple_demux": {SAMPLE: [2430]},
    "simple_demux_fastq": {SAMPLE: [2430]},
    "simple_demux_fastq_input": {SAMPLE: [2430]},
    "simple_demux_gzip_output": {SAMPLE: [2430]},
    "simple_demux_long_index": {SAMPLE: [2430]},
    "simple_demux_project_sample": {
        f"Proj_one/{SAMPLE}": [2430],
        "Proj_two/csct_007107_S2": [2431],
    },
    "simple_demux_qseq": {SAMPLE: [2430]},
    "simple_demux_sep_reads": {f"Proj_one/{SAMPLE}": [2430]},
    "simple_demux_unknown": {"Undetermined_S0": [2430]},
}


@pytest.mark.parametrize("name", FIRST_SEAL)
def test_the_first_seals_cases_give_its_samples_and_reads(tmp_path, name):
    case = shared(f"seal/demux/{name}")
    output, _ = run_demux(case / "input", case / "sample_sheet1.csv", tmp_path / "out")
    files = {path: found for path in output.rglob("*.fastq.gz") if (found := records(path))}
    assert FIRST_SEAL[name] == {
        str(path.relative_to(output)).split("_L002")[0]: [
            int(header.split()[0].split(":")[6]) for header, *_ in found
        ]
        for path, found in files.items()
        if "_R1_" in path.name
    }
    ours = sorted(record for found in files.values() for record in found)
    texts = [path.read_text() for path in case.rglob("part-r-*")] or [
        (case / "expected").read_text()
    ]
    if name == "simple_demux_fastq":
        assert {line for record in ours for line in record} == {*texts[0].splitlines()} - {"+"}
    else:
        fields = [line.split("\t") for text in texts for line in text.splitlines()]
        theirs = [(row[8], "".join(chr(ord(each) - 31) for each in row[9])) for row in fields]
        assert sorted(record[1:] for record in ours) == sorted(theirs)


def test_a_listed_index_is_not_ignored_where_the_qseq_files_have_none(tmp_path):
    case = shared("seal/demux/demux_not_multiplexed")
    with pytest.raises(InputError, match="Index has 7 bases, but the run read none"):
        run_demux(case / "input", case / "sample_sheet1.csv", tmp_path / "out")
