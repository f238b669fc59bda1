"""Figures in formats that MultiQC knows: those of samtools flagstat and mosdepth, and its own.
It reads the jobs' Picard metrics and the other tools' files as they are."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from seal_py.formats.picard_metrics import Metrics
from seal_py.report.run import RunFigures

Figures = dict[str, Any]
# The measures that no other file gives it.
OWN_COLUMNS = (
    *("contamination_percent", "adapter_percent", "q30_percent"),
    *("variants", "snps", "indels", "ti_tv", "het_hom", "mean_family_size"),
    *("call_rate_percent", "singletons", "mendelian_errors", "de_novo"),
)


def _flagstat(qc: Figures) -> str:
    """The text of samtools flagstat. No read of ours fails QC, so its second column is 0."""
    n = qc["counts"]

    def of(part: str, whole: str) -> str:
        return f"({100 * n[part] / n[whole]:.2f}% : N/A)" if n[whole] else "(N/A : N/A)"

    lines = {
        "records": "in total (QC-passed reads + QC-failed reads)",
        "reads": "primary",
        "secondary": "secondary",
        "supplementary": "supplementary",
        "duplicate_records": "duplicates",
        "duplicates": "primary duplicates",
        "mapped_records": f"mapped {of('mapped_records', 'records')}",
        "mapped": f"primary mapped {of('mapped', 'reads')}",
        "paired": "paired in sequencing",
        "first": "read1",
        "second": "read2",
        "properly_paired": f"properly paired {of('properly_paired', 'paired')}",
        "both_mapped": "with itself and mate mapped",
        "singletons": f"singletons {of('singletons', 'paired')}",
        "mate_on_other_contig": "with mate mapped to a different chr",
        "mate_on_other_contig_mapq_5": "with mate mapped to a different chr (mapQ>=5)",
    }
    return "".join(f"{n[key]} + 0 {text}\n" for key, text in lines.items())


def shares_at_depth(coverage: Figures) -> list[float]:
    """Item `d` is the share of the territory that is at least `d` deep."""
    depths, places = np.array(coverage["histogram"]).T
    counts = np.bincount(depths, places)
    shares: list[float] = (np.cumsum(counts[::-1])[::-1] / max(counts.sum(), 1)).tolist()
    return shares


def _depth_summary(qc: Figures) -> str:
    coverage = qc["coverage"]
    mean, length, histogram = coverage["mean"], coverage["territory"], coverage["histogram"]
    row = ["total", length, round(mean * length), f"{mean:.2f}", histogram[0][0], histogram[-1][0]]
    return "chrom\tlength\tbases\tmean\tmin\tmax\n" + "\t".join(map(str, row)) + "\n"


def _depth_distribution(qc: Figures) -> str:
    shares = list(enumerate(shares_at_depth(qc["coverage"])))
    return "".join(f"total\t{depth}\t{share:.4f}\n" for depth, share in reversed(shares))


def _insert_sizes(qc: Figures, stem: str) -> bytes:
    """Picard's InsertSizeMetrics for a record of the first release, whose job wrote none."""
    inserts = qc["insert_size"]
    row = {
        "MEDIAN_INSERT_SIZE": inserts["median"],
        "MEAN_INSERT_SIZE": inserts["mean"],
        "READ_PAIRS": inserts["pairs"],
        "PAIR_ORIENTATION": "FR",
    }
    sizes, pairs = zip(*inserts["histogram"], strict=True)
    histogram = {"insert_size": sizes, "All_Reads.fr_count": pairs}
    metrics = Metrics("CollectInsertSizeMetrics", "analysis.InsertSizeMetrics", [row], histogram)
    return metrics.to_bytes(f"{stem}.bam")


# MultiQC takes a sample's name from the file's, less a suffix that it knows.
_WRITERS: dict[str, Callable[[Figures], str]] = {
    ".flagstat": _flagstat,
    ".mosdepth.summary.txt": _depth_summary,
    ".mosdepth.global.dist.txt": _depth_distribution,
}
_INSERT_SIZES = ".fragment_length_hist.txt"
SUFFIXES = (*_WRITERS, _INSERT_SIZES)


def multiqc_files(qc: Figures, stem: str) -> dict[str, bytes]:
    """A sample's files, by their suffixes."""
    files = {suffix: write(qc).encode() for suffix, write in _WRITERS.items()}
    if "picard" not in qc and qc["insert_size"]["pairs"]:
        files[_INSERT_SIZES] = _insert_sizes(qc, stem)
    return files


def general_statistics(run: RunFigures) -> bytes:
    """Custom content, which adds columns to MultiQC's first table."""
    data = {
        sample.figures.stem: {"verdict": sample.verdict}
        | {key: value for key in OWN_COLUMNS if (value := sample.values[key]) is not None}
        for sample in run.judged
    }
    headers = {"verdict": {"title": "Verdict"}} | {
        key: {"title": each.title, "suffix": each.unit, "format": f"{{:,.{each.decimals}f}}"}
        for key, each in run.measures.items()
        if any(key in row for row in data.values())
    }
    section = {"id": "seal", "section_name": "Seal", "plot_type": "generalstats"}
    return json.dumps(section | {"headers": headers, "data": data}, indent=1).encode()
