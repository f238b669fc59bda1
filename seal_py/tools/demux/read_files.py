"""Reads that are text already: qseq, and FASTQ with its indexes in files or in the read names."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from seal_py.core import storage
from seal_py.core.batch import Column
from seal_py.core.errors import InputError, UsageError
from seal_py.core.run import Run
from seal_py.core.split import WrappedSplit
from seal_py.core.task import Task
from seal_py.formats.fastq import Encoding, FastqChunk, FastqFiles, FastqSplit, detect_encoding
from seal_py.formats.fastq.streamed import stream_fastq
from seal_py.formats.first_text import first_text
from seal_py.formats.reads import Reads
from seal_py.stages.fastq import open_fastq
from seal_py.stages.fastq.expected import LINES_PER_RECORD
from seal_py.tools.demux._kernels import LONGEST_INDEX, Clusters, describe_reads
from seal_py.tools.demux.lane import Lane
from seal_py.tools.demux.options import DemuxOptions
from seal_py.tools.demux.qseq import QSEQ_ENCODING, QseqSplit
from seal_py.tools.demux.run_info import UNKNOWN_RUN, RunInfo, RunRead
from seal_py.tools.demux.sheet import Sheet
from seal_py.tools.demux.source import ClusterInput, ClusterSplit

PACKED = r"(\.(gz|bgz|bz2|xz|zst))?"
QSEQ_NAME = re.compile(r"(?P<stem>s_\d+)_(?P<read>[1-4])(?P<part>_\d+)?_qseq\.txt" + PACKED)
FASTQ_NAME = re.compile(
    r"(?P<stem>[^.].*)[_.](?P<read>R?[1-4]|I[12])(?P<part>_\d{3})?\.(fastq|fq)" + PACKED,
    re.IGNORECASE,
)
LANE_IN_NAME = re.compile(r"^s_0*(\d\d?)$|_L0*(\d\d?)(?:_|$)")
READ_ORDER = ["R1", "I1", "I2", "R2", "R3", "R4"]
# So many of a set's first reads tell it from any other, however its files were renamed or packed.
TELLING_READS = 100


@dataclass(frozen=True)
class FileSet:
    """Files with the same clusters, in the order of sequencing, and the lane in their names."""

    files: FastqFiles
    labels: tuple[str, ...]
    lane: int | None


@dataclass(frozen=True)
class TextSplit(WrappedSplit, ClusterSplit):
    """`lane` is that of all its reads, or None if each read's name must tell."""

    split: FastqSplit
    encoding: Encoding
    indexes_in_names: int
    lane: int | None
    lanes_differ: bool
    """The sheet has other samples for each lane, so a read in the wrong file can't be let by."""

    def clusters(
        self, lanes: Mapping[int, Lane], task: Task, notes: list[str]
    ) -> Iterator[tuple[int, Clusters]]:
        # Large lots give each sample whole BGZF blocks. A qseq split is a file of any size.
        is_qseq = isinstance(self.split, QseqSplit)
        for chunk in self.split.chunks() if is_qseq else [self.split.as_one_chunk()]:
            first, *others = chunk.reads(self.encoding)
            named, failed, indexes = describe_reads(first)
            in_names = [Reads(first.text, fields) for fields in indexes[: self.indexes_in_names]]
            reads = [first, *in_names, *others]
            for lane in np.unique(named).tolist():
                own = named == lane
                lane = self._settle(lane)
                if lane not in lanes:
                    task.count("clusters_in_other_lanes", own.sum())
                    notes.append(f"The reads of lane {lane} are left out.")
                    continue
                task.count("clusters", own.sum())
                chosen = [Reads(each.text, each.fields[own]) for each in reads]
                yield lane, Clusters.of_reads(chosen, failed[own])

    def _settle(self, named: int) -> int:
        url = self.split.files.urls[0]
        if self.lane and named not in (0, self.lane) and self.lanes_differ:
            raise InputError(
                f"{url} has reads of lane {named}. Take the lane out of the files' names, "
                "and each read's own is used."
            )
        if not (self.lane or named):
            raise InputError(
                f"The sheet has several lanes, but neither {url} nor its reads' names say which "
                "they are from. Put the lane in the files' names, as in x_L001_R1_001.fastq.gz."
            )
        return self.lane or named


class ReadFiles(ClusterInput):
    def __init__(self, sets: list[FileSet], is_qseq: bool, sheet: Sheet) -> None:
        self._is_qseq = is_qseq
        self._flowcell = next(iter(sheet.flowcells), "") if len(sheet.flowcells) == 1 else ""
        self._sheet_lanes = {row.lane for row in sheet.rows if row.lane}
        samples = {each: self._first_reads(each) for each in sets}
        self._sets = [each for each in sets if len(samples[each][0])]
        if not self._sets:
            raise InputError(f"{sets[0].files.urls[0]} has no reads.")
        self._encodings = {
            each: QSEQ_ENCODING if is_qseq else detect_encoding(samples[each], each.files.urls[0])
            for each in self._sets
        }
        shapes = [_shape(each.labels, samples[each]) for each in self._sets]
        for each, (reads, _) in zip(self._sets, shapes, strict=True):
            if [read.is_index for read in reads] != [read.is_index for read in shapes[0][0]]:
                raise InputError(
                    f"{each.files.urls[0]} and {self._sets[0].files.urls[0]} come with different "
                    "reads or indexes. Check that no file is missing, and that all are of one run."
                )
        self._indexes_in_names = {each: s[1] for each, s in zip(self._sets, shapes, strict=True)}
        alike = zip(*(reads for reads, _ in shapes), strict=True)
        lanes = {each.lane for each in self._sets}
        run = re.match(r"([\w.-]+:\d+:([\w.-]*)):", samples[self._sets[0]][0].name(0))
        self.info = RunInfo(
            reads=tuple(max(reads, key=lambda read: read.cycles) for reads in alike),
            lanes=() if None in lanes else tuple(sorted(filter(None, lanes))),
            id=run[1].replace(":", "_") if run else UNKNOWN_RUN,
            flowcell=run[2] if run else "",
            pools={_digest(samples[each][0]): each.lane for each in self._sets},
        )

    def prepare(self, lanes: Mapping[int, Lane], options: DemuxOptions) -> list[str]:
        if options.tiles:
            raise UsageError("--tiles needs a run folder, not FASTQ or qseq files.")
        wants_index_files = any("I1" in lane.labels for lane in lanes.values())
        if wants_index_files and any(self._indexes_in_names.values()):
            raise InputError(
                "CreateFastqForIndexReads needs the indexes' qualities, which read names lack. "
                "Remove the setting, or give the I1 and I2 files too."
            )
        if self.info.lanes:
            self._sets = [each for each in self._sets if each.lane in lanes]
        return [url for each in self._sets for url in each.files.urls]

    def splits(self, run: Run) -> Iterable[ClusterSplit]:
        splits: Iterable[FastqSplit]
        if self._is_qseq:
            splits = [self._qseq(at, each) for at, each in enumerate(self._sets)]
        else:
            splits = open_fastq(run, [each.files for each in self._sets]).splits
        return map(self._text_split, splits)

    def samples(self) -> Iterator[tuple[ClusterSplit, float]]:
        """Each lane's first set stands for its others."""
        by_lane = defaultdict(list)
        for number, each in enumerate(self._sets):
            by_lane[each.lane].append(number)
        for numbers in by_lane.values():
            first, urls = numbers[0], [self._sets[number].files.urls[0] for number in numbers]
            text, stored = first_text(urls[0])
            records = text.count(b"\n") / (1 if self._is_qseq else LINES_PER_RECORD)
            head = replace(self._head(self._sets[first]), lane=first)
            yield self._text_split(head), records * sum(map(storage.size, urls)) / stored

    def _text_split(self, split: FastqSplit) -> TextSplit:
        files = self._sets[split.lane]
        lane = files.lane
        if not self._sheet_lanes:
            lane = lane if self.info.lanes else 1
        encoding, in_names = self._encodings[files], self._indexes_in_names[files]
        return TextSplit(split, encoding, in_names, lane, bool(self._sheet_lanes))

    def _qseq(self, number: int, files: FileSet) -> QseqSplit:
        return QseqSplit(number, files.files, 0, self._flowcell)

    def _head(self, files: FileSet) -> FastqSplit:
        if self._is_qseq:
            return self._qseq(0, files)
        return stream_fastq([files.files], 1 << 20, 1).samples[0]

    def _first_reads(self, files: FileSet) -> tuple[Reads, ...]:
        empty = FastqChunk(files.files, 0, (Column.of([]),) * len(files.labels))
        return next(self._head(files).chunks(), empty).reads()


def find_read_files(folder: str, names: Sequence[str], sheet: Sheet) -> ReadFiles | None:
    is_qseq = any(map(QSEQ_NAME.fullmatch, names))
    groups: dict[tuple[str, str], dict[str, str]] = {}
    for name in names:
        if match := (QSEQ_NAME if is_qseq else FASTQ_NAME).fullmatch(name):
            group = groups.setdefault((match["stem"], match["part"] or ""), {})
            label = match["read"].upper().rjust(2, "R")
            if group.setdefault(label, name) != name:
                raise InputError(f"{folder} has both {group[label]} and {name}. Move one away.")
        elif re.fullmatch(r"(?i)[^.].*\.(fastq|fq)" + PACKED, name) and not is_qseq:
            groups[name, ""] = {"R1": name}
    sets = []
    for (stem, _), group in groups.items():
        labels = tuple(label for label in READ_ORDER if label in group)
        earlier = {f"{label[0]}{int(label[1]) - 1}" for label in group if label[1] != "1"}
        if missing := {"R1", *earlier}.difference(labels):
            raise InputError(f"{folder}/{min(group.values())} lacks its {min(missing)} file.")
        lane = LANE_IN_NAME.search(stem)
        files = FastqFiles(tuple(f"{folder}/{group[label]}" for label in labels))
        sets.append(FileSet(files, labels, int(lane[1] or lane[2]) or None if lane else None))
    return ReadFiles(sets, is_qseq, sheet) if sets else None


def _digest(reads: Reads) -> str:
    rows = range(min(len(reads), TELLING_READS))
    text = ascii([(reads.name(row), reads.bases(row)) for row in rows])
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _shape(labels: Sequence[str], sample: Sequence[Reads]) -> tuple[list[RunRead], int]:
    """The run's reads as the first clusters show them, and how many are indexes in the names."""
    lengths = [int(reads.fields["length"].max()) for reads in sample]
    is_index = [label.startswith("I") for label in labels]
    if not any(is_index):
        # Files that are only numbered: indexes lie between the reads, or follow a single read.
        is_index[1:-1] = [True] * (len(labels) - 2)
        is_index[-1] = lengths[-1] <= LONGEST_INDEX and 2 * lengths[-1] < lengths[0]
    reads = [RunRead(*read) for read in zip(lengths, is_index, strict=True)]
    in_names = describe_reads(sample[0])[2]["length"].max(axis=1).tolist()
    indexes = [RunRead(length, True) for length in in_names if length]
    if not indexes or "I1" in labels or len(labels) > 2:
        return reads, 0
    first, *second = (replace(read, is_index=False) for read in reads)
    return [first, *indexes, *second], len(indexes)
