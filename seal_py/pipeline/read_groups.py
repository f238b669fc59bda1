"""Each lane's @RG line: as the user gave it, as its reads had it, or from their names."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from seal_py.core import storage
from seal_py.core.errors import UsageError
from seal_py.formats.alignments.header import Fields, unused_id
from seal_py.formats.identity import Identity

# instrument:run:flowcell:lane:tile:x:y since CASAVA 1.8, and instrument:lane:tile:x:y before it.
# Element's names are like the first, and its instruments' like AV230001.
_ILLUMINA_NAME = re.compile(r"([^:]+):(?:[^:]*:([^:]*):)?(\d+):\d+:-?\d+:-?\d+(?:[:#_/+].*)?")
_ELEMENT_INSTRUMENT = re.compile(r"AV\d{5,}")
# The flowcell, its lane, the column and row of a field of view, and a serial number.
_MGI_NAME = re.compile(r"(\w+?)_?L(\d{1,2})_?C\d{3}R\d{3}_?\d+(?:[:#_/+].*)?")
_BARCODE = re.compile(r"\s\d:[YN]:\d+:([ACGTN+]+)")
_EXTENSION = re.compile(
    r"(\.(fastq|fq|txt|bam|sam|cram))?(\.(gz|bgz|bgzf|bz2|xz|zst))?$", re.IGNORECASE
)
_ILLUMINA_SUFFIX = re.compile(r"(_S\d+)?(_L\d{3})?[._-]R[12]([._-][^._-]+)?$", re.IGNORECASE)
_MATE_SUFFIX = re.compile(r"(_L\d{3})?[._-]1$")
_NO_LANE_SPLITTING = re.compile(r"_S\d+_R[12]_001$")
_LANE_IN_FILE_NAME = re.compile(r"(?<![a-z0-9])(?:l|lane[._-]?)0*(\d+)", re.IGNORECASE)
# Characters. With the lane and the sample, an ID must fit in 254.
MAX_FLOWCELL = 160
_SAM_TAGS = "BC CN DS DT FO ID KS LB PG PI PL PM PU SM"
# The values of PL that SAM allows, and the other names that people know some by.
_PLATFORMS = (
    "CAPILLARY DNBSEQ ELEMENT HELICOS ILLUMINA IONTORRENT LS454 ONT PACBIO SINGULAR SOLID ULTIMA"
)
_PLATFORM_ALIASES = {"AVITI": "ELEMENT", "BGI": "DNBSEQ", "BGISEQ": "DNBSEQ", "MGI": "DNBSEQ"}


@dataclass(frozen=True)
class Origin:
    """Where a lane was sequenced. A part is empty if the reads seen don't agree on it."""

    flowcell: str = ""
    """Where the names have none, something else that differs from run to run."""
    lane: str = ""
    barcode: str = ""
    platform: str = "ILLUMINA"
    is_whole: bool = False
    """The sample is of all the reads, not only of the first."""
    run_mark: str = ""
    """For old names, whose first field may be the instrument: something that tells runs apart."""

    @classmethod
    def of(cls, name_lines: Sequence[str], is_whole: bool = False, bases: bytes = b"") -> "Origin":
        """From FASTQ name lines, without their `@`, and the first read's bases."""
        seen = "".join(name_lines[:1]).encode() + bases
        mark = hashlib.sha256(seen).hexdigest()[:8]
        places = [_place(line.partition(" ")[0].partition("\t")[0], mark) for line in name_lines]
        platforms, flowcells, lanes, marks = ({each[n] for each in places} for n in range(4))
        barcodes = Counter(found[1] for found in map(_BARCODE.search, name_lines) if found)
        platform = platforms.pop() if len(platforms) == 1 else cls.platform
        if len(flowcells) != 1:
            return cls(mark, platform=platform)
        return cls(
            flowcell=flowcells.pop(),
            lane=lanes.pop() if len(lanes) == 1 else "",
            barcode=max(barcodes, key=barcodes.__getitem__, default=""),
            platform=platform,
            is_whole=is_whole,
            run_mark=max(marks),
        )


def _place(name: str, mark: str) -> tuple[str, str, str, str]:
    """The platform, flowcell and lane in a read's name, and `mark` if those may recur."""
    if found := _MGI_NAME.fullmatch(name):
        return "DNBSEQ", found[1][:MAX_FLOWCELL], str(int(found[2])), ""
    if found := _ILLUMINA_NAME.fullmatch(name):
        platform = "ELEMENT" if _ELEMENT_INSTRUMENT.fullmatch(found[1]) else Origin.platform
        flowcell = (found[2] or found[1])[:MAX_FLOWCELL]
        return platform, flowcell, found[3][:8], "" if found[2] else mark
    return Origin.platform, mark, "", ""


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
    _check_id(fields["ID"])
    return fields


def parse_field(text: str) -> tuple[int, str, str]:
    """`[LANE=]TAG:VALUE`, as --read-group-field takes it. Lane 0 stands for all."""
    found = re.fullmatch(
        r"(?:([1-9]\d{0,8})=)?([A-Za-z][A-Za-z0-9]) *: *(.+)", text.strip(), re.DOTALL
    )
    if not found:
        raise UsageError(f"--read-group-field {text!r} is not a tag and its value, like CN:Ours.")
    lane, tag, value = int(found[1] or 0), found[2], found[3]
    tag = tag.upper() if tag.upper() in _SAM_TAGS.split() else tag
    if tag == "ID" and not lane:
        raise UsageError(f"Each lane needs an ID of its own. Say whose it is, as in 1=ID:{value}.")
    if tag == "ID":
        _check_id(value)
    return lane, tag, platform_name(value) if tag == "PL" else value


def _check_id(text: str) -> None:
    if not re.fullmatch(r"[ -~]{1,254}", text):
        raise UsageError(f"The read group's ID {text!r} must be 1 to 254 ASCII characters.")


def platform_name(text: str) -> str:
    """As SAM spells it. Picard and GATK refuse any other."""
    name = re.sub(r"[\s_-]", "", text).upper()
    if (name := _PLATFORM_ALIASES.get(name, name)) not in _PLATFORMS.split():
        raise UsageError(
            f"SAM knows no platform {text!r}. Give one of {_PLATFORMS.replace(' ', ', ')}; an "
            "instrument's model goes into the field PM."
        )
    return name


def sample_name(urls: Sequence[str], output: str) -> str:
    """From `NAME_S1_L001_R1_001.fastq.gz` and the like; for a pipe, from the output's name."""
    if storage.is_stream(urls[0]):
        return "sample" if storage.is_stream(output) else _stem(output)
    stem = _stem(urls[0])
    name = _ILLUMINA_SUFFIX.sub("", stem)
    if name == stem and len(urls) == 2:
        name = _MATE_SUFFIX.sub("", stem)
    return name or stem


@dataclass(frozen=True)
class GroupFacts:
    """All that a lane's read group is made from."""

    urls: Sequence[str]
    origin: Origin
    given: Fields
    """By the user."""
    old: Fields = field(default_factory=dict)
    """From the header of the alignments that the reads came in, or the user's whole line."""


def make_read_groups(lanes: Sequence[GroupFacts], sample: str) -> list[Fields]:
    """What is given, else what the reads had, else what GATK and Picard need and the names say."""
    first_lanes = defaultdict(set)
    for each in lanes:
        first_lanes[each.origin.flowcell].add(each.origin.lane)
    taken = {each.given["ID"] for each in lanes if "ID" in each.given}
    groups: list[Fields] = []
    by_id: dict[str, Fields] = {}
    for number, each in enumerate(lanes, 1):
        origin, known = each.origin, {**each.old, **each.given}
        is_one_lane = _is_one_lane(_stem(each.urls[0]), origin, first_lanes[origin.flowcell])
        derived = Identity(
            known.get("SM", sample),
            flowcell=origin.flowcell,
            lane=origin.lane if is_one_lane else "",
            barcode=origin.barcode,
        ).read_group() | {"PL": origin.platform}
        if origin.run_mark:
            derived["ID"] += f".{origin.run_mark}"
        if "ID" in each.old:
            del derived["PU"]  # Recalibration would go by it, and not by the ID.
        group = {**each.old, **derived, **known}
        if "ID" not in each.given and group["ID"] in taken:
            group["ID"] = unused_id(f"{group['ID']}-{number}", taken)  # .2 would read as a lane.
        taken.add(group["ID"])
        if by_id.setdefault(group["ID"], group) != group:
            raise UsageError(
                f"Two different read groups would have the ID {group['ID']}, one of them of "
                f"{each.urls[0]}. To change other fields, use --read-group-field."
            )
        groups.append(group)
    return groups


def _is_one_lane(stem: str, origin: Origin, first_lanes: set[str]) -> bool:
    """A file of joined lanes starts like its first lane's own, so that takes more evidence."""
    if _NO_LANE_SPLITTING.search(stem):
        return False
    named = origin.lane in _LANE_IN_FILE_NAME.findall(stem)
    return named or origin.is_whole or len(first_lanes - {""}) > 1


def _stem(url: str) -> str:
    return _EXTENSION.sub("", storage.base_name(url), count=1) or "sample"
