"""RunInfo.xml: a run's name, reads, lanes and tiles."""

import re
from dataclasses import dataclass, field
from xml.etree import ElementTree

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.formats.reads import MAX_READ_LENGTH
from seal_py.tools.demux._kernels import MOST_READS

MAX_LANES = 99
# The id of reads whose names give no run.
UNKNOWN_RUN = "unknown"
# Bytes. A NovaSeq X's, with all its tiles, has 200 KB.
MAX_RUN_INFO_BYTES = 16 << 20
# What may stand between the colons of a read's name.
NAME_PART = re.compile(r"[A-Za-z0-9._-]{1,50}")


@dataclass(frozen=True)
class RunRead:
    cycles: int
    is_index: bool
    reverse_complement: bool = False
    """The instrument read the other strand than the forward one."""
    listed_reversed: bool = False
    """The sheet gives this index as the forward one's reverse complement."""


@dataclass(frozen=True)
class RunInfo:
    reads: tuple[RunRead, ...]
    lanes: tuple[int, ...]
    """The lanes' numbers; empty where only the reads themselves can tell."""
    id: str = ""
    flowcell: str = ""
    name_prefix: str = ""
    """Instrument, run number and flowcell, as read names start."""
    tiles: dict[int, list[int]] = field(default_factory=dict)
    """Each lane's tiles. Older instruments give only `tiles_in_a_lane`."""
    tiles_in_a_lane: int = 0
    xml: bytes = b""
    """The content of RunInfo.xml, if the run is a run folder."""
    pools: dict[str, int | None] = field(default_factory=dict)
    """For FASTQ and qseq: a digest of each set's first reads, with its lane if it has only one."""

    def to_xml(self) -> bytes:
        """The run's own file, or the least that describes reads that came without one."""
        if self.xml:
            return self.xml
        root = ElementTree.Element("RunInfo")
        reads = ElementTree.SubElement(ElementTree.SubElement(root, "Run", Id=self.id), "Reads")
        for number, read in enumerate(self.reads, 1):
            facts = {"Number": str(number), "NumCycles": str(read.cycles)}
            ElementTree.SubElement(reads, "Read", facts, IsIndexedRead="NY"[read.is_index])
        return ElementTree.tostring(root, encoding="unicode").encode() + b"\n"


def read_run_info(url: str) -> RunInfo:
    with storage.open_read(url) as file:
        xml = file.read(MAX_RUN_INFO_BYTES)
    try:
        return _parse(xml)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(
            f"{url} is damaged ({error}). Copy it from the instrument again."
        ) from None


def _parse(xml: bytes) -> RunInfo:
    root = ElementTree.fromstring(xml)
    run, layout = root.find("Run"), root.find(".//FlowcellLayout")
    elements = sorted(root.iterfind(".//Reads/Read"), key=lambda each: _count(each, "Number"))
    if run is None or layout is None or not 0 < len(elements) <= MOST_READS:
        raise ValueError(f"it needs a Run with a FlowcellLayout and 1 to {MOST_READS} reads")
    reads = tuple(
        RunRead(
            _count(each, "NumCycles", MAX_READ_LENGTH),
            each.get("IsIndexedRead", "").upper() == "Y",
            each.get("IsReverseComplement", "").upper() == "Y",
        )
        for each in elements
    )
    tiles: dict[int, list[int]] = {}
    for lane, tile in sorted({_tile(each.text or "") for each in layout.iter("Tile")}):
        tiles.setdefault(lane, []).append(tile)
    lanes = tuple(tiles or range(1, _count(layout, "LaneCount", MAX_LANES) + 1))
    names = [root.findtext(".//Instrument"), run.get("Number"), root.findtext(".//Flowcell")]
    parts = ["_".join(NAME_PART.findall(name or ""))[:50] or "0" for name in names]
    in_a_lane = 1
    for name in ("SurfaceCount", "SwathCount", "TileCount"):
        in_a_lane *= int(layout.get(name, 0))
    name = run.get("Id") or "_".join(parts)
    return RunInfo(reads, lanes, name, parts[2], ":".join(parts), tiles, in_a_lane, xml)


def _count(element: ElementTree.Element, name: str, most: int = MOST_READS) -> int:
    text = element.get(name, "")
    if not text.isdecimal() or not 0 < int(text) <= most:
        raise ValueError(f"{name} is {text[:20]!r}, and must be from 1 to {most}")
    return int(text)


def _tile(name: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([1-9]\d?)_(\d{1,9})\s*", name)
    if not match:
        raise ValueError(f"{name[:20]!r} is not a tile such as 1_1101")
    return int(match[1]), int(match[2])
