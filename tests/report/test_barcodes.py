import html
import re
from dataclasses import replace

import pytest

from seal_py.core.options import JobOptions
from seal_py.report.flowcell import read_flowcell_figures
from seal_py.report.page import report_page
from seal_py.simulate import Flowcell, Genome, Library, write_flowcell
from seal_py.tools.demux.barcodes import reverse_complement
from seal_py.tools.demux.job import demux
from tests.report.runs import run_of, sample


def reported(folder, flowcell, output):
    demux(folder / "run", folder / "run/SampleSheet.csv", folder / output, options=JobOptions(1))
    samples = [sample(name, project=None, aligned=False) for name in flowcell.samples]
    figures = read_flowcell_figures(flowcell.id, folder / output / "Reports")
    return replace(run_of(samples), flowcells=[figures])


def write_sheet(folder, rows):
    lines = ["[BCLConvert_Data]", "Lane,Sample_ID,Index,Index2", *map(",".join, rows)]
    (folder / "run/SampleSheet.csv").write_text(
        "[Header]\nFileFormatVersion,2\n" + "\n".join(lines)
    )


def test_each_true_barcode_is_shown_however_many_rows_are_wrong(tmp_path):
    names = tuple(f"s{n}" for n in range(26))
    flowcell = Flowcell(names, tiles=1, clusters=8000, library=Library(30))
    true = write_flowcell(tmp_path / "run", Genome.random([5000]), flowcell).indexes
    typed = [(i7, true[n - 1][1]) if n else (i7, i5) for n, (i7, i5) in enumerate(true)]
    write_sheet(tmp_path, [("1", name, *pair) for name, pair in zip(names, typed, strict=True)])
    codes = re.findall(r"<code>(\w+)</code>", report_page(reported(tmp_path, flowcell, "out")))
    assert set(true[1:]) <= set(zip(codes[::2], codes[1::2], strict=True))


def test_one_lanes_reversed_i5_gets_advice_that_leaves_the_other_lane_alone(tmp_path):
    flowcell = Flowcell(lanes=2, tiles=1, clusters=4000, library=Library(30))
    true = write_flowcell(tmp_path / "run", Genome.random([5000]), flowcell).indexes
    rows = [
        (lane, name, i7, reverse_complement(i5) if lane == "2" else i5)
        for lane in "12"
        for name, (i7, i5) in zip(flowcell.samples, true, strict=True)
    ]
    write_sheet(tmp_path, rows)
    run = reported(tmp_path, flowcell, "out")
    assert [each.verdict for each in run.judged] == ["check"] * 3
    page = html.unescape(report_page(run))
    assert "if you reverse-complement Index2 in lane 2's rows of the sheet" in page
    assert "--i5" not in page


@pytest.mark.parametrize("reverse_i5", [False, True])
def test_the_reports_barcode_pasted_into_the_sheet_gets_the_reads(tmp_path, reverse_i5):
    flowcell = Flowcell(
        tuple("abcd"), tiles=1, clusters=4000, library=Library(30), reverse_i5=reverse_i5
    )
    truth = write_flowcell(tmp_path / "run", Genome.random([5000]), flowcell)
    sheet, (i7, i5) = tmp_path / "run/SampleSheet.csv", truth.indexes[3]
    at = next(n for n in range(9) if i7[n] != i7[n + 1])
    typed = f"{i7[:at]}{i7[at + 1]}{i7[at]}{i7[at + 2 :]},{i5}"
    sheet.write_text(sheet.read_text().replace(f"{i7},{i5}", typed))

    page = report_page(reported(tmp_path, flowcell, "first"))
    assert "3 of 4 samples pass, and 1 lane needs a check" in page
    top = re.findall(r"<code>(\w+)</code>", page)[:2]
    assert f"give it Index {top[0]} and Index2 {top[1]} in the sheet" in page
    sheet.write_text(sheet.read_text().replace(typed, ",".join(top)))
    mended = reported(tmp_path, flowcell, "second")
    assert mended.judged[3].values["reads"] == 2 * len(truth.reads_of("d"))
    assert "4 of 4 samples pass<" in report_page(mended)
