"""Opening the fused run's reads: FASTQ, and alignments that are to be aligned again."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import partial
from itertools import chain

from seal_py.core import storage
from seal_py.core.errors import UsageError
from seal_py.core.run import Run
from seal_py.core.side_data import SideData
from seal_py.formats.alignments.source import Source
from seal_py.formats.fastq import FastqFiles
from seal_py.formats.fastq.mixed import leading_templates
from seal_py.formats.read_structure import ReadStructures
from seal_py.formats.sniff import starts_alignments
from seal_py.formats.text_stream import Peeked, TextStream
from seal_py.formats.unzipped import PIECE_BYTES
from seal_py.pipeline.align import Align, ReadSplit
from seal_py.pipeline.held_lanes import (
    INPUT_REFERENCE,
    OpenedLane,
    find_held,
    open_held,
    refuse_copies,
    to_collate,
)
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
from seal_py.tools.seqal import Index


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
class _Found:
    """What is known of a lane before its read group is made."""

    place: tuple[bool, int]
    """Its place in the header: lanes that are or were FASTQ come first, as they were given."""
    facts: GroupFacts
    findings: Findings


@dataclass(frozen=True)
class _Opened:
    """The inputs of one kind. Its splits know their lanes by these numbers."""

    lanes: Mapping[int, _Found]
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
    held = find_held(files, settings.held_in)
    given = {number: urls for number, urls in enumerate(files) if number not in held}
    storage.refuse_repeats([*chain(*given.values())], "Give it once, even if it holds both mates.")
    peeked: dict[str, TextStream] = {}
    kinds = {number: _as_fastq(urls, settings, peeked) for number, urls in given.items()}
    fastq = {number: kind for number, kind in kinds.items() if kind}
    fastq_part = _open_fastq(run, fastq, index, settings, peeked)
    stated = settings.input_reference and storage.absolute(settings.input_reference)
    sources = {
        n: open_apart(run, url, stated or reference, INPUT_REFERENCE, f"input-{n}", peeked.get(url))
        for n, (url, *_) in given.items()
        if n not in fastq
    }
    cleaned = open_held(run, held, index.load(Index), reference, stated or None)
    parts = [fastq_part, _open_alignments(run, sources, cleaned, index, settings)]
    lanes = _describe(run, [e for part in parts for e in part.lanes.values()], settings, output)
    of_fastq, collated = ({n: lanes[e.place] for n, e in part.lanes.items()} for part in parts)
    structures = ReadStructures.parse(settings.read_structure)
    align = Align(
        index, settings.aligner, settings.copy_comments, [*of_fastq.values()], collated, structures
    )
    splits = chain.from_iterable(part.splits for part in parts)
    is_counted = all(isinstance(part.splits, Sized) for part in parts)
    return ReadInput([*lanes.values()], list(splits) if is_counted else splits, align)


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
        _fastq_lane(number, files.urls, findings, settings)
        for (number, files), findings in zip(lanes.items(), found, strict=True)
    ]
    return _Opened(dict(enumerate(described)), fastq.splits)


def _fastq_lane(
    number: int, urls: Sequence[str], findings: Findings, settings: SeqalOptions
) -> _Found:
    facts = GroupFacts(urls, findings.origin, settings.fields_of(number), settings.line_of(number))
    return _Found((False, number), facts, findings)


def _open_alignments(
    run: Run,
    sources: Mapping[int, Source],
    cleaned: Mapping[int, OpenedLane],
    index: SideData,
    settings: SeqalOptions,
) -> _Opened:
    """Both are by their numbers among the inputs. They share one shuffle."""
    if not sources and not cleaned:
        return _Opened({}, [])
    refuse_copies([*cleaned.values()], [*sources.values()])
    groups, lanes = number_groups([(each, settings.fields_of(n)) for n, each in sources.items()])
    names = [" and ".join(group.urls[:2]) for group in groups]
    names += [each.source.url for each in cleaned.values()]
    inputs = zip(sources.values(), lanes, strict=True)
    collated = collate(run, [*inputs, *to_collate([*cleaned.values()], len(groups))], names)
    kept = kept_groups(groups, collated.lane_reads[: len(groups)]) if groups else {}
    held = dict(enumerate(cleaned.items(), len(groups)))
    samples = {lane: collated.lanes[lane] for lane in (*kept, *held)}
    inspect = partial(inspect_collated, index, settings)
    inspected = run.map("inspect-groups", [*samples.values()], inspect).values
    found, described = dict(zip(samples, inspected, strict=True)), {}
    for lane, group in kept.items():
        fields = group.with_state_of_qualities(collated.without_originals[lane], run.note)
        facts = GroupFacts(group.urls, found[lane].origin, group.given, fields)
        described[lane] = _Found((True, lane), facts, found[lane])
    for lane, (number, each) in held.items():
        each.check_count(collated.lane_reads[lane])
        findings = each.as_from_fastq(found[lane], settings)
        described[lane] = _fastq_lane(number, each.held.fastq, findings, settings)
    return _Opened(described, collated.ranges)


def _describe(
    run: Run, found: Sequence[_Found], settings: SeqalOptions, output: str
) -> dict[tuple[bool, int], Lane]:
    """The lanes by their places, in order."""
    found = sorted(found, key=lambda each: each.place)
    facts = [each.facts for each in found]
    groups = make_read_groups(facts, _sample(run, facts, output))
    distance, lanes = settings.optical_distance, {}
    for group, each in zip(groups, found, strict=True):
        findings, urls = each.findings, tuple(each.facts.urls)
        for note in findings.notes:
            run.note(note)
        own = findings.optical_distance if distance is None else distance
        lanes[each.place] = Lane(urls, group, findings.encoding, findings.inserts, own)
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
