"""What a contig's name says about it."""

import re

from seal_py.formats.alignments.header import Fields
from seal_py.formats.alt_contigs import ALT_NAME

# Sequence that analysis sets add to catch reads which belong nowhere else.
_DECOY = re.compile(r".+_decoy|hs37d5|(chr)?EBV|NC_007605(\.1)?")
_REFSEQ = {"nc_000023": "x", "nc_000024": "y", "nc_012920": "m", "mt": "m"}


def is_primary(contig: Fields) -> bool:
    name = contig["SN"]
    return not ("AH" in contig or ALT_NAME.fullmatch(name) or _DECOY.fullmatch(name))


def plain_name(name: str) -> str:
    """The same in every naming: `x` for chrX, X and NC_000023.11."""
    plain = name.lower().removeprefix("chr")
    return _REFSEQ.get(plain.partition(".")[0], plain)


def is_autosome(name: str) -> bool:
    return plain_name(name) not in ("x", "y", "m")
