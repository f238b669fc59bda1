"""The stored inputs that the form offers. A request can name one of these, and no other file."""

from collections.abc import Sequence
from dataclasses import dataclass

from seal_py.core import storage
from seal_py.script.inputs import INDEX_SUFFIXES
from seal_py.script.parts import data_files
from seal_py.web.store import Job, JobStore
from seal_py.web.wording import showable


@dataclass(frozen=True)
class Dataset:
    group: str
    label: str
    url: str
    job: Job | None = None
    """The job that wrote it, or that it was uploaded for."""

    @property
    def key(self) -> str:
        """What the form knows it by."""
        return showable(self.url)


def list_datasets(folders: Sequence[str], store: JobStore) -> list[Dataset]:
    found = [
        Dataset(showable(folder), showable(name), f"{storage.absolute(folder).rstrip('/')}/{name}")
        for folder in folders
        for name in data_files(folder)
        if not name.endswith(INDEX_SUFFIXES)
    ]
    jobs = store.all()
    found += [
        Dataset("Outputs of jobs", f"Output of {job.spec.name}", str(job.output), job)
        for job in jobs
        if job.state == "done"
    ]
    found += [
        Dataset("Uploads", job.spec.input_label, job.input, job)
        for job in jobs
        if job.spec.source == "upload"
    ]
    listed = {dataset.url for dataset in found}
    kept = {job.input: job for job in jobs if job.lender and job.input not in listed}
    return found + [
        Dataset("Kept from deleted jobs", job.spec.input_label, url)
        for url, job in kept.items()
        if storage.exists(url)
    ]
