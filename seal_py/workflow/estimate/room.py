"""Whether the disks can hold what a run writes."""

import os
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from seal_py.core import storage
from seal_py.workflow import jobs
from seal_py.workflow.estimate.machine import CostedJob, Machine


@dataclass(frozen=True)
class Shortage:
    """A disk that is too small."""

    folder: Path
    needed_bytes: int
    free_bytes: int


def phases(costed: list[CostedJob]) -> tuple[list[CostedJob], list[CostedJob]]:
    """Demultiplexing, whose scratch is gone before the samples' files come, and all the rest."""
    first = [each for each in costed if isinstance(each.job, jobs.Demux)]
    return first, [each for each in costed if not isinstance(each.job, jobs.Demux)]


def shortages(
    machine: Machine,
    costed: list[CostedJob],
    output: Path,
    scratch: str | None,
    indexes: Mapping[str, float],
) -> list[Shortage]:
    """`scratch` is the config's. `indexes` has the size of each reference's new index."""
    work, (first, rest) = Path(os.path.expandvars(scratch or output)), phases(costed)
    kept = [(Path(url).parent, size) for url, size in indexes.items() if _is_writable(url)]
    early = [(output, sum(each.cost.disk for each in first)), *kept]
    late = [(output, sum(each.cost.disk for each in costed)), *kept]
    if machine.is_here or not scratch:  # On a node too, demultiplexing spills beside its output.
        early.append((work, machine.scratch(first)))
    if machine.is_here:
        late.append((work, machine.scratch(rest)))
    return _overfull(early, late)


def _is_writable(reference: str) -> bool:
    return storage.is_local(reference) and os.access(Path(reference).parent, os.W_OK)


def _overfull(*moments: Iterable[tuple[Path, float]]) -> list[Shortage]:
    """Each moment has the bytes that folders then hold. Folders on one disk share its room."""
    most: Counter[int] = Counter()
    first_on: dict[int, Path] = {}
    for moment in moments:
        held: Counter[int] = Counter()
        for folder, size in moment:
            first_on.setdefault(disk := _nearest(folder).stat().st_dev, folder)
            held[disk] += round(size)
        most |= held
    found = (
        Shortage(first_on[disk], size, shutil.disk_usage(_nearest(first_on[disk])).free)
        for disk, size in most.items()
    )
    return [each for each in found if each.needed_bytes > each.free_bytes]


def _nearest(folder: Path) -> Path:
    """The folder, or the first above it that exists."""
    return next(each for each in (folder, *folder.absolute().parents) if each.exists())
