"""The reduce side: joining each file's pieces, and proving that none is lost."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from seal_py.core.batch import Batch, Bytes
from seal_py.core.errors import SealError
from seal_py.core.fast_zlib import joined_crc32
from seal_py.core.partition import BalancedRanges
from seal_py.core.run import Run
from seal_py.core.shuffle import STORED, Shuffle
from seal_py.core.stage import Shuffled
from seal_py.core.task import Tallies, Task
from seal_py.core.work_file import WorkFile
from seal_py.formats import bgzf
from seal_py.tools.demux.plan import Plan
from seal_py.tools.demux.reports import matches_of
from seal_py.tools.demux.sorter import FILE_BYTES, PIECE_KEY


@dataclass
class Text:
    """Some of a file's FASTQ, before compression."""

    records: int = 0
    size: int = 0
    crc32: int = 0

    def extend(self, more: "Text") -> None:
        self.records += more.records
        self.size += more.size
        self.crc32 = joined_crc32(self.crc32, more.crc32, more.size)


@dataclass(frozen=True)
class Part:
    file: int
    text: Text
    content: WorkFile


def write_parts(run: Run, shuffled: Shuffled, urls: Sequence[str]) -> list[Part]:
    """Reduce the pieces, and name the outputs. A file without pieces is still written."""
    ending = bgzf.EOF if _keeps_files_whole(run) else b""
    joined = run.reduce("write-fastq", shuffled, partial(join_pieces, ending))
    parts = [part for each in joined.values for part in each]
    contents: list[list[WorkFile]] = [[] for _ in urls]
    for part in parts:
        contents[part.file].append(part.content)
    for url, own in zip(urls, contents, strict=True):
        run.outputs.append(url, *own, *([] if own and ending else [bgzf.EOF]))
    return parts


def piece_shuffle(run: Run) -> Shuffle:
    ranges = BalancedRanges(group_bytes=FILE_BYTES if _keeps_files_whole(run) else None)
    return Shuffle(ranges, spill_level=STORED)


def _keeps_files_whole(run: Run) -> bool:
    """Whether one task writes each file, which is then linked into place and halves the disk that
    a run needs. A cluster's many workers must instead share the large files."""
    return run.executor.in_process


def join_pieces(ending: bytes, batches: Iterator[Batch], task: Task) -> list[Part]:
    """A part for each file that has pieces in this range."""
    parts = []
    for file, pieces in groupby(_pieces(batches), lambda piece: piece[0]):
        text = Text()
        with task.create() as out:
            for _, more, blocks in pieces:
                out.write(blocks)
                text.extend(more)
            out.write(ending)
        task.count("records_written", text.records)
        parts.append(Part(file, text, out.file))
    return parts


def _pieces(batches: Iterator[Batch]) -> Iterator[tuple[int, Text, Bytes]]:
    for batch in batches:
        for at, (file, _, _, *text) in enumerate(PIECE_KEY.iter_unpack(batch.keys.data.tobytes())):
            yield file, Text(*text), batch.values.slice(at, at + 1).data


def text_checksums(paths: Sequence[str], parts: list[Part]) -> dict[str, str]:
    """The CRC-32 of each file's text. Unlike its bytes, that doesn't depend on the memory."""
    texts = [Text() for _ in paths]
    for part in parts:
        texts[part.file].extend(part.text)
    return {path: f"{text.crc32:08x}" for path, text in zip(paths, texts, strict=True)}


def check_counts(
    plan: Plan, clusters: int, tallies: Tallies, file_numbers: Mapping[str, int], parts: list[Part]
) -> None:
    """The input's clusters, those matched, and the records in each file were counted apart."""
    matched, expected, written = 0, Counter[int](), Counter[int]()
    for lane in plan.lanes.values():
        matches = matches_of(lane, tallies)
        for sample in lane.samples:
            count = int(matches[sample.first_row :][: len(sample.layouts)].sum())
            matched += count
            expected.update({file_numbers[path]: count for path in sample.output.files.values()})
    for part in parts:
        written[part.file] += part.text.records
    if matched != clusters or written != expected:
        raise SealError(
            f"The counts don't add up: {clusters:,} clusters were read and {matched:,} matched; "
            f"{expected.total():,} records are due and {written.total():,} were made. "
            "Nothing was written. This is a fault in Seal; please report it."
        )
