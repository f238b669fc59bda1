"""Runs with made-up figures."""

import csv
import io
from collections import Counter
from datetime import datetime

import numpy as np

from seal_py.report.files import RunFigures, run_files
from seal_py.report.flowcell import Barcode, FlowcellFigures, LaneFigures
from seal_py.report.sample import SampleFigures
from seal_py.report.thresholds import DEFAULT_THRESHOLDS
from seal_py.report.timing import StageTime

THRESHOLDS = DEFAULT_THRESHOLDS | {"min_mean_depth": 30}
CHROMOSOMES = [*(f"chr{n}" for n in range(1, 23)), "chrX", "chrY"]


def bell(middle, width):
    values = np.arange(int(middle + 4 * width) + 1)
    counts = 1e5 * np.exp(-(((values - middle) / width) ** 2) / 2)
    return [[int(value), int(count)] for value, count in enumerate(counts) if count >= 1]


def exome(
    depth=60.0, mapped=0.99, insert=300, spread=60, contamination=0.001, male=False, lanes=()
):
    copies = [*[2] * 22, 2 - male, male]
    tiles = [int(1e4 * np.exp(-(((gc - 45) / 15) ** 2))) for gc in range(101)]
    return {
        "format": 2,
        "counts": Counter(reads=2 * int(depth * 2e5), second=int(depth * 2e5)),
        "mapped_share": mapped,
        "properly_paired_share": mapped - 0.01,
        "on_target_share": mapped - 0.2,
        "q30_share": 0.93,
        "adapter_share": 5 / insert,
        "clipped_share": 0.01,
        "chimeric_share": 0.002,
        "insert_size": {"pairs": 1, "median": insert, "histogram": bell(insert, spread)},
        "coverage": {
            "territory": 24_000,
            "mean": depth,
            "median": int(depth),
            "histogram": bell(depth, depth / 4 + 1),
            "contigs": [
                {"name": name, "territory": 1000, "bases": int(500 * depth * n)}
                for name, n in zip(CHROMOSOMES, copies, strict=True)
            ],
        },
        "targets": {"uncovered": 1, "first_uncovered": ["chr1:101-200"], "fold_80": 1.4},
        "gc_bias": {
            "at_dropout": 1.5,
            "gc_dropout": 3.1,
            "tiles": tiles,
            "reads": [int(n * (insert - gc)) for gc, n in enumerate(tiles)],
        },
        "picard": {},
        "identity": {
            "sites": 5000,
            "sites_with_reads": 4900,
            "contamination": contamination,
            "sex": "male" if male else "female",
            "x_copies": copies[-2] + insert / 1000 - 0.3,
            "y_copies": copies[-1] + depth / 1000,
            "lanes": list(lanes),
        },
    }


def sample(
    name, qc=None, project="Exomes", duplicates=0.1, thresholds=THRESHOLDS, record=None, **more
):
    has_record = more.get("aligned", True) and "failure" not in more
    record = {"qc": qc or exome(), **(record or {})} if has_record else {}
    settings = more.pop("settings", {"Reference": "ref.fa"})
    return SampleFigures(name, name, project, settings, thresholds, record, duplicates, **more)


def reasons(run):
    """The codes of each sample's findings, by its label."""
    return {each.label: [finding.code for finding in each.findings] for each in run.judged}


def lane_of(samples, undetermined=1000, clusters=()):
    counts = {(s.project, s.name): dict(clusters).get(s.name, (s.reads or 0) // 2) for s in samples}
    barcodes = [Barcode("GGGGGGGGGG", "AGATCTCGGT", undetermined // 2)]
    return LaneFigures(Counter(counts), undetermined, 10**6, 10**12, 9 * 10**11, barcodes)


def run_of(samples, *lanes, notes=()):
    flowcells = [FlowcellFigures("HXXXXDSXX", dict(enumerate(lanes, 1)), [], [])] if lanes else []
    times = [StageTime("align", 10**9, 2500, 40_000)]
    when = datetime(2026, 1, 2, 3, 4)
    return RunFigures("HXXXXDSXX", when, samples, flowcells, times, {}, "fused", notes)


def table(run, name="samples"):
    return list(csv.DictReader(io.StringIO(run_files(run)[f"qc/{name}.csv"].decode())))


def plate(count):
    """With names of 25 characters, and every kind of trouble."""
    random = np.random.default_rng(1)

    def numbered(number, qc=None, **more):
        depth, insert = random.uniform(40, 100), int(random.normal(300, 20))
        name, qc = (
            f"NeuroCohort_2026_Plt_{number:04d}",
            qc or exome(depth, 0.99, insert, male=number % 2),
        )
        return sample(name, qc, f"Neurogenetics_{number % 3}", **more)

    samples = [numbered(n, duplicates=random.uniform(0.05, 0.2)) for n in range(count)]
    samples[5] = numbered(5, failure="0005_R2.fastq.gz is cut short. Copy it again.")
    samples[9] = numbered(9, exome(18, mapped=0.61, insert=150))
    samples[11] = numbered(11, exome(0.001, insert=200, spread=0.2))
    samples[12] = numbered(12, exome(contamination=0.06))
    samples[13] = numbered(13, sex="female")
    samples[20:40] = [numbered(n, duplicates=0.31 + n / 1000) for n in range(20, 40)]
    samples[50:60] = [numbered(n, exome(0)) for n in range(50, 60)]
    return run_of(samples, lane_of(samples, clusters={samples[5].name: 10**7}))
