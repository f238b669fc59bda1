"""The output folder: which of the files in it are an earlier job's, and so may be replaced.

Reports/job.json lists them. It appears last, as the sign of a finished job, so the same list also
appears first, as Reports/.files.json. A job that is killed between the two can then be run again.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.core.run import Run
from seal_py.tools.demux.plan import INVENTORY, RECORD, REPORTS, Plan
from seal_py.tools.demux.run_info import UNKNOWN_RUN

RECORD_FORMAT = 1
# What a record stands for if it names no reports.
FIRST_REPORTS = [
    *("RunInfo.xml", "fastq_list.csv", "Top_Unknown_Barcodes.csv"),
    *("Quality_Metrics.csv", "Demultiplex_Stats.csv"),
]
OUR_FASTQ = re.compile(r"(\w[^/]*/)?\w[^/]*_S\d+(_L\d{3})?_[RI]\d_001\.fastq\.gz")


@dataclass(frozen=True)
class Inventory:
    run: str
    files: dict[str, list[int]]
    """Each FASTQ file's lanes."""
    pools: dict[str, list[str]]
    """By lane, for reads that came as FASTQ or qseq: their digests, if the record has them."""
    reports: list[str]

    @classmethod
    def read(cls, url: str) -> "Inventory | None":
        try:
            record = json.loads(storage.read_bytes(url))
            files = {path: list(map(int, lanes)) for path, lanes in record["files"].items()}
            ours = {path: lanes for path, lanes in files.items() if OUR_FASTQ.fullmatch(path)}
            pools = {lane: list(map(str, own)) for lane, own in record.get("pools", {}).items()}
            reports = list(map(str, record.get("reports", FIRST_REPORTS)))
            return cls(record["run"], ours, pools, reports)
        except FileNotFoundError:
            return None
        except NotADirectoryError:
            folder = url.rsplit("/", 2)[0]
            raise InputError(f"{folder} is a file. Name a folder to write to.") from None
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
            raise InputError(f"{url} is damaged. Choose another output folder.") from None


class OutputFolder:
    """A job replaces what an earlier one made of the same reads, and leaves other lanes alone."""

    def __init__(self, plan: Plan, url: str) -> None:
        self._plan, self._url = plan, url
        self._files: dict[str, list[int]] = {}
        for lane in plan.lanes.values():
            for sample in lane.samples:
                for path in sample.output.files.values():
                    self._files.setdefault(path, []).append(lane.number)
        self._pools = {
            str(lane): sorted(pool for pool, own in plan.run.pools.items() if own in (None, lane))
            for lane in plan.lanes
        }

    def check(self) -> Inventory:
        """Refuse to lose a file. Returns what an earlier job wrote and is still there."""
        recorded = (Inventory.read(f"{self._url}/{name}") for name in (RECORD, INVENTORY))
        listed = next(filter(None, recorded), None) or Inventory("", {}, {}, [])
        present = self._present([*listed.files, *self._plan.files])
        files = {path: lanes for path, lanes in listed.files.items() if path in present}
        earlier = replace(listed, files=files)
        if files:
            self._refuse_other_reads(earlier)
        ours = {*files, *(f"Reports/{name}" for name in listed.reports), RECORD, INVENTORY}
        if foreign := [path for path in self._plan.files if path in present and path not in ours]:
            more = f", nor {len(foreign) - 1:,} more of these files" * (len(foreign) > 1)
            raise InputError(
                f"{self._url}/{foreign[0]} would be overwritten, and Seal has no record of having "
                f"written it{more}. Choose another folder, or move them away."
            )
        return earlier

    def reserve(self, run: Run) -> None:
        """Call this before any other output is named."""
        for path in self._plan.files:
            run.outputs.check(f"{self._url}/{path}")
        self.check()
        run.outputs.append(f"{self._url}/{INVENTORY}")

    def publish(self, run: Run, facts: dict[str, Any]) -> dict[str, Any]:
        """After a sheet is corrected, a file under a wrong sample's name must not stay."""
        earlier, files = self.check(), dict(self._files)
        for path, lanes in earlier.files.items():
            if path in files:
                continue
            if self._plan.lanes.keys() & lanes:
                run.outputs.remove(f"{self._url}/{path}")
            else:
                files[path] = lanes
                run.note("Reports/ now covers only this run's lanes. Other lanes' files are kept.")
        kept = earlier.pools if len(files) > len(self._files) else {}
        inventory = Inventory(self._plan.run.id, files, kept | self._pools, list(REPORTS))
        listed = {"format": RECORD_FORMAT, **asdict(inventory)}
        record = {"format": RECORD_FORMAT, **run.record(), **listed, **facts}
        for name, content in ((INVENTORY, listed), (RECORD, record)):
            run.outputs.append(f"{self._url}/{name}", json.dumps(content, indent=1).encode())
        return record

    def _refuse_other_reads(self, earlier: Inventory) -> None:
        if earlier.run != self._plan.run.id:
            raise InputError(
                f"{self._url} holds the reads of another run, {earlier.run}. Choose another folder."
            )
        for path, lanes in earlier.files.items():
            if not self._plan.lanes.keys() & lanes:
                continue
            if not self._plan.lanes.keys() >= set(lanes):
                raise InputError(
                    f"{self._url}/{path} also holds lanes that this run leaves out, and they "
                    "would be lost. Choose another folder."
                )
            if not all(self._is_made_again(earlier, path, str(lane)) for lane in lanes):
                raise InputError(
                    f"{self._url}/{path} would be lost, and Reports/job.json doesn't show that it "
                    "was made from these input files. It may be another pool's. "
                    "Choose another folder."
                )

    def _is_made_again(self, earlier: Inventory, path: str, lane: str) -> bool:
        """Whether all the reads that the file was made from are among this job's."""
        if not self._plan.run.pools:
            return True
        if pools := earlier.pools.get(lane):
            return set(pools) <= set(self._pools[lane])
        return earlier.run != UNKNOWN_RUN and path in self._files

    def _present(self, paths: Iterable[str]) -> set[str]:
        names_in = cache(lambda folder: set(storage.list_names(f"{self._url}/{folder}")))
        places = {path: path.rpartition("/") for path in paths}
        return {path for path, (folder, _, name) in places.items() if name in names_in(folder)}
