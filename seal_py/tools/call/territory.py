"""Where to call, and with how many copies."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seal_py.core.errors import InputError
from seal_py.core.run import Run
from seal_py.formats.alignments.header import Header
from seal_py.genome.intervals import read_intervals
from seal_py.genome.known_sites import Mask
from seal_py.tools.call.options import CallOptions

Places = NDArray[np.int64]


@dataclass(frozen=True)
class Territory:
    names: list[str]
    """The reads' contigs, and then any others that the reference has."""
    rows: NDArray[np.int64]
    """A `contig_row` of caller.h for each."""
    targets: NDArray[np.int64]
    """Each `target_row`."""

    @classmethod
    def plan(
        cls, run: Run, header: Header, mask: Mask, reference: str, options: CallOptions
    ) -> Self:
        lengths = dict(zip(header.contig_names, header.contig_lengths, strict=True))
        _check_contigs(lengths, mask, reference)
        lengths |= {name: length for name, (_, length) in mask.contigs.items()}
        offsets = np.array([mask.contigs.get(name, (-1, 0))[0] for name in lengths])
        ends = np.cumsum([0, *(len(name.encode()) for name in lengths)])
        rows = np.column_stack([offsets, list(lengths.values()), ends[:-1], ends[1:]])

        origins = np.flatnonzero(offsets >= 0) << 32
        whole = np.column_stack([origins, origins + rows[offsets >= 0, 1]]).ravel()
        wanted = _read_edges(run, options.intervals, lengths) if options.intervals else whole
        haploid = whole if options.ploidy == 1 else whole[:0]
        if options.haploid_regions and options.ploidy == 2:
            haploid = _read_edges(run, options.haploid_regions, lengths)
        edges = np.sort(np.concatenate([whole, wanted, haploid]))
        starts = edges[:-1]
        targets = np.column_stack([starts, edges[1:], 2 - _is_inside(haploid, starts)])
        is_called = _is_inside(whole, starts) & _is_inside(wanted, starts) & (starts < edges[1:])
        return cls(list(lengths), rows, targets[is_called])

    @property
    def name_bytes(self) -> bytes:
        return "".join(self.names).encode()

    @property
    def lengths(self) -> list[int]:
        return list(self.rows[:, 1].tolist())


def _check_contigs(lengths: Mapping[str, int], mask: Mask, reference: str) -> None:
    """A header may list contigs that the reference lacks, as long as no read counts on them."""
    advice = "Give -r the FASTA that the reads were aligned to."
    if not lengths:
        raise InputError("The reads' header names no contigs. Align the reads first.")
    if not lengths.keys() & mask.contigs.keys():
        raise InputError(
            f"{reference} has none of the reads' contigs: its first is {next(iter(mask.contigs))}, "
            f"and theirs is {next(iter(lengths))}. {advice}"
        )
    for name, (_, actual) in mask.contigs.items():
        if lengths.get(name, actual) != actual:
            raise InputError(
                f"{name} has {lengths[name]:,} bases in the reads' header, but {actual:,} in "
                f"{reference}. {advice}"
            )


def _read_edges(run: Run, url: object, lengths: Mapping[str, int]) -> Places:
    """Starts and ends by turns."""
    found = read_intervals(str(url), lengths)
    if found.note:
        run.note(found.note)
    origins = found.contigs.astype(np.int64) << 32
    return np.column_stack([origins + found.starts, origins + found.ends]).ravel()


def _is_inside(edges: Places, places: Places) -> NDArray[np.bool_]:
    return np.asarray(edges.searchsorted(places, "right") % 2 == 1)
