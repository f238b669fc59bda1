"""The arguments that each rule gives to `seal`, apart from its own inputs and outputs."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest

from seal_py.workflow.plan import Flowcell, Plan, Sample
from seal_py.workflow.records import Job

Flags = list[tuple[str, object]]

# Which step takes which of a sample's `options`. All others are the aligner's.
STEP_OPTIONS = {
    "markdup": ("umi_mismatches", "duplex_umi"),
    "recab_apply": ("static_quantized_quals", "emit_original_quals"),
    "qc": ("fingerprint_sites",),
    "call": ("call", "ploidy", "haploid_regions", "pcr_free", "dbsnp"),
}
_LATER_OPTIONS = {key for keys in STEP_OPTIONS.values() for key in keys}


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
    own: dict[str, Flags] = {
        step: [(key, sample.options.get(key)) for key in keys]
        for step, keys in STEP_OPTIONS.items()
    }
    reference: Flags = [("reference", sample.reference)]
    targets: Flags = [("intervals", sample.intervals)]
    counting = [*reference, ("known_sites", sample.known_sites), *targets]
    marking: Flags = [
        ("remove_duplicates", sample.duplicates == "remove"),
        ("optical_distance", sample.optical_distance),
        *own["markdup"],
    ]
    reads = _read_flags(sample)
    fused = [
        *reads,
        *counting,
        *([("no_mark_duplicates", True)] if sample.duplicates == "ignore" else marking),
        *(own["recab_apply"] if sample.known_sites else []),
        *own["qc"],
        *(own["call"] if sample.call else []),
    ]
    _, *calling = own["call"]
    return {
        "seqal": fused,
        "align": [*reads, *reference],
        "markdup": marking,
        "readsort": reference,
        "recab_table": counting,
        "recab_apply": [*reference, *own["recab_apply"]],
        "recount": counting,
        "qc": [*counting, *own["qc"]],
        "call": [*reference, *targets, ("gvcf", sample.call == "gvcf"), *calling],
        "gather": [("", sample.given_reads)],
    }


def _read_flags(sample: Sample) -> Flags:
    """Read groups get their IDs from the read names, which know the flowcell and the lane."""
    mates = ("1", "2")[: max(len(lane.files) for lane in sample.lanes)]
    # What Seal has demultiplexed needs no guess, which a sample's few reads could get wrong.
    is_ours = all(lane.our_files for lane in sample.lanes)
    options = {key: value for key, value in sample.options.items() if key not in _LATER_OPTIONS}
    fields = [
        f"{number}={tag}:{value}"
        for number, lane in enumerate(sample.lanes, 1)
        for tag, value in lane.read_group.items()
    ]
    return [
        *(flag for lane in sample.lanes for flag in zip_longest(mates, lane.files, fillvalue="")),
        ("sample", sample.identity.name),
        ("library", [lane.library for lane in sample.lanes]),
        ("quality_offset", 33 if is_ours else sample.quality_offset),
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
