"""The files beside a job's record: Picard's metrics, each target's depth, and the fingerprint."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress

from seal_py.core import storage
from seal_py.core.run import Run
from seal_py.formats.tables import table_bytes
from seal_py.tools.qc.collect import Counts
from seal_py.tools.qc.fingerprint import MARK
from seal_py.tools.qc.layout import lengths_of
from seal_py.tools.qc.options import SIDE_SUFFIXES

TARGET_COLUMNS = ("#contig", "start", "end", "mean_usable_depth")
# Near the start of each of our files. Picard's own often go by the same names.
_OURS = re.compile(f"# Written by Seal|{MARK}|{TARGET_COLUMNS[-1]}".encode())
_HEAD_BYTES = 1024


def targets_file(counts: Counts) -> bytes:
    """As BED."""
    layout = counts.layout
    starts, ends = layout.strict[:-1].T
    depths = (
        f"{depth:.6g}" for depth in (counts.strict_bases / lengths_of(layout.strict)).tolist()
    )
    contigs = (layout.contigs[number] for number in (starts >> 32).tolist())
    rows = zip(contigs, (starts % 2**32).tolist(), (ends % 2**32).tolist(), depths, strict=True)
    return table_bytes([TARGET_COLUMNS, *rows], "\t")


def publish(run: Run, record: str, files: Mapping[str, bytes]) -> None:
    """Write `files`, by suffix, beside `record`."""
    for suffix, content in files.items():
        url = _beside(record, suffix)
        if storage.exists(url) and not _is_ours(url):
            run.note(f"{url} was not written by Seal, so it is left as it is.")
        else:
            run.outputs.append(url, content)


def supersede(run: Run, record: str) -> dict[str, int]:
    """Remove what the earlier `record` lists and this run has not written again.

    Gives the new record's "side_files": each one's size, by name.
    """
    sizes = {storage.base_name(url): size for url, size in run.outputs.sizes().items()}
    with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
        gone = set(json.loads(storage.read_bytes(record))["side_files"]) - sizes.keys()
        for url in (_beside(record, suffix) for suffix in SIDE_SUFFIXES):
            if storage.base_name(url) in gone and storage.exists(url) and _is_ours(url):
                run.outputs.remove(url)
    return {name: size for name, size in sizes.items() if name != storage.base_name(record)}


def _beside(record: str, suffix: str) -> str:
    return f"{record.removesuffix('.json').removesuffix('.job')}.{suffix}"


def _is_ours(url: str) -> bool:
    return not storage.is_folder(url) and bool(
        _OURS.search(storage.read_range(url, 0, _HEAD_BYTES))
    )
