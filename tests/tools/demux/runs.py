"""Small runs to demultiplex, and ways to read what comes out."""

import csv
import gzip
from pathlib import Path

import numpy as np

from seal_py.core.options import JobOptions
from seal_py.simulate.run_files import BclLane, write_filter, write_positions
from seal_py.tools.demux.job import demux
from seal_py.tools.demux.options import DemuxOptions


def write_run(folder, shape, clusters, flowcell="FC1"):
    """A run of one tile, all at Q37. `shape` is like "Y8 I4 R4", where R is a turned index read,
    and each cluster is its reads between spaces. Cluster i lies at x = 1000 + i."""
    reads = "".join(
        f'<Read Number="{number}" NumCycles="{read[1:]}" IsIndexedRead="{"YN"[read[0] == "Y"]}" '
        f'IsReverseComplement="{"NY"[read[0] == "R"]}"/>'
        for number, read in enumerate(shape.split(), 1)
    )
    lane = Path(folder, "Data/Intensities/BaseCalls/L001")
    lane.mkdir(parents=True)
    Path(folder, "RunInfo.xml").write_text(
        f'<RunInfo><Run Id="run-{flowcell}" Number="7"><Flowcell>{flowcell}</Flowcell>'
        f"<Instrument>M1</Instrument><Reads>{reads}</Reads>"
        '<FlowcellLayout LaneCount="1" SurfaceCount="1" SwathCount="1" TileCount="1"/></Run>'
        "</RunInfo>"
    )
    calls = [
        [0 if base == "N" else 37 * 4 + "ACGT".index(base) for base in cluster.replace(" ", "")]
        for cluster in clusters
    ]
    passes = np.ones(len(clusters), bool)
    BclLane(lane, "bcl").add(1, 1101, np.array(calls, np.uint8).T, passes)
    write_filter(lane / "s_1_1101.filter", passes)
    x = 1000 + np.arange(len(clusters))
    write_positions(Path(folder, "Data/Intensities/L001/s_1_1101.locs"), x, x * 0 + 2000)
    return Path(folder)


def sheet_text(rows, settings="", header="Sample_ID,Index,Index2"):
    return "\n".join(["[BCLConvert_Settings]", settings, "[BCLConvert_Data]", header, *rows, ""])


def run_demux(run, sheet=None, output=None, job=None, **options):
    """`sheet` is a path or the text of one. Returns the output folder and the job's record."""
    if isinstance(sheet, str):
        (run / "SampleSheet.csv").write_text(sheet)
    path = sheet if isinstance(sheet, Path) else run / "SampleSheet.csv"
    output = output or run.parent / "out"
    return output, demux(run, path, output, DemuxOptions(**options), job or JobOptions(threads=2))


def records(path):
    """Each record's header, bases and qualities."""
    lines = gzip.decompress(Path(path).read_bytes()).decode().split("\n")
    return list(zip(lines[0::4], lines[1::4], lines[3::4], strict=False))


def places(output):
    """For each sample, the numbers of its clusters, as `write_run` numbers them."""
    return {
        path.name.rsplit("_S", 1)[0]: [
            int(header.split(":")[5]) - 1000 for header, *_ in records(path)
        ]
        for path in output.rglob("*_R1_001.fastq.gz")
    }


def report(output, name):
    with open(output / "Reports" / name, newline="") as file:
        return list(csv.DictReader(file))


def contents(output):
    """Every file that must not depend on how the job ran, by its name."""
    files = [
        path for path in output.rglob("*.*") if path.name not in ("job.json", "fastq_list.csv")
    ]
    return {str(path.relative_to(output)): path.read_bytes() for path in files}
