"""Opening the fused run's reads: FASTQ, and alignments that are to be aligned again."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import partial
from itertools import chain

from seal_py.core import storage
from seal_py.core.errors import UsageError
from seal_py.core.run import Run
from seal_py.core.side_data import SideData
from seal_py.formats.fastq import FastqFiles
from seal_py.formats.fastq.mixed import leading_templates
from seal_py.formats.read_structure import ReadStructures
from seal_py.formats.sniff import starts_alignments
from seal_py.formats.text_stream import Peeked, TextStream
from seal_py.formats.unzipped import PIECE_BYTES
from seal_py.pipeline.align import Align, ReadSplit
from seal_py.pipeline.lanes import Findings, Lane, inspect_collated, inspect_fastq
from seal_py.pipeline.old_groups import kept_groups, number_groups
from seal_py.pipeline.options import SeqalOptions
from seal_py.pipeline.read_groups import GroupFacts, make_read_groups, sample_name
from seal_py.stages.alignment_input import open_apart
from seal_py.stages.collate import COLLATING, collate
from seal_py.stages.fastq import open_fastq
from seal_py.stages.fastq.staged import STAGING
from seal_py.tools.markdup.options import DuplicateOptions
from seal_py.tools.markdup.rules import DuplicateRules, ReadGroupRule


@dataclass(frozen=True)
class ReadInput:
    lanes: list[Lane]
    splits: Iterable[ReadSplit]
    align: Align

    def duplicate_rules(self, options: DuplicateOptions) -> DuplicateRules:
        groups = {
            lane.read_group["ID"]: (lane.read_group["LB"], lane.optical_distance)
            for lane in self.lanes
        }
        rules = tuple(ReadGroupRule(name, *rest) for name, rest in groups.items())
        return DuplicateRules(rules, options)

    def free(self, run: Run) -> None:
        """Call this once the splits are aligned."""
        run.free(STAGING)
        run.free(COLLATING)
        if (singles := run.counters["single_reads"]) and run.counters["pairs"]:
            run.note(f"Reads that have no mate are aligned as single reads: {singles:,}.")


@dataclass(frozen=True)
class _Opened:
    """The inputs of one kind. Its splits know their lanes by these numbers."""

    lanes: Mapping[int, tuple[GroupFacts, Findings]]
    splits: Iterable[ReadSplit]


def open_reads(
    run: Run,
    files: Sequence[tuple[str, ...]],
    index: SideData,
    reference: str,
    settings: SeqalOptions,
    output: str,
) -> ReadInput:
    """`files` are each lane's, as `settings.lanes` gives them."""
    storage.refuse_repeats([*chain(*files)], "Give it once, even if it holds both mates.")
    peeked: dict[str, TextStream] = {}
    kinds = [_as_fastq(urls, settings, peeked) for urls in files]
    fastq = {number: kind for number, kind in enumerate(kinds) if kind}
    alignments = {number: urls[0] for number, urls in enumerate(files) if number not in fastq}
    parts = [
        _open_fastq(run, fastq, index, settings, peeked),
        _open_alignments(run, alignments, index, reference, settings, peeked),
    ]
    found = [lane for part in parts for lane in part.lanes.values()]
    lanes = _describe(run, found, settings, output)
    collated = dict(zip(parts[1].lanes, lanes[len(fastq) :], strict=True))
    structures = ReadStructures.parse(settings.read_structure)
    align = Align(
        index, settings.aligner, settings.copy_comments, lanes[: len(fastq)], collated, structures
    )
    splits = chain.from_iterable(part.splits for part in parts)
    is_counted = all(isinstance(part.splits, Sized) for part in parts)
    return ReadInput(lanes, list(splits) if is_counted else splits, align)


def _as_fastq(
    urls: tuple[str, ...], settings: SeqalOptions, peeked: dict[str, TextStream]
) -> FastqFiles | None:
    """None for alignments. A pipe that it looks into goes into `peeked`."""
    if len(urls) == 2:
        for url in urls:  # One program may write both pipes, so neither can be waited for.
            if not storage.is_stream(url) and starts_alignments(TextStream(url, 8).peek()):
                raise UsageError(f"{url} holds both mates. Give it with -1, and no -2 for it.")
        return FastqFiles(urls)
    text = TextStream(urls[0], PIECE_BYTES)
    head = text.peek()
    if storage.is_stream(text.url):
        peeked[text.url] = text
    if starts_alignments(head):
        return None
    return FastqFiles(urls, mixed=settings.interleaved or leading_templates(head) is not None)


def _open_fastq(
    run: Run,
    lanes: Mapping[int, FastqFiles],
    index: SideData,
    settings: SeqalOptions,
    peeked: Peeked,
) -> _Opened:
    if not lanes:
        return _Opened({}, [])
    fastq = open_fastq(run, list(lanes.values()), tapered=True, peeked=peeked)
    found = run.map("inspect", fastq.samples, partial(inspect_fastq, index, settings)).values
    described = [
        (
            GroupFacts(files.urls, findings.origin, settings.fields_of(n), settings.line_of(n)),
            findings,
        )
        for (n, files), findings in zip(lanes.items(), found, strict=True)
    ]
    return _Opened(dict(enumerate(described)), fastq.splits)


def _open_alignments(
    run: Run,
    urls: Mapping[int, str],
    index: SideData,
    reference: str,
    settings: SeqalOptions,
    peeked: Peeked,
) -> _Opened:
    if not urls:
        return _Opened({}, [])
    old_reference = storage.absolute(settings.input_reference or reference)
    sources = [
        open_apart(run, url, old_reference, "--input-reference", f"input-{number}", peeked.get(url))
        for number, url in urls.items()
    ]
    groups, lanes = number_groups(list(zip(sources, map(settings.fields_of, urls), strict=True)))
    names = [" and ".join(group.urls[:2]) for group in groups]
    collated = collate(run, list(zip(sources, lanes, strict=True)), names)
    kept = kept_groups(groups, collated.lane_reads)
    samples = [collated.lanes[number] for number in kept]
    found = run.map("inspect-groups", samples, partial(inspect_collated, index, settings)).values
    described = {
        number: (GroupFacts(group.urls, findings.origin, group.given, group.fields), findings)
        for (number, group), findings in zip(kept.items(), found, strict=True)
    }
    return _Opened(described, collated.ranges)


def _describe(
    run: Run, found: Sequence[tuple[GroupFacts, Findings]], settings: SeqalOptions, output: str
) -> list[Lane]:
    facts = [each for each, _ in found]
    groups = make_read_groups(facts, _sample(run, facts, output))
    distance, lanes = settings.optical_distance, []
    for group, (each, findings) in zip(groups, found, strict=True):
        for note in findings.notes:
            run.note(note)
        own = findings.optical_distance if distance is None else distance
        lanes.append(Lane(tuple(each.urls), group, findings.encoding, findings.inserts, own))
    return lanes


def _sample(run: Run, lanes: Sequence[GroupFacts], output: str) -> str:
    """For the lanes whose read groups name none."""
    known = [each.given for each in lanes] + [each.old for each in lanes]
    if named := next((fields["SM"] for fields in known if "SM" in fields), None):
        return named
    guesses = list(dict.fromkeys(sample_name(each.urls, output) for each in lanes))
    if len(guesses) > 1:
        run.note(f"All lanes are taken as the sample {guesses[0]}. Use --sample to name it.")
    return guesses[0]
