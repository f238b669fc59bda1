"""From FASTQ records to checked reads."""

from dataclasses import dataclass

import numpy as np

from seal_py.core.batch import Column
from seal_py.core.errors import InputError
from seal_py.formats.fastq._scan import Fault, first_unmatched, parse_records
from seal_py.formats.reads import MAX_READ_LENGTH, Reads

_DAMAGED = "The file may be damaged; copy or make it again."
_CAUSES = {
    Fault.NO_AT_SIGN: "it does not start with @. Check that this is FASTQ: plain, gzip, bzip2, "
    "xz or zstd.",
    Fault.CUT_SHORT: "the file ends in the middle of it. The file may be a partial copy.",
    Fault.BAD_NAME: "its name is empty, or has a character that SAM forbids. Rename the reads.",
    Fault.NAME_TOO_LONG: "its name passes SAM's limit of 254 characters. Shorten the names.",
    Fault.READ_TOO_LONG: f"it has over {MAX_READ_LENGTH:,} bases. Seal takes short reads only.",
    Fault.NO_PLUS_SIGN: "its third line does not start with +. A read must have four lines.",
    Fault.UNEQUAL_LENGTHS: f"its sequence and its qualities differ in length. {_DAMAGED}",
    Fault.BAD_BASE: f"its sequence has a character that is not a base. {_DAMAGED}",
    Fault.BAD_QUALITY: f"it has a quality outside ! to ~. {_DAMAGED}",
    Fault.OTHER_ENCODING: "its qualities don't fit the encoding that the file is read in. Give "
    "Phred+33 and Phred+64 reads as separate files, or set --quality-offset if all are alike.",
}


@dataclass(frozen=True)
class Encoding:
    """How qualities are written."""

    offset: int = 33
    highest_usual: int = ord("~")
    """A read with a quality above this, and none below `@`, is refused as Phred+64."""


PHRED33 = Encoding()


@dataclass(frozen=True)
class FastqFiles:
    """Files that hold the same templates in the same order: R1, R2, and any index reads."""

    urls: tuple[str, ...]
    interleaved: bool = False
    """Every read of the one file is followed by its mate."""
    mixed: bool = False
    """Any read of the one file may be followed by its mate. Each counts as a template of its own,
    but no chunk ends between mates."""

    @property
    def records_per_template(self) -> int:
        """In each file."""
        return 2 if self.interleaved else 1


@dataclass(frozen=True)
class FastqChunk:
    """The same templates' records, unchecked, from each of the files."""

    files: FastqFiles
    first_template: int
    records: tuple[Column, ...]

    def __len__(self) -> int:
        return len(self.records[0]) // self.files.records_per_template

    def reads(self, encoding: Encoding = PHRED33) -> tuple[Reads, ...]:
        """One Reads for each file, or two for an interleaved one, with their names in step."""
        first_record = self.first_template * self.files.records_per_template
        parsed = [
            parse_reads(records, url, first_record, encoding)
            for url, records in zip(self.files.urls, self.records, strict=True)
        ]
        if self.files.interleaved:
            parsed = [Reads(parsed[0].text, parsed[0].fields[mate::2].copy()) for mate in (0, 1)]
        for number, mates in enumerate(parsed[1:], 1):
            if (row := first_unmatched(parsed[0], mates)) >= 0:
                raise self._out_of_step(number, row, parsed[0].name(row), mates.name(row))
        return tuple(parsed)

    def _out_of_step(self, file: int, row: int, name: str, mate_name: str) -> InputError:
        urls, number = self.files.urls, self.first_template + row + 1
        if self.files.interleaved:
            return InputError(
                f"{urls[0]} is not interleaved: read {2 * number - 1:,} is {name}, but the next "
                f"is {mate_name}. Each read must be followed by its mate."
            )
        return InputError(
            f"The mates are out of step: read {number:,} is {name} in {urls[0]} but {mate_name} "
            f"in {urls[file]}. Check that the files belong together and were trimmed as a pair."
        )


def parse_reads(records: Column, url: str, first_record: int, encoding: Encoding) -> Reads:
    if encoding.offset != PHRED33.offset:
        # The qualities are rewritten in place, and a retried task must find them as they were.
        records = Column(np.array(records.data), records.offsets)
    fields, row, fault = parse_records(records, encoding.offset, encoding.highest_usual)
    if fault:
        raise record_error(url, first_record + row, records[row], _CAUSES[fault])
    return Reads(records.data, fields)


def record_error(url: str, number: int, record: bytes, cause: str) -> InputError:
    first_line = record.lstrip()[:80].partition(b"\n")[0].strip()
    return InputError(f"{url}, read {number + 1:,} ({ascii(first_line)[2:-1]}): {cause}")
