"""What every page can reach."""

from dataclasses import dataclass

from flask import current_app

from seal_py.core.remote import using_cluster
from seal_py.web.datasets import Dataset, list_datasets
from seal_py.web.options import WebOptions
from seal_py.web.store import JobStore
from seal_py.web.supervisor import Supervisor


@dataclass(frozen=True)
class Site:
    options: WebOptions
    store: JobStore
    supervisor: Supervisor
    cluster: str | None

    def datasets(self) -> list[Dataset]:
        with using_cluster(self.cluster):
            return list_datasets(self.options.data, self.store)


def site() -> Site:
    found: Site = current_app.extensions["seal"]
    return found
