"""What a contig's name says about it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from seal_py.core.errors import InputError
from seal_py.formats.alignments.header import Fields, Header
from seal_py.formats.alt_contigs import ALT_NAME

# Sequence that analysis sets add to catch reads which belong nowhere else.
_DECOY = re.compile(r".+_decoy|hs37d5|(chr)?EBV|NC_007605(\.1)?")
_REFSEQ = {"nc_000023": "x", "nc_000024": "y", "nc_012920": "m", "mt": "m"}

Lengths = Mapping[str, int]
"""Each contig's length, in the reference's order."""


def lengths_in(header: Header) -> dict[str, int]:
    return dict(zip(header.contig_names, header.contig_lengths, strict=True))


def is_primary(contig: Fields) -> bool:
    name = contig["SN"]
    return not ("AH" in contig or ALT_NAME.fullmatch(name) or _DECOY.fullmatch(name))


def plain_name(name: str) -> str:
    """The same in every naming: `x` for chrX, X and NC_000023.11."""
    plain = name.lower().removeprefix("chr")
    return _REFSEQ.get(plain.partition(".")[0], plain)


def is_autosome(name: str) -> bool:
    return plain_name(name) not in ("x", "y", "m")


def check_contig_names(
    url: str, strays: Counter[str], fitting: int, contigs: Mapping[str, int]
) -> str | None:
    """Refuse a file that names its contigs in another way. Else describe its strays, if any."""
    if not strays:
        return None
    ours = {_plain_name(name): name for name in contigs}
    renamed = Counter({name: n for name, n in strays.items() if _plain_name(name) in ours})
    # Real files mix up chrM and MT; anything more would leave out a whole chromosome unseen.
    for name, _ in renamed.most_common():
        if _plain_name(name) != "m" or not fitting:
            raise InputError(
                f"{url} has the contig {name} where the reference has {ours[_plain_name(name)]}. "
                "Use a file made for this reference, or rename its contigs."
            )
    if not fitting:
        raise InputError(
            f"None of the contigs in {url} ({_some(strays)}) is in the reference "
            f"({_some(contigs)}). Use a file made for this reference, or rename its contigs."
        )
    return (
        f"{url}: left out {strays.total():,} of {strays.total() + fitting:,} records, "
        f"on contigs that the reference lacks ({_some(strays)})."
    )


def _plain_name(contig: str) -> str:
    name = contig.lower().removeprefix("chr")
    return "m" if name == "mt" else name


def _some(names: Iterable[str]) -> str:
    listed = [name[:40] for name in names]
    return ", ".join(listed[:3]) + (", ..." if len(listed) > 3 else "")


def check_same_length(name: str, length: int, actual: int, fasta: str | None) -> None:
    if length != actual:
        raise InputError(
            f"{fasta} is not the reference that the reads were aligned to: {name} has {length:,} "
            f"bases in the reads' header, but {actual:,} in it. Give -r that one."
        )
