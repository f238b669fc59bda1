"""Demultiplexing, against the inflating and compressing that it can't avoid, and against Picard."""

import csv
import gzip
import time
from collections import defaultdict
from pathlib import Path
from typing import Literal

from seal_py.bench.measure import Cost, StallGuard
from seal_py.bench.references import standard_reference
from seal_py.bench.results import Bars, Figure, Findings, at_least, at_most, ratio
from seal_py.bench.session import Bench
from seal_py.core.errors import SealError
from seal_py.core.fast_zlib import GZIP_WINDOW, zlib
from seal_py.formats import bgzf
from seal_py.simulate import Flowcell, write_flowcell

CLUSTERS, SAMPLES, TILES = 5_000_000, 384, 5
# The first two tiles.
FEW_TILES = "s_1_110[12]"
READ_STRUCTURE = "150T10B10B150T"
INFLATE_BYTES = 1 << 18
# Seconds that Picard may stand idle.
PICARD_PATIENCE = 60


def prepare(bench: Bench) -> None:
    _flowcell(bench, "cbcl", TILES)
    _flowcell(bench, "cbcl", 1)
    _flowcell(bench, "bcl", TILES)


def run(bench: Bench) -> Findings:
    clusters, samples = _size(bench)
    yield f"Simulated flowcells of {clusters:,} 2×150 clusters and {samples} samples."
    output, cbcl = bench.work / "fastq", _flowcell(bench, "cbcl", TILES)

    def demux(label: str, folder: Path, *flags: str) -> Cost:
        sheet = ("--sample-sheet", folder / "SampleSheet.csv")
        command = bench.seal("demux", folder, *sheet, *flags, "-o", output, threads=1)
        return bench.time(f"Seal demux, {label}", command, into=output)

    whole = demux(f"CBCL in {TILES} tiles", cbcl)
    inflating, compressing = _inflating_seconds(cbcl), _compressing_seconds(output)
    floors = {name: inflating + seconds for name, seconds in compressing.items()}
    for name, target in (("libdeflate", at_most(1.5)), ("Seal's encoder", None)):
        title = f"CPU time over inflating, and compressing with {name}"
        yield Figure(
            title, whole.cpu / floors[name], "×", target, "Seal's CPU time over the floor's"
        )
    bars = {"Seal demux": whole.cpu} | {f"Floor: {name}": cpu for name, cpu in floors.items()}
    yield Bars("CBCL", "CPU seconds", bars)

    few = demux("two of those tiles", cbcl, "--tiles", FEW_TILES).peaks["memory"]
    one = demux("CBCL in one tile", _flowcell(bench, "cbcl", 1)).peaks["memory"]
    yield Figure("Memory of one thread, all clusters in one tile", one / 1e9, "GB", at_most(1))
    growth = whole.peaks["memory"] / few
    basis = "peak memory for the whole flowcell over that for two of its tiles"
    yield Figure(f"Memory at {TILES} tiles over that at 2", growth, "×", at_most(1.1), basis)

    bcl = _flowcell(bench, "bcl", TILES)
    ours = demux("per-tile BCL", bcl).cpu
    picard, hung = _picard_seconds(bench, bcl, output)
    if hung:
        yield "Picard hung before its end. Its time until then gives a lower bound on the ratio."
    speed, basis = ratio(picard, ours), "Picard's CPU time over Seal's"
    yield Figure("Speed against Picard, on per-tile BCL", speed, "×", at_least(3), basis)
    yield Bars(
        "Per-tile BCL", "CPU seconds", {"Seal": ours} | ({"Picard": picard} if picard else {})
    )


def _size(bench: Bench) -> tuple[int, int]:
    scaled = bench.options.scaled
    return scaled(CLUSTERS / TILES, 100) * TILES, min(scaled(SAMPLES * 10, 4), SAMPLES)


def _flowcell(bench: Bench, kind: Literal["cbcl", "bcl"], tiles: int) -> Path:
    (clusters, samples), reference = _size(bench), standard_reference(bench)
    names = tuple(f"s{number}" for number in range(samples))
    flowcell = Flowcell(samples=names, tiles=tiles, clusters=clusters // tiles, format=kind)
    return bench.cached(
        f"{reference.name}-{kind}-{tiles}-{clusters}",
        lambda folder: write_flowcell(folder, reference.primary(), flowcell),
    )


def _inflating_seconds(run_folder: Path) -> float:
    """A CBCL file is a header, whose length is in bytes 2 to 5, and a gzip member for each tile."""
    seconds = 0.0
    for path in run_folder.rglob("*.cbcl"):
        data = memoryview(path.read_bytes())
        at = int.from_bytes(data[2:6], "little")
        started = time.thread_time()
        while at < len(data):
            inflater = zlib.decompressobj(GZIP_WINDOW)
            while not inflater.eof:
                piece = data[at : at + INFLATE_BYTES]
                inflater.decompress(piece)
                at += len(piece) - len(inflater.unused_data)
        seconds += time.thread_time() - started
    return seconds


def _compressing_seconds(output: Path) -> dict[str, float]:
    """At level 1, both by the library that others use and by the encoder that demux uses."""
    seconds: dict[str, float] = defaultdict(float)
    deflater = bgzf.deflater(1)
    for path in output.glob("*.fastq.gz"):
        with gzip.open(path) as file:
            text = file.read()
        for name, ours in (("libdeflate", False), ("Seal's encoder", True)):
            started = time.thread_time()
            deflater.compress(text, fastq=ours)
            seconds[name] += time.thread_time() - started
    return seconds


def _picard_seconds(bench: Bench, run_folder: Path, output: Path) -> tuple[float | None, bool]:
    """At level 1, with no EAMSS filter. Also whether it hung, as 2.27 does on a large run."""
    if not bench.find("PicardCommandLine"):
        return None, False
    with open(run_folder / "SampleSheet.csv") as sheet:
        rows = [row for row in csv.reader(sheet) if len(row) == 3][1:]
    found, barcodes, prefixes = (bench.work / name for name in ("found", "barcodes", "prefixes"))
    _write_table(barcodes, [["barcode_name", "barcode_sequence_1", "barcode_sequence_2"], *rows])
    outputs = [[f"{output}/{name}", *rest] for name, *rest in [*rows, ["Undetermined", "N", "N"]]]
    _write_table(prefixes, [["OUTPUT_PREFIX", "BARCODE_1", "BARCODE_2"], *outputs])
    both = (
        *("-B", run_folder / "Data/Intensities/BaseCalls", "-L", 1, "-RS", READ_STRUCTURE),
        *("--NUM_PROCESSORS", bench.options.threads, "--TMP_DIR", bench.work),
    )
    extract = (
        *("ExtractIlluminaBarcodes", "--BARCODE_FILE", barcodes, "--OUTPUT_DIR", found),
        *("-M", bench.work / "barcode_metrics", "--MAX_MISMATCHES", 1, "--MAX_NO_CALLS", 1),
    )
    convert = (
        *("IlluminaBasecallsToFastq", "--MULTIPLEX_PARAMS", prefixes, "--BARCODES_DIR", found),
        *("--MACHINE_NAME", "M", "--RUN_BARCODE", 1, "--FLOWCELL_BARCODE", "F"),
        *("--INCLUDE_NON_PF_READS", "false", "--APPLY_EAMSS_FILTER", "false"),
        *("--COMPRESS_OUTPUTS", "true", "--COMPRESSION_LEVEL", 1),
    )
    java = {"JAVA_OPTIONS": "-Xmx8g -XX:+UseSerialGC"}
    seconds = 0.0
    for words, into in ((extract, found), (convert, output)):
        command, guard = ["PicardCommandLine", *words, *both], StallGuard(PICARD_PATIENCE)
        try:
            label = f"Picard {words[0]}"
            seconds += bench.time(label, command, into=into, environment=java, probe=guard.look).cpu
        except SealError:
            if not guard.fired:
                raise
            return seconds + guard.cpu, True
    return seconds, False


def _write_table(path: Path, rows: list[list[str]]) -> None:
    path.write_text("".join("\t".join(row) + "\n" for row in rows))
