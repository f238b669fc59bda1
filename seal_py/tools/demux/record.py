"""Reports/job.json, and what it tells a later run about the files already in the folder."""

import json
import re
from dataclasses import asdict
from typing import Any

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.core.run import Run
from seal_py.tools.demux.options import DemuxOptions
from seal_py.tools.demux.plan import Plan

RECORD = "Reports/job.json"
RECORD_FORMAT = 1
OUR_FILE = re.compile(r"(\w[^/]*/)?\w[^/]*_S\d+(_L\d{3})?_[RI]\d_001\.fastq\.gz")


class Record:
    """A run replaces what an earlier one wrote for its lanes, and leaves other lanes alone."""

    def __init__(self, plan: Plan, folder: str) -> None:
        self._plan = plan
        self._folder = folder
        self._files: dict[str, list[int]] = {}
        for lane in plan.lanes.values():
            for sample in lane.samples:
                for path in sample.output.files.values():
                    self._files.setdefault(path, []).append(lane.number)
        self._earlier = self._read_earlier()

    def publish(self, run: Run, options: DemuxOptions, checksums: dict[str, str]) -> dict[str, Any]:
        """After a sheet is corrected, a file under a wrong sample's name must not stay."""
        files = dict(self._files)
        for path, lanes in self._earlier.items():
            if path in files:
                continue
            if self._plan.lanes.keys() & lanes:
                run.outputs.remove(f"{self._folder}/{path}")
            else:
                files[path] = lanes
                run.note("Reports/ now covers only this run's lanes. Other lanes' files are kept.")
        facts = {"run": self._plan.run.id, "options": asdict(options), "files": files}
        record = {"format": RECORD_FORMAT, **run.record(), **facts, "crc32": checksums}
        run.outputs.append(f"{self._folder}/{RECORD}", json.dumps(record, indent=1).encode())
        return record

    def _read_earlier(self) -> dict[str, list[int]]:
        url = f"{self._folder}/{RECORD}"
        try:
            record = json.loads(storage.read_bytes(url))
            run = record["run"]
            files = {path: list(map(int, lanes)) for path, lanes in record["files"].items()}
        except FileNotFoundError:
            return {}
        except NotADirectoryError:
            raise InputError(f"{self._folder} is a file. Name a folder to write to.") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(f"{url} is damaged. Choose another output folder.") from None
        if run != self._plan.run.id:
            raise InputError(
                f"{self._folder} holds the reads of another run, {run}. Choose another folder."
            )
        for path, lanes in files.items():
            if self._plan.lanes.keys() & lanes and not self._plan.lanes.keys() >= set(lanes):
                raise InputError(
                    f"{self._folder}/{path} also holds lanes that this run leaves out, and they "
                    "would be lost. Choose another folder."
                )
        return {path: lanes for path, lanes in files.items() if OUR_FILE.fullmatch(path)}
