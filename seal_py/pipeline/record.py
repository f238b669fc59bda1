"""`x.job.json`: what the fused run did, and which of the files beside `x.bam` are its own."""

import json
import os
from contextlib import suppress
from typing import Any

from seal_py.core import storage
from seal_py.core.run import Run
from seal_py.core.secrets import masked

RECORD_FORMAT = 1
RECORD_SUFFIX, METRICS_SUFFIX, TABLE_SUFFIX = "job.json", "duplicates.txt", "recal.table"


def add_record(run: Run, output: str, facts: dict[str, Any]) -> dict[str, Any]:
    """Call it last. Side files of the job before this one go, unless they are written again."""
    sizes = {storage.base_name(url): size for url, size in run.outputs.sizes().items()}
    name = storage.base_name(output)
    side_files = {each: size for each, size in sizes.items() if each != name}
    record = {"format": RECORD_FORMAT, **facts, "output": name, "side_files": side_files}
    text = masked(json.dumps(record, default=os.fspath))
    if not storage.is_stream(output):
        for url in _earlier_side_files(output):
            if storage.base_name(url) not in sizes and not run.outputs.is_input(url):
                run.outputs.remove(url)
        run.outputs.append(storage.beside(output, RECORD_SUFFIX), f"{text}\n".encode())
    return dict(json.loads(text))


def _earlier_side_files(output: str) -> list[str]:
    """Those that the earlier record lists, and that are as it left them. Others are the user's."""
    with suppress(FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        record = json.loads(storage.read_bytes(storage.beside(output, RECORD_SUFFIX)))
        if record["output"] != storage.base_name(output):
            return []
        if "side_files" not in record:  # Seal 0.1 wrote a file for each of these figures.
            figures = {"duplication": METRICS_SUFFIX, "recalibration": TABLE_SUFFIX}
            return [storage.beside(output, figures[key]) for key in figures if key in record]
        folder = output.rpartition("/")[0]
        listed = {f"{folder}/{storage.base_name(n)}": s for n, s in record["side_files"].items()}
        return [url for url in listed if storage.exists(url) and storage.size(url) == listed[url]]
    return []
