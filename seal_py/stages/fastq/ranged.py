"""Splits for tasks on other machines: each names a range of templates, and reads it itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from seal_py.core import storage
from seal_py.core.budget import Budget
from seal_py.core.run import Run
from seal_py.core.split import Extent
from seal_py.formats import bgzf
from seal_py.formats.fastq.mixed import MARGIN, between_templates, owned
from seal_py.formats.fastq.parse import FastqChunk, FastqFiles
from seal_py.formats.fastq.pieces import PIECES_PER_SPLIT, Excerpt, Pieces
from seal_py.formats.fastq.records import (
    in_step,
    odd_count_error,
    unequal_count_error,
    whole_records,
)
from seal_py.formats.fastq.split import (
    PIECE_BYTES,
    FastqInput,
    FastqSplit,
    first_templates,
    sample_size,
)
from seal_py.formats.text_stream import GZIP_MAGIC, HEAD_BYTES, NO_PIPES, Peeked, is_compressed
from seal_py.stages.fastq.counted import count_files
from seal_py.stages.fastq.indexed import index_files, range_counts
from seal_py.stages.fastq.staged import Stripes, stage_files

# One client hands out the tasks, and every reducer reads from each one's spill. So a large input
# gets larger splits, not more, as long as every core still has one.
USUAL_MOST_SPLITS = 1000
# Splits for each core. More would even out little, and each costs milliseconds in every stage.
USUAL_MOST_WAVES = 8


@dataclass(frozen=True)
class _Ranged(FastqSplit):
    count: int
    excerpts: tuple[Excerpt, ...]

    def extents(self) -> list[Extent]:
        return [piece_run.extent() for each in self.excerpts for piece_run in each.piece_runs]

    def chunks(self) -> Iterator[FastqChunk]:
        per_template = self.files.records_per_template
        first = self.first_template * per_template
        records = [
            whole_records(excerpt.texts(), url, per_template, first)
            for url, excerpt in zip(self.files.urls, self.excerpts, strict=True)
        ]
        return first_templates(in_step(self.files, records, self.first_template), self.count)


class _RangedMixed(_Ranged):
    """A split of pairs and single reads. Its excerpt has a record before it, and `MARGIN` after."""

    def chunks(self) -> Iterator[FastqChunk]:
        start, at = self.first_template, max(self.first_template - 1, 0)
        records = whole_records(self.excerpts[0].texts(), self.files.urls[0], 1, at)
        for first, own in owned(between_templates(records), at, start, start + self.count):
            yield FastqChunk(self.files, first, (own,))


def range_fastq(
    run: Run, lanes: Sequence[FastqFiles], split_bytes: int, peeked: Peeked = NO_PIPES
) -> FastqInput:
    pieces_of, stripes = _cut_into_pieces(run, lanes, split_bytes, peeked)
    text_bytes = sum(pieces.text_bytes for pieces in pieces_of.values())
    grown = grown_split_bytes(text_bytes, run.executor.slots, run.budget)
    split_bytes = max(split_bytes, run.remember("fastq-split-bytes", lambda: grown))
    samples: list[FastqSplit] = []
    splits: list[FastqSplit] = []
    text_so_far = 0
    for lane, files in enumerate(lanes):
        pieces = [pieces_of[url] for url in files.urls]
        count = _template_count(files, pieces)
        samples.append(_split(lane, files, pieces, 0, min(count, sample_size(files))))
        lane_bytes, step = sum(each.text_bytes for each in pieces), files.records_per_template
        # A split that crossed a border would fetch a part from another worker.
        borders = (record // step for record in stripes.borders(files.urls[0], count * step))
        for low, high in pairwise(sorted({0, *borders, count})):
            # Rounding up for each would leave a few splits for a last wave of their own.
            text_so_far += lane_bytes * (high - low) // count
            number = min(high - low, max(-(-text_so_far // split_bytes) - len(splits), 1))
            cuts = [low + (high - low) * cut // number for cut in range(number + 1)]
            splits += [_split(lane, files, pieces, start, stop) for start, stop in pairwise(cuts)]
    return FastqInput(samples, splits)


def grown_split_bytes(text_bytes: int, slots: int, budget: Budget) -> int:
    """A split's size for whole waves of tasks. Only a task's records must fit, not its text."""
    largest = budget.sort_bytes * 2 // 3
    wanted = min(USUAL_MOST_SPLITS // slots, USUAL_MOST_WAVES)
    waves = max(wanted, -(-text_bytes // (largest * slots)), 1)
    return -(-text_bytes // (waves * slots))


def _cut_into_pieces(
    run: Run, lanes: Sequence[FastqFiles], split_bytes: int, peeked: Peeked
) -> tuple[dict[str, Pieces], Stripes]:
    piece_bytes = min(PIECE_BYTES, max(split_bytes // PIECES_PER_SPLIT, PIECE_BYTES // 4))
    urls = [url for files in lanes for url in files.urls]
    heads = {
        url: storage.read_range(url, 0, HEAD_BYTES) for url in urls if not storage.is_stream(url)
    }
    gzipped = [
        url for url, head in heads.items() if head.startswith(GZIP_MAGIC) and not bgzf.is_bgzf(head)
    ]
    is_bgzf = {
        url: bgzf.is_bgzf(head)
        for url, head in heads.items()
        if bgzf.is_bgzf(head) or not is_compressed(head)
    }
    wanted = range_counts([storage.size(url) for url in gzipped], run.executor.slots)
    counts = dict(zip(gzipped, run.remember("gzip-ranges", lambda: wanted), strict=False))
    pieces = count_files(run, is_bgzf, piece_bytes) | index_files(run, counts, piece_bytes)
    # This also takes what those two gave up on, and reads it or says what is wrong with it.
    rest = [url for url in urls if url not in pieces]
    for url in filter(counts.get, rest):
        run.note(f"{url} can't be split, so one task reads all of it.")
    # These decide where the splits are cut, so a resumed run keeps them.
    stripes = run.remember(
        "stripes", lambda: Stripes.even(lanes, rest, run.executor.slots, split_bytes)
    )
    return pieces | stage_files(run, rest, piece_bytes, stripes, peeked), stripes


def _template_count(files: FastqFiles, pieces: Sequence[Pieces]) -> int:
    counts = [each.record_count for each in pieces]
    if min(counts) != max(counts):
        shorter, longer = (files.urls[counts.index(pick(counts))] for pick in (min, max))
        raise unequal_count_error(shorter, longer, min(counts))
    if counts[0] % files.records_per_template:
        raise odd_count_error(files.urls[0], counts[0])
    return counts[0] // files.records_per_template


def _split(lane: int, files: FastqFiles, pieces: list[Pieces], start: int, stop: int) -> _Ranged:
    if files.mixed:
        excerpt = pieces[0].excerpt(max(start - 1, 0), stop + MARGIN)
        return _RangedMixed(lane, files, start, stop - start, (excerpt,))
    step = files.records_per_template
    held = tuple(each.excerpt(start * step, stop * step) for each in pieces)
    return _Ranged(lane, files, start, stop - start, held)
