"""Seeded damage to gVCFs, their indexes and pedigrees: each is genotyped or refused, no more."""

import gzip
from contextlib import suppress

import numpy as np
import pysam
import pytest

from seal_py.core.errors import InputError
from seal_py.core.sorting import sort_batches
from seal_py.formats import bgzf
from seal_py.formats.variants._records import Records
from seal_py.formats.variants.bcf import BcfEncoder
from seal_py.formats.variants.reader import batches, read_records
from seal_py.genome.reference import Reference, compile_reference
from seal_py.simulate.cohort import Population
from seal_py.tools.genotype._native import LONG_BLOCK, Genotyper, Tracker
from seal_py.tools.genotype.cohort import Cohort
from seal_py.tools.genotype.gvcfs import Gvcf
from seal_py.tools.genotype.options import GenotypeOptions
from tests.fuzzing import damaged, fuzz
from tests.tools.genotype.people import People, lines_in

SAMPLES, LENGTH = 12, 400


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    people = People(tmp_path_factory.mktemp("good"))
    population = Population.random(SAMPLES, LENGTH, diversity=0.05)
    population.genome.write(people.fasta)
    people.gvcfs = [
        population.write_gvcf(people.folder, n, 2 + 2 * n, {0: 1, 5: 4}.get(n, 2), n == 2)
        for n in range(SAMPLES)
    ]
    return people


def test_the_kernels_take_damaged_records_and_write_what_htslib_reads(good):
    reference = Reference(compile_reference(str(good.fasta)))
    unknown_bases, contigs = np.zeros_like(reference.codes), {"chr1": (0, 0, LENGTH)}
    gvcfs = [Gvcf(f"s{n}", "", "", "", 0, False, True, False) for n in range(SAMPLES)]
    trios = np.array([[0, 1, 2, 1], [5, 3, -1, 0], [6, 5, 0, 0]])
    cohort = Cohort.of(gvcfs, reference.lengths, None, trios, None, GenotypeOptions(pedigree="x"))
    texts, encoder = [lines_in(each) for each in good.gvcfs], BcfEncoder(cohort.header)

    def tracks(rng, sample, width, blocks):
        """One line is damaged at a time, so that most rounds get past the parser."""
        lines = [f"{line}\n".encode() for line in texts[sample]]
        for _ in range(3):
            at = rng.randrange(len(lines))
            broken = [*lines[:at], damaged(lines[at], rng), *lines[at + 1 :]]
            tracker = Tracker(unknown_bases, contigs, 0, 1 << 14, width)
            with suppress(InputError):
                records = batches("x", Records("x", "{}"), b"", [b"".join(broken)], True)
                found = list(tracker.tracks(sample, "x", records))
                blocks.append(tracker.take_long_blocks())
                return found
        return []

    def attempt(rng):
        width, blocks = rng.choice([4, 64, 8192]), [np.zeros(0, LONG_BLOCK)]
        found = [each for n in range(SAMPLES) for each in tracks(rng, n, width, blocks)]
        long_blocks = np.sort(np.concatenate(blocks), order="start")
        genotyper = Genotyper(cohort, None, long_blocks, (0, 1 << 32), 0, width)
        for lines in genotyper.lines([sort_batches(found)], 2000):
            assert len(encoder.records(lines.text)) == len(lines.spans)
        assert genotyper.counts["sites"][0] > 10

    assert fuzz(attempt, 150)


def test_the_reader_takes_damaged_bcf(good, tmp_path):
    with (
        pysam.VariantFile(good.gvcfs[1]) as source,
        pysam.VariantFile(tmp_path / "x.bcf", "wb", header=source.header) as target,
    ):
        for record in source:
            target.write(record)
    whole = gzip.decompress((tmp_path / "x.bcf").read_bytes())

    def attempt(rng):
        (tmp_path / "x.bcf").write_bytes(damaged(whole, rng))
        for batch in read_records(str(tmp_path / "x.bcf"), samples=rng.random() < 0.5):
            list(batch)

    assert fuzz(attempt, 200)


def test_the_command_takes_a_damaged_gvcf_index_or_pedigree(good, tmp_path):
    gvcf, pedigree = tmp_path / "x.g.vcf.gz", tmp_path / "x.ped"
    text, index = (
        gzip.decompress(each.read_bytes())
        for each in (good.gvcfs[3], good.gvcfs[3].with_suffix(".gz.tbi"))
    )

    def attempt(rng):
        kind = rng.randrange(3)
        gvcf.with_suffix(".gz.tbi").unlink(missing_ok=True)
        if kind:
            gvcf.write_bytes(good.gvcfs[3].read_bytes())
            content = damaged(index, rng) if kind == 1 else index
            gvcf.with_suffix(".gz.tbi").write_bytes(bgzf.compress(content) + bgzf.EOF)
        else:
            content = damaged(text, rng)
            gvcf.write_bytes(rng.choice([content, bgzf.compress(content) + bgzf.EOF]))
        family = b"f P00003 P00000 P00001 1 2\nf P00000 0 0 1 1\n"
        pedigree.write_bytes(damaged(family, rng) if kind == 2 else family)
        good.run([gvcf, *good.gvcfs[:2]], rng.choice(["x.vcf.gz", "x.bcf"]), pedigree=pedigree)

    assert fuzz(attempt, 30)
