"""All that the report writes, by path from the run's folder."""

from collections.abc import Callable

from seal_py.report import multiqc, tables
from seal_py.report.page import project_page, report_page
from seal_py.report.run import RunFigures

__all__ = ["RUN_FILES", "SAMPLE_SUFFIXES", "RunFigures", "project_page", "run_files"]

_WRITERS: dict[str, Callable[[RunFigures], bytes]] = {
    "qc/pairs.csv": tables.pairs_table,
    "qc/lanes.csv": tables.lanes_table,
    "qc/seal_mqc.json": multiqc.general_statistics,
    "qc/samples.csv": tables.samples_table,
    "report.html": lambda run: report_page(run).encode(),
}
RUN_FILES = tuple(_WRITERS)
SAMPLE_SUFFIXES = multiqc.SUFFIXES
"""The suffixes of the files that a sample may have in `qc/`."""


def run_files(run: RunFigures) -> dict[str, bytes]:
    files = {
        f"qc/{sample.stem}{suffix}": content
        for sample in run.samples
        if sample.reads
        for suffix, content in multiqc.multiqc_files(sample.record["qc"], sample.stem).items()
    }
    return files | {path: write(run) for path, write in _WRITERS.items()}
