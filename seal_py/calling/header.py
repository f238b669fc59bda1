"""What every caller's VCF header has."""

from collections.abc import Iterable, Mapping, Sequence

from seal_py import __version__
from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.formats.alignments.header import Header, encode

_COLUMNS = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]


def sample_of(header: Header, source: str) -> str:
    """The read groups' one sample. Without any, the name of the file `source`."""
    samples = sorted({group["SM"] for group in header.read_groups if group.get("SM")})
    if len(samples) > 1:
        listed = ", ".join(samples[:3]) + (", ..." if len(samples) > 3 else "")
        raise InputError(
            f"{source} holds {len(samples)} samples ({listed}), but Seal calls one at a time. "
            "Part them with samtools split, or mend the read groups' SM."
        )
    name = samples[0] if samples else storage.base_name(source).partition(".")[0]
    return " ".join(name.split()) if name.strip("- ") else "sample"


def header_text(
    command: str, declared: Iterable[str], lengths: Mapping[str, int], samples: Sequence[str]
) -> bytes:
    lines = ["##fileformat=VCFv4.2", *declared]
    lines += (f"##contig=<ID={name},length={length}>" for name, length in lengths.items())
    lines += [f"##source=seal {command} {__version__}", "\t".join([*_COLUMNS, *samples])]
    return encode("\n".join(lines) + "\n")
