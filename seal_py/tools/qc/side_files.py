"""The files beside a job's record: Picard's metrics, each target's depth, and the fingerprint."""

from collections.abc import Mapping

from seal_py.core import storage
from seal_py.core.job_record import RecordFile
from seal_py.core.run import Run
from seal_py.formats.tables import table_bytes
from seal_py.genome.loci import contig_of, position_of
from seal_py.genome.targets import Targets
from seal_py.tools.qc.collect import Counts

TARGET_COLUMNS = ("#contig", "start", "end", "mean_usable_depth", "least_usable_depth", "name")


def targets_file(counts: Counts, targets: Targets) -> bytes:
    """Each target's depths and name, as BED."""
    starts, ends = targets.rows.T
    rows = zip(
        (counts.layout.contigs[number] for number in contig_of(starts).tolist()),
        position_of(starts).tolist(),
        position_of(ends).tolist(),
        (f"{depth:.6g}" for depth in (counts.target_bases / (ends - starts)).tolist()),
        counts.least_depths.tolist(),
        (name or "." for name in targets.names),
        strict=True,
    )
    return table_bytes([TARGET_COLUMNS, *rows], "\t")


def publish(run: Run, record: str, files: Mapping[str, bytes]) -> None:
    """Write `files`, by suffix, beside `record`. Picard's own often go by the same names."""
    stem = record.removesuffix(".json").removesuffix(".job")
    # `seal qc` and the fused job may replace each other's files.
    earlier = [RecordFile(url).read() for url in {record, f"{stem}.json", f"{stem}.job.json"}]
    for suffix, content in files.items():
        url = f"{stem}.{suffix}"
        if storage.exists(url) and not any(each.wrote(url) for each in earlier):
            run.note(f"{url} was not written by Seal, so it is left as it is.")
        else:
            run.outputs.append(url, content)
