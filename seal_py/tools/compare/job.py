"""Compare two files: map keys each primary record by its read, and reduce matches them up."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Batch, Column, Offsets
from seal_py.core.errors import InputError, UsageError
from seal_py.core.job import Job
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.core.secrets import masked
from seal_py.core.sorting import group_starts
from seal_py.core.storage import Location, absolute
from seal_py.core.task import Task
from seal_py.stages.alignment_input import AlignmentSplit, open_alignments
from seal_py.tools.compare._match import Finding, Matcher, summarise
from seal_py.tools.compare.report import DIFFERENCES, Alignment, Comparison, Example, name_of

# Far more than the lanes in which a name could recur; matching them takes quadratic time.
MAX_NAMESAKES = 1000
Examples = dict[str, list[Example]]


def compare(
    a: Location,
    b: Location,
    *,
    examples: int = 3,
    json: Location | None = None,
    reference: Location | None = None,
    options: JobOptions | None = None,
) -> Comparison:
    """How two alignments of the same reads agree, with `examples` of each kind of difference.

    `json` is a file for the result, and `reference` is for CRAM.
    """
    urls = absolute(a), absolute(b)
    fasta, target = (None if each is None else absolute(each) for each in (reference, json))
    if examples < 0:
        raise UsageError(f"--examples must be 0 or more, not {examples}.")
    if urls == ("-", "-"):
        raise UsageError("Only one of the two files can come from standard input.")

    def plan(run: Run) -> Comparison:
        if target:
            run.outputs.reserve(target)
        sides = [
            open_alignments(run, [url], fasta, f"input-{side}")
            for side, url in zip("ab", urls, strict=True)
        ]
        contigs, numbers = _number_contigs(urls, *(side.header.contig_names for side in sides))
        job = Job(
            "compare",
            splits=[(number, split) for number, side in enumerate(sides) for split in side.splits],
            map=partial(_emit_reads, numbers),
            reduce=partial(_match_reads, contigs, examples),
        )
        matched = run.job(job)
        mapq_changes, quality_changes = map(_by_change, matched.tallies["changes"])
        comparison = Comparison(
            masked(urls[0]),
            masked(urls[1]),
            reads={name_of(each): matched.counters[name_of(each)] for each in Finding},
            other_records=(run.counters["other_records_a"], run.counters["other_records_b"]),
            mapq_changes=mapq_changes,
            quality_changes=quality_changes,
            examples=_first_examples(matched.values, examples),
        )
        if target:
            run.outputs.append(target, f"{comparison.to_json()}\n".encode())
        return comparison

    inputs = [*urls, fasta] if fasta else urls
    run = Run("compare", options or JobOptions(), inputs=inputs, output=target, settings=examples)
    return run.perform(plan)


def _emit_reads(
    contig_numbers: Sequence[NDArray[np.int32]], split: tuple[int, AlignmentSplit], task: Task
) -> None:
    side, part = split
    for records in part.records(task.budget.batch_bytes):
        reads = summarise(records, side, contig_numbers[side])
        task.count(f"other_records_{'ab'[side]}", len(records) - len(reads))
        task.emit(reads)


def _match_reads(
    contigs: Sequence[str], wanted: int, batches: Iterator[Batch], task: Task
) -> Examples:
    matcher = Matcher()
    examples: Examples = {name_of(finding): [] for finding in DIFFERENCES}
    for batch, bounds in _whole_groups(batches):
        partners, findings = matcher.match(batch.values, bounds)
        for finding in Finding:
            rows = np.flatnonzero(findings & (1 << finding))
            task.count(name_of(finding), len(rows))
            if (chosen := examples.get(name_of(finding))) is not None:
                for row in rows[: wanted - len(chosen)]:
                    pair = (-1, row) if finding == Finding.ONLY_IN_B else (row, partners[row])
                    a, b = (
                        Alignment.of(batch.values[i], contigs) if i >= 0 else None for i in pair
                    )
                    chosen.append(Example(_name(batch.keys[row]), batch.keys[row][-1], a, b))
    task.tally("changes", matcher.changes)
    return examples


def _whole_groups(batches: Iterator[Batch]) -> Iterator[tuple[Batch, Offsets]]:
    """The records again, cut only between keys, with the bounds of each key's rows."""
    held = Batch(Column.of([]), Column.of([]))
    for more in batches:
        batch = Batch(
            Column.concatenate([held.keys, more.keys]),
            Column.concatenate([held.values, more.values]),
        )
        starts = group_starts(batch.keys)
        sizes = np.diff(starts, append=len(batch))
        if sizes.max() > 2 * MAX_NAMESAKES:
            raise InputError(
                f"Over {MAX_NAMESAKES:,} reads are called "
                f"{_name(batch.keys[starts[sizes.argmax()]])!r}, so they can't be matched by name. "
                "Compare files that have kept their read names."
            )
        yield batch.slice(0, starts[-1]), starts
        held = batch.slice(starts[-1], len(batch))
    yield held, np.array([0, len(held)])


def _number_contigs(
    urls: Sequence[str], a: Sequence[str], b: Sequence[str]
) -> tuple[list[str], list[NDArray[np.int32]]]:
    """One list of contigs, and where each file's are in it. `chr1` may stand for `1`."""
    numbers = {name: number for number, name in enumerate(a)}
    contigs, of_b, in_b = list(a), [], set(b)
    for name in b:
        alias = name.removeprefix("chr") if name.startswith("chr") else f"chr{name}"
        alias = {"M": "MT", "chrMT": "chrM"}.get(alias, alias)
        number = numbers.get(name if name in numbers or alias in in_b else alias, len(contigs))
        of_b.append(number)
        if number == len(contigs):
            contigs.append(name)
    if a and b and len(contigs) == len(a) + len(b):
        raise InputError(
            f"{urls[0]} and {urls[1]} have no contig in common: one starts with {a[0]} and the "
            f"other with {b[0]}. Compare files that were aligned to the same reference."
        )
    return contigs, [np.arange(len(a), dtype=np.int32), np.array(of_b, np.int32)]


def _name(key: bytes) -> str:
    return key[:-2].decode(errors="replace")


def _by_change(counts: NDArray[np.int64]) -> dict[int, int]:
    return {int(at) - len(counts) // 2: int(counts[at]) for at in np.flatnonzero(counts)}


def _first_examples(ranges: Sequence[Examples], wanted: int) -> Examples:
    return {
        name: examples
        for name in map(name_of, DIFFERENCES)
        if (examples := [each for found in ranges for each in found[name]][:wanted])
    }
