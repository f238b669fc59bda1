"""What `seal seqal` is asked to do.

`--help` loads this module, so what needs numpy is imported where it is used.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Self

from seal_py.core.declarations import Options, declared, offered, option
from seal_py.core.errors import UsageError
from seal_py.core.storage import Location, Locations, absolute
from seal_py.stages.assay_options import SampleOptions
from seal_py.tools.call.options import CallOptions
from seal_py.tools.consensus.options import ConsensusOptions
from seal_py.tools.markdup.options import DuplicateOptions
from seal_py.tools.qc.options import QcOptions
from seal_py.tools.recab.options import ApplyOptions
from seal_py.tools.seqal.options import AlignerOptions

if TYPE_CHECKING:
    from seal_py.formats.alignments.header import Fields


@dataclass(frozen=True)
class ReadOptions(Options):
    """How the reads are stored, and what their read groups are to say. In a sequence, an empty
    entry leaves a lane without."""

    interleaved: bool = option(False, "Reads are followed by their mates. [default: detected]")
    sample: str | None = option(
        None, "[default: a BAM's own, or from R1's file name]", "NAME", alone=True
    )
    libraries: Sequence[str] = option(
        (),
        "Once, or once for each lane. [default: the sample's name]",
        "NAME",
        flags=("--library",),
        alone=True,
    )
    read_groups: Sequence[str] = option(
        (),
        r"Such as '@RG\tID:lane1\tSM:x', once for each lane. [default: from the read names]",
        "LINE",
        flags=("--read-group",),
        alone=True,
    )
    quality_offset: Literal[33, 64] | None = option(None, "[default: detected]")
    input_reference: Location | None = option(
        None, "The FASTA of a CRAM to realign. [default: -r]", "REF"
    )
    read_structure: Sequence[str] = option(
        (), "Where R1, and then R2, has its UMI, in fgbio's notation, such as 8M+T.", "SEGMENTS"
    )
    copy_comments: bool = option(False, "Keep FASTQ comments as tags, as bwa mem -C does.")
    platform: str | None = option(
        None, "The read groups' PL. [default: from the read names]", "NAME"
    )
    centre: str | None = option(None, "The read groups' CN.", "NAME")
    read_group_fields: Sequence[str] = option(
        (),
        "Set this field in every read group, or in those of lane N.",
        "[N=]TAG:VALUE",
        flags=("--read-group-field",),
        alone=True,
    )
    held_in: Sequence[str] = option(
        (),
        "For each lane, the record in only-copies/ if seal clean has removed its FASTQ.",
        "JSON",
        alone=True,
    )

    def __post_init__(self) -> None:
        from seal_py.formats.read_structure import ReadStructures

        super().__post_init__()
        if "" in (self.sample, self.platform, self.centre):
            raise UsageError("--sample, --platform and --centre can't be empty.")
        ReadStructures.parse(self.read_structure)
        by_id: dict[str | None, Fields] = {}
        for fields in map(self.fields_of, range(len(self.read_groups) or 1)):
            if by_id.setdefault(fields.get("ID"), fields) != fields and "ID" in fields:
                raise UsageError(f"Two different read groups have the ID {fields['ID']}.")

    def lanes(self, firsts: Locations, seconds: Locations | None) -> list[tuple[str, ...]]:
        """Pair up the files, and check that every list has an entry for each lane."""
        from seal_py.pipeline.read_groups import parse_field

        first, second = _urls(firsts), _urls(seconds)
        if not first or not all(first):
            raise UsageError("Give the reads with -1.")
        if any(second) and self.interleaved:
            raise UsageError("--interleaved reads both mates from -1, so it can't go with -2.")
        for flag, count, allowed in [
            ("-2", len(second), (0, len(first))),
            ("--read-group", len(self.read_groups), (0, len(first))),
            ("--held-in", len(self.held_in), (0, len(first))),
            ("--library", len(self.libraries), (0, 1, len(first))),
        ]:
            if count not in allowed:
                raise UsageError(
                    f"There are {len(first)} of -1 but {count} of {flag}. Give one for each lane."
                )
        for text in self.read_group_fields:
            if parse_field(text)[0] > len(first):
                raise UsageError(f"There are {len(first)} of -1, so {text!r} is for none of them.")
        files = zip(first, second or [""] * len(first), strict=True)
        return [tuple(filter(None, each)) for each in files]

    def library_of(self, lane: int) -> str | None:
        return self.libraries[lane % len(self.libraries)] or None if self.libraries else None

    def line_of(self, lane: int) -> "Fields":
        from seal_py.pipeline.read_groups import parse_read_group

        line = self.read_groups[lane] if lane < len(self.read_groups) else ""
        return parse_read_group(line) if line else {}

    def fields_of(self, lane: int) -> "Fields":
        """All that the user gave of a lane's read group."""
        from seal_py.pipeline.read_groups import parse_field, platform_name

        fields = dict(self.line_of(lane))
        for tag, flag, value in [
            ("SM", "--sample", self.sample),
            ("LB", "--library", self.library_of(lane)),
            ("PL", "--platform", self.platform and platform_name(self.platform)),
            ("CN", "--centre", self.centre),
        ]:
            if value and fields.setdefault(tag, value) != value:
                raise UsageError(
                    f"{flag} is {value}, but read group {fields['ID']} has {tag}:{fields[tag]}. "
                    "Give only one of them."
                )
        replacing = sorted(map(parse_field, self.read_group_fields), key=lambda each: each[0])
        return fields | {tag: value for own, tag, value in replacing if own in (0, lane + 1)}


@dataclass(frozen=True, kw_only=True)
class SeqalOptions(SampleOptions, QcOptions, ConsensusOptions, DuplicateOptions, ReadOptions):
    known_sites: Locations = option(
        (), "Also recalibrate qualities, apart from these sites: a VCF, BCF or BED.", "VCF"
    )
    intervals: Location | None = option(
        None, "An exome's or panel's targets, to recalibrate, measure and call.", "BED"
    )
    keep_qualities: bool = option(
        False, "Write the sequencer's qualities, and call from the recalibrated ones."
    )
    mark_duplicates: bool = option(True, "Leave duplicates unmarked.", alone=True)
    unsorted: bool = option(False, "Only align, and keep the input's order.", alone=True)
    aligner: AlignerOptions = field(default_factory=AlignerOptions)
    recalibration: ApplyOptions = field(default_factory=ApplyOptions)
    call: CallOptions | None = None
    """Also call variants. It takes the options that this class has too, unless it sets them."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.remove_duplicates and not self.mark_duplicates:
            raise UsageError("Give --remove-duplicates or --no-mark-duplicates, not both.")
        if self.recalibration != ApplyOptions() and not self.known_sites:
            raise UsageError(
                "--static-quantized-quals and --emit-original-quals are for recalibration, so "
                "they need --known-sites."
            )
        if self.keep_qualities and not self.known_sites:
            raise UsageError("--keep-qualities is for recalibration, so it needs --known-sites.")
        if self.keep_qualities and self.recalibration != ApplyOptions():
            raise UsageError(
                "--keep-qualities writes no recalibrated qualities, so it can't go with "
                "--static-quantized-quals or --emit-original-quals."
            )
        for name in (*declared(QcOptions), "remove_duplicates", "primers", "call"):
            if self.unsorted and getattr(self, name):
                raise UsageError(
                    f"--unsorted only aligns, so it can't go with --{name.replace('_', '-')}. "
                    "Leave it out, or run that step on its output."
                )

    @classmethod
    def from_flags(cls, call: str | None = None, **flags: Any) -> Self:
        """From `FUSED_OPTIONS`, by their names. `call` is `vcf` or `gvcf`."""
        own = {name: flags.pop(name) for name in declared(SeqalOptions) if name in flags}
        aligner, recalibration = AlignerOptions.among(flags), ApplyOptions.among(flags)
        calling = CallOptions.among(flags)
        for name, each in declared(CallOptions).items():
            if not call and getattr(calling, name) != each.default:
                raise UsageError(f"The caller's flags, such as {each.flags[0]}, need --call.")
        called = replace(calling, gvcf=call == "gvcf") if call else None
        return cls(**own, aligner=aligner, recalibration=recalibration, call=called)

    @property
    def calling(self) -> CallOptions | None:
        """`call`, with what it takes from this class."""
        if not self.call:
            return None
        shared = declared(CallOptions).keys() & declared(SeqalOptions)
        unset = (name for name in shared if getattr(self.call, name) == getattr(CallOptions, name))
        return replace(self.call, **{name: getattr(self, name) for name in unset})

    @property
    def files(self) -> list[str]:
        return [*super().files, *(self.call.files if self.call else ())]


FUSED_OPTIONS = offered(SeqalOptions, AlignerOptions, ApplyOptions, CallOptions)


def _urls(given: Locations | None) -> list[str]:
    several = [given] if isinstance(given, str | os.PathLike) else given or []
    return [absolute(each) if each else "" for each in several]
