"""The input gVCFs: checking each before the work, and seeing that it can be read by region."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeVar

from seal_py.core import storage
from seal_py.core.errors import InputError, LostWork
from seal_py.core.run import Run
from seal_py.core.side_data import SideData
from seal_py.core.task import Task
from seal_py.formats import bgzf, bgzf_end
from seal_py.formats.alignments.header import decode
from seal_py.formats.alignments.index import BAI_WINDOWS, WINDOW_BITS, IndexEntries
from seal_py.formats.variants.header import VariantHeader, read_header
from seal_py.formats.variants.index import entries_of, vcf_index
from seal_py.formats.variants.reader import read_records
from seal_py.formats.variants.regions import VariantIndex, find_index
from seal_py.genome.contigs import Lengths
from seal_py.genome.reference import Reference
from seal_py.tools.genotype._native import sorted_lines
from seal_py.tools.genotype.listing import Given

T = TypeVar("T")

# Files that one task checks, at most. Each takes a millisecond, or a few round trips.
FILES_PER_TASK = 100
AMPLICON_LINE = b"\n##assay=amplicon"
OTHER_REFERENCE = "Give -r the reference that the gVCF was made with."


class Gvcf(NamedTuple):
    sample: str
    source: str
    """The file that the user gave."""
    url: str
    """That, or a copy that can be read by region."""
    index_url: str
    size: int
    is_bcf: bool
    has_records: bool
    is_amplicon: bool

    def read_index(self, lengths: Lengths) -> VariantIndex:
        with self.reading():
            contigs = read_header(self.url).contigs if self.is_bcf else {}
            index = VariantIndex(self.index_url, lengths, contigs)
            index.check_fits(self.url, self.size, self.has_records)
        return index

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A copy that is missing or damaged is no fault of the input, and is made again."""
        try:
            yield
        except (OSError, InputError) as error:
            if self.url != self.source and (self.url in str(error) or self.index_url in str(error)):
                raise LostWork(self.url) from error
            raise


def in_batches(items: Sequence[T], run: Run) -> list[Sequence[T]]:
    size = min(-(-len(items) // run.executor.slots), FILES_PER_TASK)
    size = run.remember("files-per-task", lambda: size)
    return [items[start : start + size] for start in range(0, len(items), size)]


def open_gvcfs(run: Run, given: Sequence[Given], reference: SideData) -> list[Gvcf]:
    """In order of their samples' names, which is that of the output's columns."""
    checked = run.map("check", in_batches(given, run), _Check(reference)).values
    gvcfs = sorted(gvcf for batch in checked for gvcf in batch)
    for first, second in pairwise(gvcfs):
        if first.sample == second.sample:
            raise InputError(
                f"{first.source} and {second.source} are both of the sample {first.sample}. "
                "Give one of them, or name them apart in a sample-name map with --list."
            )
    if empty := [each.source for each in gvcfs if not each.has_records]:
        more = f" and {len(empty) - 1:,} more" * (len(empty) > 1)
        run.note(f"There are no records in {empty[0]}{more}, so every genotype there is missing.")
    return gvcfs


@dataclass(frozen=True)
class _Check:
    reference: SideData

    def __call__(self, batch: Sequence[Given], task: Task) -> list[Gvcf]:
        lengths = self.reference.load(Reference).lengths
        return [_open(given, lengths, task) for given in task.until_cancelled(batch)]


def _open(given: Given, lengths: Lengths, task: Task) -> Gvcf:
    url, index, size = given.url, None, storage.size(given.url)
    is_bgzf = bgzf.is_bgzf(storage.read_range(url, 0, 64))
    if is_bgzf and not bgzf_end.has_end(url, size):
        raise bgzf_end.missing_end(url)
    header = read_header(url)
    _check_header(url, header, lengths)
    is_bcf = bool(header.bcf)
    if is_bgzf:
        index = given.index_url or find_index(url)
    if is_bgzf and not index and storage.is_local(url):
        from seal_py.formats.variants.bcf import make_index

        is_long = max(lengths.values()) > BAI_WINDOWS << WINDOW_BITS
        index = make_index(url, "csi" if is_bcf or is_long else "tbi")
    if not index:
        (url, size, index), is_bcf = _copy(url, lengths, task), False
    sample, is_amplicon = given.sample or header.samples[0], AMPLICON_LINE in header.text
    return Gvcf(sample, given.url, url, index, size, is_bcf, bool(header.first_record), is_amplicon)


def _check_header(url: str, header: VariantHeader, lengths: Lengths) -> None:
    alleles = header.first_record[4].split(b",") if header.first_record else None
    if not ({b"<NON_REF>", b"<*>"} & set(alleles) if alleles else _declares_blocks(header)):
        raise InputError(
            f"{url} is a plain VCF, not a gVCF: it does not say where the sample has no variant. "
            "Make a gVCF with seal call --gvcf."
        )
    if len(header.samples) != 1 or not header.samples[0]:
        raise InputError(f"{url} has {len(header.samples):,} samples. Give each sample's own gVCF.")
    for name, length in header.lengths.items():
        if lengths.get(name, length) != length:
            raise InputError(
                f"{url} is for another reference: {name} has {length:,} bases in its header, "
                f"but {lengths[name]:,} in the reference. {OTHER_REFERENCE}"
            )


def _declares_blocks(header: VariantHeader) -> bool:
    return b"NON_REF" in header.text or b"ID=MIN_DP," in header.text


def _copy(url: str, lengths: Lengths, task: Task) -> tuple[str, int, str]:
    """The records in BGZF, as a work file: its name and size, and its index's name."""
    entries, offsets, names = [], [0], list[str]()
    with task.create(".gvcf") as copy:
        for lines, contigs in task.until_cancelled(sorted_lines(read_records(url, samples=True))):
            content = bgzf.compress(lines.text.data)
            blocks = bgzf.Blocks.find(content, url)
            entries.append(entries_of(lines.spans, lines.text.offsets, blocks))
            offsets.append(offsets[-1] + len(content))
            names += map(decode, contigs[len(names) :])
            copy.write(content)
    _, content = vcf_index(IndexEntries.join(entries, offsets[:-1]), names, [*lengths.values()])
    with task.create(".index") as index:
        index.write(content)
    return copy.file.url, copy.file.size, index.file.url
