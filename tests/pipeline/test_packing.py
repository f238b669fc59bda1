"""Records come back from packing byte for byte, whatever they hold."""

import random
import struct

import numpy as np
import pytest

from seal_py.core.batch import Batch, Column
from seal_py.core.options import JobOptions
from seal_py.formats.alignments.keys import coordinate_batch
from seal_py.pipeline._packing import MODEL_BYTES, model_of, pack, unpack
from seal_py.tools.seqal import Index, ensure_index

CONTIGS = ["".join(random.Random(n).choices("ACGT", k=size)) for n, size in enumerate([3000, 40])]
USUAL_TAGS = b"RGZflowcell.1\0NMC\0MDZ150\0ASC\x96XSC\0MCZ150M\0MQC<"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    fasta = tmp_path_factory.mktemp("packing") / "genome.fa"
    fasta.write_text("".join(f">c{n}\n{bases}\n" for n, bases in enumerate(CONTIGS)))
    return Index(ensure_index(str(fasta), JobOptions(threads=1)))


def record(name, contig, position, cigar, bases, qualities, tags, mate, flag=99, bin_error=0):
    end = position + max(sum(size for size, kind in cigar if kind in (0, 2)), 1) - 1
    levels = zip(range(14, 29, 3), (4681, 585, 73, 9, 1), strict=True)
    bin_ = next((first + (end >> s) for s, first in levels if position >> s == end >> s), 0)
    codes = ["=ACMGRSVTWYHKDBN".index(base) for base in bases] + [0]
    body = b"".join(
        [
            struct.pack("<iiBBH", contig, position, len(name) + 1, 60, bin_ + bin_error),
            struct.pack("<HHi3i", len(cigar), flag, len(bases), *mate),
            name + b"\0",
            *(struct.pack("<I", size << 4 | kind) for size, kind in cigar),
            bytes(codes[at] << 4 | codes[at + 1] for at in range(0, len(bases), 2)),
            bytes(qualities),
            tags,
        ]
    )
    return struct.pack("<I", len(body)) + body


def odd_record(rng):
    contig = rng.choice([-1, 0, 0, 0, 1])
    position = -1 if contig < 0 else rng.randrange(len(CONTIGS[contig]) + 3)
    length = rng.choice([0, 1, 15, 16, 63, 64, 150, 151, 510, 511, 1000, rng.randrange(520)])
    clip = rng.choice([0, 0, rng.randrange(length + 1)])
    cigar = rng.choice([[(clip, 4)] * bool(clip) + [(length - clip, 0)]] * 5 + [[], [(1, 2)] * 300])
    near = ("N" * clip + CONTIGS[contig][max(position, 0) :]).ljust(length, "A")[:length]
    errors = rng.choice([0, 0.01, 0.3, 1])
    bases = [rng.choice("ACGTN=") if rng.random() < errors else base for base in near]
    alphabet = rng.choice([[37], [37] * 9 + [11], range(64), range(94), [255], [37, 200]])
    middle = rng.randbytes(rng.choice([0, 3, 200]))
    tags = rng.choice([b"", USUAL_TAGS, USUAL_TAGS[:17] + middle + USUAL_TAGS[rng.randrange(40) :]])
    name = rng.choice([b"", b"A00123:45:HXXXXDSXX:1:", b"n" * 240]) + b"%d" % rng.randrange(999)
    far = [0, 300, -300, 32767, 32768, -32768, -32769, 2**30]
    mate = rng.choice([contig, contig, 1]), position + rng.choice(far), rng.choice(far)
    qualities, flag = rng.choices(alphabet, k=length), rng.randrange(4096)
    return record(
        name, contig, position, cigar, bases, qualities, tags, mate, flag, rng.random() < 0.03
    )


def unpacked(records, index, model, room):
    keys = coordinate_batch(records, 1 << 32).keys
    batch = Batch(keys, pack(records, index, model))
    models, found = np.frombuffer(bytes(MODEL_BYTES) + model, np.uint8), []
    while len(found) < len(batch):
        found += unpack(batch, len(found), index, models, room)
    return found


@pytest.mark.parametrize("room", [0, 5000, 1 << 22])
def test_any_record_comes_back_the_same_under_any_model(index, room):
    rng = random.Random(room)
    records = Column.of([odd_record(rng) for _ in range(1500)])
    usual = Column.of([usual_record(rng)])
    for model in (model_of(records), model_of(usual), rng.randbytes(MODEL_BYTES)):
        assert unpacked(records, index, model, room) == list(records)


def usual_record(rng):
    at, qualities = rng.randrange(2800), rng.choices([37, 23, 11], [92, 5, 3], k=150)
    name = b"A00123:45:HXXXXDSXX:1:1101:%d:%d" % (rng.randrange(32000), rng.randrange(32000))
    bases, mate = CONTIGS[0][at : at + 150], (0, at + 250, 400)
    return record(name, 0, at, [(150, 0)], bases, qualities, USUAL_TAGS, mate)


def test_a_usual_record_shrinks_to_a_fifth(index):
    rng = random.Random(1)
    records = Column.of([usual_record(rng) for _ in range(200)])
    assert len(pack(records, index, model_of(records)).data) < len(records.data) / 5
