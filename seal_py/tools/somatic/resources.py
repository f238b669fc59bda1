"""gnomAD or a panel of normals, compiled once for each reference into a file that tasks map.

The file holds the entries of native/resources.h, 12 bytes for an allele, and then a footer.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from seal_py.core import storage
from seal_py.core.batch import Bytes
from seal_py.core.cache import user_cache
from seal_py.core.errors import InputError, UsageError
from seal_py.core.run import Run
from seal_py.core.side_data import SideData
from seal_py.formats.variants.reader import read_records
from seal_py.genome.footer import footer_bytes, map_compiled
from seal_py.genome.reference import Reference
from seal_py.genome.sites import checker_for, judge, judge_so_far
from seal_py.tools.somatic._resources import AlleleParser

VERSION = 2


class Resource(NamedTuple):
    file: SideData
    ranges: NDArray[np.int64]
    """For each of the reads' contigs: its first entry, and the one after its last."""

    @classmethod
    def share(cls, run: Run, path: str, contigs: Sequence[str]) -> Self:
        """`path` is from `compile_resource`."""
        footer = map_compiled(path)[1]
        for note in footer["notes"]:
            run.note(note)
        ranges = [footer["ranges"].get(name, [0, 0]) for name in contigs]
        return cls(run.share(path), np.array(ranges, np.int64))

    def table(self) -> tuple[Bytes, NDArray[np.int64]]:
        return self.file.load(map_compiled)[0], self.ranges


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
