"""The read groups of the alignments that are to be aligned again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from seal_py.core.errors import InputError
from seal_py.formats.alignments.header import Fields
from seal_py.formats.alignments.source import Source
from seal_py.formats.templates.unaligning import MAX_LANES, GroupLanes


@dataclass
class OldGroup:
    fields: Fields
    """With no ID for an input's reads that have no read group."""
    given: Fields
    urls: list[str] = field(default_factory=list)


def number_groups(
    inputs: Sequence[tuple[Source, Fields]],
) -> tuple[list[OldGroup], list[GroupLanes]]:
    """For inputs and what the user gave of their read groups. A group that several have is one, so
    that mates meet though a file was split by chromosome."""
    groups: list[OldGroup] = []
    numbers: dict[object, int] = {}

    def number(url: str, fields: Fields, given: Fields, key: object) -> int:
        if numbers.setdefault(key, len(groups)) == len(groups):
            groups.append(OldGroup({t: v for t, v in fields.items() if t != "PG"}, given))
        groups[numbers[key]].urls.append(url)
        return numbers[key]

    lanes = []
    for source, given in inputs:
        listed = {
            each["ID"]: number(source.url, each, given, (*sorted(each.items()), *given.items()))
            for each in source.header.read_groups
        }
        lanes.append(GroupLanes.of(listed, number(source.url, {}, given, source.url)))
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
