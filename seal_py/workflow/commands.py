"""The arguments that each rule gives to `seal`, apart from its own inputs and outputs."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest

from seal_py.core.declarations import offered
from seal_py.pipeline.options import ReadOptions
from seal_py.stages.assay_options import SampleOptions
from seal_py.tools.call.options import CallOptions
from seal_py.tools.markdup.options import DuplicateOptions
from seal_py.tools.qc.options import QcOptions
from seal_py.tools.recab.options import ApplyOptions
from seal_py.tools.seqal.options import AlignerOptions
from seal_py.workflow.plan import Flowcell, Plan, Sample
from seal_py.workflow.records import Job

Flags = list[tuple[str, object]]


def step_flags(sample: Sample, *classes: type) -> dict[str, object]:
    """A step takes those of a sample's settings that its classes of options declare."""
    settings = vars(sample) | sample.options | {"remove_duplicates": sample.duplicates == "remove"}
    return {name: settings.get(name) for name in offered(*classes)}


def arguments(plan: Plan, job: Job, names: Mapping[str, str] | None = None) -> list[str]:
    """`names` gives other text for the user's files."""
    if job.rule == "index":
        flags: Flags = [("", plan.references[job.name])]
    elif job.rule == "demux":
        flags = _demux_flags(plan.flowcells[job.name])
    else:
        flags = _sample_flags(plan.samples[job.name])[job.rule]
    if job.rule in ("demux", "seqal", "align", "markdup", "readsort", "recab_apply"):
        flags = [*flags, ("compression_level", plan.compression_level)]
    return [word for key, value in flags for word in _words(key, value, names or {})]


def _demux_flags(flowcell: Flowcell) -> Flags:
    lanes = ",".join(map(str, flowcell.choices.get("lanes", ()))) or None
    choices = flowcell.choices | {"lanes": lanes}
    return [("", flowcell.folder), ("sample_sheet", flowcell.sample_sheet), *choices.items()]


def _sample_flags(sample: Sample) -> dict[str, Flags]:
    reference: dict[str, object] = {"reference": sample.reference}
    counting = reference | {"known_sites": sample.known_sites, "intervals": sample.intervals}
    marking, applying, measuring, calling = (
        step_flags(sample, options)
        for options in (DuplicateOptions, ApplyOptions, QcOptions, CallOptions)
    )
    steps: dict[str, Mapping[str, object]] = {
        "seqal": counting
        | ({"no_mark_duplicates": True} if sample.duplicates == "ignore" else marking)
        | (applying if sample.known_sites else {})
        | measuring
        | step_flags(sample, SampleOptions)
        | {"sex": None}  # Only the caller needs it.
        | ({"call": sample.call} | calling if sample.call else {}),
        "align": reference,
        "markdup": marking,
        "readsort": reference,
        "recab_table": counting,
        "recab_apply": reference | applying,
        "recount": counting,
        "qc": counting | measuring,
        "call": reference | {"intervals": None, "gvcf": sample.call == "gvcf"} | calling,
        "gather": {"": sample.given_reads},
    }
    reads = dict.fromkeys(["seqal", "align"], _read_flags(sample))
    return {step: [*reads.get(step, ()), *flags.items()] for step, flags in steps.items()}


def _read_flags(sample: Sample) -> Flags:
    """Read groups get their IDs from the read names, which know the flowcell and the lane."""
    mates = ("1", "2")[: max(len(lane.files) for lane in sample.lanes)]
    # What Seal has demultiplexed needs no guess, which a sample's few reads could get wrong.
    is_ours = all(lane.demultiplexed_as for lane in sample.lanes)
    options = step_flags(sample, ReadOptions, AlignerOptions)
    offset = options.pop("quality_offset")
    fields = [
        f"{number}={tag}:{value}"
        for number, lane in enumerate(sample.lanes, 1)
        for tag, value in lane.read_group.items()
    ]
    return [
        *(flag for lane in sample.lanes for flag in zip_longest(mates, lane.files, fillvalue="")),
        ("sample", sample.identity.name),
        ("library", [lane.library for lane in sample.lanes]),
        ("quality_offset", 33 if is_ours else offset),
        ("read_group_field", fields),
        *options.items(),
    ]


def _words(key: str, value: object, names: Mapping[str, str]) -> Iterator[str]:
    flag = f"--{key.replace('_', '-')}"
    for item in value if isinstance(value, list) else [value]:
        if item is True:
            yield flag
        elif item is not None and item is not False:
            text = names.get(str(item), str(item))
            yield from [f"{flag}={text}"] if len(key) > 1 else [f"-{key}", text] if key else [text]
