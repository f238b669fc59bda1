import re
from dataclasses import replace

import pytest

from seal_py.core.options import JobOptions
from seal_py.report.flowcell import read_flowcell_figures
from seal_py.report.page import report_page
from seal_py.simulate import Flowcell, Genome, Library, write_flowcell
from seal_py.tools.demux.job import demux
from tests.report.runs import run_of, sample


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

    def reported(output):
        demux(tmp_path / "run", sheet, tmp_path / output, options=JobOptions(1))
        samples = [sample(name, project=None, aligned=False) for name in flowcell.samples]
        figures = read_flowcell_figures(flowcell.id, tmp_path / output / "Reports")
        return replace(run_of(samples), flowcells=[figures])

    page = report_page(reported("first"))
    assert "3 of 4 samples pass, and 1 lane needs a check" in page
    top = re.findall(r"<code>(\w+)</code>", page)[:2]
    assert f"give it Index {top[0]} and Index2 {top[1]} in the sheet" in page
    sheet.write_text(sheet.read_text().replace(typed, ",".join(top)))
    mended = reported("second")
    assert mended.judged[3].values["reads"] == 2 * len(truth.reads_of("d"))
    assert "4 of 4 samples pass<" in report_page(mended)
