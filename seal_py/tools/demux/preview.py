"""What demultiplexing will write, told from a few thousand clusters of each lane."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from seal_py.core.budget import Budget
from seal_py.core.task import StagePlan, Task
from seal_py.tools.demux.inputs import open_input
from seal_py.tools.demux.lane import Lane
from seal_py.tools.demux.options import DemuxOptions
from seal_py.tools.demux.plan import make_plan
from seal_py.tools.demux.sheet import read_sheet
from seal_py.tools.demux.sorter import TEXT_BYTES, empty_figures, fastq_pieces
from seal_py.tools.demux.source import ClusterSplit

# Of a lane. Each of 100 samples' shares is then known to a tenth, and their sum far better.
SAMPLED_CLUSTERS = 10_000
# A tile then gives lots of 8,192 clusters, and reads 64 KB of each cycle at once.
BUDGET = Budget(16 << 20)


@dataclass
class FastqSample:
    """Some records of one read, such as R1, from all of a lane's files."""

    text: bytearray = field(default_factory=bytearray)
    file_bytes: Counter[str] = field(default_factory=Counter)
    """How much of the text is each file's, by its path in the output folder."""


def preview(
    folder: str, sample_sheet: str, options: DemuxOptions
) -> Iterator[tuple[FastqSample, float]]:
    """Samples of the FASTQ, each with how many times as much the run has. It writes nothing."""
    sheet = read_sheet(sample_sheet)
    source = open_input(folder, sheet)
    plan = make_plan(source.info, sheet, options)
    source.prepare(plan.lanes, options)
    stage = StagePlan(partial(_sample, plan.lanes), {}, "", BUDGET)
    for split, clusters in source.samples():
        outcome = stage.attempt(0, split, threading.Event())
        drawn = outcome.counters["sampled"] + outcome.counters["clusters_in_other_lanes"]
        yield from ((sample, clusters / drawn) for sample in outcome.value)


def _sample(lanes: Mapping[int, Lane], split: ClusterSplit, task: Task) -> list[FastqSample]:
    samples: defaultdict[tuple[int, str], FastqSample] = defaultdict(FastqSample)
    text, drawn = np.empty(TEXT_BYTES, np.uint8), 0
    for number, clusters in split.clusters(lanes, task, []):
        lane = lanes[number]
        rows, _ = clusters.match(lane.pools, len(lane.rows))
        for label, path, _, size in fastq_pieces(lane, clusters, rows, empty_figures(lane), text):
            samples[number, label].text += text[:size].data
            samples[number, label].file_bytes[path] += size
        if (drawn := drawn + len(clusters)) >= SAMPLED_CLUSTERS:
            break
    task.count("sampled", drawn)
    return list(samples.values())
