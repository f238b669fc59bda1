"""Turning the files and folders that a user names into the splits of a job."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

from seal_py.core import storage
from seal_py.core.errors import InputError, UsageError
from seal_py.core.run import Run
from seal_py.core.split import WrappedSplit
from seal_py.formats.fastq import FastqFiles, FastqSplit
from seal_py.script._lines import tidy_fastq
from seal_py.script.input_split import Feed, InputSplit
from seal_py.script.options import UserJobOptions
from seal_py.script.parts import SUCCESS, data_files, is_part
from seal_py.script.text import split_text
from seal_py.stages.fastq import open_fastq

if TYPE_CHECKING:
    from seal_py.stages.alignment_input import AlignmentSplit

# Splits of a small text for each core, so that the cores finish together...
SPLITS_PER_SLOT = 3
# ...but none of fewer bytes than this, as each starts a process.
LEAST_SPLIT_BYTES = 64 << 10
INDEX_SUFFIXES = (".bai", ".csi", ".crai")


def list_inputs(inputs: Sequence[storage.Location]) -> list[str]:
    """A folder stands for the files in it."""
    urls: list[str] = []
    for location in inputs:
        url = os.fspath(location)
        urls += _files_in(url.rstrip("/")) if storage.is_folder(url) else [url]
    return urls


def input_kind(urls: Sequence[str], job: UserJobOptions) -> str:
    if job.input_format != "auto":
        return job.input_format
    examples = {_format_of(storage.base_name(url)): url for url in urls}
    if len(examples) > 1:
        raise UsageError(
            f"{' and '.join(examples.values())} look like different formats. "
            "Give files of one kind, or name it with --input-format."
        )
    return next(iter(examples), "text")


def split_inputs(run: Run, urls: Sequence[str], job: UserJobOptions) -> Iterable[InputSplit]:
    kind = input_kind(urls, job)
    if kind == "text":
        return split_text(run, urls, run.remember("split-bytes", lambda: _split_bytes(run, urls)))
    if kind == "alignments":
        return _split_alignments(run, urls, job.reference)
    width = 2 if kind == "fastq-pairs" else 1
    if len(urls) % width:
        raise UsageError("fastq-pairs takes files two at a time: R1, R2, then the next lane's.")
    groups = [tuple(urls[at : at + width]) for at in range(0, len(urls), width)]
    lanes = [
        FastqFiles(tuple(map(storage.absolute, group)), "interleaved" in kind) for group in groups
    ]
    splits = open_fastq(run, lanes).splits
    sources = (FastqInputSplit(split, groups[split.lane][0]) for split in splits)
    return list(sources) if isinstance(splits, Sized) else sources


@dataclass(frozen=True)
class FastqInputSplit(WrappedSplit, InputSplit):
    split: FastqSplit
    url: str

    @property
    def _paired(self) -> bool:
        return self.split.files.interleaved or len(self.split.files.urls) == 2

    def open(self) -> Feed:
        return Feed("pairs" if self._paired else "fastq", self.url, self._text())

    def locate(self, record: int) -> str:
        number = self.split.first_template + record + 1
        return f"{self.url}, {'pair' if self._paired else 'read'} {number:,}"

    def _text(self) -> Iterator[bytes]:
        for chunk in self.split.chunks():
            chunk.reads()  # Raises if one is malformed, or the mates are out of step.
            yield tidy_fastq(*chunk.records)


@dataclass(frozen=True)
class AlignmentInputSplit(WrappedSplit, InputSplit):
    split: "AlignmentSplit"
    url: str
    header: bytes

    def open(self) -> Feed:
        records = (column.data.data for column in self.split.records())
        return Feed("bam", self.url, chain([self.header], records))

    def locate(self, record: int) -> str:
        return f"{self.url}, at this record"


def _split_alignments(run: Run, urls: Sequence[str], reference: str | None) -> list[InputSplit]:
    from seal_py.stages.alignment_input import open_alignments

    sources: list[InputSplit] = []
    for number, url in enumerate(urls):
        file = open_alignments(run, [url], reference, f"input-{number}")
        header = file.header.to_bam()
        sources += (AlignmentInputSplit(split, url, header) for split in file.splits)
    return sources


def _files_in(folder: str) -> list[str]:
    names = data_files(folder)
    if not names:
        raise InputError(f"The folder {folder} holds no files.")
    if all(map(is_part, names)) and not storage.exists(f"{folder}/{SUCCESS}"):
        raise InputError(
            f"{folder} has no {SUCCESS}, so the job that wrote it may not have finished. "
            f"Run that job again, or name the parts: {folder}/part-*"
        )
    urls = [f"{folder}/{name}" for name in names if not name.endswith(INDEX_SUFFIXES)]
    if inner := next(filter(storage.is_folder, urls), None):
        raise InputError(f"{folder} holds the folder {inner}. Name the files to read.")
    return urls


def _format_of(name: str) -> str:
    if re.search(r"\.(fastq|fq)(\.(b?gz|bz2|xz|zst))?$", name, re.IGNORECASE):
        return "fastq"
    return "alignments" if re.search(r"\.(sam|bam|cram|sam\.gz)$", name, re.IGNORECASE) else "text"


def _split_bytes(run: Run, urls: Sequence[str]) -> int:
    if any(map(storage.is_stream, urls)):
        return run.budget.split_bytes // 8
    even_share = -(-sum(map(storage.size, urls)) // (SPLITS_PER_SLOT * run.executor.slots))
    return min(max(even_share, LEAST_SPLIT_BYTES), run.budget.split_bytes)
