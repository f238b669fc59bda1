"""Each lane's @RG line: as the user gave it, or from its read names and its file's name."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from seal_py.core import storage
from seal_py.core.errors import UsageError
from seal_py.formats.alignments.header import READ_GROUP_TAGS, Fields, unused_id
from seal_py.formats.fastq import FastqFiles

# instrument:run:flowcell:lane:tile:x:y since CASAVA 1.8, and instrument:lane:tile:x:y before it.
_ILLUMINA_NAME = re.compile(r"([^:]+):(?:[^:]*:([^:]*):)?(\d+):\d+:-?\d+:-?\d+(?:[:#_/].*)?")
_BARCODE = re.compile(r"\s\d:[YN]:\d+:([ACGTN+]+)")
_EXTENSION = re.compile(r"(\.(fastq|fq|txt|bam|sam|cram))?(\.(gz|bgz|bgzf))?$", re.IGNORECASE)
_ILLUMINA_SUFFIX = re.compile(r"(_S\d+)?(_L\d{3})?[._-]R[12]([._-][^._-]+)?$", re.IGNORECASE)
_MATE_SUFFIX = re.compile(r"(_L\d{3})?[._-]1$")
_NO_LANE_SPLITTING = re.compile(r"_S\d+_R[12]_001$")
_LANE_IN_FILE_NAME = re.compile(r"(?<![a-z0-9])(?:l|lane[._-]?)0*(\d+)", re.IGNORECASE)
# The values of PL that SAM allows, and the other names that people know some by.
_PLATFORMS = (
    "CAPILLARY DNBSEQ ELEMENT HELICOS ILLUMINA IONTORRENT LS454 ONT PACBIO SINGULAR SOLID ULTIMA"
)
_PLATFORM_ALIASES = {"AVITI": "ELEMENT", "BGI": "DNBSEQ", "BGISEQ": "DNBSEQ", "MGI": "DNBSEQ"}


@dataclass(frozen=True)
class Origin:
    """Where a lane's first reads were sequenced. A part is empty if they don't agree on it."""

    flowcell: str = ""
    lane: str = ""
    barcode: str = ""
    is_whole: bool = False
    """No more reads follow those that were seen."""

    @classmethod
    def of(cls, name_lines: Sequence[str], is_whole: bool = False) -> "Origin":
        """From FASTQ name lines, without their `@`."""
        names = [_ILLUMINA_NAME.fullmatch(line.split()[0]) for line in name_lines]
        flowcells = {name and (name[2] or name[1]) for name in names}
        lanes = {name and name[3] for name in names}
        barcodes = Counter(found[1] for found in map(_BARCODE.search, name_lines) if found)
        if len(flowcells) != 1 or None in flowcells:
            return cls()
        return cls(
            flowcell=flowcells.pop() or "",
            lane=(lanes.pop() or "") if len(lanes) == 1 else "",
            barcode=max(barcodes, key=barcodes.__getitem__, default=""),
            is_whole=is_whole,
        )


def parse_read_group(line: str) -> Fields:
    r"""An @RG line, with tabs or with `\t` for them, as bwa takes it."""
    kind, *values = line.strip().replace("\\t", "\t").split("\t")
    fields = {value[:2]: value[3:] for value in values}
    well_formed = all(re.fullmatch(r"[A-Za-z][A-Za-z0-9]:.+", value) for value in values)
    if kind != "@RG" or not well_formed or len(fields) < len(values) or "ID" not in fields:
        raise UsageError(
            f"--read-group {line!r} is not an @RG line with an ID and each tag once. "
            r"Write it in quotes, like '@RG\tID:lane1\tSM:sample'."
        )
    if not re.fullmatch(r"[ -~]{1,254}", fields["ID"]):
        raise UsageError(f"The read group's ID {fields['ID']!r} must be 1 to 254 ASCII characters.")
    return fields


def parse_field(text: str) -> tuple[str, str]:
    """`TAG:VALUE`, as --read-group-field takes it."""
    tag, _, value = (part.strip() for part in text.partition(":"))
    if not (re.fullmatch(r"[A-Za-z][A-Za-z0-9]", tag) and value):
        raise UsageError(f"--read-group-field {text!r} is not a tag and its value, like CN:Sanger.")
    if tag.upper() == "ID":
        raise UsageError("Each lane needs an ID of its own, so give those with --read-group.")
    tag = tag.upper() if tag.upper() in READ_GROUP_TAGS else tag
    return tag, platform_name(value) if tag == "PL" else value


def platform_name(text: str) -> str:
    """As SAM spells it. Picard and GATK refuse any other."""
    name = re.sub(r"[\s_-]", "", text).upper()
    if (name := _PLATFORM_ALIASES.get(name, name)) not in _PLATFORMS.split():
        raise UsageError(
            f"SAM knows no platform {text!r}. Give one of {_PLATFORMS.replace(' ', ', ')}; an "
            "instrument's model goes into the field PM."
        )
    return name


def sample_name(files: FastqFiles, output: str) -> str:
    """From `NAME_S1_L001_R1_001.fastq.gz` and the like; for a pipe, from the output's name."""
    if storage.is_stream(files.urls[0]):
        return "sample" if storage.is_stream(output) else _stem(output)
    stem = _stem(files.urls[0])
    name = _ILLUMINA_SUFFIX.sub("", stem)
    if name == stem and len(files.urls) == 2:
        name = _MATE_SUFFIX.sub("", stem)
    return name or stem


def derive_read_groups(
    lanes: Sequence[FastqFiles], origins: Sequence[Origin], sample: str
) -> list[Fields]:
    """Each lane's ID and PU."""
    groups: list[Fields] = []
    for number, (files, origin) in enumerate(zip(lanes, origins, strict=True), 1):
        lane = origin.lane if _is_one_lane(_stem(files.urls[0]), origin, origins) else ""
        unit = ".".join(filter(None, [origin.flowcell[:200], lane[:8]])) or f"lane{number}"
        taken = [group["ID"] for group in groups]
        name = unused_id(f"{unit}-{number}" if unit in taken else unit, taken)  # .2 is a lane.
        groups.append({"ID": name, "PU": f"{unit}.{origin.barcode or sample}"})
    return groups


def complete_read_group(group: Fields, sample: str, library: str | None) -> Fields:
    """Add the tags that GATK and Picard need, where they are absent."""
    needed = {"SM": sample, "LB": library or group.get("SM", sample), "PL": "ILLUMINA"}
    return {**group, **{tag: value for tag, value in needed.items() if tag not in group}}


def _is_one_lane(stem: str, origin: Origin, origins: Sequence[Origin]) -> bool:
    """A file of joined lanes starts like its first lane's own, so that takes more evidence."""
    if _NO_LANE_SPLITTING.search(stem):
        return False
    first_lanes = {other.lane for other in origins if other.flowcell == origin.flowcell}
    named = origin.lane in _LANE_IN_FILE_NAME.findall(stem)
    return named or origin.is_whole or len(first_lanes - {""}) > 1


def _stem(url: str) -> str:
    return _EXTENSION.sub("", PurePath(url).name, count=1) or "sample"
