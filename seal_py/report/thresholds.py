"""What a sample must reach. A threshold's name is `min_` or `max_`, then a measure's key."""

DEFAULT_THRESHOLDS = {
    "min_reads": 1000,
    "min_mapped_percent": 90,
    "max_duplicate_percent": 30,
    "max_contamination_percent": 2,
    "min_calling_depth": 8,
    "max_mixed_site_percent": 10,
    "min_lane_share_percent": 20,
    "max_undetermined_percent": 15,
}
# It is met or missed by a sample's lanes, and not by the sample.
LANE_THRESHOLD = "max_undetermined_percent"


def is_default(threshold: str, limit: float) -> bool:
    """A default applies only where it can be measured. Any other was asked for."""
    return DEFAULT_THRESHOLDS.get(threshold) == limit


def unmeasurable(
    threshold: str,
    limit: float,
    *,
    has_intervals: bool,
    paired: bool,
    marks_duplicates: bool,
    has_sites: bool,
    from_flowcell: bool,
) -> str | None:
    """Why such a sample can never be judged by this threshold, and what to do."""
    targets = has_intervals, "targets. Give intervals"
    flowcell = from_flowcell, "a run folder. Give one"
    is_measured, need = {
        "min_on_target_percent": targets,
        "max_fold_80": targets,
        "max_uncovered_targets": targets,
        "min_properly_paired_percent": (paired, "paired reads. Give both mates"),
        "max_duplicate_percent": (marks_duplicates, "duplicates to be marked. Mark them"),
        "max_contamination_percent": (has_sites, "common SNPs. Give fingerprint_sites"),
        "min_lane_share_percent": flowcell,
        LANE_THRESHOLD: flowcell,
    }.get(threshold, (True, ""))
    if is_measured or is_default(threshold, limit):
        return None
    return f"it needs {need}, or set the threshold only for the projects that it suits"
