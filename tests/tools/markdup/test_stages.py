"""The stages as the fused run uses them."""

import struct
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from seal_py.core.batch import Batch, Column
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.stages.alignment_input import open_alignments
from seal_py.stages.assay import Assay
from seal_py.tools.markdup.options import DuplicateOptions
from seal_py.tools.markdup.rules import DuplicateRules, ReadGroupRule, default_optical_distance
from seal_py.tools.markdup.stages import SIGNATURE_SHUFFLES, find_duplicates, signed
from tests.tools.markdup.reads import LIBRARIES, metrics_of, picard, random_templates, write_sam

RULES = DuplicateRules(tuple(ReadGroupRule(*each) for each in LIBRARIES.items()))


def raw_records(sam):
    def plan(run):
        splits = open_alignments(run, [str(sam)]).splits
        return [record for split in splits for batch in split.records() for record in batch]

    return Run("reading", JobOptions(work_dir=sam.parent), inputs=[], output=None).perform(plan)


def name_of(record):
    return record[36 : 35 + record[12]].decode()


def flag_of(record):
    return int.from_bytes(record[18:20], "little")


def mark_in_splits(records, folder, templates_in_split, memory=None, remove=False):
    templates = [list(group) for _, group in groupby(records, name_of)]
    splits = [
        Column.of([record for each in templates[at : at + templates_in_split] for record in each])
        for at in range(0, len(templates), templates_in_split)
    ]

    rules = replace(RULES, options=DuplicateOptions(remove_duplicates=remove))

    def sign(split, task):
        list(signed(rules, [split], task))

    def plan(run):
        mapped = run.map("sign", splits, sign, SIGNATURE_SHUFFLES)
        found = find_duplicates(run, rules, mapped, find_assay=lambda _: Assay())
        marked = []
        for index, split in enumerate(splits):
            keys = Column.of_rows(((index << 32) + np.arange(len(split))).astype(">u8"))
            marked += found.marker.mark(Batch(keys, split)).values
        return marked, metrics_of(found.metrics.picard_text("x.bam").decode())

    options = JobOptions(threads=2, memory=memory, work_dir=folder / "work")
    return Run("marking", options, inputs=[], output=None).perform(plan)


def test_picard_agrees_after_sorting(tmp_path):
    lines = random_templates(seed=1)
    records = raw_records(write_sam(tmp_path / "aligned.sam", lines))
    marked, metrics = mark_in_splits(records, tmp_path, 100)

    def coordinate(row):
        return *struct.unpack_from("<ii", records[row], 4), flag_of(records[row]) & 16

    order = sorted(range(len(lines)), key=coordinate)
    by_coordinate = write_sam(tmp_path / "sorted.sam", [lines[row] for row in order], "coordinate")
    flags, picard_metrics = picard(by_coordinate, "--BARCODE_TAG", "RX")
    ours = [(name_of(marked[row]), flag_of(marked[row])) for row in order]
    assert [each for each in ours if not each[1] & 0x904] == [
        each for each in flags if not each[1] & 0x904
    ]
    assert metrics == picard_metrics
    for _, template in groupby(marked, name_of):
        assert len({flag_of(record) & 1024 for record in template}) == 1


def test_splits_and_memory_change_nothing_and_removal_drops_what_is_marked(tmp_path):
    records = raw_records(write_sam(tmp_path / "aligned.sam", random_templates(2, 4000)))
    marked, metrics = mark_in_splits(records, tmp_path, 5000)
    kept = [record for record in marked if not flag_of(record) & 1024]
    assert 0 < len(kept) < len(marked)
    assert mark_in_splits(records, tmp_path, 97, 1 << 20, remove=True) == (kept, metrics)


def test_no_reads_give_a_row_of_zeros_for_each_library(tmp_path):
    _, metrics = mark_in_splits([], tmp_path, 1)
    zeros = "\t0" * 8 + "\t"
    assert metrics.splitlines()[2:] == [f"blood{zeros}", f"liver{zeros}", "", ""]


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("A00123:8:H5KYHDSXY:1:1101:1036:1000", 2500),
        ("@LH00134:22:22C7KJLT3:1:1101:1036:1000:ACGT+TTGA", 2500),
        ("ST-E00297:14:H3GVWCCXX:3:1218:20812:27591", 2500),
        ("VH00321:2:AAAJ3MYM5:1:1101:18383:1000", 2500),
        ("renamed:8:HFWFVDMXX:1:1101:1036:1000", 2500),
        ("renamed:8:HFWFVDSX2:1:1101:1036:1000", 2500),
        ("renamed:8:222CHTKNX:1:1101:1036:1000", 2500),
        ("LL00107:8:renamed:1:1101:1036:1000", 2500),
        ("HSQ1004:134:C0D8DACXX:4:1307:4950:53393", 100),
        ("NB501234:5:HVKJ2BGXX:1:11101:4950:1033", 100),
        ("M01234:5:000000000-A1B2C:1:1101:4950:1033", 100),
        ("V350000001L3C001R0010000000", 2500),
        ("AV223001:run:2336448585:1:10102:0123:0045", 100),
        ("SRR062634.1", 100),
    ],
)
def test_patterned_flowcells_get_a_longer_optical_distance(name, pixels):
    assert default_optical_distance(name) == pixels
