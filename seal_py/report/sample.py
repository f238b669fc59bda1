"""What is known of one sample: what was asked for, and what its jobs have recorded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from seal_py.formats.picard_metrics import read_metrics
from seal_py.tools.recab.report_reader import read_report


@dataclass(frozen=True)
class SampleFigures:
    name: str
    stem: str
    project: str | None
    settings: dict[str, Any]
    """Its settings, by title. A text that starts with / or has :// is a file's."""
    thresholds: dict[str, float]
    record: dict[str, Any]
    """Its .job.json, or nothing if it has a `failure` or is not `aligned`."""
    duplicate_share: float | None
    failure: str | None = None
    sample: str | None = None
    """Its name in the sheet or table, if that is not `name`."""
    sex: str | None = None
    """The stated sex: male or female."""
    individual: str | None = None
    aligned: bool = True
    fingerprint: Path | None = None
    father: str | None = None
    """The stem of a sample of the run, as is the mother."""
    mother: str | None = None
    absent_parents: Sequence[str] = ()
    """`father` or `mother`, where one is stated but is no sample of the run."""
    files: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Its finished files, from the run's folder, by the table's `FILE_COLUMNS`."""

    def figure(self, *keys: str) -> Any:
        """What the record has under these keys, one inside the other. An older one has less."""
        found: Any = self._judged_record
        for key in keys:
            found = (found or {}).get(key)
        return found

    @cached_property
    def _judged_record(self) -> dict[str, Any]:
        """The record, in which a woman's depth and targets leave out Y."""
        qc = self.record.get("qc", {})
        sexes = {self.sex, qc.get("identity", {}).get("sex")}
        if not qc.get("without_y") or "male" in sexes or "female" not in sexes:
            return self.record
        own = {key: qc[key] | figures for key, figures in qc["without_y"].items() if figures}
        return self.record | {"qc": qc | own}

    @property
    def reads(self) -> int | None:
        reads: int | None = self.figure("qc", "counts", "reads")
        return reads

    @property
    def has_umis(self) -> bool:
        return bool(self.figure("umi_families"))

    @property
    def is_amplicon(self) -> bool:
        return bool(self.figure("assay", "kind") == "amplicon")

    @property
    def assay(self) -> str | None:
        """The kind of library, and how that is known."""
        if not (assay := self.figure("assay")):
            return None
        return f"{assay['kind']}, {'as stated' if assay['stated'] else 'by its reads'}"

    @property
    def pairs(self) -> int:
        """The number of pairs. A single read counts as one."""
        return int(self.figure("qc", "counts", "reads") - self.figure("qc", "counts", "second"))


def read_duplicate_share(metrics: Path) -> float | None:
    """The share of duplicates in all libraries of a metrics file, with any since removed."""
    rows, _ = read_metrics(metrics.read_bytes())

    def reads(unpaired: str, pairs: str) -> int:
        return sum(int(row[unpaired]) + 2 * int(row[pairs]) for row in rows)

    examined = reads("UNPAIRED_READS_EXAMINED", "READ_PAIRS_EXAMINED")
    duplicates = reads("UNPAIRED_READ_DUPLICATES", "READ_PAIR_DUPLICATES")
    return duplicates / examined if examined else None


def read_umi_families(metrics: Path) -> dict[str, Any] | None:
    """The UMI families in a metrics file of ours, as the fused job's record has them."""
    _, rows = read_metrics(metrics.read_bytes())
    sizes = [
        [int(float(next(iter(row.values())))), count, int(row.get("duplex_families", 0))]
        for row in rows
        if (count := int(row.get("umi_families", 0)))
    ]
    return {"duplex": "duplex_families" in rows[0], "sizes": sizes} if sizes else None


def read_quality_counts(table: Path) -> list[list[int]]:
    """Rows of quality, bases and errors, for each read group of a recalibration table."""
    return [
        [quality, round(bases), round(errors)]
        for (_, event), counts in read_report(str(table)).counts.items()
        for quality, (bases, errors) in enumerate(counts.by_quality.T.tolist())
        if event == "M" and bases
    ]
