"""What `seal seqal` is asked to do."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from seal_py.core.errors import UsageError
from seal_py.core.storage import Location, Locations, absolute, absolutes
from seal_py.formats.alignments.header import Fields
from seal_py.pipeline.read_groups import parse_field, parse_read_group, platform_name
from seal_py.tools.call.options import CallOptions
from seal_py.tools.markdup.options import DuplicateOptions
from seal_py.tools.qc.options import QcOptions
from seal_py.tools.recab.options import ApplyOptions
from seal_py.tools.seqal import AlignerOptions


@dataclass(frozen=True)
class SeqalOptions(DuplicateOptions):
    """Each field is the flag of the same name, or a tool's flags together. Those that repeat are
    sequences, in which an empty entry leaves a lane without."""

    interleaved: bool = False
    sample: str | None = None
    libraries: Sequence[str] = ()
    """One for all lanes, or one for each."""
    read_groups: Sequence[str] = ()
    """An @RG line for each lane."""
    known_sites: Sequence[Location] = ()
    intervals: Location | None = None
    mark_duplicates: bool = True
    unsorted: bool = False
    quality_offset: int | None = None
    input_reference: Location | None = None
    copy_comments: bool = False
    platform: str | None = None
    centre: str | None = None
    read_group_fields: Sequence[str] = ()
    """Such as `DS:tumour`, or `2=DS:tumour` for lane 2 alone. They replace any other value."""
    fingerprint_sites: Location | None = None
    aligner: AlignerOptions = field(default_factory=AlignerOptions)
    recalibration: ApplyOptions = field(default_factory=ApplyOptions)
    call: CallOptions | None = None
    """Also call variants. With no intervals of its own, it takes `intervals`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("libraries", "read_groups", "read_group_fields", "known_sites"):
            if not isinstance(getattr(self, name), list | tuple):
                raise UsageError(f"{name} must be a list, even of one item.")
        if self.quality_offset not in (None, 33, 64):
            raise UsageError(f"--quality-offset must be 33 or 64, not {self.quality_offset}.")
        if "" in (self.sample, self.platform, self.centre):
            raise UsageError("--sample, --platform and --centre can't be empty.")
        if self.remove_duplicates and not self.mark_duplicates:
            raise UsageError("Give --remove-duplicates or --no-mark-duplicates, not both.")
        if self.recalibration != ApplyOptions() and not self.known_sites:
            raise UsageError(
                "--static-quantized-quals and --emit-original-quals are for recalibration, so "
                "they need --known-sites."
            )
        if self.unsorted and (asked := self._flags_for_sorted_reads()):
            raise UsageError(
                f"--unsorted only aligns, so it can't go with {asked[0]}. Leave it out, or run "
                "that step on its output."
            )
        self._check_read_groups()

    @property
    def qc(self) -> QcOptions:
        return QcOptions(self.intervals, self.fingerprint_sites, self.known_sites)

    @property
    def files(self) -> list[str]:
        """The inputs that these options name."""
        called = self.call.files if self.call else []
        return [*absolutes(self.input_reference), *self.qc.files, *called]

    def lanes(self, firsts: Locations, seconds: Locations | None) -> list[tuple[str, ...]]:
        """Pair up the files, and check that every list has an entry for each lane."""
        first, second = _urls(firsts), _urls(seconds)
        if not first or not all(first):
            raise UsageError("Give the reads with -1.")
        if any(second) and self.interleaved:
            raise UsageError("--interleaved reads both mates from -1, so it can't go with -2.")
        for flag, count, allowed in [
            ("-2", len(second), (0, len(first))),
            ("--read-group", len(self.read_groups), (0, len(first))),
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

    def line_of(self, lane: int) -> Fields:
        line = self.read_groups[lane] if lane < len(self.read_groups) else ""
        return parse_read_group(line) if line else {}

    def fields_of(self, lane: int) -> Fields:
        """All that the user gave of a lane's read group."""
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

    def _check_read_groups(self) -> None:
        by_id: dict[str | None, Fields] = {}
        for fields in map(self.fields_of, range(len(self.read_groups) or 1)):
            if by_id.setdefault(fields.get("ID"), fields) != fields and "ID" in fields:
                raise UsageError(f"Two different read groups have the ID {fields['ID']}.")

    def _flags_for_sorted_reads(self) -> list[str]:
        names = ("known_sites", "intervals", "fingerprint_sites", "remove_duplicates", "call")
        return [f"--{name.replace('_', '-')}" for name in names if getattr(self, name)]


def _urls(given: Locations | None) -> list[str]:
    several = [given] if isinstance(given, str | os.PathLike) else given or []
    return [absolute(each) if each else "" for each in several]
