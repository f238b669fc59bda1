"""The kernels against a plain model, on awkward simulated families and on real ones."""

import os
import random
import re
from pathlib import Path

import pytest

from seal_py.api import JobOptions
from seal_py.core.batch import Batch, Column
from seal_py.pipeline.options import SeqalOptions
from seal_py.pipeline.seqal import seqal
from seal_py.simulate import Genome
from seal_py.tools.consensus import stages
from seal_py.tools.consensus._kernels import Caller, prepare
from tests.fuzzing import damaged, fuzz
from tests.other_architecture import cross_compile, on_other_architecture
from tests.pipeline.bams import reads_in, record_of, write_fastq
from tests.support import shared
from tests.tools.consensus.model import COMPLEMENT, as_called, consensus_of

ONE_THREAD = JobOptions(threads=1)


def noisy(draw, bases):
    """With substitutions, Ns, a poor tail, a random end, or an indel now and then."""
    letters = list(bases)
    qualities = draw.choices(
        [2, 9, 10, 14, 25, 37, 41, 60], [1, 1, 1, 2, 9, 90, 9, 1], k=len(bases)
    )
    for at, quality in enumerate(qualities):
        if draw.random() < 0.002 + 10 ** (quality / -10) / 3:
            letters[at] = draw.choice("ACGTN")
    if (roll := draw.random()) < 0.08:
        at = draw.randrange(20, 50)
        letters[at : at + 1] = draw.choice(["", "GGG"])
    elif roll < 0.12:
        letters[-12:] = draw.choices("ACGT", k=12)
    elif roll < 0.2:
        qualities[-draw.randrange(1, 30) :] = [2] * 30
    length = min(len(letters), len(qualities), draw.choice([80, 80, 80, 61]))
    return "".join(letters[:length]), "+", "".join(chr(33 + q) for q in qualities[:length])


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder, draw = tmp_path_factory.mktemp("awkward"), random.Random(3)
    Genome.random((30_000,), 4).write(folder / "ref.fa")
    genome = "".join((folder / "ref.fa").read_text().split()[1:])
    pairs = []
    for start in range(0, 29_000, 190):
        insert = genome[start : start + draw.choice([55, 70, 79, 100, 150, 165, 250])]
        if (roll := draw.random()) < 0.2:
            at = draw.randrange(25, len(insert) - 25)
            insert = insert[:at] + draw.choice(["", "TTTTTT"]) + insert[at + 3 :]
        elif roll < 0.26:  # One mate is unmapped.
            insert += "".join(draw.choices("ACGT", k=90))
        strands = [insert, insert[::-1].translate(COMPLEMENT)]
        umis = ["".join(draw.choices("ACGT", k=5)) for _ in strands]
        for step in (1, -1):
            ends = strands[::step]
            if draw.random() < 0.3:  # Damage, which only this strand has.
                ends = [ends[0][:30] + "T" + ends[0][31:], ends[1][:-31] + "A" + ends[1][-30:]]
            for _ in range(draw.choice([0, 1, 1, 2, 2, 3, 4, 12])):
                name = f"@p{len(pairs)}:{'+'.join(umis[::step])}"
                name = name[:-1] + "N" if len(pairs) % 50 == 0 else name
                adapter = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCA"
                pairs.append([(name, *noisy(draw, (end + adapter)[:84])) for end in ends])
    draw.shuffle(pairs)
    files = [write_fastq(folder / f"{n}.fq", [pair[n] for pair in pairs]) for n in (0, 1)]
    return folder / "ref.fa", *files


def compared(folder, inputs, consensus, least, duplex_umi=False):
    """Returns the fates of the families, once their reads have proved to be the model's."""
    raw, out, duplex = folder / "raw.bam", folder / "consensus.bam", consensus == "duplex"
    seqal(*inputs, raw, SeqalOptions(duplex_umi=duplex or duplex_umi), options=ONE_THREAD)
    settings = SeqalOptions(consensus=consensus, min_family_size=least, duplex_umi=duplex_umi)
    seqal(*inputs, out, settings, options=ONE_THREAD)
    expected = consensus_of(reads_in(raw), duplex, least)
    found = {
        (read.get_tag("MI"), int(read.is_read2)): as_called(read)
        for read in reads_in(out)
        if not read.is_supplementary
    }
    assert found.keys() == expected.keys()
    for key, read in expected.items():
        assert found[key] == read, key
    return record_of(out)["consensus"]["families"]


@pytest.mark.parametrize(
    ("consensus", "least", "duplex_umi"),
    [("simplex", 1, False), ("simplex", 3, True), ("duplex", 1, False), ("duplex", 2, False)],
)
def test_bases_qualities_and_tags_are_the_models(awkward, tmp_path, consensus, least, duplex_umi):
    fates = compared(tmp_path, awkward, consensus, least, duplex_umi)
    assert fates["called"] > 20
    assert fates["too_many_no_calls"] > 0 or least == 1
    assert (fates["one_strand"] > 0) == (consensus == "duplex")


def test_single_reads_give_single_consensus_reads(awkward, tmp_path):
    assert compared(tmp_path, (*awkward[:2], None), "simplex", 2)["called"] > 100
    assert not any(read.is_paired for read in reads_in(tmp_path / "consensus.bam"))


def test_real_families_of_three_lanes(tmp_path):
    reference = tmp_path / "ref.fa.gz"
    reference.write_bytes(shared("umi/b37_chr1_1M.fa.gz").read_bytes())
    inputs = reference, shared("umi/NA12878.grouped.bam"), None
    assert compared(tmp_path, inputs, "simplex", 1)["called"] > 150


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    source, folder = Path(__file__).with_name("driver.c"), tmp_path_factory.mktemp("driver")
    return cross_compile(source, folder, "tools/consensus/*.c")


@pytest.mark.parametrize(("consensus", "least"), [("simplex", 1), ("duplex", 2)])
def test_the_other_architecture_gives_the_same_bytes(
    awkward, driver, tmp_path, monkeypatch, consensus, least
):
    records, keys, values = [], [], []

    def watched_prepare(batch, *others):
        records.extend(batch[row] for row in range(len(batch)))
        return prepare(batch, *others)

    class WatchedCaller(Caller):
        def add(self, batch):
            keys.extend(batch.keys[row] for row in range(len(batch)))
            values.extend(batch.values[row] for row in range(len(batch)))
            return super().add(batch)

    monkeypatch.setattr(stages, "prepare", watched_prepare)
    monkeypatch.setattr(stages, "Caller", WatchedCaller)
    settings = SeqalOptions(consensus=consensus, min_family_size=least)
    seqal(*awkward, tmp_path / "x.bam", settings, options=ONE_THREAD)

    raw = Column.of(records)
    templates, fates = prepare(raw, 0, 0)
    assert on_other_architecture(driver, "prepare", records=raw.data, offsets=raw.offsets) == {
        "keys": bytes(templates.keys.data),
        "values": bytes(templates.values.data[: templates.values.offsets[-1]]),
        "fates": bytes(fates),
    }

    families, is_duplex = Batch(Column.of(keys), Column.of(values)), consensus == "duplex"
    caller = Caller(is_duplex, is_duplex, least, b"x:")
    parts = caller.add(families), caller.finish()
    assert caller.fates[0] > 20
    given = {"keys": families.keys.data, "values": families.values.data}
    assert on_other_architecture(
        driver, "call", int(is_duplex), least, **given, offsets=families.values.offsets
    ) == {
        "text": b"".join(bytes(mates[0].text) for mates in parts),
        "first_tags": b"".join(bytes(mates[0].tags.data) for mates in parts),
        "second_tags": b"".join(bytes(mate.tags.data) for mates in parts for mate in mates[1:]),
        "fates": bytes(caller.fates),
    }


def test_damaged_and_extreme_reads_are_called_or_refused(awkward, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _file: None)
    genome = "".join(awkward[0].read_text().split()[1:])

    def attempt(draw):
        insert = genome[draw.randrange(20_000) :][: draw.choice([30, 60, 200, 1000, 1500])]
        head, ends = draw.choice([1, 4, 200]), [insert, insert[::-1].translate(COMPLEMENT)]
        pairs = []
        for number in range(draw.randint(1, 12)):
            reads = [damaged(end.encode(), draw) for end in ends[:: draw.choice([1, -1])]]
            reads = [("A" * head + re.sub("[^ACGT]", "", each.decode("latin-1"))) for each in reads]
            reads = [each[: draw.choice([0, 50, 1000, 1000, 1000])] for each in reads]
            scores = ["".join(draw.choices("!+5IIIIIII~", k=len(each))) for each in reads]
            pairs.append([(f"@r{number}", a, "+", b) for a, b in zip(reads, scores, strict=True)])
        files = [write_fastq(tmp_path / f"{n}.fq", [pair[n] for pair in pairs]) for n in (0, 1)]
        settings = SeqalOptions(
            read_structure=[f"{head}M+T"] * 2,
            consensus=draw.choice(["simplex", "duplex"]),
            min_family_size=draw.choice([1, 1, 2]),
            quality_offset=33,
        )
        seqal(awkward[0], *files, tmp_path / "x.bam", settings, options=ONE_THREAD)
        assert all(read.get_tag("cD") <= 12 for read in reads_in(tmp_path / "x.bam"))

    assert fuzz(attempt) > 10
