"""The read groups of the alignments that are to be aligned again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.formats.alignments.header import Fields
from seal_py.formats.alignments.source import Source
from seal_py.formats.templates.unaligning import MAX_LANES, GroupLanes
from seal_py.tools.recab.header import GROUP_MARK, is_marked_group, is_recalibrated


@dataclass
class OldGroup:
    fields: Fields
    """With no ID for an input's reads that have no read group."""
    given: Fields
    urls: list[str] = field(default_factory=list)
    has_recalibrated_file: bool = False

    def with_state_of_qualities(
        self, without_originals: int, note: Callable[[str], None]
    ) -> Fields:
        """Its fields, with a mark if the sequencer's qualities can't be had back. A second
        recalibration would take the first one's for the sequencer's."""
        if is_marked_group({**self.fields, **self.given}) or (
            self.has_recalibrated_file and without_originals
        ):
            note(
                f"Reads of {storage.base_name(self.urls[0])} are recalibrated already, and have no "
                "OQ. They keep those qualities, and are not recalibrated again."
            )
            return {**self.fields, **GROUP_MARK}
        return self.fields


def number_groups(
    inputs: Sequence[tuple[Source, Fields]],
) -> tuple[list[OldGroup], list[GroupLanes]]:
    """For inputs and what the user gave of their read groups. A group that several have is one, so
    that mates meet though a file was split by chromosome."""
    groups: list[OldGroup] = []
    numbers: dict[object, int] = {}

    def number(source: Source, fields: Fields, given: Fields, key: object) -> int:
        if numbers.setdefault(key, len(groups)) == len(groups):
            groups.append(OldGroup({t: v for t, v in fields.items() if t != "PG"}, given))
        group = groups[numbers[key]]
        group.urls.append(source.url)
        group.has_recalibrated_file |= is_recalibrated(source.header)
        return numbers[key]

    lanes = []
    for source, given in inputs:
        listed = {
            each["ID"]: number(source, each, given, (*sorted(each.items()), *given.items()))
            for each in source.header.read_groups
        }
        lanes.append(GroupLanes.of(listed, number(source, {}, given, source.url)))
        if len(groups) > MAX_LANES:
            raise InputError(
                f"With {source.url} there are over {MAX_LANES:,} read groups. Realign each "
                "library in a job of its own."
            )
    return groups, lanes


def kept_groups(groups: Sequence[OldGroup], reads: Sequence[int]) -> dict[int, OldGroup]:
    """By number. One with no reads stays too, unless it is another sample's."""
    used = [group for group, count in zip(groups, reads, strict=True) if count]
    samples = _one_sample_each(used or groups)

    def is_kept(group: OldGroup) -> bool:
        sample = group.fields.get("SM")
        return bool(group.fields) and (not sample or sample == samples.get(group.urls[0]))

    kept = {n: group for n, group in enumerate(groups) if reads[n] or is_kept(group)}
    return kept or {0: groups[0]}


def _one_sample_each(groups: Sequence[OldGroup]) -> Mapping[str, str]:
    """Each file's. Not even --sample joins two within a file: it is not likely to be meant."""
    samples: dict[str, str] = {}
    unnamed: dict[str, str] = {}
    for group in groups:
        if sample := group.fields.get("SM"):
            for url in group.urls:
                if samples.setdefault(url, sample) != sample:
                    raise InputError(
                        f"{url} holds reads of the samples {samples[url]} and {sample}, but a job "
                        "aligns one. Part them with samtools split, and give each its own job."
                    )
            if "SM" not in group.given:
                unnamed[sample] = group.urls[0]
    if len(unnamed) > 1:
        (one, its_url), (other, other_url), *_ = unnamed.items()
        raise InputError(
            f"{its_url} is of the sample {one}, but {other_url} of {other}. Give each its own "
            "job or, if they are one sample, name it with --sample."
        )
    return samples
