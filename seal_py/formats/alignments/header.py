"""The header of SAM, BAM and CRAM. Lines and fields that Seal doesn't know are kept as they are."""

import re
import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from seal_py import __version__
from seal_py.core.errors import InputError
from seal_py.core.secrets import masked
from seal_py.formats.fasta import MAX_CONTIG_LENGTH

Fields = Mapping[str, str]
"""One line's values by tag, such as `{"SN": "chr1", "LN": "248956422"}`."""

SAM_VERSION = "1.6"
BAM_MAGIC = b"BAM\x01"
# Bytes. A million contigs, each with its checksum and URL, take some 200 MB.
MAX_HEADER_BYTES = 256 << 20
# Room for the most contigs that a reference may have. Parsed, a line takes some 400 bytes.
MAX_HEADER_LINES = 2_100_000
MAX_HEADER_FIELDS = 6 * MAX_HEADER_LINES

_READ_GROUP_TAGS = ("SM", "LB", "PL", "PU", "CN", "DT", "PI", "PM", "BC")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f]")


@dataclass(frozen=True)
class Header:
    """`contigs`, `read_groups` and `programs` are the @SQ, @RG and @PG lines, in order."""

    contigs: tuple[Fields, ...] = ()
    read_groups: tuple[Fields, ...] = ()
    programs: tuple[Fields, ...] = ()
    comments: tuple[str, ...] = ()
    """Whole lines: @CO, and those of unknown types."""
    top: Fields = field(default_factory=dict)
    """The @HD line."""

    @classmethod
    def from_text(cls, text: str, source: str = "The header") -> Self:
        """`source` names the file in an error."""
        if text.count("\n") > MAX_HEADER_LINES or text.count("\t") > MAX_HEADER_FIELDS:
            raise InputError(
                f"{source} has a header of over {MAX_HEADER_LINES:,} lines or "
                f"{MAX_HEADER_FIELDS:,} fields. Join the reference's small contigs."
            )
        lines: dict[str, list[Fields]] = {"@HD": [], "@SQ": [], "@RG": [], "@PG": []}
        comments = []
        for number, line in enumerate(text.rstrip("\0").split("\n"), 1):
            kind, *values = line.rstrip("\r").split("\t")
            try:
                if kind in lines:
                    lines[kind].append(_parse_fields(kind, values))
                elif re.fullmatch(r"@[A-Za-z]{2}|@CO.*", kind):
                    comments.append(line.rstrip("\r"))
                elif line.strip():
                    raise ValueError(
                        "it must be a type such as @SQ, then fields between tabs. "
                        "If this is FASTQ, align it with seal seqal"
                    )
            except ValueError as error:
                raise InputError(
                    f"{source}, header line {number:,} ({line[:60]!r}): {error}."
                ) from None
        top = {tag: value for fields in lines["@HD"] for tag, value in fields.items()}
        contigs = _distinct(lines["@SQ"], "SN", f"{source} has two different contigs")
        groups = _distinct(lines["@RG"], "ID", f"{source} has two different read groups")
        return cls(contigs, groups, tuple(lines["@PG"]), tuple(comments), top)

    @classmethod
    def from_bam(cls, data: bytes | bytearray, source: str) -> tuple[Self, int] | None:
        """The header that inflated BAM starts with, and its size; None if `data` is too short."""
        if not BAM_MAGIC.startswith(data[:4]):
            raise InputError(f"{source} is not BAM.")
        try:
            text, at = _sized_text(data, 4, source)
            (count,) = struct.unpack_from("<I", data, at)
            at += 4
            if count > MAX_HEADER_LINES:
                raise InputError(f"{source} claims {count:,} contigs: too many, or it is corrupt.")
            listed = []
            for _ in range(count):
                name, at = _sized_text(data, at, source)
                listed.append((name, struct.unpack_from("<I", data, at)[0]))
                at += 4
        except struct.error:
            return None
        header = cls.from_text(text, source)
        # Records count in the binary list, so it rules where the text differs or is absent.
        described = {contig["SN"]: contig for contig in header.contigs}
        contigs = tuple(
            {**described.get(name, {}), "SN": name, "LN": str(length)} for name, length in listed
        )
        if len(dict(listed)) < count or any(length > MAX_CONTIG_LENGTH for _, length in listed):
            raise InputError(f"{source} is corrupt: a contig is listed twice, or is too long.")
        return replace(header, contigs=contigs), at

    def to_text(self) -> str:
        lines = [
            *([_line("@HD", self.top)] if self.top else []),
            *(_line("@SQ", fields) for fields in self.contigs),
            *(_line("@RG", fields) for fields in self.read_groups),
            *(_line("@PG", fields) for fields in self.programs),
            *self.comments,
        ]
        return "".join(f"{line}\n" for line in lines)

    def to_bam(self) -> bytes:
        """Not yet compressed."""
        pieces = [BAM_MAGIC, _sized(encode(self.to_text())), struct.pack("<I", len(self.contigs))]
        for name, length in zip(self.contig_names, self.contig_lengths, strict=True):
            pieces += [_sized(encode(name) + b"\0"), struct.pack("<I", length)]
        return b"".join(pieces)

    @cached_property
    def contig_names(self) -> list[str]:
        return [contig["SN"] for contig in self.contigs]

    @cached_property
    def contig_lengths(self) -> list[int]:
        return [int(contig["LN"]) for contig in self.contigs]

    @property
    def sort_order(self) -> str:
        """`coordinate`, `queryname`, `unsorted` or `unknown`, as the header claims."""
        return self.top.get("SO", "unknown")

    @property
    def grouped_by_name(self) -> bool:
        """Whether the header claims that each template's records are together."""
        return self.sort_order == "queryname" or self.top.get("GO") == "query"

    def with_order(self, order: str, *, group: str | None = None, sub: str | None = None) -> Self:
        """Set SO, and set or drop GO and SS."""
        top = {"VN": SAM_VERSION, **self.top, "SO": order, "GO": group, "SS": sub}
        return replace(self, top={tag: value for tag, value in top.items() if value is not None})

    def with_program(self, name: str, command_line: str | None = None) -> Self:
        """Add an @PG line for this version of Seal, after the last program of the chain."""
        taken = [program["ID"] for program in self.programs]
        followed = {program.get("PP") for program in self.programs}
        chain_ends = [each for each in taken if each not in followed]
        program = {"ID": unused_id(name, taken), "PN": "seal", "VN": __version__}
        if chain_ends:
            program["PP"] = chain_ends[-1]
        if command_line:
            program["CL"] = masked(command_line)
        return replace(self, programs=(*self.programs, program))


def encode(text: str) -> bytes:
    """Header text as it is in a file. Bytes that were not UTF-8 come back as they were."""
    return text.encode(errors="surrogateescape")


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def unused_id(wanted: str, taken: Iterable[str]) -> str:
    """`wanted`, or else the first of `wanted.1`, `wanted.2`... that is free."""
    taken, candidate, number = set(taken), wanted, 0
    while candidate in taken:
        number += 1
        candidate = f"{wanted}.{number}"
    return candidate


def _line(kind: str, fields: Fields) -> str:
    """A tab or a line break in a value is written as an escape, so it can't start a field."""
    line = "".join(f"\t{tag}:{value}" for tag, value in fields.items())
    if _CONTROL_CHARACTERS.search("".join(fields.values())):
        line = "".join(f"\t{tag}:{_escaped(value)}" for tag, value in fields.items())
    return kind + line


def _escaped(value: str) -> str:
    return _CONTROL_CHARACTERS.sub(lambda match: repr(match[0])[1:-1], value)


def _parse_fields(kind: str, values: Sequence[str]) -> Fields:
    fields: dict[str, str] = {}
    for value in filter(None, values):
        tag, is_field = value[:2], value[2:3] == ":"
        # Older aligners copy the tabs of a read group into their command line.
        if "CL" in fields and (not is_field or tag in fields or tag in _READ_GROUP_TAGS):
            fields["CL"] += f"\t{value}"
        elif is_field:
            fields.setdefault(tag, value[3:])
        else:
            raise ValueError(f"{value[:40]!r} is not a field like ID:value")
    for tag in {"@SQ": ("SN", "LN"), "@RG": ("ID",), "@PG": ("ID",)}.get(kind, ()):
        if not fields.get(tag):
            raise ValueError(f"{kind} needs {tag}")
    if kind == "@SQ" and not (
        fields["LN"].strip().isdecimal() and int(fields["LN"]) <= MAX_CONTIG_LENGTH
    ):
        raise ValueError(f"LN must be a number of up to {MAX_CONTIG_LENGTH:,}")
    return fields


def _distinct(lines: Sequence[Fields], key: str, complaint: str) -> tuple[Fields, ...]:
    by_key: dict[str, Fields] = {}
    for fields in lines:
        if by_key.setdefault(fields[key], fields) != fields:
            raise InputError(f"{complaint} called {fields[key]}. Rename or remove one.")
    return tuple(by_key.values())


def _sized(text: bytes) -> bytes:
    return struct.pack("<I", len(text)) + text


def _sized_text(data: bytes | bytearray, at: int, source: str) -> tuple[str, int]:
    (size,) = struct.unpack_from("<I", data, at)
    if at + size > MAX_HEADER_BYTES:
        raise InputError(
            f"{source} has a header of over {MAX_HEADER_BYTES:,} bytes, or is corrupt."
        )
    (text,) = struct.unpack_from(f"{size}s", data, at + 4)
    return decode(text.rstrip(b"\0")), at + 4 + size
