"""From the config, the sample sheets and the samples tables to a plan."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from seal_py.core import storage
from seal_py.core.errors import InputError, UsageError
from seal_py.formats.sniff import kind_of_reads
from seal_py.genome.reference_folder import ReferenceFiles, fasta_of
from seal_py.pipeline.options import FUSED_OPTIONS, SeqalOptions
from seal_py.report.thresholds import unmeasurable
from seal_py.workflow import jobs
from seal_py.workflow.cleaned_runs import CleanedRuns, notes_on
from seal_py.workflow.config import Config, overlaid, schema, suggestion
from seal_py.workflow.earlier_reads import refuse_lost_reads
from seal_py.workflow.families import check_cohorts, with_parents
from seal_py.workflow.given import version_of
from seal_py.workflow.input_rows import (
    MAX_NAME_BYTES,
    InputRow,
    by_stem,
    check_is_file,
    table_rows,
)
from seal_py.workflow.later_calls import with_finished_work
from seal_py.workflow.options import REFERENCE_FILES
from seal_py.workflow.plan import Flowcell, Lane, Plan, Sample, digest
from seal_py.workflow.records import Records
from seal_py.workflow.sample_fields import sex_of
from seal_py.workflow.scopes import Job
from seal_py.workflow.tumours import check_tumours
from seal_py.workflow.unrecorded import earlier_run, records_in

# All that can be judged of a sample that is not aligned.
_READ_THRESHOLDS = (
    "min_reads",
    "min_q30_percent",
    "min_lane_share_percent",
    "max_undetermined_percent",
)


def make_plan(config: Config, start: Path, output: Path) -> Plan:
    """Reads the sheets and the tables, and no more than a sample of any other input."""
    if not config.get("runs") and not config.get("samples"):
        raise InputError("The config has neither runs nor samples. Give at least one.")
    flowcells: dict[str, Flowcell] = {}
    earlier = earlier_run(output)
    records = records_in(output, earlier)
    cleaned = CleanedRuns(earlier["plan"] if earlier else Plan.empty(), records)
    given = [*cleaned.sheet_rows(config, flowcells), *table_rows(config, start, records)]
    kept = cleaned.lacking_rows(given, config.get("drop", []))
    given, notes = [*given, *kept], notes_on(kept)
    groups = by_stem(cleaned.without_own_alignments(given))
    _check_override_names(config, [rows[0] for rows in groups.values()])
    samples = {stem: _sample(config, rows) for stem, rows in groups.items()}
    _check_read_groups(samples.values())
    samples = with_parents(samples, pedigree := config.get("pedigree"), notes)
    lists = [
        *(flowcell.sample_sheet for flowcell in flowcells.values()),
        *config.get("samples", []),
        *filter(None, [pedigree]),
    ]
    plan = Plan(
        flowcells,
        samples,
        _versions(lists, samples.values(), cleaned.earlier.versions, records),
        config["mode"],
        config["format"],
        config.get("compression_level"),
        config.get("scratch"),
        pedigree,
        notes,
        "3.1" if (config["format"], config["cram_version"]) == ("cram", "3.1") else None,
        cleaned.among([row.lane for row in given]),
    )
    plan = plan.masked()
    if earlier:
        refuse_lost_reads(earlier["plan"], plan, records, config.get("drop", []))
        unstated = [stem for stem, rows in groups.items() if not _settings(config, rows)["call"]]
        plan = with_finished_work(plan, unstated, earlier["plan"], records)
    _check_fastq_to_deliver(plan, records)
    check_cohorts(plan)
    check_tumours(plan)
    _check_file_names(plan)
    _check_options(plan)
    return plan


def _check_fastq_to_deliver(plan: Plan, records: Records) -> None:
    for sample in (sample for sample in plan.samples.values() if not sample.is_aligned):
        for lane in (lane for lane in sample.lanes if not lane.flowcell):
            if copy := lane.stand_in(records):
                raise InputError(
                    f"{sample.identity.name} has align: false, but seal clean has removed its "
                    f"FASTQ. Give the folder of the run {lane.run}, or take the reads from "
                    f"{records.output / copy.alignments} with samtools fastq."
                )


def _check_override_names(config: Config, rows: list[InputRow]) -> None:
    identities = [row.identity for row in rows]
    known = {
        "project": [each.project for each in identities if each.project],
        "sample": [name for each in identities for name in (each.sample, each.name)],
    }
    for kind, names in known.items():
        for name in config.get(f"per_{kind}", {}).keys() - set(names):
            raise InputError(
                f"The config's per_{kind} names {name!r}, but there is no such {kind}. "
                + suggestion(name, names)
            )


def _sample(config: Config, rows: list[InputRow]) -> Sample:
    identity = rows[0].identity
    # A run's lanes keep their place when its list is given in its stead.
    rows = sorted(rows, key=lambda row: (not row.lane.run, row.lane.run))
    settings, where = _settings(config, rows), f"For the sample {identity.name}"
    thresholds = {
        key: limit for key, limit in settings.pop("thresholds").items() if limit is not None
    }
    stated_sex = settings.pop("sex")
    sample = Sample(
        identity.sample,
        identity.project or None,
        [replace(row.lane, library=row.identity.read_group()["LB"]) for row in rows],
        reference="",
        known_sites=[],
        intervals=None,
        duplicates="ignore",
        optical_distance=None,
        thresholds={key: thresholds[key] for key in _READ_THRESHOLDS if key in thresholds},
        has_namesake=identity.has_namesake,
        sex=stated_sex and sex_of(stated_sex, where),
        individual=settings.pop("individual"),
        status=settings.pop("status"),
        cohort=_cohort(settings.pop("cohort"), where),
        **{key: _unless_nobody(settings.pop(key)) for key in ("father", "mother", "family")},
    )
    if not settings.pop("align"):
        return sample
    if not settings["reference"]:
        raise InputError(
            f"The sample {identity.name} has no reference. Give -r, or set it in the config. "
            "To deliver it as FASTQ, set align: false."
        )
    kinds = _kinds_of_reads(rows)
    fields = settings.pop("read_group") or {}
    own = ("reference", "intervals", "duplicates", "optical_distance", "quality_offset")
    sample = replace(
        sample,
        lanes=[_aligned_lane(row, kind, fields) for row, kind in zip(rows, kinds, strict=True)],
        known_sites=settings.pop("known_sites") or [],
        thresholds=thresholds,
        **{key: settings.pop(key) for key in own},
        options={key: value for key, value in settings.items() if _is_set(key, value)},
    )
    _check_thresholds(sample, is_paired=set(kinds) != {"single"})
    return sample


def _cohort(name: str | None, where: str) -> str | None:
    if name and len(name.encode()) > MAX_NAME_BYTES:
        raise InputError(f"{where}: a cohort's name may take at most {MAX_NAME_BYTES} bytes.")
    return name


def _unless_nobody(name: str | None) -> Any:
    """A relative's name, or None for a PED file's 0, which tables take over."""
    return None if name in ("0", "0.0", ".") else name


def _settings(config: Config, rows: list[InputRow]) -> Config:
    identity = rows[0].identity
    from_table: Config = {}
    for row in rows:
        for key, value in row.settings.items():
            if from_table.setdefault(key, value) != value:
                raise InputError(
                    f"{row.where}: {identity.name} has another {key} in an earlier row."
                )
    settings: Config = {key: config.get(key) for key in schema()["$defs"]["analysis"]}
    by_sample = config.get("per_sample", {})
    for above in (
        config.get("per_project", {}).get(identity.project, {}),
        from_table,
        *(by_sample.get(name, {}) for name in (identity.sample, identity.name)),
    ):
        settings = overlaid(_inherited(settings, above), above)
    return _with_folders_opened(settings)


def _with_folders_opened(settings: Config) -> Config:
    """A reference folder gives way to its FASTA, and to its sites where none were stated."""
    if old := settings["input_reference"]:
        settings = settings | {"input_reference": fasta_of(old)}
    if not settings["reference"] or not settings["align"]:
        return settings
    genome = ReferenceFiles.of(settings["reference"])
    keys = ["known_sites", "fingerprint_sites"]
    keys += ["dbsnp"] * (settings["call"] in ("vcf", "gvcf", "joint"))
    sites = {key: getattr(genome, key) for key in keys if settings[key] is None}
    return settings | sites | {"reference": genome.fasta}


def _inherited(settings: Config, above: Config) -> Config:
    """Sites and regions belong to a reference, and a limit on duplicates to their marking."""
    old, new = settings["reference"], above.get("reference")
    if old and new and storage.identity(old) != storage.identity(new):
        settings = settings | dict.fromkeys(REFERENCE_FILES)
    if above.get("duplicates") == "ignore":
        settings = overlaid(settings, {"thresholds": {"max_duplicate_percent": None}})
    return settings


def _is_set(key: str, value: object) -> bool:
    return value is not False and value not in (None, []) and (key, value) != ("call", "none")


def _kinds_of_reads(rows: list[InputRow]) -> list[str]:
    kinds: list[str] = []
    for row in rows:
        name, files = row.identity.name, row.lane.files
        if len(files) not in (1, 2):
            raise InputError(
                f"{row.where} gives {name} {len(files)} reads to align, not one or two. Mark the "
                "others with U or N in OverrideCycles, or set align: false for it."
            )
        is_known = len(files) == 2 or row.lane.our_files
        kinds.append(("single", "paired")[len(files) - 1] if is_known else kind_of_reads(files[0]))
        if {"single", "paired"} <= set(kinds):
            raise InputError(
                f"{row.where}: {name} has both single and paired reads. "
                "Fill in fastq_2, or give them different sample names."
            )
    return kinds


def _aligned_lane(row: InputRow, kind: str, fields: dict[str, str]) -> Lane:
    library = row.identity.library if kind == "alignments" else row.identity.read_group()["LB"]
    return replace(row.lane, library=library, read_group=fields | row.lane.read_group)


def _check_thresholds(sample: Sample, is_paired: bool) -> None:
    for threshold, limit in sample.thresholds.items():
        if cause := unmeasurable(
            threshold,
            limit,
            has_intervals=bool(sample.intervals),
            paired=is_paired,
            marks_duplicates=sample.duplicates != "ignore",
            has_sites=bool(sample.known_sites) or "fingerprint_sites" in sample.options,
            from_flowcell=any(lane.our_files for lane in sample.lanes),
        ):
            raise InputError(f"{threshold} can't be measured for {sample.identity.name}: {cause}.")


def _check_read_groups(samples: Iterable[Sample]) -> None:
    """Fields that the user sets must not undo what keeps samples and lanes apart."""
    owners: dict[str, str] = {}
    ids = set()
    for sample in samples:
        name = sample.identity.name
        called, *others = {lane.read_group.get("SM", name) for lane in sample.lanes}
        if others:
            raise InputError(f"The read groups of {name} would have different SMs. Give them one.")
        if (owner := owners.setdefault(called, name)) != name:
            raise InputError(
                f"{owner} and {name} would both have SM:{called}, and callers would pool them. "
                "Set SM in read_group for one sample at a time."
            )
        for group in (lane.read_group["ID"] for lane in sample.lanes if "ID" in lane.read_group):
            if group in ids:
                raise InputError(
                    f"Two read groups would have ID:{group}. Set ID only in a table's "
                    "read_group column, with another in each row."
                )
            ids.add(group)


def _check_options(plan: Plan) -> None:
    """Refuse options that can't go together now, and not in each sample's job."""
    stems = {digest(each.options): stem for stem, each in plan.samples.items() if each.is_aligned}
    for stem in stems.values():
        fused = replace(plan.samples[stem], called_apart=None)
        flags = jobs.Seqal(replace(plan, samples={stem: fused}), stem).flags
        given = {key: flags[key] for key in FUSED_OPTIONS if flags.get(key) not in (None, [])}
        try:
            SeqalOptions.from_flags(plan.samples[stem].settings["call"], **given)
        except UsageError as error:
            raise InputError(
                f"For the sample {plan.samples[stem].identity.name}: {error}"
            ) from None


def _check_file_names(plan: Plan) -> None:
    """Refuse two files of one name, such as the gVCF of the sample `a` and the VCF of `a.g`."""
    writers: dict[str, Job] = {}
    for job in jobs.all_jobs(plan):
        for file in job.files:
            if (other := writers.setdefault(file, job)) != job:
                raise InputError(
                    f"{other.name} and {job.name} would both write {file}. Rename one."
                )


def _versions(
    lists: list[str], samples: Iterable[Sample], earlier: dict[str, str], records: Records
) -> dict[str, str]:
    versions = {url: version_of(url, is_reference=False) for url in lists}
    for sample in samples:
        for lane in (lane for lane in sample.lanes if lane.archived and lane.holder(records)):
            versions |= {file: earlier.get(file, f"cleaned {file}") for file in lane.files}
        for file in sample.given_files:
            if file not in versions:
                check_is_file(file, f"For the sample {sample.identity.name}")
                versions[file] = version_of(file, file == sample.reference, earlier.get(file))
    return versions
