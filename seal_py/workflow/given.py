"""The files that the user gives: their versions, and their checksums for run.json."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from seal_py.core import storage
from seal_py.core.versions import is_version, version
from seal_py.formats.alt_contigs import read_alt_file
from seal_py.workflow.plan import Plan, digest
from seal_py.workflow.records import Records, md5_of

# Of a run folder's files. To open every one of a hundred thousand would take minutes over NFS.
MAX_SAMPLED_FILES = 1000


def version_of(url: str, is_reference: bool, earlier: str | None = None) -> str:
    """A given file's version. An `earlier` one that still holds is kept, whatever its form."""
    alt_file = read_alt_file(url) if is_reference else None
    ending = f":{digest(alt_file.hex())}" if alt_file else ""
    is_kept = earlier and not storage.is_local(url) and earlier.endswith(ending)
    if earlier and is_kept and is_version(url, earlier.removesuffix(ending)):
        return earlier
    return version(url) + ending


def version_in(plan: Plan, file: str) -> str:
    """A given file's version as it is now, to compare with the plan's."""
    is_reference = file in plan.references.values()
    return version_of(plan.secrets.get(file, file), is_reference, plan.versions[file])


def run_folder_version(files: Sequence[str]) -> str:
    step = len(files) // MAX_SAMPLED_FILES + 1
    if not all(map(storage.is_local, files)):
        return digest(list(map(storage.fingerprint, files)))
    return digest([storage.stamp(f) if n % step else version(f) for n, f in enumerate(files)])


def input_checksums(plan: Plan, records: Records, earlier: Mapping[str, Any]) -> dict[str, Any]:
    """Each given file's version and MD5. `earlier` is what this gave for the last run.

    The MD5 is None for reads at a URL, and for a file that has changed since the run began.
    """
    reads = {file for sample in plan.samples.values() for file in sample.given_reads}
    by_jobs = {f: md5 for job in records.jobs() for f, md5 in records.of(job).input_md5.items()}
    known = {each["version"]: each["md5"] for each in earlier.values() if each["md5"]}
    checksums = {}
    for file, planned in plan.versions.items():
        md5 = known.get(planned) or by_jobs.get(planned)
        if not md5 and file not in reads:
            with suppress(OSError):
                md5 = md5_of(plan.secrets.get(file, file))
                md5 = md5 if version_in(plan, file) == planned else None
        checksums[file] = {"version": planned, "md5": md5}
    return checksums
