"""Any valid alignments, however odd, give a whole gVCF. `make sanitize` runs these too."""

import re

import pytest

from tests.fuzzing import damaged, fuzz
from tests.tools.call.donor import Case, Read, diploid, random_bases, snp

LENGTH = 2500


def repetitive(rng):
    pieces = []
    while sum(map(len, pieces)) < LENGTH:
        unit = random_bases(rng.choice([1, 2, 5, 30, 171, 400]), rng.random())
        pieces.append(
            rng.choice([unit, unit, unit * (rng.randint(20, 600) // len(unit) + 1), "NNN"])
        )
    return "".join(pieces)[:LENGTH]


def odd_read(rng, reference):
    at = start = rng.choice([0, LENGTH - 1, *[rng.randrange(LENGTH)] * 20])
    sizes = [0, 1, 1, 2, 9, 30, 60, 120]
    middle = [
        (rng.choice(sizes), rng.choice("MMMMM=XIIDDP")) for _ in range(rng.choice([0, 1, 2, 5]))
    ]
    ends = [[(rng.choice([1, 20, 120]), rng.choice("SSH"))] * rng.randrange(2) for _ in range(2)]
    operations, bases = [*ends[0], (rng.randint(1, 120), "M"), *middle, *ends[1]], ""
    for size, kind in operations:
        if kind in "M=X":
            bases += reference[at : at + size].ljust(size, "A")
        elif kind in "IS":
            bases += random_bases(size, rng.randrange(3))
        at += size * (kind in "M=XD")
    bases = "".join(rng.choice("ACGTNR=") if rng.random() < 0.01 else base for base in bases)
    mate = min(max(start + rng.randint(-150, 150), 0), LENGTH - 1)
    return Read(
        start,
        "".join(f"{size}{kind}" for size, kind in operations),
        bases,
        name=f"pair{rng.randrange(3)}",
        flag=rng.choice([0, 16, 0x63, 0x93, 0x53, 0x863]),
        mapq=rng.choice([20, 60, 254]),
        qualities="".join(rng.choices("!#+5?I~", [1, 1, 2, 5, 60, 60, 1], k=len(bases))),
        mate_start=rng.choice([start, mate]),
        template_length=rng.choice([0, 40, 300, -40, -300, 2**31 - 1, -(2**31) + 1]),
    )


def test_odd_alignments_on_repeats(tmp_path):
    def attempt(rng):
        reference = repetitive(rng)
        reads = [odd_read(rng, reference) for _ in range(rng.choice([5, 100, 400]))]
        case = Case(
            tmp_path, reference, reads * rng.randint(1, 4) + reads[:5] * rng.choice([0, 250])
        )
        rows = (f"one\t{at}\t{at + rng.randint(15, 40)}\n" for at in rng.sample(range(2400), 60))
        primers = case.file("primers.bed", "".join(rows))
        assay = rng.choice([{}, {"assay": "amplicon"}, {"primers": primers}])
        reached = 0
        for record in case.records(gvcf=True, ploidy=rng.randint(1, 2), **assay):
            assert record.position <= reached
            assert reference.startswith(record.ref, record.position)
            alleles = [record.ref, *record.alt.split(",")]
            assert len(set(alleles)) == len(alleles)
            reached = max(reached, record.end)
        assert reached == LENGTH
        assert all(re.fullmatch(r"[\d.]+", each.info["QD"]) for each in case.records())
        case.records(intervals=primers, **assay)

    assert fuzz(attempt, rounds=10) >= 10


@pytest.mark.parametrize("unit", ["A", "AT", "GGAAT", random_bases(171)], ids=len)
def test_a_satellite_whose_copies_differ_is_called_through(tmp_path, unit):
    reference = random_bases(300) + (unit * 2000)[:2000] + random_bases(300, 2)
    last = snp(reference, 2450)
    reads = []
    for shift in range(4):
        variants = [snp(reference, at + shift) for at in range(320, 2280, 11 + shift)]
        reads += diploid(reference, [*variants, last], [last], step=20)
    assert Case(tmp_path, reference, reads).calls()[-1] == (*last, "1/1")


def test_damaged_dbsnp(tmp_path):
    reference = random_bases(1000)
    variants = [snp(reference, position) for position in range(200, 800, 100)]
    case = Case(tmp_path, reference, diploid(reference, variants))
    rows = [f"one\t{at + 1}\trs{at};x\t{old}\t{new},N\t.\t.\t.\n" for at, old, new in variants]

    def attempt(rng):
        (tmp_path / "dbsnp.vcf").write_bytes(damaged("".join(rows).encode(), rng))
        with open(case.write(dbsnp=tmp_path / "dbsnp.vcf"), "rb") as file:
            assert [line.count(b"\t") for line in file if line[:1] != b"#"] == [9] * len(variants)

    assert fuzz(attempt) > 0
