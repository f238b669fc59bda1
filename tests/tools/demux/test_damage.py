"""Each kind of run folder: whole, and with missing, cut, corrupt or replaced files."""

import gzip
import random
import shutil
import struct
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.core.options import JobOptions
from seal_py.formats import bgzf
from seal_py.simulate import Flowcell, Genome, Library, write_flowcell
from seal_py.tools.demux import job
from seal_py.tools.demux.parts import write_parts
from tests.support import seal
from tests.tools.demux.runs import contents, records, run_demux

FLOWCELL = Flowcell(clusters=1500, library=Library(read_length=5))
SHORT = {"library": Library(read_length=2), "index_length": 5, "index_cycles": 5}
LANE = "Data/Intensities/BaseCalls/L001"
CYCLE_FILES = {
    "cbcl": f"{LANE}/C28.1/L001_2.cbcl",
    "bcl": f"{LANE}/C28.1/s_1_2101.bcl",
    "bcl.gz": f"{LANE}/C28.1/s_1_2101.bcl.gz",
    "bgzf": f"{LANE}/0028.bcl.bgzf",
}


def as_nextseq(folder):
    """Join a per-tile run's files, with the second tile first, in blocks that cross the tiles."""

    def joined(pattern, header_bytes):
        files = [path.read_bytes() for path in sorted(folder.glob(pattern), reverse=True)]
        header = files[0][: header_bytes - 4] + struct.pack("<I", 2 * FLOWCELL.clusters)
        return header + b"".join(each[header_bytes:] for each in files)

    for cycle in range(1, 31):
        content = joined(f"{LANE}/C{cycle}.1/*", 4)
        blocks = [bgzf.compress(content[at : at + 700]) for at in range(0, len(content), 700)]
        (folder / LANE / f"{cycle:04d}.bcl.bgzf").write_bytes(b"".join(blocks) + bgzf.EOF)
        shutil.rmtree(folder / LANE / f"C{cycle}.1")
    (folder / LANE / "s_1.filter").write_bytes(joined(f"{LANE}/*.filter", 12))
    (folder / "Data/Intensities/L001/s_1.locs").write_bytes(joined("**/*.locs", 12))
    (folder / LANE / "s_1.bci").write_bytes(struct.pack("<4I", 2101, 1500, 1101, 1500))


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for kind in CYCLE_FILES:
        flowcell = replace(FLOWCELL, format=kind.replace("bgzf", "bcl"))
        write_flowcell(folder / kind, Genome.random([5000]), flowcell)
    as_nextseq(folder / "bgzf")
    return folder


def copy_of(runs, kind, tmp_path):
    return shutil.copytree(runs / kind, tmp_path / "run")


def flip(data):
    return data[:-60] + bytes([data[-60] ^ 1]) + data[-59:]


DAMAGE = {
    "missing": None,
    "empty": lambda data: b"",
    "cut": lambda data: data[:-40],
    "zeros": lambda data: bytes(len(data)),
    "corrupt": flip,
}


def test_a_nextseq_lane_gives_what_its_tiles_would(runs, tmp_path):
    found = [
        contents(run_demux(runs / kind, output=tmp_path / kind)[0]) for kind in ("bcl", "bgzf")
    ]
    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("wells", "filters"), [("tile", "lane"), ("lane", "lane"), ("tile", "tile")]
)
def test_an_iseq_lane_has_its_positions_in_s_locs(runs, tmp_path, wells, filters):
    run = copy_of(runs, "bgzf", tmp_path)
    name = {"tile": "s_1_1101.locs", "lane": "s_1.locs"}[wells]
    (run / "Data/Intensities/L001" / name).rename(run / "Data/Intensities/s.locs")
    shutil.rmtree(run / "Data/Intensities/L001")
    for path in (run / LANE).glob("s_1_*.filter" if filters == "lane" else "s_1.filter"):
        path.unlink()
    expected = contents(run_demux(runs / "bcl", output=tmp_path / "bcl")[0])
    assert contents(run_demux(run)[0]) == expected


@pytest.mark.parametrize("kind", CYCLE_FILES)
def test_any_file_that_is_replaced_during_the_job_stops_it(runs, tmp_path, monkeypatch, kind):
    def replacing(*given):
        shutil.copy2(path, tmp_path / "copy").replace(path)  # Of the same size and time.
        return write_parts(*given)

    run = copy_of(runs, kind, tmp_path)
    monkeypatch.setattr(job, "write_parts", replacing)
    joined = ["**/s_1.filter", "**/s_1.locs", "**/*.bci"]
    others = joined if kind == "bgzf" else ["**/*.filter", "**/*.locs"]
    for pattern in (CYCLE_FILES[kind], "RunInfo.xml", "SampleSheet.csv", *others):
        path = min(run.glob(pattern))
        with pytest.raises(InputError, match=f"{path.name} changed while it was being read"):
            run_demux(run)
        assert not list((tmp_path / "out").rglob("*.gz"))


@pytest.mark.parametrize(("kind", "most"), [("cbcl", 3), ("bcl", 1), ("bcl.gz", 1)])
def test_a_cycle_is_read_in_one_go_for_each_tile(tmp_path, monkeypatch, kind, most):
    """CBCL's first read is of its header, for all its tiles."""
    flowcell = replace(FLOWCELL, tiles=1 + 2 * (kind == "cbcl"), clusters=300_000, format=kind)
    write_flowcell(tmp_path / "run", Genome.random([5000]), replace(flowcell, **SHORT))
    reads, read_range = Counter(), storage.read_range

    def counting(url, *bounds):
        reads[url] += 1
        return read_range(url, *bounds)

    monkeypatch.setattr(storage, "read_range", counting)
    run_demux(tmp_path / "run", job=JobOptions(threads=1, memory=256 << 20))
    assert max(count for url, count in reads.items() if "bcl" in Path(url).name) == most


# Plain BCL has no checksum.
@pytest.mark.parametrize(
    ("kind", "damage"),
    [(k, d) for k in CYCLE_FILES for d in DAMAGE if (k, d) != ("bcl", "corrupt")],
)
def test_a_damaged_cycle_stops_the_job_or_by_choice_reads_as_n(runs, tmp_path, kind, damage):
    run = copy_of(runs, kind, tmp_path)
    path = run / CYCLE_FILES[kind]
    if DAMAGE[damage]:
        path.write_bytes(DAMAGE[damage](path.read_bytes()))
    else:
        path.unlink()
    with pytest.raises(InputError, match=f"{path} .* --ignore-damaged-files"):
        run_demux(run)
    assert [each.name for each in tmp_path.iterdir()] == ["run"]
    output, record = run_demux(run, ignore_damaged_files=True)
    assert str(path) in record["notes"][0]
    whole, _ = run_demux(runs / kind, output=tmp_path / "whole")
    found, expected = (records(each / "beta_S2_L001_R2_001.fastq.gz") for each in (output, whole))
    for (name, bases, _), (true_name, true_bases, _) in zip(found, expected, strict=True):
        assert (name, bases[:2], bases[3:]) == (true_name, true_bases[:2], true_bases[3:])
        assert bases[2] in ("N", true_bases[2])
    assert sum(bases[2] == "N" for _, bases, _ in found) > len(found) / 3


@pytest.mark.parametrize("name", [f"{LANE}/s_1_2101.filter", "Data/Intensities/L001/s_1_2101.locs"])
def test_a_tile_without_its_filter_or_positions_is_left_out_only_by_choice(runs, tmp_path, name):
    run = copy_of(runs, "bcl", tmp_path)
    (run / name).write_bytes((run / name).read_bytes()[:-8])
    assert f"{run / name} is " in seal("demux", run, "-o", tmp_path / "o", status=1).stderr
    (run / name).unlink()
    with pytest.raises(InputError, match=f"{name} is missing"):
        run_demux(run)
    assert run_demux(run, ignore_damaged_files=True)[1]["counters"]["tiles_left_out"] == 1


def test_a_tile_that_has_not_been_copied_is_missed_though_runinfo_only_counts_tiles(runs, tmp_path):
    run = copy_of(runs, "bcl", tmp_path)
    lines = (run / "RunInfo.xml").read_text().splitlines()
    text = "".join(line for line in lines if "<Tile>" not in line)
    counts = 'SurfaceCount="2" SwathCount="1" TileCount="1" LaneCount'
    (run / "RunInfo.xml").write_text(text.replace("LaneCount", counts))
    for path in list(run.rglob("s_1_2101.*")):
        path.unlink()
    with pytest.raises(InputError, match=r"has 1 of RunInfo\.xml's 2 tiles"):
        run_demux(run)


def test_skipped_cycles_are_not_needed(runs, tmp_path):
    run = copy_of(runs, "cbcl", tmp_path)
    shutil.rmtree(run / LANE / "C30.1")
    sheet = (run / "SampleSheet.csv").read_text()
    sheet = sheet.replace("Settings]", "Settings]\nOverrideCycles,Y5;I10;I10;Y4N1")
    output, _ = run_demux(run, sheet)
    assert len(records(output / "beta_S2_L001_R2_001.fastq.gz")[0][1]) == 4


def test_a_bomb_is_refused_without_being_inflated(runs, tmp_path):
    run = copy_of(runs, "bcl.gz", tmp_path)
    path = run / CYCLE_FILES["bcl.gz"]
    path.write_bytes(path.read_bytes() + gzip.compress(bytes(1 << 20)) * 10_000)
    with pytest.raises(InputError, match="is longer than its clusters need"):
        run_demux(run)


@pytest.mark.parametrize("kind", ["cbcl", "bgzf"])
def test_no_change_to_a_header_gives_anything_but_a_message(runs, tmp_path, kind):
    run, rng = copy_of(runs, kind, tmp_path), random.Random(1)
    others = ["RunInfo.xml", "**/s_1_1101.filter" if kind == "cbcl" else "**/*.bci", "**/s*.locs"]
    paths = [run / CYCLE_FILES[kind]] * 3 + [min(run.glob(pattern)) for pattern in others]
    refused = 0
    for number, path in enumerate(paths * 5):
        original = path.read_bytes()
        changed = bytearray(original)
        changed[rng.randrange(min(len(original), 70))] ^= 1 << rng.randrange(8)
        path.write_bytes(changed)
        try:
            run_demux(run, output=tmp_path / str(number), job=JobOptions(threads=1))
        except InputError:
            refused += 1
        path.write_bytes(original)
    assert refused >= 10
