"""The original Seal's data sets on clusters, and a projection to more nodes than there are."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from seal_py.bench import aligners
from seal_py.bench.projection import BUDGET, Cluster, Model, Observed, Passes, Workload
from seal_py.bench.reads import Reads, Recipe, simulated
from seal_py.bench.references import human_like, standard_reference
from seal_py.bench.results import Bars, Figure, Findings, Lines, at_least
from seal_py.bench.session import Bench
from seal_py.cluster.launch import cluster_view, open_cluster
from seal_py.core.batch import Batch, Column
from seal_py.core.locality import NODE_LOCAL
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.core.shuffle import Shuffle
from seal_py.core.task import MAIN, Task
from seal_py.formats.fastq.pieces import Excerpt
from seal_py.formats.fastq.split import PIECE_BYTES
from seal_py.stages.fastq.indexed import INDEXING, SURVEYING, index_files
from seal_py.stages.fastq.staged import STAGING, Stripes, stage_files

DATASETS = ("B3", "MR1", "MR3", "MR8")
# Hours that the original Seal took on MR3 in 2011, by nodes, and the workflow before it on 16.
ORIGINAL_HOURS = {16: 5.4, 32: 2.7, 64: 1.4, 96: 0.9}
EARLIER_HOURS = 29.1
# Ranges of a file when its passes are timed: enough to share out the stages' fixed costs.
RANGES_TIMED = 16
# A stage on 96 nodes, and the threads that its tasks get here.
BUSY_TASKS, BUSY_SLOTS = 768, 64
# Counters in a read group's recalibration table, for 2×150 reads with 40 qualities.
TABLE_CELLS = 26_000
# Bytes of a FASTQ record apart from its bases and qualities, with an Illumina name.
RECORD_OVERHEAD = 70

# By data set and `--cluster`.
Runs = Mapping[tuple[str, str], Observed]


def prepare(bench: Bench) -> None:
    for reads in _datasets(bench).values():
        aligners.index_for_seal(bench, reads)


def run(bench: Bench) -> Findings:
    datasets, clusters = _datasets(bench), _clusters(bench)
    yield from map(str, datasets.values())
    runs: dict[tuple[str, str], Observed] = {}
    for where in clusters:
        names = {"MR3", *(["B3"] * (where == clusters[0])), *DATASETS * (where == clusters[-1])}
        with open_cluster(_job_options(bench, where)) as file:
            # The first job waits for the workers, and for each to map the index.
            warm_up = (*datasets["B3"].arguments, "--cluster", file, "-o", bench.work / "warm.bam")
            bench.run(bench.seal("seqal", *warm_up))
            for name in sorted(names, key=DATASETS.index):
                runs[name, where] = _observe(bench, datasets[name], where, str(file))
    yield from _measured(runs, clusters)

    mr3 = datasets["MR3"]
    in_client, in_scheduler = _task_costs(bench)
    model = Model.fit(
        runs["B3", clusters[0]],
        runs["MR3", clusters[0]],
        dispatch=in_client + in_scheduler,
        passes=_time_passes(bench, mr3),
        text_per_pair=2 * (2 * mr3.read_length + RECORD_OVERHEAD),
        packed_per_pair=sum(path.stat().st_size for lane in mr3.lanes for path in lane) / mr3.pairs,
        index_bytes=Path(f"{mr3.reference.fasta}.seal").stat().st_size,
    )
    yield Figure("The client's CPU time for a task, when it is busy", 1000 * in_client, "ms")
    yield Figure("The scheduler's CPU time for a task, when it is busy", 1000 * in_scheduler, "ms")
    small = runs["B3", clusters[0]]
    waking = small.total("client_cpu_seconds") / small.total("tasks")
    yield Figure(f"The client's in B3 on {clusters[0]}, with its idle time", 1000 * waking, "ms")
    passes = model.passes
    splitting = passes.surveying + passes.indexing + passes.rereading
    yield Figure("CPU time to stage a million pairs of gzip", 1e6 * passes.staging, "s")
    yield Figure("CPU time to split them instead, and read them again", 1e6 * splitting, "s")
    yield f"The model is fitted to the runs on {clusters[0]}. The other runs check it."
    for (name, where), seen in runs.items():
        predicted = model.seconds(seen.workload, seen.cluster)
        yield Figure(
            f"Model over measured time: {name} on {where}",
            predicted / seen.wall,
            "×",
            basis="The model's wall time over the measured one",
        )
    yield from _projected(bench, model)


def _measured(runs: Runs, clusters: Sequence[str]) -> Findings:
    rates = {
        key: seen.workload.pairs / seen.wall / seen.cluster.nodes for key, seen in runs.items()
    }
    for (name, where), rate in rates.items():
        yield Figure(f"{name} on {where}", rate, "pairs/s a node")
    for where in clusters:
        (reads,) = (s.get("reads") for s in runs["MR3", where].stages if s["name"] == "align")
        if reads:  # Only from the workers' own disks, which local:N doesn't use.
            share = 100 * reads[NODE_LOCAL] / sum(reads.values())
            yield Figure(f"Node-local reads in aligning MR3 on {where}", share, "%", at_least(90))
    baseline, unit = (
        (f"B3 on {clusters[0]}", rates["B3", clusters[0]] / 1000),
        "1,000 pairs/s a node",
    )
    by_nodes = [(runs["MR3", each].cluster.nodes, rates["MR3", each] / 1000) for each in clusters]
    yield Lines("Throughput against nodes", "Nodes", unit, {"MR3": by_nodes}, baseline)
    last = clusters[-1]
    by_size = [
        (runs[name, last].workload.pairs / 1e6, rates[name, last] / 1000) for name in DATASETS
    ]
    yield Lines("Throughput against input size", "Million pairs", unit, {last: by_size}, baseline)


def _projected(bench: Bench, model: Model) -> Findings:
    options = bench.options
    yield (
        f"PROJECTION, not measured: all of MR3 on nodes of {options.node_cores} cores like these, "
        f"at {options.network_gbits:g} Gb/s each. The original Seal ran on 2011's hardware; the "
        f"workflow before it took {EARLIER_HOURS} hours on 16 nodes."
    )
    recipe = Recipe.named("MR3")
    plain = Workload(recipe.pairs, 2 * recipe.lanes)
    jobs = {"plain gzip": plain, "BGZF": replace(plain, gzip=False)}
    clusters = [
        Cluster(nodes, nodes * options.node_cores, options.network_gbits * 1e9 / 8)
        for nodes in ORIGINAL_HOURS
    ]
    series = {
        kind: [(cluster.nodes, model.seconds(job, cluster) / 60) for cluster in clusters]
        for kind, job in jobs.items()
    }
    for kind, points in series.items():
        for nodes, minutes in points:
            original = f"the original took {ORIGINAL_HOURS[nodes]} h"
            yield Figure(f"Projected: MR3 as {kind} on {nodes} nodes ({original})", minutes, "min")
    yield Lines("Projection: MR3", "Nodes", "Minutes", series)
    title = f"Projection: where the time goes on {clusters[-1].nodes} nodes, from plain gzip"
    yield Bars(title, "Seconds", model.terms(plain, clusters[-1]))


def _datasets(bench: Bench) -> dict[str, Reads]:
    options = bench.options
    reference = standard_reference(bench) if options.reference else human_like(bench)
    recipes = (Recipe.load(bench, name, options.dataset_share) for name in DATASETS)
    return {recipe.name: simulated(bench, recipe, reference) for recipe in recipes}


def _clusters(bench: Bench) -> Sequence[str]:
    doubling = range(bench.options.threads.bit_length())
    return bench.options.clusters or [f"local:{1 << power}" for power in doubling]


def _job_options(bench: Bench, where: str) -> JobOptions:
    """A local cluster's workers stand for nodes, of one core each."""
    kind, _, count = where.partition(":")
    local = kind == "local" and count.isdecimal()
    return JobOptions(cluster=where, threads=int(count) if local else bench.options.threads)


def _observe(bench: Bench, reads: Reads, where: str, file: str) -> Observed:
    flags = ("--known-sites", reads.sites, "--cluster", file)
    done = aligners.finished_by_seal(bench, reads, f"on {where}", *flags)
    stages = json.loads(done.path.with_suffix(".job.json").read_text())["stages"]
    done.path.unlink()
    view = cluster_view(file)
    members = view.members.values()
    cores = sum(member.threads for member in members)
    if view.on_one_machine:
        cluster = Cluster(len(members), cores)
    else:
        hosts = {member.host for member in members}
        cluster = Cluster(len(hosts), cores, bench.options.network_gbits * 1e9 / 8)
    return Observed(Workload(reads.pairs, 2 * len(reads.lanes)), cluster, done.cost.wall, stages)


def _task_costs(bench: Bench) -> tuple[float, float]:
    """CPU seconds for a task, in the client and in the scheduler.

    Few cores can't keep those two busy with real tasks, and they then pay to wake for each.
    """

    def plan(run: Run) -> tuple[float, float]:
        before = sum(scheduler.cpu_times()[:2])
        stage = run.map("results", range(BUSY_TASKS), _only_results, {MAIN: Shuffle()})
        scheduling = sum(scheduler.cpu_times()[:2]) - before
        return (stage.client_cpu_seconds or 0) / BUSY_TASKS, scheduling / BUSY_TASKS

    options = JobOptions(cluster="local:1", threads=BUSY_SLOTS, memory=BUSY_SLOTS * BUDGET.memory)
    with open_cluster(options) as file:
        (worker,) = cluster_view(str(file)).members.values()
        scheduler = psutil.Process(os.getsid(worker.pid))  # It leads the cluster's session.
        options = replace(options, cluster=file)
        return Run("results", options, inputs=[], output=f"{bench.work}/results").perform(plan)


def _only_results(split: int, task: Task) -> None:
    """Leaves a spill as a task that aligns does, and a table as large as one that counts does."""
    task.emit(Batch(Column.of([b"key"]), Column.of([b"value"])))
    task.tally("table", np.arange(TABLE_CELLS))


def _time_passes(bench: Bench, reads: Reads) -> Passes:
    """On one lane and in this process, since the clusters here may be too small to split gzip."""
    urls, pairs = [str(path) for path in reads.lanes[0]], reads.pairs / len(reads.lanes)

    def plan(run: Run) -> Passes:
        stage_files(run, urls, PIECE_BYTES, Stripes(reads.pairs))
        started = time.thread_time()
        pieces = index_files(run, dict.fromkeys(urls, RANGES_TIMED), PIECE_BYTES).values()
        linking = (time.thread_time() - started) / (RANGES_TIMED * len(urls))
        run.map("reread", [each.excerpt(0, each.record_count) for each in pieces], _read)
        cpu = {stage.name: sum(stage.task_cpu_seconds) / pairs for stage in run.stages}
        return Passes(cpu[STAGING], cpu[SURVEYING], cpu[INDEXING], cpu["reread"], linking)

    options = JobOptions(threads=bench.options.threads, cluster=None)
    return Run("passes", options, inputs=urls, output=f"{bench.work}/passes").perform(plan)


def _read(excerpt: Excerpt, task: Task) -> int:
    return sum(map(len, excerpt.texts()))
