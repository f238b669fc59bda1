"""Whether a sample's alignments can stand for its FASTQ files."""

import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from seal_py.core import storage
from seal_py.core.cache import user_cache
from seal_py.core.errors import InputError
from seal_py.core.options import JobOptions
from seal_py.formats.only_copy import HeldLane
from seal_py.formats.read_structure import ReadStructures
from seal_py.pipeline.read_sums import ReadSum, groups_holding, sum_alignments, sum_fastq
from seal_py.workflow.plan import Lane, Plan, Sample
from seal_py.workflow.records import Records, md5_of
from seal_py.workflow.scopes import text_checksums


def lossy_setting(sample: Sample) -> str:
    """Why a sample's settings leave something out of its alignments, and what to do; or ''."""
    structures = ReadStructures.parse(sample.options.get("read_structure", ())).each
    if sample.options.get("consensus"):
        return "The alignments hold consensus reads, and not the sequencer's."
    if any(structure.text.upper() != "+T" for structure in structures):
        return "--read-structure cuts bases off the reads, and the alignments lack their qualities."
    if sample.duplicates == "remove":
        return "Duplicates were removed. To free these, run again with --duplicates mark."
    if sample.gets_new_qualities and not sample.options.get("emit_original_quals"):
        return (
            "Recalibration has replaced the sequencer's qualities. To free these, run again with "
            "--keep-qualities, which gives the same calls."
        )
    return ""


@dataclass
class AlignmentChecks:
    records: Records
    run: dict[str, Any]
    options: JobOptions
    _md5s: dict[str, str] = field(default_factory=dict)

    def held_lanes(self, stem: str) -> list[HeldLane]:
        """The lanes that were demultiplexed here, with their read groups in a sample's alignments.
        It raises SealError unless those hold them all."""
        plan: Plan = self.run["plan"]
        output, sample, name = self.records.output, plan.samples[stem], plan.alignments(stem)
        lanes = [lane for lane in sample.lanes if lane.our_files]
        whole = [lane for lane in lanes if all((output / f).exists() for f in lane.our_files)]
        if plan.format == "cram":
            self._check_reference(sample.reference, name)
        _put_on_disk(output / name)
        groups = sum_alignments(str(output / name), sample.reference, self.options)
        paths = [[str(output / file) for file in lane.our_files] for lane in whole]
        read = iter(sum_fastq(paths, self.options) if paths else ())
        sums = [next(read) if lane in whole else self._on_record(lane) for lane in lanes]
        return [
            HeldLane(
                dict(zip(lane.our_files, text_checksums(lane, self.records), strict=True)),
                group,
                asdict(its) if its.reads else None,
            )
            for lane, its, group in zip(
                lanes, sums, groups_holding(sums, groups, name), strict=True
            )
        ]

    def _on_record(self, lane: Lane) -> ReadSum:
        """The sums that a lane's FASTQ had when it was removed."""
        texts = text_checksums(lane, self.records)
        copy = self.records.holder_of(lane.our_files[0])
        for held in copy.lanes if copy else ():
            if [*held.crc32.values()] == texts:
                return ReadSum(**held.sums or {})
        raise InputError(f"{lane.our_files[0]} or its mate is gone, and so can't be checked.")

    def _check_reference(self, reference: str, cram: str) -> None:
        """Decoding alone could be served by a copy in the cache, which will not last."""
        advice = "Put it back, or give seal run its new place."
        if not storage.exists(reference):
            raise InputError(f"{cram} can't be decoded, as {reference} is gone. {advice}")
        cache = user_cache().folder.parent.resolve()
        if storage.is_local(reference) and Path(reference).resolve().is_relative_to(cache):
            raise InputError(
                f"{cram} needs {reference}, which lies in Seal's cache. Give seal run a copy that "
                "will last."
            )
        recorded = self.run.get("inputs", {}).get(reference, {})
        if recorded.get("version") != self.run["plan"].versions[reference] or not recorded["md5"]:
            raise InputError(f"The run has no MD5 of {reference}. Give its seal run command again.")
        if reference not in self._md5s:
            self._md5s[reference] = md5_of(reference)
        if self._md5s[reference] != recorded["md5"]:
            raise InputError(f"{cram} needs {reference}, which has changed since. {advice}")


def _put_on_disk(path: Path) -> None:
    """So that the check reads the disk's bytes, and a power cut can't undo them."""
    with path.open("rb") as file, suppress(OSError):  # Some file systems can't, and needn't.
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
