import pickle
import random
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from seal_py.core.batch import Column
from seal_py.core.errors import InputError, UsageError
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.stages.alignment_input import open_alignments
from seal_py.stages.steps import Steps
from seal_py.tools.recab.accuracy import Recount
from seal_py.tools.recab.counting import plan_counting
from seal_py.tools.recab.estimate import empirical_quality, static_bins
from seal_py.tools.recab.options import ApplyOptions
from seal_py.tools.recab.recalibrator import Recalibrator
from seal_py.tools.recab.report_reader import read_report
from seal_py.tools.recab.step import Recalibrate
from seal_py.tools.recab.table import Table
from tests.stages.keeping import Keeping
from tests.support import seal
from tests.tools.recab.inputs import Read, Study

REFERENCE = "ACGT" * 25


def noisy_reads(count):
    """They claim quality 30, but one base in a hundred is wrong."""
    rng = random.Random(1)
    for number in range(count):
        bases = list(REFERENCE)
        place = rng.randrange(100)
        bases[place] = rng.choice("ACGT".replace(bases[place], ""))
        yield Read(0, "100M", "".join(bases), name=f"r{number}")


@pytest.fixture
def study(tmp_path):
    study = Study(tmp_path, REFERENCE, header="@RG\tID:a\n@RG\tID:lost\n")
    study.count([*noisy_reads(1000), Read(0, "4M", "ACGT", mapq=0, tags={"RG": "lost"})])
    return study


def qualities(study, read, **rules):
    (record,) = study.apply([read], **rules)
    return record.query_qualities and list(record.query_qualities)


def test_qualities_move_to_the_truth_but_those_below_six_are_kept(study):
    # Quality 6 was never seen, so it takes the read group's estimate, which its prior holds at 21.
    assert qualities(study, Read(0, "4M", "NNNN", [30, 5, 0, 6])) == [20, 5, 0, 21]


@pytest.mark.parametrize("flag", [0x4, 0x14, 0x100, 0x400])
def test_reads_that_do_not_count_are_recalibrated_too_however_long(study, flag):
    new = qualities(study, Read(0, "900M", "N" * 900, flag=flag))
    assert set(new[:800] if flag & 0x10 else new[100:]) == {20}


def test_no_record_is_dropped(study):
    reads = [Read(0, "4M", ""), Read(0, "4M", "ACGT", []), Read(0, "4M", "ACGT", tags={})]
    written = study.apply(reads, emit_original_quals=True)
    assert [record.to_string() + "\n" for record in written] == [read.sam() for read in reads]


def test_old_qualities_are_kept_once_and_old_indel_qualities_go(study):
    first = Read(0, "2M", "NN", tags={"BD": "II", "RG": "a", "BI": "II", "XX": "y"})
    again = Read(0, "2M", "NN", tags={"OQ": "#?", "RG": "a"})
    assert [record.get_tags() for record in study.apply([first, again])] == [
        [("RG", "a"), ("XX", "y")],
        [("OQ", "#?"), ("RG", "a")],
    ]
    written = study.apply([first, again], emit_original_quals=True)
    assert [record.get_tag("OQ") for record in written] == ["??", "#?"]
    assert qualities(study, again, use_original_qualities=True) == [2, 20]


def test_original_qualities_of_another_length_are_refused(study):
    with pytest.raises(InputError, match="OQ"):
        study.apply([Read(0, "2M", "AC", tags={"OQ": "I", "RG": "a"})], use_original_qualities=True)


def test_a_read_group_that_the_table_lacks_is_an_error_unless_allowed(study):
    sam = study.write([Read(0, "4M", "NNNN", tags={"RG": group}) for group in ("a", "lost")])
    command = "recab", "apply", sam, "--table", study.table, "-o"
    assert "table lacks (lost)" in seal(*command, study.folder / "x.bam", status=1).stderr
    assert not (study.folder / "x.bam").exists()
    done = seal(*command, "-", "--allow-missing-read-group")
    assert [line.split("\t")[10] for line in done.stdout.splitlines()[-2:]] == ["5555", "????"]
    assert "keep their qualities, as the table has no usable bases for them: lost." in done.stderr


@pytest.mark.parametrize(
    ("round_down", "expected"), [(False, [5, 6, 10, 10, 20, 30]), (True, [5, 6, 6, 10, 10, 30])]
)
def test_static_bins_round_by_error_rate_or_down(round_down, expected):
    bins = static_bins([30, 10, 20], round_down)
    assert [bins[quality] for quality in (5, 7, 8, 12, 13, 93)] == expected


def test_counts_past_32_bits_keep_their_rate():
    counts = np.array([[1.2e11, 1.2e11], [1.2e8, 1.2e9]])
    assert empirical_quality(counts, 37).tolist() == [30, 20]


@pytest.mark.parametrize(
    "rules", [{"quantize_quals": 4, "static_quantized_quals": (10,)}, {"quantize_quals": -2}]
)
def test_senseless_options_are_refused(rules):
    with pytest.raises(UsageError):
        ApplyOptions(**rules)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "a,30,1,NN,1,0,40\n", "not a recalibration table"),
        (lambda text: text[: text.rindex("\na ") + 1], "RecalTable2 ends after"),
        (lambda text: text[:-4], "cut short"),
        (lambda text: text[: text.index("#:GATKTable:8")], "lacks 'RecalTable2'"),
        (lambda text: text.replace("1000.00", "    NaN"), "Errors can't be 'NaN'"),
        (lambda text: text.replace("  AC  ", "  AZ  "), "'AZ' is not one of its contexts"),
        (lambda text: text.replace("  100       ", "  1000000000"), "cycles must be"),
    ],
)
def test_a_damaged_table_is_refused(study, damage, message):
    study.table.write_text(damage(study.table.read_text()))
    with pytest.raises(InputError, match=message):
        read_report(str(study.table))


def test_a_table_saved_on_windows_gives_the_same_qualities(study):
    read = next(noisy_reads(1))
    expected = qualities(study, read)
    study.table.write_text("\ufeff" + study.table.read_text().rstrip(), newline="\r\n")
    assert qualities(study, read) == expected


def run_stages(study, reads, share):
    """Count, apply and recount as the fused run does, with no report in between."""
    sam = str(study.write(reads))

    def plan(run):
        inputs = open_alignments(run, [sam])
        counting = plan_counting(run, inputs.header, str(study.fasta), [str(study.vcf)])
        counted = run.map("count", inputs.splits, lambda s, task: counting.count(s.records(), task))
        table = Table.from_tallies(counting, counted.tallies)
        sampled = replace(Recount.plan(counting, table), share=share)
        built = Recalibrator.build(table, inputs.header, ApplyOptions()), sampled
        recalibrator, recount = pickle.loads(pickle.dumps(built))

        after = Keeping()
        steps = Steps([Recalibrate(recalibrator), recount, after])
        figures = steps.over_splits(run, "write", inputs.splits)
        return SimpleNamespace(
            header=inputs.header,
            before=Column.of([r for s in inputs.splits for batch in s.records() for r in batch]),
            after=[record for each in figures["kept"] for record in each.own],
            figures=figures["recalibration"],
        )

    return Run("stages", JobOptions(), inputs=[sam], output=str(study.table)).perform(plan)


def test_the_stages_give_what_the_written_table_gives(study):
    fused = run_stages(study, noisy_reads(1000), share=1)
    recalibrator = Recalibrator.build(read_report(str(study.table)), fused.header, ApplyOptions())
    assert recalibrator.missing == ("lost",)
    fused.before.data.flags.writeable = False
    assert list(recalibrator.apply(fused.before)) == fused.after

    assert fused.figures["before"] == [[30, 100_000, 1000]]
    after = fused.figures["after"]
    assert max(after, key=lambda row: row[1])[0] > 20 > min(after)[0]


def test_the_recount_takes_its_share_of_the_reads(study):
    after = run_stages(study, noisy_reads(4000), share=0.25).figures["after"]
    assert sum(observations for _, observations, _ in after) == pytest.approx(100_000, rel=0.1)
