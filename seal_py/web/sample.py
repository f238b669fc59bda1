"""The start of an input, for a test. It is read as the job would read it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from seal_py.core.options import PROCESS_MEMORY, JobOptions
from seal_py.core.run import Run
from seal_py.core.storage import base_name
from seal_py.script.inputs import input_kind, list_inputs, split_inputs
from seal_py.script.options import UserJobOptions

SAMPLE_RECORDS = {"text": 200, "fastq": 50, "fastq-interleaved": 50, "alignments": 50}
_LINES_IN_A_RECORD = {"text": 1, "fastq": 4, "pairs": 8}
# Bytes. Little memory makes for small splits, so that little is read.
_MEMORY = PROCESS_MEMORY + (8 << 20)


class Sample(NamedTuple):
    files: list[str]
    """The sample's files, each with the name of the input that it came from."""
    input_format: str
    is_partial: bool


class _Record(NamedTuple):
    url: str
    header: bytes
    content: bytes


def write_sample(location: str, job: UserJobOptions, options: JobOptions) -> Sample:
    urls = list_inputs([location])
    kind = input_kind(urls, job)
    written_as = "fastq-interleaved" if kind == "fastq-pairs" else kind
    count = SAMPLE_RECORDS[written_as]

    def plan(run: Run) -> list[_Record]:
        read = _alignments if kind == "alignments" else _lines
        return list(islice(read(run, urls, job), count + 1))

    options = replace(options, memory=_MEMORY)
    records = Run("sample", options, inputs=urls, output=None).perform(plan)
    Path("sample").mkdir()
    files = []
    for (url, header), its_records in groupby(records[:count], itemgetter(0, 1)):
        files.append(f"sample/{base_name(url)}")
        Path(files[-1]).write_bytes(b"".join([header, *(each.content for each in its_records)]))
    return Sample(files or [location], written_as if files else kind, len(records) > count)


def _lines(run: Run, urls: Sequence[str], job: UserJobOptions) -> Iterator[_Record]:
    for source in split_inputs(run, urls, job):
        feed = source.open()
        size = _LINES_IN_A_RECORD[feed.kind]
        for chunk in feed.chunks:
            lines = bytes(chunk).splitlines(keepends=True)
            for start in range(0, len(lines), size):
                yield _Record(feed.url, b"", b"".join(lines[start : start + size]))


def _alignments(run: Run, urls: Sequence[str], job: UserJobOptions) -> Iterator[_Record]:
    """The first records. `split_inputs` might pass over a whole file before it gave one."""
    from seal_py.stages.alignment_input import stream_alignments

    for url in urls:
        header, splits = stream_alignments(run, [url], job.reference)
        start = header.to_bam()
        for split in splits:
            yield from (_Record(url, start, each) for batch in split.records() for each in batch)
