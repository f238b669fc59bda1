"""Ten times the input, inside the same memory: time, memory, open files and scratch disk."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from seal_py.bench import aligners
from seal_py.bench.measure import Cost, disk_used, family_usage
from seal_py.bench.reads import Reads, Recipe, simulated
from seal_py.bench.references import human_like
from seal_py.bench.results import Bars, Figure, Findings, at_most
from seal_py.bench.session import Bench
from seal_py.bench.suites.script import FOR_SEAL, random_text
from seal_py.simulate import Flowcell, write_flowcell
from seal_py.simulate.human_like import SMALLEST
from seal_py.workflow.needs import INTERPRETERS_MB

# Less than either input takes in memory, so that both sizes spill.
MEMORY_MB = 384
# The smaller size: shares of the `novaseq` recipe and of the `script` suite's text, a flowcell's
# tiles and the clusters in each, and the bases to index.
PAIRS_SHARE, TEXT_SHARE, TILES, TILE_CLUSTERS, BASES = 0.5, 0.1, 2, 150_000, 20_000_000
# What one process may hold open: a few files of its own, and a few for each thread.
OWN_FILES, THREAD_FILES = 16, 8


@dataclass(frozen=True)
class Inputs:
    reads: Reads
    flowcell: Path
    text: Path
    genome: Path


def prepare(bench: Bench) -> None:
    for times in (1, 10):
        aligners.index_for_seal(bench, _inputs(bench, times).reads)


def run(bench: Bench) -> Findings:
    few, many = _inputs(bench, 1), _inputs(bench, 10)
    yield from (str(few.reads), str(many.reads), _describe_others(bench))
    once = replace(bench, options=replace(bench.options, repeats=1))
    (small, _), (large, bam_size) = _time_each_tool(bench, few), _time_each_tool(once, many)
    for tool, cost in large.items():
        name = f"{tool}: wall time at ten times the input"
        basis = "Seal's wall time on the larger input over that on the smaller"
        yield Figure(name, cost.wall / small[tool].wall, "×", at_most(12), basis)

    yield (
        f"Every command has --memory {MEMORY_MB}M. Peak memory is that of all its processes, "
        "without the mapped index. Memory, files and disk are sampled 20 times a second."
    )
    memory, files = _peaks(large, "own", 2**20), _peaks(large, "files")
    # `seal run` shares --memory among its jobs, and Snakemake's interpreters are apart.
    name, most = "Peak memory of run, at the larger size", MEMORY_MB + INTERPRETERS_MB
    yield Figure(name, memory.pop("run"), "MiB", at_most(most))
    yield Figure("Peak memory of any other there", max(memory.values()), "MiB", at_most(MEMORY_MB))
    most = OWN_FILES + THREAD_FILES * bench.options.threads
    yield Figure("Most files open in one process there", max(files.values()), "", at_most(most))
    for size, costs in (("smaller", small), ("larger", large)):
        yield Bars(f"Peak memory at the {size} size", "MiB", _peaks(costs, "own", 2**20))
        yield Bars(f"Open files at the {size} size", "Files", _peaks(costs, "files"))

    scratch, both = (_peaks(large, name, bam_size)["seqal"] for name in ("scratch", "disk"))
    basis = "Bytes on disk over those of the finished BAM"
    yield Figure("seqal: peak scratch disk, against the BAM", scratch, "×", at_most(2, 1.3), basis)
    yield Figure("seqal: peak of scratch disk and output together", both, "×", basis=basis)
    scratch_used = _peaks(large, "scratch", 1e6)
    yield Bars("Peak scratch disk", "MB", {**scratch_used, "The BAM": bam_size / 1e6})


def _inputs(bench: Bench, times: int) -> Inputs:
    recipe = Recipe.load(bench, "novaseq", PAIRS_SHARE)
    name = "small" if times == 1 else "large"
    reads = simulated(bench, replace(recipe, name=name, pairs=times * recipe.pairs))
    clusters, bases = _scaled_sizes(bench)
    flowcell = Flowcell(tiles=times * TILES, clusters=clusters)
    run_folder = bench.cached(
        f"{reads.reference.name}-growth-{flowcell.tiles}-{clusters}",
        lambda folder: write_flowcell(folder, reads.reference.primary(), flowcell),
    )
    genome = human_like(bench, times * bases).fasta
    return Inputs(reads, run_folder, random_text(bench, times * TEXT_SHARE), genome)


def _scaled_sizes(bench: Bench) -> tuple[int, int]:
    return bench.options.scaled(TILE_CLUSTERS, 100), bench.options.scaled(BASES, SMALLEST)


def _describe_others(bench: Bench) -> str:
    clusters, bases = _scaled_sizes(bench)
    text = random_text(bench, TEXT_SHARE).stat().st_size
    return (
        f"The other smaller inputs are simulated too: {TILES * clusters:,} clusters of three "
        f"samples for demux and run, {text / 1e6:.0f} MB of words to count for script and stream, "
        f"and {bases / 1e6:g} Mb to index."
    )


def _time_each_tool(bench: Bench, inputs: Inputs) -> tuple[dict[str, Cost], int]:
    """Their costs, and the size of seqal's BAM, which is the input of those that follow it."""
    scratch, outputs, reads = bench.work / "scratch", bench.work / "outputs", inputs.reads
    bam, table = bench.work / "grown.bam", bench.work / "grown.table"
    # The index goes beside the name that the genome is given by.
    genome = bench.work / f"{reads.name}.fa"
    genome.symlink_to(inputs.genome)
    reference, sites = ("-r", reads.reference.fasta), ("--known-sites", reads.sites)
    to_bam, to_table = (("-o", outputs / path.name) for path in (bam, table))
    sheet = ("--sample-sheet", inputs.flowcell / "SampleSheet.csv")
    count_words = ("--mapper", "tr ' ' '\\n'", "--reducer", "uniq -c", "--num-reducers", 8)
    steps: dict[str, tuple[object, ...]] = {
        "index": ("index", genome),
        "demux": ("demux", inputs.flowcell, *sheet, "-o", outputs),
        "seqal": ("seqal", *reads.arguments, *sites, *to_bam),
        "readsort": ("readsort", bam, "--order", "name", *to_bam),
        "markdup": ("markdup", bam, *to_bam),
        "recab table": ("recab", "table", bam, *reference, *sites, *to_table),
        "recab apply": ("recab", "apply", bam, "--table", table, *to_bam),
        "qc": ("qc", bam, "-o", outputs / "qc.json"),
        "compare": ("compare", bam, bam),
        "run": ("run", inputs.flowcell, *reference, *sites, "-o", outputs),
        "script": ("script", FOR_SEAL, inputs.text, outputs),
        "stream": ("stream", *count_words, inputs.text, outputs),
    }
    kept = {"seqal": bam, "recab table": table}
    probe, costs = partial(_in_use, scratch, outputs), {}
    for tool, words in steps.items():
        command = bench.seal(*words, "--memory", f"{MEMORY_MB}M", "--work-dir", scratch)
        costs[tool] = bench.time(f"{reads.name}: Seal {tool}", command, into=outputs, probe=probe)
        if tool in kept:
            (outputs / kept[tool].name).rename(kept[tool])
    return costs, bam.stat().st_size


def _in_use(scratch: Path, outputs: Path, pid: int) -> dict[str, float]:
    used = disk_used(scratch)
    return {"scratch": used, "disk": used + disk_used(outputs), **family_usage(pid)}


def _peaks(costs: dict[str, Cost], name: str, unit: float = 1) -> dict[str, float]:
    return {tool: cost.peaks.get(name, 0) / unit for tool, cost in costs.items()}
