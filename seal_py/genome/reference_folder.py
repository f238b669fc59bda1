"""The folder that `seal reference` makes, as the commands that are given it with -r read it.

Its record names its files by their names alone, so the folder can be moved.
"""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self, TypeVar

from seal_py.core import storage
from seal_py.core.declarations import Options
from seal_py.core.errors import InputError
from seal_py.core.storage import Location

T = TypeVar("T", bound=Options)

RECORD = "seal-reference.json"
FORMAT = 1


@dataclass(frozen=True)
class ReferenceFiles:
    """What -r stands for. Only a folder brings sites."""

    fasta: str
    known_sites: list[str] = field(default_factory=list)
    dbsnp: str | None = None
    fingerprint_sites: str | None = None

    @classmethod
    def of(cls, reference: Location) -> Self:
        url = storage.absolute(reference)
        if url == "-" or not storage.is_local(url) or not Path(url).is_dir():
            return cls(url)
        record = Path(url, RECORD)
        if not record.exists():
            raise InputError(
                f"{url} is a folder without {RECORD}. Give a FASTA, or a folder that "
                "seal reference has finished."
            )
        try:
            stored = json.loads(record.read_bytes())
            if stored["format"] == FORMAT:
                return cls(**stored["files"]).within(Path(url))
        except (ValueError, LookupError, TypeError):
            pass
        raise InputError(
            f"{record} is damaged, or from a later version of Seal. "
            "Make the folder again with seal reference."
        )

    def within(self, folder: Path) -> Self:
        """With paths in place of the record's names."""
        return type(self)(
            str(folder / self.fasta),
            [str(folder / name) for name in self.known_sites],
            self.dbsnp and str(folder / self.dbsnp),
            self.fingerprint_sites and str(folder / self.fingerprint_sites),
        )

    def fill(self, options: T) -> T:
        """A tool's options, with these sites wherever it takes some and was given none."""
        sites = {name: url for name, url in asdict(self).items() if url and name != "fasta"}
        unset = {name: url for name, url in sites.items() if not getattr(options, name, True)}
        return replace(options, **unset) if unset else options

    def record_bytes(self) -> bytes:
        return json.dumps({"format": FORMAT, "files": asdict(self)}, indent=1).encode()


def fasta_of(reference: Location) -> str:
    return ReferenceFiles.of(reference).fasta
