"""`--read-structure` and `--consensus`, from raw reads to the steps."""

import random
import signal
import subprocess
import time
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pysam
import pytest

from seal_py.api import JobOptions
from seal_py.core.errors import SealError
from seal_py.pipeline.options import SeqalOptions
from seal_py.pipeline.seqal import seqal
from seal_py.pipeline.somatic import somatic
from seal_py.simulate import Genome, Variants
from seal_py.simulate.duplex import READ_STRUCTURE, DuplexLibrary, RareAlleles
from seal_py.tools.consensus._kernels import MOST_TEMPLATES
from tests.pipeline.bams import lines_in, read_groups_in, reads_in, record_of, write_fastq
from tests.support import SEAL, held_at, seal

MOLECULES = 700
STRUCTURE = [READ_STRUCTURE] * 2
FLAGS = ["--read-structure", READ_STRUCTURE] * 2 + ["--consensus", "duplex"]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    files = SimpleNamespace(
        reference=folder / "ref.fa", first=folder / "x_R1.fq", second=folder / "x_R2.fq"
    )
    genome = Genome.random((4000, 1000), 2)
    genome.write(files.reference)
    files.donor = Variants.random(genome, 0.002)
    files.genome = genome
    DuplexLibrary(damage_rate=2e-3).write(files.first, files.second, genome, MOLECULES)
    files.flags = ["-r", files.reference, "-1", files.first, "-2", files.second]
    return files


def run(library, bam, first=None, second=None, options=None, **flags):
    flags = {"read_structure": STRUCTURE, "consensus": "duplex"} | flags
    files = (first, second) if first else (library.first, library.second)
    settings = SeqalOptions.from_flags(**flags)
    return seqal(library.reference, *files, bam, settings, options=options or JobOptions(threads=2))


@pytest.fixture(scope="module")
def duplex(library):
    run(library, bam := library.first.with_name("duplex.bam"))
    return bam


def records_of(path):
    lines = path.read_text().splitlines()
    return [lines[at : at + 4] for at in range(0, len(lines), 4)]


def wrong_bases(bam):
    return sum(r.get_tag("NM") - r.query_alignment_sequence.count("N") for r in reads_in(bam))


def test_duplex_mends_the_damage_that_simplex_keeps(library, duplex, tmp_path):
    run(library, tmp_path / "simplex.bam", consensus="simplex", min_family_size=3)
    assert wrong_bases(tmp_path / "simplex.bam") > 100
    assert wrong_bases(duplex) == 0
    reads, record = reads_in(duplex), record_of(duplex)
    assert len(reads) == 2 * record["consensus"]["families"]["called"] > 1.85 * MOLECULES
    assert all(read.is_proper_pair and not read.is_duplicate for read in reads)
    sizes = record["umi_families"]["sizes"]
    assert sum(size * count for size, count, _ in sizes) == len(records_of(library.first))
    assert sum(both for *_, both in sizes) == pytest.approx(len(reads) / 2, abs=3)
    assert "duplex_families" in duplex.with_suffix(".duplicates.txt").read_text()


def test_mi_and_rx_lead_back_to_the_raw_reads(library, duplex, tmp_path):
    run(library, tmp_path / "raw.bam", consensus=None, duplex_umi=True)
    umis = {}
    for read in reads_in(tmp_path / "raw.bam"):
        molecule, strand = read.get_tag("MI").split("/")
        parts = read.get_tag("RX").split("-")[:: 1 if strand == "A" else -1]
        umis.setdefault(molecule, []).append("-".join(parts))
    for read in reads_in(duplex):
        seen = umis[read.get_tag("MI")]
        assert read.query_name == f"x:{read.get_tag('MI')}"
        assert "N" in read.get_tag("RX") or 2 * seen.count(read.get_tag("RX")) >= len(seen)


def test_umis_in_the_bases_keep_molecules_apart_and_are_noted_if_unused(library, tmp_path):
    draw, genome = random.Random(1), pysam.FastaFile(library.reference).fetch("chr1")
    umis = ["".join(draw.choices("ACGT", k=10)) for _ in range(200)]
    reads = [[f"@r{n}", umi + genome[n % 50 :][:90], "+", "I" * 100] for n, umi in enumerate(umis)]
    fastq, bam = write_fastq(tmp_path / "in.fq", reads), tmp_path / "x.bam"
    notes = run(library, bam, fastq, read_structure=(), consensus=None)["notes"]
    assert any("--read-structure 10M+T" in note for note in notes)
    assert not run(library, bam, fastq, read_structure=["10M+T"], consensus=None)["notes"]
    found = reads_in(bam)
    assert sorted(read.get_tag("RX") for read in found) == sorted(umis)
    assert all(read.cigarstring == "90M" and not read.is_duplicate for read in found)


@pytest.mark.parametrize(
    "options",
    [JobOptions(threads=1), JobOptions(threads=3, memory=1 << 20), JobOptions(cluster="local:2")],
)
def test_threads_cuts_and_executors_change_nothing(library, duplex, tmp_path, options):
    record = run(library, tmp_path / "x.bam", options=options)
    assert lines_in(tmp_path / "x.bam") == lines_in(duplex)
    assert record["consensus"] == record_of(duplex)["consensus"]


@pytest.mark.parametrize("stage", ["raw.align", "align"])
def test_a_killed_run_carries_on(library, duplex, tmp_path, stage):
    flags = ["seqal", *library.flags, *FLAGS, "--memory", "1M", "-o", bam := tmp_path / "x.bam"]
    with subprocess.Popen([*SEAL, *map(str, flags), "-q"], env=held_at("*.bam")) as process:
        while len(list(tmp_path.glob(f"*/journal/{stage}/*[0-9]"))) < 2:
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(signal.SIGKILL)
    seal(*flags)
    assert lines_in(bam) == lines_in(duplex)
    assert record_of(bam)["consensus"] == record_of(duplex)["consensus"]
    assert {each["name"]: each["resumed_tasks"] for each in record_of(bam)["stages"]}[stage] >= 2


def test_families_span_lanes_but_not_libraries(library, duplex, tmp_path):
    lanes = [
        [write_fastq(tmp_path / f"{n}{path.name}", records_of(path)[n::2]) for n in (0, 1)]
        for path in (library.first, library.second)
    ]
    run(library, tmp_path / "one.bam", *lanes, sample="x")
    assert len(read_groups_in(tmp_path / "one.bam")) == 1
    assert [(read.query_name, read.query_sequence) for read in reads_in(tmp_path / "one.bam")] == [
        (read.query_name, read.query_sequence) for read in reads_in(duplex)
    ]
    run(library, tmp_path / "two.bam", *lanes, sample="x", libraries=["a@1", "b"])
    libraries = {each["ID"]: each["LB"] for each in read_groups_in(tmp_path / "two.bam")}
    reads = reads_in(tmp_path / "two.bam")
    found = {(libraries[read.get_tag("RG")], read.query_name.split(":")[0]) for read in reads}
    assert found == {("a@1", "a_1"), ("b", "b")}
    assert len(reads) > 1.3 * len(reads_in(duplex))


def test_consensus_reads_go_on_to_the_steps(library, tmp_path):
    files = tmp_path / "1.fq", tmp_path / "2.fq"
    DuplexLibrary().write(*files, library.donor.donor(), MOLECULES)
    library.donor.write_vcf(sites := tmp_path / "sites.vcf")
    record = run(library, tmp_path / "x.cram", *files, call="vcf", known_sites=[sites])
    called = {each.pos for each in pysam.VariantFile(tmp_path / "x.vcf.gz")}
    assert called == {each.pos for each in pysam.VariantFile(sites) if each.chrom == "chr1"}
    assert record["qc"]["coverage"]["median"] > 25


def test_rare_alleles_of_duplex_reads_pass_and_damage_does_not(library, tmp_path):
    places, files = np.arange(400, 3700, 400), (tmp_path / "1.fq", tmp_path / "2.fq")
    alleles = RareAlleles(places, library.genome.codes[places] ^ 1, 0.04)
    DuplexLibrary(copies=2, damage_rate=2e-3).write(*files, library.genome, 8000, alleles)
    run(library, tmp_path / "x.bam", *files)
    somatic(tmp_path / "x.bam", tmp_path / "x.vcf", reference=library.reference)
    calls = [(each.start, *each.filter) for each in pysam.VariantFile(tmp_path / "x.vcf")]
    assert calls == [(place, "PASS") for place in places]


def test_a_family_of_100_000_reads_is_sampled_fairly_in_little_memory(library, tmp_path):
    genome = pysam.FastaFile(library.reference).fetch("chr1")[500:550]
    other = genome[:25] + ("C" if genome[25] == "A" else "A") + genome[26:]
    reads = [
        [f"@r{n}:ACGTAC", other if n < 3000 else genome, "+", "I" * 50] for n in range(100_000)
    ]
    fastq, options = write_fastq(tmp_path / "in.fq", reads), JobOptions(1, memory=72 << 20)
    del reads
    tracemalloc.start()
    run(library, tmp_path / "x.bam", fastq, None, options, read_structure=(), consensus="simplex")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    (read,) = reads_in(tmp_path / "x.bam")
    assert (read.query_sequence, read.get_tag("cD")) == (genome, MOST_TEMPLATES)
    assert 15 < read.get_tag("ce")[25] < 50
    assert peak < 24 << 20


def test_families_that_are_all_lost_are_explained(library, tmp_path):
    record = run(library, tmp_path / "x.bam", min_family_size=40)
    assert reads_in(tmp_path / "x.bam") == []
    assert any("too few reads for --min-family-size" in note for note in record["notes"])


@pytest.mark.parametrize("count", [0, 3])
def test_no_reads_or_no_mapped_reads_give_an_empty_file(library, tmp_path, count):
    reads = [[f"@r{n}", "ACGTAC" + "N" * 40, "+", "I" * 46] for n in range(count)]
    fastq = write_fastq(tmp_path / "in.fq", reads)
    record = run(library, tmp_path / "x.bam", fastq, read_structure=["6M+T"], consensus="simplex")
    assert reads_in(tmp_path / "x.bam") == []
    assert record["consensus"]["templates"]["unplaced"] == count


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"read_structure": ()}, "needs UMIs, but the reads of .*x_R1.fq have none"),
        ({"read_structure": ["+T", "+T"]}, "needs UMIs"),
        ({"read_structure": ["8M+T", "+T"]}, "a UMI from each end"),
        ({"read_structure": ["8M+T"]}, "needs a second --read-structure"),
        ({"read_structure": ["8M+T", "8M143T"]}, "needs 151 bases, but most reads of .*x_R2.fq"),
        ({"read_structure": ["150M+T", "+T"], "consensus": None}, "needs 151 bases"),
        ({"consensus": None, "min_family_size": 2}, "needs --consensus"),
        ({"min_family_size": 0}, "must be from 1 to 500"),
    ],
)
def test_bad_input_is_refused_with_no_output(library, tmp_path, flags, cause):
    with pytest.raises(SealError, match=cause):
        run(library, tmp_path / "x.bam", **flags)
    assert not list(tmp_path.iterdir())


def test_single_reads_and_consensus_reads_are_refused(library, duplex, tmp_path):
    with pytest.raises(SealError, match="duplex needs pairs"):
        run(library, tmp_path / "x.bam", library.first, read_structure=["3M3M+T"])
    with pytest.raises(SealError, match="is for their mates"):
        run(library, tmp_path / "x.bam", library.first)
    with pytest.raises(SealError, match="holds consensus reads already"):
        run(library, tmp_path / "x.bam", duplex, read_structure=())
    assert not list(tmp_path.iterdir())
