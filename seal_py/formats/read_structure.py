"""fgbio's read structures, such as `8M2S+T`, which say what each of a read's bases is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from seal_py.core.errors import InputError, UsageError
from seal_py.formats._read_structure import with_barcodes
from seal_py.formats.reads import MAX_READ_LENGTH, Mates, Reads

# The tag for each kind of barcode: a molecule's and a sample's.
TAGS = {"M": b"RX", "B": b"BC"}
_SEGMENT = r"([1-9][0-9]{0,8}|\+)([A-Z])"
_ADVICE = "Write it as 8M2S+T: a UMI of 8 bases, 2 to skip, and the rest template."


@dataclass(frozen=True)
class Segment:
    kind: str
    start: int
    length: int
    """-1 for the rest of the read."""


@dataclass(frozen=True)
class ReadStructure:
    text: str
    segments: tuple[Segment, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        def refusal(cause: str) -> UsageError:
            return UsageError(f"--read-structure {text!r} {cause}. {_ADVICE}")

        if not re.fullmatch(f"(?:{_SEGMENT})+", text.upper()):
            raise refusal("is not a row of lengths and letters")
        segments: list[Segment] = []
        start = 0
        for length, kind in re.findall(_SEGMENT, text.upper()):
            if kind not in "TMSB":
                raise refusal(f"has {kind}, but Seal takes only T, M, S and B")
            if segments and segments[-1].length < 0:
                raise refusal("has a + before its last segment")
            segments.append(Segment(kind, start, -1 if length == "+" else int(length)))
            start += max(segments[-1].length, 0)
        if start > MAX_READ_LENGTH:
            raise refusal(f"is longer than any read, which has at most {MAX_READ_LENGTH:,} bases")
        if sum(each.kind == "T" for each in segments) > 1:
            raise refusal("has more than one T")
        return cls(text, tuple(segments))

    @property
    def least_length(self) -> int:
        last = self.segments[-1]
        return last.start + abs(last.length)

    def of_kind(self, kind: str) -> list[Segment]:
        return [each for each in self.segments if each.kind == kind]


@dataclass(frozen=True)
class ReadStructures:
    """Those of R1 and R2. With none, reads stay as they are."""

    each: tuple[ReadStructure, ...] = ()

    @classmethod
    def parse(cls, texts: Sequence[str]) -> Self:
        """One text may hold both, with a space, a comma or a semicolon between them."""
        words = [word for text in texts for word in re.findall(r"[^\s,;]+", text) or [text]]
        if len(words) > 2:
            raise UsageError(
                f"There are {len(words)} read structures. Give one for R1 and one for R2, which "
                "serve all lanes."
            )
        structures = tuple(map(ReadStructure.parse, words))
        if structures and not any(each.of_kind("T") for each in structures):
            raise UsageError(f"--read-structure leaves no template to align. {_ADVICE}")
        return cls(structures)

    def check(self, sample: Mates, urls: Sequence[str]) -> list[str]:
        """Refuse a lane that they don't fit, by its first reads. Returns notes."""
        notes: list[str] = []
        if not self.each or not len(sample[0]):
            return notes
        if len(self.each) < len(sample):
            raise InputError(
                f"{urls[0]} has pairs, so it needs a second --read-structure, for R2. That is +T "
                "if all of R2 is template."
            )
        if len(sample) < len(self.each) and any(map(self.each[1].of_kind, TAGS)):
            raise InputError(
                f"{urls[0]} has single reads, but --read-structure {self.each[1].text} is for "
                "their mates. Give the mates with -2, or only R1's structure."
            )
        for structure, reads, url in zip(self.each, sample, [urls[0], urls[-1]], strict=False):
            lengths = reads.fields["length"][reads.fields["name_length"] > 0]
            usual, needed = int(np.median(lengths)), structure.least_length
            if usual < needed:
                raise InputError(
                    f"--read-structure {structure.text} needs {needed:,} bases, but most reads of "
                    f"{url} have {usual:,} or fewer. Check it, and end it in +T if lengths vary."
                )
            if usual > needed and structure.segments[-1].length > 0:
                notes.append(
                    f"--read-structure {structure.text} leaves out the bases of {url} after the "
                    f"first {needed:,}. End it in +T to keep them."
                )
        return notes

    def apply(self, mates: Mates) -> Mates:
        """Cut reads down to their templates, and put their barcodes into tags, in place of any
        that they had. Where a read ends early, the rest of a barcode is N."""
        if not self.each:
            return mates
        if len(mates) > len(self.each):
            raise InputError(
                f"{mates[0].name(int(np.argmax(mates[1].fields['name_length'] > 0)))} has a mate, "
                "so give a second --read-structure, for R2."
            )
        first, structures = mates[0], self.each
        if len(mates) < len(structures):  # A single read's tags must not depend on its neighbours.
            mates = first, Reads(first.text, np.zeros_like(first.fields))
        has_mate = mates[-1].fields["name_length"] > 0
        if not structures[0].of_kind("T") and not has_mate.all():
            raise InputError(
                f"{first.name(int(np.argmin(has_mate)))} has no mate, and --read-structure "
                f"{structures[0].text} leaves it no template. Give only whole pairs."
            )
        for kind, tag in TAGS.items():
            parts = [
                (mate, segment.start, segment.length)
                for mate, structure in enumerate(structures)
                for segment in structure.of_kind(kind)
            ]
            if parts:
                mates = with_barcodes(mates, tag, np.array(parts, np.int32))
        cut = tuple(
            _cut(reads, template)
            for reads, structure in zip(mates, structures, strict=True)
            for template in structure.of_kind("T")
        )
        return cut if has_mate.any() else cut[:1]


def _cut(reads: Reads, template: Segment) -> Reads:
    fields = reads.fields.copy()
    skipped = np.minimum(fields["length"], template.start)
    fields["bases"] += skipped
    fields["qualities"] += skipped
    fields["length"] -= skipped
    if template.length > 0:
        fields["length"] = np.minimum(fields["length"], template.length)
    return Reads(reads.text, fields, reads.tags)
