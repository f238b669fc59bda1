"""Simulated flowcells against their truth."""

import gzip
import resource
import shutil
import signal
import subprocess
import time
import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from seal_py.core.errors import InputError, SealError
from seal_py.core.options import JobOptions
from seal_py.formats import bgzf
from seal_py.simulate import Flowcell, Genome, Library, write_flowcell
from seal_py.tools.demux import job, sorter
from seal_py.tools.demux.check import check_sample_sheet
from seal_py.tools.demux.parts import write_parts
from tests.support import SEAL, held_at, seal
from tests.tools.demux.runs import contents, records, report, run_demux

GENOME = Genome.random([20_000])
SMALL = Flowcell(lanes=2, tiles=3, clusters=2501, library=Library(40, 100, 10, error_scale=10))


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated") / "run"
    return folder, write_flowcell(folder, GENOME, SMALL)


def names(path):
    return [header[1:].split()[0] for header, *_ in records(path)]


def assert_as_simulated(output, truth, mismatches=1):
    for lane in range(1, truth.flowcell.lanes + 1):
        left = truth.clusters[truth.clusters["passes"] & (truth.clusters["lane"] == lane)]
        left = dict.fromkeys(truth.names(left))
        for number, sample in enumerate(truth.flowcell.samples, 1):
            own = truth.reads_of(sample, mismatches)
            expected = truth.names(own[own["lane"] == lane])
            for read in (1, 2):
                path = output / f"{sample}_S{number}_L00{lane}_R{read}_001.fastq.gz"
                assert names(path) == expected
            for name in expected:
                del left[name]
        assert names(output / f"Undetermined_S0_L00{lane}_R2_001.fastq.gz") == list(left)


def test_each_passing_cluster_is_with_its_own_sample_or_undetermined(simulated, tmp_path):
    folder, truth = simulated
    for mismatches in (0, 1):
        output, record = run_demux(folder, output=tmp_path / "out", mismatches=mismatches)
        assert_as_simulated(output, truth, mismatches)
    passing = truth.clusters["passes"].sum()
    assert record["counters"]["clusters"] == passing
    assert record["counters"]["records_written"] == 2 * passing
    assert record["counters"]["clusters_failing_filter"] == len(truth.clusters) - passing


@pytest.mark.parametrize("reverse_i5", [False, True])
def test_an_8_base_i5_in_10_cycles_in_each_direction(tmp_path, reverse_i5):
    flowcell = replace(SMALL, lanes=1, tiles=1, index_length=8, reverse_i5=reverse_i5)
    truth = write_flowcell(tmp_path / "run", GENOME, flowcell)
    sheet = (tmp_path / "run/SampleSheet.csv").read_text()
    cycles = f"OverrideCycles,Y40;I8N2;{'N2I8' if reverse_i5 else 'I8N2'};Y40\n"
    for text in (sheet, sheet.replace("[BCLConvert_Data]", f"{cycles}[BCLConvert_Data]")):
        assert_as_simulated(run_demux(tmp_path / "run", text)[0], truth)


def test_formats_threads_memory_and_executors_give_the_same_reads(simulated, tmp_path):
    def text(files):
        return {n: gzip_text(c) if n.endswith(".gz") else c for n, c in files.items()}

    def gzip_text(content):
        assert content.endswith(bgzf.EOF)
        return bgzf.Blocks.find(content, "").inflate().tobytes()

    def output(name, folder, **job):
        return contents(run_demux(folder, output=tmp_path / name, job=JobOptions(**job))[0])

    expected = output("one", simulated[0], threads=1)
    assert output("five", simulated[0], threads=5) == expected
    assert output("dask", simulated[0], cluster="local:2") == expected
    assert text(output("tight", simulated[0], threads=2, memory=1 << 20)) == text(expected)
    for kind in ("bcl", "bcl.gz"):
        write_flowcell(tmp_path / kind, GENOME, replace(SMALL, format=kind))
        assert text(output(f"{kind}-out", tmp_path / kind, memory=1 << 20)) == text(expected)


def test_the_reports_agree_with_the_files(simulated, tmp_path):
    folder, truth = simulated
    output, _ = run_demux(folder, output=tmp_path / "out", job=JobOptions(memory=1 << 20))
    beta = truth.reads_of("beta")
    errors = np.bincount(beta["index_errors"][beta["lane"] == 2])
    row = report(output, "Demultiplex_Stats.csv")[5]
    assert list(row.values())[:7] == [
        *("2", "beta", "-".join(truth.indexes[1])),
        *map(str, (errors.sum(), *errors, 0)),
    ]
    path = output / "beta_S2_L002_R2_001.fastq.gz"
    scores = [ord(each) - 33 for *_, qualities in records(path) for each in qualities]
    row = report(output, "Quality_Metrics.csv")[11]
    assert [row[name] for name in ("SampleID", "ReadNumber")] == ["beta", "2"]
    figures = [int(row[name]) for name in ("Yield", "YieldQ30", "QualityScoreSum")]
    assert figures == [len(scores), sum(score >= 30 for score in scores), sum(scores)]
    assert report(output, "fastq_list.csv")[4]["Read2File"] == f"../{path.name}"
    undetermined = records(output / "Undetermined_S0_L002_R1_001.fastq.gz")
    unknown = Counter(header.rpartition(":")[2] for header, *_ in undetermined)
    assert [
        (-int(row["# Reads"]), f"{row['index']}+{row['index2']}")
        for row in report(output, "Top_Unknown_Barcodes.csv")
        if row["Lane"] == "2"
    ] == sorted((-count, barcode) for barcode, count in unknown.items())[:1000]


@pytest.mark.parametrize("whole", [True, False])
def test_the_record_has_the_checksum_of_each_files_text(simulated, tmp_path, monkeypatch, whole):
    monkeypatch.setattr("seal_py.tools.demux.parts._keeps_files_whole", lambda _: whole)
    output, record = run_demux(simulated[0], output=tmp_path, job=JobOptions(memory=1 << 20))
    texts = {path.name: gzip.decompress(path.read_bytes()) for path in output.glob("*.gz")}
    assert record["crc32"] == {name: f"{zlib.crc32(text):08x}" for name, text in texts.items()}


def test_the_plan_names_the_files_before_any_work(simulated, tmp_path):
    folder, _ = simulated
    (tmp_path / "early").mkdir()
    shutil.copy(folder / "RunInfo.xml", tmp_path / "early")
    plan = check_sample_sheet(folder / "SampleSheet.csv", tmp_path / "early")
    output, _ = run_demux(folder, output=tmp_path / "out")
    planned = {path for each in plan.samples + plan.undetermined for path in each.files.values()}
    assert planned == {path.name for path in output.glob("*.gz")}
    assert set(plan.files) == {str(path.relative_to(output)) for path in output.rglob("*.*")}
    assert (plan.samples[4].sample, plan.samples[4].lane) == ("beta", 2)


def test_lanes_and_tiles_can_be_chosen_and_lanes_merged(simulated, tmp_path):
    folder, truth = simulated
    own = truth.reads_of("alpha")
    seal("demux", folder, "-o", tmp_path / "a", "--lanes", "2", "--tiles", "s_2_1101+s_2_21")
    assert not list((tmp_path / "a").glob("*_L001_*"))
    chosen = own[(own["lane"] == 2) & (own["tile"] != 1102)]
    assert names(tmp_path / "a/alpha_S1_L002_R1_001.fastq.gz") == truth.names(chosen)
    output, _ = run_demux(folder, output=tmp_path / "a", no_lane_splitting=True)
    assert names(output / "alpha_S1_R1_001.fastq.gz") == truth.names(own)
    assert len(list(output.glob("*.gz"))) == 8
    assert len(report(output, "fastq_list.csv")) == 3
    with pytest.raises(InputError, match="also holds lanes that this run leaves out"):
        run_demux(folder, output=output, lanes=(1,))
    with pytest.raises(InputError, match="matches no tile"):
        run_demux(folder, output=output, tiles="s_1_9")


def test_a_corrected_sheet_leaves_no_file_under_the_wrong_name(simulated, tmp_path):
    folder, _ = simulated
    output, _ = run_demux(folder, output=tmp_path / "out")
    (output / "mine_S9_L001_R1_001.fastq.gz").write_text("not Seal's")
    (tmp_path / "new.csv").write_text((folder / "SampleSheet.csv").read_text().replace("beta", "b"))
    for lane, left in ((1, ["beta_S2_L002_R1_001.fastq.gz"]), (2, [])):
        run_demux(folder, tmp_path / "new.csv", output, lanes=(lane,))
        assert [path.name for path in output.glob("beta*R1*")] == left
    assert len(list(output.glob("*.gz"))) == 17
    write_flowcell(tmp_path / "other", GENOME, replace(SMALL, id="OTHER", clusters=10))
    with pytest.raises(InputError, match="holds the reads of another run"):
        run_demux(tmp_path / "other", output=output)


def test_hundreds_of_empty_samples_get_files_and_zeros_under_a_low_limit_of_open_files(tmp_path):
    samples = tuple(f"s{number}" for number in range(300))
    flowcell = replace(SMALL, samples=samples, shares=(1,) * 50 + (0,) * 250, lanes=1, tiles=1)
    truth = write_flowcell(tmp_path / "run", GENOME, replace(flowcell, library=Library(40)))

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    seal("demux", tmp_path / "run", "-o", tmp_path / "out", "-t", 2, preexec_fn=limit)
    assert_as_simulated(tmp_path / "out", truth)
    assert (tmp_path / "out/s299_S300_L001_R2_001.fastq.gz").read_bytes() == bgzf.EOF
    row = report(tmp_path / "out", "Demultiplex_Stats.csv")[299]
    assert list(row.values())[3:] == ["0"] * 4 + ["0.0000"] * 4


def test_a_run_in_which_nothing_passes_gives_empty_files(tmp_path):
    truth = write_flowcell(tmp_path / "run", GENOME, replace(SMALL, pass_rate=0, clusters=9))
    assert_as_simulated(run_demux(tmp_path / "run")[0], truth)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_run_resumes_to_the_same_output(tmp_path, number):
    write_flowcell(tmp_path / "run", GENOME, replace(SMALL, tiles=20, clusters=1000))
    arguments = ["demux", tmp_path / "run", "-o", tmp_path / "out", "-t", "1", "-q"]
    with subprocess.Popen([*SEAL, *map(str, arguments)], env=held_at("demux/3")) as process:
        while not (tmp_path / "out.seal-work/journal/demux/2").exists():
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(number)
    assert process.returncode == -number
    assert not (tmp_path / "out").exists()
    output, record = run_demux(tmp_path / "run")
    assert 2 <= record["stages"][0]["resumed_tasks"] < 40
    assert contents(output) == contents(run_demux(tmp_path / "run", output=tmp_path / "fresh")[0])


def test_a_lost_piece_would_be_noticed(simulated, tmp_path, monkeypatch):
    by_sample = sorter._by_sample
    monkeypatch.setattr(sorter, "_by_sample", lambda *given: list(by_sample(*given))[1:])
    with pytest.raises(SealError, match="The counts don't add up"):
        run_demux(simulated[0], output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_finished_file_becomes_the_output_without_a_second_copy(simulated, tmp_path, monkeypatch):
    def noting(run, *given):
        parts = write_parts(run, *given)
        inodes.update(Path(part.content.url).stat().st_ino for part in parts)
        return parts

    inodes = set()
    monkeypatch.setattr(job, "write_parts", noting)
    output, _ = run_demux(simulated[0], output=tmp_path / "out")
    assert {(path.stat().st_ino, path.stat().st_nlink) for path in output.glob("*.gz")} == {
        (inode, 1) for inode in inodes
    }
    assert not list(output.glob(".*"))
