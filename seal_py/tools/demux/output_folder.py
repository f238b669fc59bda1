"""The output folder: which of an earlier job's reads a job may replace, and which it leaves."""

import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.core.job_record import RECORD_FORMAT, JobRecord, RecordFile
from seal_py.core.run import Run
from seal_py.tools.demux.plan import INVENTORY, RECORD, REPORTS, Plan
from seal_py.tools.demux.run_info import UNKNOWN_RUN

# What a record stands for if it names no reports.
FIRST_REPORTS = [
    *("RunInfo.xml", "fastq_list.csv", "Top_Unknown_Barcodes.csv"),
    *("Quality_Metrics.csv", "Demultiplex_Stats.csv"),
]
OUR_FASTQ = re.compile(r"(\w[^/]*/)?\w[^/]*_S\d+(_L\d{3})?_[RI]\d_001\.fastq\.gz")


def record_file(folder: str) -> RecordFile:
    return RecordFile(f"{folder}/{RECORD}", folder, f"{folder}/{INVENTORY}", _older_list)


def _older_list(record: dict[str, Any]) -> list[str]:
    reports = (f"Reports/{name}" for name in record.get("reports", FIRST_REPORTS))
    return [*filter(OUR_FASTQ.fullmatch, record["files"]), *reports]


@dataclass(frozen=True)
class Inventory:
    """Whose reads the FASTQ files hold. Its fields are keys of the record."""

    run: str
    files: dict[str, list[int]]
    """Each file's lanes."""
    pools: dict[str, list[str]]
    """The digests of each lane's reads, where they came as FASTQ or qseq."""

    @classmethod
    def read(cls, url: str) -> "Inventory | None":
        record = RecordFile(url).read()
        return cls.of(record) if record.content else None

    @classmethod
    def of(cls, record: JobRecord) -> "Inventory":
        content = record.content or {"run": "", "files": {}}
        try:
            files = {path: list(map(int, lanes)) for path, lanes in content["files"].items()}
            pools = {lane: list(map(str, own)) for lane, own in content.get("pools", {}).items()}
            return cls(content["run"], files, pools)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
            url = record.file.url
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
        """Refuse to lose a file. Returns the FASTQ that an earlier job wrote and is still there."""
        if storage.exists(self._url) and not storage.is_folder(self._url):
            raise InputError(f"{self._url} is a file. Name a folder to write to.")
        record = record_file(self._url).read()
        present = self._present([*record.sizes, *self._plan.files])
        listed = Inventory.of(record)
        earlier = replace(listed, files={p: own for p, own in listed.files.items() if p in present})
        if earlier.files:
            self._refuse_other_reads(earlier)
        # Listed is enough, so that a file that has been damaged can be made again.
        ours = {*record.sizes, *([RECORD, INVENTORY] if record.content else [])}
        if foreign := [path for path in self._plan.files if path in present and path not in ours]:
            more = f", nor {len(foreign) - 1:,} more of these files" * (len(foreign) > 1)
            raise InputError(
                f"{self._url}/{foreign[0]} would be overwritten, and Seal has no record of having "
                f"written it{more}. Choose another folder, or move them away."
            )
        return earlier

    def reserve(self, run: Run) -> None:
        for path in self._plan.files:
            run.outputs.check(f"{self._url}/{path}")
        self.check()

    def publish(self, run: Run, facts: dict[str, Any]) -> dict[str, Any]:
        """Write the record. This run's lanes lose their old files, as under a corrected name."""
        earlier = self.check()
        kept = {
            path: lanes
            for path, lanes in earlier.files.items()
            if path not in self._files and not self._plan.lanes.keys() & lanes
        }
        if kept:
            run.note("Reports/ now covers only this run's lanes. Other lanes' files are kept.")
        pools = (earlier.pools if kept else {}) | self._pools
        inventory = Inventory(self._plan.run.id, self._files | kept, pools)
        listed = {"format": RECORD_FORMAT, **asdict(inventory), "reports": REPORTS}
        text = json.dumps(listed, indent=1).encode()
        run.outputs.announce(f"{self._url}/{INVENTORY}", text, stays=True)
        return run.write_record(listed | facts, keeps=kept.__contains__)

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
