"""A VCF's IDs, compiled once for each reference into a file that tasks map.

The file holds the entries and texts of known_ids.h, and then a footer.
"""

import shutil
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from seal_py.core import storage
from seal_py.core.cache import user_cache
from seal_py.core.errors import UsageError
from seal_py.core.run import Run
from seal_py.core.side_data import SideData
from seal_py.formats.variants.reader import read_records
from seal_py.genome._ids import ENTRY_BYTES, IdParser
from seal_py.genome.footer import footer_bytes, map_compiled
from seal_py.genome.reference import Reference
from seal_py.genome.sites import checker_for, judge, judge_so_far

VERSION = 2


class KnownIds:
    def __init__(self, path: str) -> None:
        self.entries, footer = map_compiled(path)
        self.texts = self.entries[footer["entries"] * ENTRY_BYTES :]
        self.ranges: dict[str, list[int]] = footer["ranges"]
        """Each contig's first entry, and the one after its last."""
        self.notes: list[str] = footer["notes"]


def share_ids(run: Run, url: storage.Location | None, reference: str) -> SideData | None:
    """The `KnownIds` of a job's `--dbsnp`, if it has one. What was odd about them is noted."""
    if not url:
        return None
    ids = run.share(compile_ids(str(url), reference))
    for note in ids.load(KnownIds).notes:
        run.note(note)
    return ids


def id_ranges(ids: SideData | None, contigs: Iterable[str]) -> NDArray[np.int64]:
    """The `ranges` of known_ids.h, in the order of a job's contigs."""
    ranges = ids.load(KnownIds).ranges if ids else {}
    return np.array([ranges.get(name, [0, 0]) for name in contigs], np.int64)


def compile_ids(url: str, reference: str) -> str:
    """The path of the compiled file, in the cache. `reference` is from `compile_reference`."""
    if storage.is_stream(url):
        raise UsageError(f"--dbsnp is compiled once and kept, so {url} can't be a pipe.")
    facts = VERSION, Path(reference).name  # It is named for its content.
    return user_cache().get("ids", facts, [url], partial(_write, url, reference))


def _write(url: str, reference_path: str, path: Path) -> None:
    reference = Reference(reference_path)
    parser = checker_for(IdParser, url, reference.codes, reference.contigs)
    with path.open("wb") as file, tempfile.TemporaryFile(dir=path.parent) as all_texts:
        for entries, texts in map(parser.parse, read_records(url)):
            file.write(entries)
            all_texts.write(texts)
            judge_so_far(parser)
        notes = judge(parser)
        all_texts.seek(0)
        shutil.copyfileobj(all_texts, file)
        names, bounds = list(reference.contigs), [*parser.firsts.values(), parser.entry_count]
        ranges = {names[contig]: bounds[i : i + 2] for i, contig in enumerate(parser.firsts)}
        file.write(footer_bytes(entries=parser.entry_count, ranges=ranges, notes=notes))
