"""What a user's job can be told, beside where it runs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from seal_py.core.errors import UsageError

INPUT_FORMATS = ("auto", "text", "fastq", "fastq-pairs", "fastq-interleaved", "alignments")
# Parts are numbered with five digits.
MAX_REDUCERS = 100_000
MAX_FIELDS = 1_000_000

FieldRule = tuple[int, int, bool, bool]
"""The first and last field, counted from 1; whether it is a number; whether it is reversed."""


@dataclass(frozen=True, kw_only=True)
class UserJobOptions:
    num_reducers: int | None = None
    """0 makes the job map-only."""
    total_order: bool = False
    """Give the reducers ranges of keys, so that the parts are in order end to end."""
    settings: Mapping[str, str] = field(default_factory=dict)
    files: Sequence[str] = ()
    """Side files, each as `PATH` or `PATH#NAME`."""
    input_format: str = "auto"
    reference: str | None = None

    def __post_init__(self) -> None:
        if not 0 <= (self.num_reducers or 0) <= MAX_REDUCERS:
            raise UsageError(
                f"--num-reducers must be from 0 to {MAX_REDUCERS:,}, not {self.num_reducers}."
            )
        if self.input_format not in INPUT_FORMATS:
            raise UsageError(f"--input-format must be one of {', '.join(INPUT_FORMATS)}.")
        if self.total_order and self.num_reducers == 0:
            raise UsageError("A job with no reducers sorts nothing. Leave out --total-order.")


@dataclass(frozen=True, kw_only=True)
class ScriptOptions(UserJobOptions):
    kv_separator: str = "\t"
    pair_end: str = "\n"
    """The text after each value in the output."""
    map_fn: str = "mapper"
    reduce_fn: str | None = None
    """The reducer's name: by default `reducer`, if the script has one. An empty name means none."""
    combine_fn: str | None = None
    """The combiner's name: by default `combiner`, if the script has one. Empty means none."""


@dataclass(frozen=True, kw_only=True)
class StreamOptions(UserJobOptions):
    mapper: str
    reducer: str | None = None
    combiner: str | None = None
    key_fields: int = 1
    field_separator: str = "\t"
    reducer_separator: str = "\t"
    """Between the key and the value in the reducer's input."""
    sort_by: str = ""
    partition_by: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.mapper.strip():
            raise UsageError("The mapper is empty. To pass the lines on as they are, use cat.")
        if not 1 <= self.key_fields <= MAX_FIELDS:
            raise UsageError(f"--key-fields must be from 1 to {MAX_FIELDS:,}.")
        if not self.field_separator:
            raise UsageError("--field-separator can't be empty.")
        if self.partition_by and self.total_order:
            raise UsageError("--partition-by and --total-order both choose the parts. Give one.")
        for first, *_ in field_rules(self.sort_by) + field_rules(self.partition_by):
            if first > self.key_fields:
                raise UsageError(
                    f"Field {first} is not part of the key. Add --key-fields {first} or more."
                )


def parse_settings(texts: Iterable[str]) -> dict[str, str]:
    settings = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not (name.strip() and equals) or "\0" in text:
            raise UsageError(f"The setting {text!r} is not NAME=VALUE.")
        settings[name.strip()] = value.lstrip() if name.endswith(" ") else value
    return settings


def field_rules(text: str) -> list[FieldRule]:
    """Fields named as for `sort`: `-k1,1 -k2,2nr`. Flags before them apply to those with none."""
    rules: list[FieldRule] = []
    common = ""
    for word in re.sub(r"-k\s+", "-k", text).split():
        if re.fullmatch(r"-[nr]+", word) and not rules:
            common += word
            continue
        match = re.fullmatch(r"(?:-k)?([1-9]\d{0,5})([nr]*)(?:,([1-9]\d{0,5})([nr]*))?", word)
        if not match or int(match[3] or MAX_FIELDS) < int(match[1]):
            raise UsageError(f"{text!r} does not name fields. Write them like '-k1,1 -k2,2nr'.")
        flags = match[2] + (match[4] or "") or common
        rules.append((int(match[1]), int(match[3] or MAX_FIELDS), "n" in flags, "r" in flags))
    if common and not rules:
        return [(1, MAX_FIELDS, "n" in common, "r" in common)]
    return rules


_COMMON_PROPERTIES = {
    "mapreduce.job.reduces": "num_reducers",
    "mapred.reduce.tasks": "num_reducers",
}
SCRIPT_PROPERTIES = {
    **_COMMON_PROPERTIES,
    "mapreduce.output.textoutputformat.separator": "kv_separator",
}
STREAM_PROPERTIES = {
    **_COMMON_PROPERTIES,
    "stream.num.map.output.key.fields": "key_fields",
    "stream.map.output.field.separator": "field_separator",
    "stream.reduce.input.field.separator": "reducer_separator",
    "mapreduce.partition.keycomparator.options": "sort_by",
    "mapred.text.key.comparator.options": "sort_by",
    "mapreduce.partition.keypartitioner.options": "partition_by",
    "mapred.text.key.partitioner.options": "partition_by",
}


def from_properties(settings: Mapping[str, str], known: Mapping[str, str]) -> dict[str, Any]:
    """The options that Hadoop's own properties among `settings` stand for."""
    found: dict[str, Any] = {}
    for name in filter(known.__contains__, settings):
        value = settings[name]
        is_number = known[name] in ("num_reducers", "key_fields")
        if is_number and not value.isdecimal():
            raise UsageError(f"The setting {name} needs a whole number, not {value!r}.")
        found[known[name]] = int(value) if is_number else value
    return found
