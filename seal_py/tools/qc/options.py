"""What the figures are measured against."""

from dataclasses import dataclass

from seal_py.core.storage import Location, Locations, absolutes


@dataclass(frozen=True)
class QcOptions:
    """Each field is the flag of the same name."""

    intervals: Location | None = None
    fingerprint_sites: Location | None = None
    known_sites: Locations = ()
    """Without `fingerprint_sites`, their common SNPs serve, if they have frequencies."""

    @property
    def files(self) -> list[str]:
        given = (self.intervals, self.fingerprint_sites, self.known_sites)
        return [url for each in given for url in absolutes(each)]
