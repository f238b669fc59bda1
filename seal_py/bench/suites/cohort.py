"""seal genotype against GenomicsDBImport and GenotypeGVCFs, and as the cohort grows."""

import time
from pathlib import Path

import pysam

from seal_py.bench.measure import Cost, family_usage
from seal_py.bench.results import Bars, Figure, Findings, at_least, at_most, ratio
from seal_py.bench.session import Bench
from seal_py.formats import bgzf
from seal_py.simulate.cohort import CONTIG, Population

# People and bases. GATK takes minutes over the first; the second outweighs Seal's start-up.
AGAINST_GATK, AGAINST_INFLATING = (500, 50_000), (500, 400_000)
GROWING, GROWING_BASES = (100, 1_000, 10_000), 5_000
MEMORY, OPEN_FILES = 256 << 20, 256
LEAST_PEOPLE, LEAST_BASES = 3, 2_000
QUALITY_TOLERANCE = 0.01

Site = tuple[int, tuple[str, ...]]
Calls = dict[Site, tuple[float, list[list[str]]]]


def prepare(bench: Bench) -> None:
    for size in (AGAINST_GATK, AGAINST_INFLATING, *((each, GROWING_BASES) for each in GROWING)):
        _cohort(bench, *size)


def run(bench: Bench) -> Findings:
    yield from _against_gatk(bench, _cohort(bench, *AGAINST_GATK))
    folder = _cohort(bench, *AGAINST_INFLATING)
    yield _described(folder)
    yield Figure(
        "Cost beside inflating",
        _by_seal(bench, folder)[0].cpu / _inflating(folder),
        "×",
        at_most(6, 3),
        "seal genotype's CPU time over libdeflate's on its inputs",
    )
    yield from _growth(bench)


def _cohort(bench: Bench, people: int, bases: int) -> Path:
    people, bases = (
        bench.options.scaled(people, LEAST_PEOPLE),
        bench.options.scaled(bases, LEAST_BASES),
    )

    def make(folder: Path) -> None:
        paths, fasta = Population.random(people, bases).write(folder), folder / "ref.fa"
        (folder / "list.txt").write_text("".join(f"{path.name}\n" for path in paths))
        (folder / "ref.dict").write_text(str(pysam.samtools.dict(str(fasta))))
        pysam.faidx(str(fasta))

    return bench.cached(f"cohort-{people}-{bases}", make)


def _gvcfs(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.g.vcf.gz"))


def _described(folder: Path) -> str:
    people, bases = map(int, folder.name.split("-")[1:])
    lines = bgzf.Blocks.find(_gvcfs(folder)[0].read_bytes(), "").inflate().tobytes().count(b"END=")
    return (
        f"{people:,} simulated people at 30× over {bases:,} bases, with a reference block for "
        f"every {bases / lines:.1f}."
    )


def _by_seal(bench: Bench, folder: Path, memory: str | None = None) -> tuple[Cost, Path]:
    output = bench.work / f"{folder.name}.vcf.gz"
    inputs = ("--list", folder / "list.txt", "-r", folder / "ref.fa")
    command = bench.seal(
        "genotype", *inputs, "-o", output, *(["--memory", memory] if memory else [])
    )
    limited = ["sh", "-c", f'ulimit -n {OPEN_FILES} && exec "$@"', "sh", *command]
    label = f"{folder.name}: seal genotype{f', {memory}' if memory else ''}"
    return bench.time(label, limited, probe=family_usage), output


def _inflating(folder: Path) -> float:
    """CPU seconds, on one thread and in pieces that fit the cache, with no program to start."""
    started = time.process_time()
    for path in _gvcfs(folder):
        for piece in bgzf.Blocks.find(path.read_bytes(), str(path)).pieces(bgzf.PIECE_BYTES):
            piece.inflate()
    return time.process_time() - started


def _against_gatk(bench: Bench, folder: Path) -> Findings:
    yield _described(folder)
    cost, ours = _by_seal(bench, folder)
    yield Figure("seal genotype's CPU time", cost.cpu, "s")
    peer, theirs = None, bench.work / "gatk.vcf.gz"
    if bench.find("gatk"):
        peer = _by_gatk(bench, folder, _gvcfs(folder), CONTIG, theirs)
        peer -= _by_gatk(
            bench, folder, _gvcfs(folder)[:1], f"{CONTIG}:1-1", bench.work / "0.vcf.gz"
        )
        yield Bars(
            "From gVCFs to the cohort's VCF", "CPU seconds", {"Seal": cost.cpu, "GATK": peer}
        )
    yield Figure(
        "Against GATK",
        ratio(peer, cost.cpu),
        "×",
        at_least(50, 100),
        "GenomicsDBImport's and GenotypeGVCFs' CPU time, less that on one base, over Seal's",
    )
    if peer is not None:
        yield from agreement(read_calls(ours), read_calls(theirs))


def _by_gatk(bench: Bench, folder: Path, gvcfs: list[Path], region: str, output: Path) -> float:
    names, parent = bench.work / "names.tsv", bench.work / "genomicsdb"
    names.write_text("".join(f"{path.name.partition('.')[0]}\t{path}\n" for path in gvcfs))
    importing = ("--sample-name-map", names, "--genomicsdb-workspace-path", parent / "db")
    genotyping = ("-R", folder / "ref.fa", "-V", f"gendb://{parent}/db", "-O", output)
    commands = {"GenomicsDBImport": (*importing, "-L", region), "GenotypeGVCFs": genotyping}
    return sum(
        bench.time(
            f"{folder.name}, {region}: {tool}",
            ["gatk", tool, *flags],
            into=parent if tool == "GenomicsDBImport" else None,
            short_seconds=0,
        ).cpu
        for tool, flags in commands.items()
    )


def read_calls(vcf: Path) -> Calls:
    """Each site's QUAL and genotypes, whatever the order of its alleles and their phase."""
    calls: Calls = {}
    with pysam.VariantFile(str(vcf)) as records:
        for each in records:
            genotypes = [sorted(map(str, sample.alleles or ())) for sample in each.samples.values()]
            calls[each.pos, (str(each.ref), *sorted(each.alts or ()))] = each.qual or 0, genotypes
    return calls


def agreement(ours: Calls, theirs: Calls) -> Findings:
    """A genotype at a site that we lack counts against us."""
    pairs = [(ours[site], theirs[site]) for site in ours.keys() & theirs.keys()]
    close = sum(abs(a[0] - b[0]) <= QUALITY_TOLERANCE * b[0] for a, b in pairs)
    same = sum(x == y for a, b in pairs for x, y in zip(a[1], b[1], strict=True))
    genotypes = sum(len(each) for _, each in theirs.values())
    name = f"GATK's {len(theirs):,} sites that are ours, with QUAL within 1%"
    yield Figure(name, ratio(100 * close, len(theirs)), "%", at_least(99.5))
    name = f"GATK's {genotypes:,} genotypes that are ours"
    yield Figure(name, ratio(100 * same, genotypes), "%", at_least(99.9))


def _growth(bench: Bench) -> Findings:
    yield f"Growing cohorts, with --memory {MEMORY >> 20}M and at most {OPEN_FILES} open files."
    rates = []
    for folder in (_cohort(bench, people, GROWING_BASES) for people in GROWING):
        cost, output = _by_seal(bench, folder, f"{MEMORY >> 20}M")
        gvcfs = _gvcfs(folder)
        rates.append(cost.cpu / sum(path.stat().st_size for path in (*gvcfs, output)))
        yield Figure(f"{len(gvcfs):,} people: CPU time", cost.cpu, "s")
        memory = cost.peaks.get("own", 0) / (1 << 20)
        yield Figure(f"{len(gvcfs):,} people: memory", memory, "MB", at_most(MEMORY >> 20))
    yield Figure(
        "Growth of the time for each byte read and written",
        rates[-1] / rates[-2],
        "×",
        at_most(1.1),
        "the largest cohort's CPU time for a byte over that of a tenth as many people",
    )
