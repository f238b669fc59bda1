"""The kernels against the slow model, on reads thick with indels, adapters and known sites."""

import random

import pytest

from seal_py.core.options import JobOptions
from seal_py.tools.recab.report_reader import read_report
from tests.tools.recab import model
from tests.tools.recab.inputs import Read, Study


def random_read(rng, reference, number):
    operations = [("M", rng.randint(1, 25))]
    for _ in range(rng.choice([0, 0, 1, 2, 4])):
        operations += [(kind, rng.randint(1, 4)) for kind in rng.choice(["I", "D", "DI", "X"])]
        operations.append((rng.choice("M="), rng.choice([1, 2, 9, 40])))
    before, after = (rng.choice(["", "", "", "S", "HS", "H", "I", "SI"]) for _ in range(2))
    operations = [(k, 3) for k in before] + operations + [(k, 2) for k in after[::-1]]
    span = sum(length for kind, length in operations if kind in "M=XD")
    start = place = rng.choice([0, len(reference) - span, *rng.sample(range(300), 8)])
    bases = ""
    for kind, length in operations:
        if kind in "M=X":
            bases += reference[place : place + length]
        bases += "".join(rng.choices("ACGT", k=length * (kind in "IS")))
        place += length * (kind in "M=XD")
    bases = "".join(rng.choice("ACGTNR") if rng.random() < 0.08 else base for base in bases)
    return Read(
        start,
        "".join(f"{length}{kind}" for kind, length in operations),
        bases,
        rng.choices([2, 5, 6, 20, 37, 93], [2, 1, 1, 4, 12, 1], k=len(bases)),
        flag=rng.choice([0, 16, 128, 65, 97, 97, 81, 81, 145, 161, 113, 105, 2048]),
        mate_start=max(start + rng.randint(-10, span + 2), 0),
        fragment=rng.randint(-5, span + 5),
        name=f"r{number}",
    )


def random_study(folder, seed, reads):
    rng = random.Random(seed)
    reference = "".join(rng.choices("ACGTN", [10, 10, 10, 10, 1], k=601))
    starts = [0, 598, *rng.sample(range(590), 50)]
    sites = [(start, start + rng.choice([1, 1, 1, 2, 3])) for start in starts]
    study = Study(folder, reference, sites)
    return study, [random_read(rng, reference, number) for number in range(reads)]


@pytest.mark.parametrize(("size", "tail"), [(2, 2), (2, 6), (1, 0), (3, 5), (7, 2)])
def test_counts_and_qualities_equal_the_models(tmp_path, size, tail):
    study, reads = random_study(tmp_path, size + tail, 600)
    rows = study.count(
        reads, mismatches_context_size=size, low_quality_tail=tail, compute_indel_bqsr_tables=True
    )
    assert rows == model.count(
        reads, study.reference, study.sites, {"M": size, "I": 3, "D": 3}, tail
    )

    reported = read_report(str(study.table)).counts["a", "M"].reported_quality
    expected = [list(model.recalibrate(read, rows, reported, size, tail)) for read in reads]
    assert [list(record.query_qualities) for record in study.apply(reads)] == expected


def test_long_and_much_repeated_reads_equal_the_models(tmp_path):
    study, reads = random_study(tmp_path, 3, 100)
    rng = random.Random(4)
    for number, length in enumerate([1, 2, 63, 64, 65, 127, 150, 151, 192, 193, 400] * 8):
        start, clip = rng.randint(0, 601 - length), rng.choice([0, 0, 3, 70])
        copied = study.reference[start : start + length]
        bases = "".join(
            rng.choice("ACGTN") if rng.random() < 0.1 else b for b in "A" * clip + copied
        )
        qualities = rng.choices([2, 5, 6, 20, 37, 63], [3, 1, 1, 4, 12, 1], k=len(bases))
        cigar, flag = f"{clip}S" * (clip > 0) + f"{length}M", rng.choice([0, 16, 129, 145])
        reads.append(Read(start, cigar, bases, qualities, flag=flag, name=f"long{number}"))
    reads += reads[-11:-9] * 300  # So that small counters overflow.
    rows = study.count(reads)
    assert rows == model.count(reads, study.reference, study.sites, {"M": 2}, 2)
    reported = read_report(str(study.table)).counts["a", "M"].reported_quality
    expected = [list(model.recalibrate(read, rows, reported, 2, 2)) for read in reads[:188]]
    assert [list(record.query_qualities) for record in study.apply(reads[:188])] == expected


def test_baq_sums_are_the_same_in_any_order_and_splits(tmp_path):
    study, reads = random_study(tmp_path, 1, 3000)
    rules = {"enable_baq": True, "compute_indel_bqsr_tables": True}
    rows = study.count(reads, **rules)
    whole = study.table.read_bytes()
    assert any(errors % 1 for _, errors in rows.values())
    study.count(reads[::-1], options=JobOptions(threads=2, memory=1 << 20), **rules)
    assert study.table.read_bytes() == whole
