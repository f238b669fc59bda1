"""Running what the form asks for: whole, or as a test that shows each step."""

import json
import secrets
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from seal_py.core.options import JobOptions, on_its_cluster
from seal_py.core.progress import Progress
from seal_py.script.options import (
    SCRIPT_PROPERTIES,
    STREAM_PROPERTIES,
    ScriptOptions,
    StreamOptions,
    from_properties,
)
from seal_py.script.python_job import run_script
from seal_py.script.stream_job import run_stream
from seal_py.web import boxes
from seal_py.web.output import Output
from seal_py.web.sample import write_sample
from seal_py.web.store import JobSpec
from seal_py.web.wording import showable

# Rows of each step that a test shows, values of each group, and characters of each cell.
TEST_ROWS, TEST_VALUES, TEST_CHARACTERS = 500, 50, 1000

Job = ScriptOptions | StreamOptions


def run_whole(spec: JobSpec, options: JobOptions) -> dict[str, Any]:
    return _run(_prepare(spec), [spec.input], "output", options)


@on_its_cluster
def run_test(spec: JobSpec, options: JobOptions, result: dict[str, Any]) -> None:
    """Runs the real job three times: up to the map, up to the shuffle, and to its end.

    `result` keeps the steps that came before a failure.
    """
    job, options = _prepare(spec), replace(options, threads=1, cluster=None)
    quiet = replace(options, progress=Progress())
    sample = write_sample(spec.input, job, quiet)
    result["is_sample"] = sample.is_partial
    job = replace(job, input_format=sample.input_format)
    if isinstance(job, ScriptOptions):
        # A key or a value may itself hold a tab or a line end.
        middle, end = secrets.token_hex(8), secrets.token_hex(8)
        job = replace(job, kv_separator=middle, pair_end=end)
        sorting: Job = replace(job, reduce_fn="list_group")
    else:
        middle, end = "\t", "\n"
        sorting = replace(job, reducer=None, reducer_separator=job.field_separator)

    def parted(name: str, line: str) -> tuple[str, str]:
        if isinstance(job, ScriptOptions) or name == "reduce":
            return line.partition(middle)[::2]
        fields = line.split(job.field_separator)
        key = job.field_separator.join(fields[: job.key_fields])
        return key, job.field_separator.join(fields[job.key_fields :])

    def pairs(name: str, step: Job, is_last: bool) -> list[tuple[str, str]]:
        record = _run(step, sample.files, name, options if is_last else quiet)
        result["counters"] = {showable(key): count for key, count in record["counters"].items()}
        return [parted(name, pair) for pair in Output(Path(name)).text().split(end)[:-1]]

    sorts = boxes.has_reducer(spec) or (isinstance(job, StreamOptions) and job.sort_by)
    reduces = job.num_reducers != 0 and bool(sorts or job.num_reducers)
    result["map"] = _table(pairs("map", replace(job, num_reducers=0), not reduces))
    if reduces:
        shuffled = pairs("groups", replace(sorting, num_reducers=job.num_reducers or 1), False)
        groups = (_python_groups if isinstance(job, ScriptOptions) else _shell_groups)(shuffled)
        result["groups"] = _table(groups, _listed)
        result["reduce"] = _table(pairs("reduce", job, True))


def _prepare(spec: JobSpec) -> Job:
    """The job's options. As with the command, the form's fields go before Hadoop's properties."""
    properties = STREAM_PROPERTIES if spec.language == "shell" else SCRIPT_PROPERTIES
    common: dict[str, Any] = {
        **from_properties(spec.settings, properties),
        **({} if spec.num_reducers is None else {"num_reducers": spec.num_reducers}),
        "settings": spec.settings,
        "input_format": spec.input_format,
        "reference": spec.reference,
    }
    if spec.language == "shell":
        common |= boxes.write_shell(spec)
        return StreamOptions(**common)
    boxes.write_python(spec)
    return ScriptOptions(reduce_fn="reducer" if boxes.has_reducer(spec) else "", **common)


def _run(job: Job, inputs: list[str], output: str, options: JobOptions) -> dict[str, Any]:
    if isinstance(job, ScriptOptions):
        return run_script(boxes.SCRIPT, inputs, output, job, options)
    return run_stream(inputs, output, job, options)


def _python_groups(listed: list[tuple[str, str]]) -> list[tuple[str, list[str]]]:
    """Keys that print alike, such as 1 and "1", are shown as Python writes them."""
    counts = Counter(key for key, _ in listed)
    groups = ((key, json.loads(group)) for key, group in listed)
    return [(exact if counts[key] > 1 else key, values) for key, (exact, values) in groups]


def _shell_groups(pairs: list[tuple[str, str]]) -> list[tuple[str, list[str]]]:
    groups = groupby(pairs, lambda pair: pair[0])
    return [(key, [value for _, value in group]) for key, group in groups]


def _cut(text: str) -> str:
    more = len(text) - TEST_CHARACTERS
    return f"{text[:TEST_CHARACTERS]}… ({more:,} more characters)" if more > 0 else text


def _listed(values: list[str]) -> str:
    more = len(values) - TEST_VALUES
    return _cut(", ".join(values[:TEST_VALUES])) + (f" and {more:,} more" if more > 0 else "")


def _table(rows: Sequence[tuple[str, Any]], show: Callable[[Any], str] = _cut) -> dict[str, Any]:
    shown = [[_cut(key), show(value)] for key, value in rows[:TEST_ROWS]]
    return {"rows": shown, "count": len(rows)}
