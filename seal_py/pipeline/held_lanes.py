"""Lanes whose FASTQ `seal clean` has removed, read from the alignments that are their only copy."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.core.run import Run
from seal_py.formats.alignments.header import Fields, Header
from seal_py.formats.alignments.source import Source
from seal_py.formats.only_copy import HeldLane, read_only_copy
from seal_py.formats.templates._kernels import NO_LANE
from seal_py.formats.templates.unaligning import GroupLanes
from seal_py.pipeline.lanes import Findings
from seal_py.pipeline.options import SeqalOptions
from seal_py.stages.alignment_input import open_apart
from seal_py.tools.seqal import Index, InsertSizes

INPUT_REFERENCE = "--input-reference"
_BARCODE_IN_UNIT = re.compile(r"\.([ACGTN+]+)$")
_RUN_MARK_IN_ID = re.compile(r"\.([0-9a-f]{8})(-\d+)?$")


@dataclass(frozen=True)
class HeldReads:
    """One lane's reads, and where they are now."""

    fastq: Sequence[str]
    alignments: str
    reference: str
    lane: HeldLane


@dataclass(frozen=True)
class OpenedLane:
    held: HeldReads
    source: Source
    has_same_genome: bool

    @property
    def lane(self) -> HeldLane:
        return self.held.lane

    @property
    def read_group(self) -> Fields:
        groups = self.source.header.read_groups
        return next((each for each in groups if each["ID"] == self.lane.read_group), {})

    def check_count(self, reads: int) -> None:
        if reads != (expected := self.lane.sums["reads"] if self.lane.sums else 0):
            raise InputError(
                f"{self.source.url} has {reads:,} reads of {self.lane.read_group}, and had "
                f"{expected:,} when it was checked. Put that file back, as from a backup."
            )

    def as_from_fastq(self, findings: Findings, settings: SeqalOptions) -> Findings:
        """With what only the FASTQ told: the barcode, and what its first reads gave."""
        origin = findings.origin
        if barcode := _BARCODE_IN_UNIT.search(self.read_group.get("PU", "")):
            origin = replace(origin, barcode=barcode[1])
        if origin.run_mark and (mark := _RUN_MARK_IN_ID.search(self.lane.read_group)):
            origin = replace(origin, run_mark=mark[1])
        inserts = self.lane.inserts or {}
        is_known = inserts.keys() == asdict(InsertSizes()).keys()  # Other releases' may differ.
        if is_known and self.has_same_genome and not settings.read_structure:
            findings = replace(findings, inserts=InsertSizes(**inserts))
        return replace(findings, origin=origin)


def find_held(files: Sequence[tuple[str, ...]], records: Sequence[str]) -> dict[int, HeldReads]:
    """The lanes that have one of `records`, by their numbers."""
    return {
        number: _find(urls, Path(record).absolute())
        for number, (urls, record) in enumerate(zip(files, records, strict=False))
        if record
    }


def open_held(
    run: Run, held: Mapping[int, HeldReads], index: Index, reference: str, stated: str | None
) -> dict[int, OpenedLane]:
    """`reference` is the job's, and `stated` that of --input-reference."""
    genome = [(contig.name, contig.md5) for contig in index.contigs]
    sources = {}
    for number, (url, old) in enumerate({e.alignments: e.reference for e in held.values()}.items()):
        flag, name = INPUT_REFERENCE, f"held-{number}"
        contigs = _contigs(open_apart(run, url, None, flag, name, None).header)
        fasta = reference if {*contigs} <= {*genome} else stated or old
        if url.endswith(".cram") and not storage.exists(fasta):
            raise InputError(
                f"{url} was aligned to {fasta}, which does not exist. Its reads can't be decoded "
                f"without that genome, so give its place with {flag}."
            )
        sources[url] = open_apart(run, url, fasta, flag, name, None), contigs == genome
    return {
        number: OpenedLane(each, source, is_same)
        for number, each in held.items()
        for source, is_same in [sources[each.alignments]]
    }


def to_collate(lanes: Sequence[OpenedLane], first: int) -> Iterator[tuple[Source, GroupLanes]]:
    """Each file once, with the lanes numbered from `first`. Its other read groups are left out."""
    for source in {each.source.url: each.source for each in lanes}.values():
        own = {e.lane.read_group: n for n, e in enumerate(lanes, first) if e.source is source}
        yield source, GroupLanes.of(own, NO_LANE)


def refuse_copies(lanes: Sequence[OpenedLane], others: Sequence[Source]) -> None:
    ids = {each.lane.read_group for each in lanes if each.lane.sums}
    for source in others:
        for group in (each["ID"] for each in source.header.read_groups if each["ID"] in ids):
            raise InputError(
                f"{source.url} has the read group {group}, which the cleaned sample has already. "
                "Its reads would count twice, so leave that file out."
            )


def _find(urls: Sequence[str], record: Path) -> HeldReads:
    if not record.is_file():
        raise InputError(f"{record} does not exist. Check its name and folder.")
    copy, results = read_only_copy(record), record.parent.parent
    wanted = [Path(url).resolve() for url in urls]
    for lane in copy.lanes:
        if [(results / name).resolve() for name in lane.crc32] == wanted:
            return HeldReads(urls, str(results / copy.alignments), copy.reference, lane)
    raise InputError(f"{record} lists no lane of {' and '.join(urls)}. Give the record that does.")


def _contigs(header: Header) -> list[tuple[str, str]]:
    return [(each["SN"], each.get("M5", "")) for each in header.contigs]
