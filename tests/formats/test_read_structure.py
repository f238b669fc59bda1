"""Read structures, against slices of strings."""

import random

import pytest

from seal_py.core.batch import Column
from seal_py.core.errors import InputError, UsageError
from seal_py.formats.fastq.parse import PHRED33, parse_reads
from seal_py.formats.read_structure import ReadStructures
from seal_py.formats.templates._kernels import pair_neighbours, with_tags


def reads_of(*sequences, names=None):
    names = names or [f"r{number}" for number in range(len(sequences))]
    records = [
        f"@{name}\n{bases}\n+\n{''.join(chr(40 + at) for at in range(len(bases)))}\n".encode()
        for name, bases in zip(names, sequences, strict=True)
    ]
    return parse_reads(Column.of(records), "reads.fq", 0, PHRED33)


def shown(mates, row=0):
    return [(each.bases(row), each.tags[row] if each.tags else b"") for each in mates]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["3M+T", "+T"], [(b"CCGGT", b"RXZAAC\0"), (b"TTGGCCAA", b"RXZAAC\0")]),
        (["2m1s+t, 1S2M3T"], [(b"CCGGT", b"RXZAA-TG\0"), (b"GCC", b"RXZAA-TG\0")]),
        (["2S+T", "+T"], [(b"CCCGGT", b""), (b"TTGGCCAA", b"")]),
        (["+T", "+M"], [(b"AACCCGGT", b"RXZTTGGCCAA\0")]),
        (["2B+M", "2T+S"], [(b"TT", b"BCZAA\0RXZCCCGGT\0")]),
    ],
)
def test_barcodes_go_into_tags_and_templates_stay(texts, expected):
    mates = ReadStructures.parse(texts).apply((reads_of("AACCCGGT"), reads_of("TTGGCCAA")))
    assert [(bases, sorted(tags.split(b"\0"))) for bases, tags in shown(mates)] == [
        (bases, sorted(tags.split(b"\0"))) for bases, tags in expected
    ]


def test_the_umi_replaces_the_names_and_other_tags_stay():
    tagged = with_tags((reads_of("acgTTTT", names=["r:GGGGGG XX:Z:kept"]),), True)
    assert shown(ReadStructures.parse(["3M+T"]).apply(tagged)) == [(b"TTTT", b"RXZACG\0XXZkept\0")]


def test_a_single_read_is_the_same_among_pairs_as_alone():
    structures = ReadStructures.parse(["2M+T", "2M+T"])
    among = pair_neighbours(reads_of("ACGT", "GGGG", "TTTT", names=["single", "pair", "pair"]))
    first, second = structures.apply(among)
    assert (
        shown([first]) == shown(structures.apply((reads_of("ACGT"),))) == [(b"GT", b"RXZAC-NN\0")]
    )
    assert second.tags[0] == b""
    with pytest.raises(InputError, match="single has no mate"):
        ReadStructures.parse(["+M", "+T"]).apply(among)
    with pytest.raises(InputError, match="pair has a mate"):
        ReadStructures.parse(["2M+T"]).apply(among)


def test_any_structure_on_reads_of_any_length():
    draw = random.Random(1)
    for _ in range(300):
        kinds = draw.sample("MMST", 4)
        sizes = [draw.randint(1, 9) for _ in kinds[1:]] + [draw.choice([4, None])]
        text = "".join(f"{size or '+'}{kind}" for size, kind in zip(sizes, kinds, strict=True))
        sequences = ["".join(draw.choices("ACGTN", k=draw.randint(0, 40))) for _ in range(5)]
        whole = reads_of(*sequences)
        (reads,) = ReadStructures.parse([text]).apply((whole,))
        for row, bases in enumerate(sequences):
            start, umis = 0, []
            for size, kind in zip(sizes, kinds, strict=True):
                part = slice(start, size and start + size)
                if kind == "T":
                    assert reads.bases(row) == bases[part].encode()
                    assert reads.qualities(row) == whole.qualities(row)[part]
                umis += [bases[part].ljust(size or 0, "N")] * (kind == "M")
                start = part.stop
            assert reads.tags[row] == f"RXZ{'-'.join(umis)}\0".encode()


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["8M T"], "not a row of lengths"),
        (["0M+T"], "not a row of lengths"),
        ([""], "not a row of lengths"),
        (["+M8T"], "before its last"),
        (["16C8M+T"], "has C"),
        (["50T8M50T"], "more than one T"),
        (["5000M+T"], "longer than any read"),
        (["+M", "8M"], "no template"),
        (["+T", "8B", "+T"], "There are 3"),
    ],
)
def test_a_wrong_structure_is_refused(texts, cause):
    with pytest.raises(UsageError, match=cause):
        ReadStructures.parse(texts)
