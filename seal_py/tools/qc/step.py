"""The figures as a step over sorted reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from seal_py.core import storage
from seal_py.core.run import Run
from seal_py.core.side_data import SideData
from seal_py.core.task import Tallies, Task
from seal_py.formats.alignments.header import Header
from seal_py.formats.picard_metrics import Metrics
from seal_py.stages.steps import Interval, Step
from seal_py.tools.qc import picard, side_files
from seal_py.tools.qc.collect import Collector, Counts, RangeCounts, join_counts
from seal_py.tools.qc.figures import sample_figures
from seal_py.tools.qc.identity import check_identity
from seal_py.tools.qc.layout import Layout, read_layout
from seal_py.tools.qc.options import FINGERPRINT_SUFFIX, QcOptions
from seal_py.tools.qc.relations import DIFFERENT


@dataclass(frozen=True)
class QcStep(Step[RangeCounts]):
    layout: SideData
    alignments: str
    bait_set: str
    record: str | None
    """The job's record, beside which the metrics files go."""

    @classmethod
    def plan(
        cls,
        run: Run,
        header: Header,
        reference: str | None,
        options: QcOptions,
        alignments: str,
        record: str | None = None,
    ) -> Self:
        """By default the record is `x.job.json`, beside the `alignments` `x.bam`."""
        if record is None and not storage.is_stream(alignments):
            record = storage.beside(alignments, "job.json")
        layout = Layout.plan(run, header, reference, options)
        return cls(
            run.share_bytes("qc-layout", layout.to_bytes()),
            storage.base_name(alignments),
            storage.base_name(str(options.intervals)).partition(".")[0],
            None if record is None or storage.is_stream(record) else record,
        )

    def start(self, interval: Interval, task: Task) -> Collector:
        return Collector(self.layout.load(read_layout))

    def join(self, run: Run, results: Sequence[RangeCounts], tallies: Tallies) -> dict[str, Any]:
        counts = join_counts(self.layout.load(read_layout), results)
        metrics = self._picard(counts)
        identity, fingerprint = check_identity(counts)
        for pair in identity["lanes"]:
            if pair["relation"] in DIFFERENT:
                run.note(f"The read groups {pair['a']} and {pair['b']} are of different people.")
                break
        figures = {"qc": sample_figures(counts, metrics) | {"identity": identity}}
        if self.record is None:
            return figures
        files = {
            f"{name}.txt": each.to_bytes(self.alignments)
            for name, each in metrics.items()
            if each.rows
        }
        if targets := counts.layout.targets:
            files["targets.tsv"] = side_files.targets_file(counts, targets)
        if identity["sites"]:
            files[FINGERPRINT_SUFFIX] = fingerprint.to_bytes()
        side_files.publish(run, self.record, files)
        return figures

    def _picard(self, counts: Counts) -> dict[str, Metrics]:
        if counts.layout.has_targets:
            depth = {"hs_metrics": picard.hs_metrics(counts, self.bait_set)}
        else:
            depth = {"wgs_metrics": picard.wgs_metrics(counts)}
        return depth | {
            "insert_size_metrics": picard.insert_size_metrics(counts),
            "alignment_summary_metrics": picard.alignment_summary_metrics(counts),
        }
