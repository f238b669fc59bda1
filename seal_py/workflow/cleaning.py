"""`seal clean`: frees what can be made again, or is safely held in a sample's alignments.

At every moment each read is in a FASTQ file or in a recorded only copy, and each list of checksums
names only files that are there. So it may be killed, and run again.
"""

from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from seal_py.cluster.launch import open_cluster
from seal_py.core import storage
from seal_py.core.errors import SealError
from seal_py.core.locks import is_locked
from seal_py.core.options import JobOptions
from seal_py.core.storage import Location
from seal_py.formats.only_copy import FOLDER as ONLY_COPIES
from seal_py.workflow import only_copies
from seal_py.workflow.clean_lists import strike_off
from seal_py.workflow.clean_survey import ListedFile, Survey
from seal_py.workflow.delivered import delivered_names, list_as_delivered
from seal_py.workflow.plan import read_record
from seal_py.workflow.records import md5_of
from seal_py.workflow.status import LOCK, holding_lock
from seal_py.workflow.unrecorded import records_in


@dataclass(frozen=True)
class Cleaning:
    folder: Path
    freed: list[ListedFile]
    kept: list[ListedFile]
    """The reads that stay, and what they need. Finished results always stay, and are not listed."""
    freed_bytes: int
    """A file that has another hard link, as outside the folder, frees none."""
    failures: list[str]
    """A sentence for each sample whose alignments failed their check. Its files stay."""
    is_done: bool = False
    """Whether the `freed` files have been removed."""


def clean(
    results: Location,
    *,
    yes: bool = False,
    options: JobOptions | None = None,
    show: Callable[[Cleaning], None] = lambda listing: None,
) -> Cleaning:
    """List what a folder of `seal run` can do without and, with `yes`, remove it.

    `show` gets the list before anything is removed.
    """
    output = Path(results).resolve()
    if read_record(output)["seal_run_format"] == 1:
        raise SealError(f"Seal 0.1 wrote {output}. Give its seal run command again, and then this.")
    if not yes and is_locked(output / LOCK):
        raise SealError(f"A run is writing {output}. Wait for it to end.")
    with holding_lock(output) if yes else nullcontext():
        run = read_record(output)
        records, options = records_in(output, run), options or JobOptions()
        records.refresh()
        with open_cluster(options) as cluster:  # One for all the samples' checks.
            survey = Survey(records, run, replace(options, cluster=cluster))
            survey.make()
        listing = Cleaning(
            output, survey.freed, survey.kept, _bytes_under(output, survey.freed), survey.failures
        )
        show(listing)
        if yes:
            _remove(survey)
        return replace(listing, is_done=yes)


def _remove(survey: Survey) -> None:
    records, output = survey.records, survey.records.output
    for name, fingerprint in survey.fingerprints.items():
        if storage.fingerprint(str(output / name)) != fingerprint:
            raise SealError(f"{output / name} changed as it was checked, so nothing was removed.")
    for stem, lanes in survey.held.items():
        copy = only_copies.keep(survey.run["plan"], records, stem, lanes)
        checked, kept = output / survey.run["plan"].alignments(stem), output / copy.alignments
        if not kept.samefile(checked) and md5_of(str(kept)) != md5_of(str(checked)):
            raise SealError(f"{kept} came out unlike {checked}, so nothing was removed.")
    files = [each for each in survey.freed if not each.name.startswith(f"{ONLY_COPIES}/")]
    # A link goes first, while its file can still show that it is one.
    names = [name for each in files for name in (*each.links, each.name)]
    links = {name for name in names if name.startswith("projects/")}
    strike_off(records, [name for name in names if name.startswith("fastq")], links)
    for name in names:
        (output / name).unlink(missing_ok=True)
    if links:
        delivered = delivered_names(output, survey.run)
        list_as_delivered(output, [name for name in delivered if name not in links])
    for copy in survey.released:
        only_copies.release(output, copy)


def _bytes_under(output: Path, files: list[ListedFile]) -> int:
    """The sizes of the files that lose all their names."""
    found = [(output / name).lstat() for each in files for name in (each.name, *each.links)]
    names = Counter((each.st_dev, each.st_ino, each.st_nlink, each.st_size) for each in found)
    return sum(size for (_, _, links, size), count in names.items() if count >= links)
