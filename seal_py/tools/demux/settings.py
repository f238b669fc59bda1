"""A sample sheet's settings, which hold for all its rows or, as columns, for one."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from seal_py.formats.reads import MAX_READ_LENGTH
from seal_py.formats.tables import key_of, whole_number
from seal_py.tools.demux._kernels import LONGEST_ADAPTER
from seal_py.tools.demux.options import MAX_MISMATCHES

NO_VALUE = ("", "na", "n/a")
ORA_FORMATS = ("dragen", "dragen-interleaved")
YES, NO = ("1", "true", "yes", "y"), ("0", "false", "no", "n")


@dataclass(frozen=True)
class Settings:
    override_cycles: str = ""
    mismatches1: int = 1
    mismatches2: int = 1
    adapters: tuple[str, ...] = ()
    """The adapters of each read that has none of its own."""
    adapters1: tuple[str, ...] = ()
    adapters2: tuple[str, ...] = ()
    mask_adapters: bool = False
    stringency: float = 0.9
    least_overlap: int = 1
    least_length: int | None = None
    least_real_bases: int | None = None
    """This and `least_length` default to what suits the run's reads."""
    trim_umi: bool = True
    index_files: bool = False
    no_lane_splitting: bool = False
    i5_read_reversed: bool | None = None
    """Whether the i5 was read reversed, in place of what RunInfo.xml says."""
    i5_listed_reversed: bool = False


WHOLE_SHEET = {"no_lane_splitting", "i5_read_reversed", "i5_listed_reversed"}


def _number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        number = whole_number(text)
        if number is None or not least <= number <= most:
            raise ValueError(f"must be a whole number from {least} to {most}")
        return number

    return parse


def _choice(no: tuple[str, ...], yes: tuple[str, ...]) -> Callable[[str], bool]:
    def parse(text: str) -> bool:
        if _word(text) not in no + yes:
            raise ValueError(f"must be {no[0]} or {yes[0]}")
        return _word(text) in yes

    return parse


def _word(text: str) -> str:
    number = whole_number(text)
    return text.lower() if number is None else str(number)


def _stringency(text: str) -> float:
    if not re.fullmatch(r"0?[.,][5-9]\d*|1([.,]0*)?", text):
        raise ValueError("must be from 0.5 to 1")
    return float(text.replace(",", "."))


def _adapters(text: str) -> tuple[str, ...]:
    adapters = tuple(each.strip() for each in text.upper().split("+"))
    if not all(re.fullmatch(f"[ACGT]{{1,{LONGEST_ADAPTER}}}", each) for each in adapters):
        raise ValueError(
            f"must be up to {LONGEST_ADAPTER} of A, C, G and T, or several joined by +"
        )
    return adapters


_PARSERS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "OverrideCycles": ("override_cycles", lambda text: "".join(text.upper().split())),
    "BarcodeMismatchesIndex1": ("mismatches1", _number(0, MAX_MISMATCHES)),
    "BarcodeMismatchesIndex2": ("mismatches2", _number(0, MAX_MISMATCHES)),
    "Adapter": ("adapters", _adapters),
    "TrimAdapter": ("adapters", _adapters),
    "AdapterRead1": ("adapters1", _adapters),
    "AdapterRead2": ("adapters2", _adapters),
    "TrimAdapterRead2": ("adapters2", _adapters),
    "AdapterBehavior": ("mask_adapters", _choice(("trim",), ("mask",))),
    "AdapterStringency": ("stringency", _stringency),
    "MinimumAdapterOverlap": ("least_overlap", _number(1, LONGEST_ADAPTER)),
    "MinimumTrimmedReadLength": ("least_length", _number(0, MAX_READ_LENGTH)),
    "MaskShortReads": ("least_real_bases", _number(0, MAX_READ_LENGTH)),
    "TrimUMI": ("trim_umi", _choice(NO, YES)),
    "CreateFastqForIndexReads": ("index_files", _choice(NO, YES)),
    "NoLaneSplitting": ("no_lane_splitting", _choice(NO, YES)),
    "RunInfoIndex2ReverseComplement": ("i5_read_reversed", _choice(("n", *NO), ("y", *YES))),
    "Index2ColumnReverseComplement": ("i5_listed_reversed", _choice(("n", *NO), ("y", *YES))),
}
_IMPLEMENTED = {key_of(name): how for name, how in _PARSERS.items()}

# Settings that would change the reads: the values at which they don't, and what to do otherwise.
_NOT_IMPLEMENTED = [
    ("reversecomplement|findadapters?withindels|qualityscoretrim", NO, "Remove it."),
    ("fastqcompressionformat", ("gzip", *ORA_FORMATS), "Set it to gzip."),
    (r"read\d(umi.*|startfromcycle|endwithcycle)|overridereads", (), "Use OverrideCycles."),
    ("maskadapter(read2)?", (), "Use AdapterRead1 and AdapterRead2, with AdapterBehavior mask."),
    (r"excludetiles(lane\d)?", (), "Choose the tiles with --tiles."),
]
# Settings for other programs, or that only add checks or reports.
_WITHOUT_EFFECT = re.compile(
    "softwareversion|independentindexcollisioncheck|generatefastqcmetrics|fastqcdownsampling|"
    r"libraryinputvolume|keepfastq|flagpcrduplicates|onlygeneratefastq|custom.*primermix"
)


def is_setting(key: str) -> bool:
    """Whether a column with this key sets something for its row."""
    return key in _IMPLEMENTED or any(re.fullmatch(keys, key) for keys, *_ in _NOT_IMPLEMENTED)


def asks_for_ora(name: str, text: str) -> bool:
    """Whether it asks for Illumina's own compression, which changes no read."""
    return key_of(name) == "fastqcompressionformat" and _word(text) in ORA_FORMATS


def parse_setting(name: str, text: str) -> dict[str, Any]:
    """The fields of Settings that it sets. Raises KeyError if unknown, and ValueError if wrong."""
    key = key_of(name)
    if text.lower() in NO_VALUE or _WITHOUT_EFFECT.fullmatch(key):
        return {}
    for keys, harmless, advice in _NOT_IMPLEMENTED:
        if re.fullmatch(keys, key):
            if _word(text) in harmless:
                return {}
            raise ValueError(f"Seal does not implement {name} = {text[:40]}. {advice}")
    if key not in _IMPLEMENTED:
        close = get_close_matches(name, _PARSERS, 1, 0.75)
        hint = f" (did you mean {close[0]}?)" if close else ""
        raise KeyError(f"Seal does not know the setting {name[:60]!r}{hint}")
    field, parse = _IMPLEMENTED[key]
    try:
        return {field: parse(text)}
    except ValueError as error:
        raise ValueError(f"{name} is {text[:80]!r}, but {error}.") from None
