"""gnomAD or a panel of normals, compiled once for each reference into a file that tasks map.

The file holds the entries of native/resources.h, 12 bytes for an allele, and then a footer.
The part that an exome or a panel needs is kept as a file of its own, so that its jobs neither read
the rest nor send it to their nodes.
"""

import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from seal_py.core import storage
from seal_py.core.batch import Bytes
from seal_py.core.cache import CacheError, user_cache
from seal_py.core.errors import InputError, UsageError
from seal_py.core.run import Run
from seal_py.core.side_data import SideData
from seal_py.formats.variants.reader import read_records
from seal_py.genome.contigs import Lengths
from seal_py.genome.footer import footer_bytes, map_compiled
from seal_py.genome.intervals import Intervals
from seal_py.genome.loci import locus
from seal_py.genome.reference import Reference
from seal_py.genome.sites import checker_for, judge, judge_so_far
from seal_py.tools.somatic._resources import ENTRY, REACH, AlleleParser

VERSION = 2
ENTRIES_AT_ONCE = 1 << 14
# Of the genome. Targets that need more use the whole file, and spare the cache a second copy.
LARGEST_PART = 0.25


class Resource(NamedTuple):
    file: SideData
    ranges: NDArray[np.int64]
    """For each of the reads' contigs: its first entry, and the one after its last."""

    @classmethod
    def share(cls, run: Run, path: str, contigs: Sequence[str]) -> Self:
        """`path` is from `compile_resource` or `part_for`."""
        footer = map_compiled(path)[1]
        for note in footer["notes"]:
            run.note(note)
        ranges = [footer["ranges"].get(name, [0, 0]) for name in contigs]
        return cls(run.share(path), np.array(ranges, np.int64))

    def table(self) -> tuple[Bytes, NDArray[np.int64]]:
        """The file is mapped for each task, so that the pages of earlier ones are let go."""
        return np.memmap(self.file.path(), np.uint8, "r"), self.ranges


def compile_resource(url: str, reference: str, needs_frequencies: bool) -> str:
    """The path of the compiled file, in the cache. `reference` is from `compile_reference`."""
    if storage.is_stream(url):
        raise UsageError(f"{url} is compiled once and kept, so it can't be a pipe.")
    facts = VERSION, Path(reference).name  # It is named for its content.
    path = user_cache().get("alleles", facts, [url], partial(_write, url, reference))
    footer = map_compiled(path)[1]
    if needs_frequencies and footer["ranges"] and not footer["frequencies"]:
        raise InputError(
            f"{url} has no AF in INFO, which --germline-resource needs. "
            "Give it gnomAD's frequencies, such as GATK's af-only-gnomad VCF."
        )
    return path


def part_for(targets: Intervals, lengths: Lengths, compiled: str) -> str:
    """The path of a compiled file with all of `compiled` that calls in `targets` may look up."""
    needed = targets.padded(REACH, lengths)
    if needed.bases > LARGEST_PART * sum(lengths.values()):
        return compiled
    facts = Path(compiled).name, list(lengths), hashlib.sha256(needed.rows.tobytes()).hexdigest()
    cut = partial(_cut, compiled, needed, list(lengths))
    try:
        return user_cache().get("alleles", facts, [], cut)
    except CacheError:  # It is read-only or full, and the whole file serves as well.
        return compiled


def _cut(compiled: str, needed: Intervals, contigs: Sequence[str], path: Path) -> None:
    footer, ranges, count = map_compiled(compiled)[1], {}, 0
    with open(compiled, "rb") as source, path.open("wb") as file:
        for contig in np.unique(needed.contigs).tolist():
            (first, end), before = footer["ranges"].get(contigs[contig], [0, 0]), count
            source.seek(first * ENTRY.itemsize)
            for at in range(first, end, ENTRIES_AT_ONCE):
                size = min(end - at, ENTRIES_AT_ONCE) * ENTRY.itemsize
                entries = np.frombuffer(source.read(size), ENTRY)
                kept = entries[needed.contain(locus(contig, entries["position"].astype(np.int64)))]
                file.write(kept.tobytes())
                count += len(kept)
            ranges[contigs[contig]] = [before, count]
        file.write(footer_bytes(**footer | {"ranges": ranges}))


def _write(url: str, reference_path: str, path: Path) -> None:
    reference = Reference(reference_path)
    parser = checker_for(AlleleParser, url, reference.codes, reference.contigs)
    with path.open("wb") as file:
        for pieces in map(parser.parse, read_records(url)):
            file.writelines(pieces)
            judge_so_far(parser)
        notes = judge(parser) if parser.contigs.records else [f"{url} holds no variants."]
        names, bounds = list(reference.contigs), [*parser.firsts.values(), parser.entry_count]
        ranges = {names[contig]: bounds[i : i + 2] for i, contig in enumerate(parser.firsts)}
        file.write(footer_bytes(frequencies=parser.frequency_count, ranges=ranges, notes=notes))
