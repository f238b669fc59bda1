"""From the config, the sample sheets and the samples tables to a plan."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.tools.seqal.alt_contigs import read_alt_file
from seal_py.workflow.config import Config, overlaid, schema, suggestion
from seal_py.workflow.flowcells import read_flowcell
from seal_py.workflow.plan import Flowcell, Lane, Plan, Sample, digest, file_version
from seal_py.workflow.samples_table import read_samples_table

# Bytes. Leaves room for the longest suffix in a file name of 255.
MAX_NAME_BYTES = 200
# Snakemake reads braces and commas in a name as its own, and passes it through a shell on Slurm.
_UNFIT_FOR_FILES = re.compile(r"^[. ]|[^\w .+()@#%-]")


@dataclass(frozen=True)
class _Source:
    """A row of a sheet or table."""

    where: str
    sample: str
    project: str | None
    lane: Lane
    settings: Config


def make_plan(config: Config, start: Path, output: Path) -> Plan:
    """Reads no more than the sheets, the tables and each input's size and time."""
    if not config.get("runs") and not config.get("samples"):
        raise InputError("The config has neither runs nor samples. Give at least one.")
    flowcells: dict[str, Flowcell] = {}
    sources = [*_run_sources(config, output, flowcells), *_table_sources(config, start)]
    _check_override_names(config, sources)
    samples = {stem: _sample(config, rows) for stem, rows in _by_stem(sources).items()}
    return Plan(
        flowcells,
        samples,
        _versions(samples),
        config["mode"],
        config["format"],
        config.get("compression_level"),
        config.get("scratch"),
    )


def _run_sources(config: Config, output: Path, flowcells: dict[str, Flowcell]) -> Iterator[_Source]:
    for entry in config.get("runs", []):
        flowcell, rows = read_flowcell(entry, output, taken=flowcells)
        for other in flowcells.values():
            ours, theirs = (set(each.choices.get("lanes", ())) for each in (flowcell, other))
            apart = ours and theirs and ours.isdisjoint(theirs)
            if other.run == flowcell.run and not apart:
                raise InputError(f"The run {flowcell.folder} is given twice. Remove one.")
        flowcells[flowcell.output] = flowcell
        for row, barcodes in rows.items():
            files = [f"{flowcell.output}/{path}" for read, path in row.files.items() if "R" in read]
            if len(files) not in (1, 2):
                raise InputError(
                    f"{flowcell.sample_sheet} gives {row.sample} {len(files)} reads to align, "
                    "not one or two. Mark the others with U or N in OverrideCycles."
                )
            library = ".".join(filter(None, [row.sample, entry.get("library")]))
            lane = Lane(files, library, flowcell.output, barcodes)
            yield _Source(flowcell.sample_sheet, row.sample, row.project or None, lane, {})


def _table_sources(config: Config, start: Path) -> Iterator[_Source]:
    seen: dict[object, str] = {}
    for table in config.get("samples", []):
        for row in read_samples_table(table, start):
            files = [file for file in (row.fastq_1, row.fastq_2) if file]
            for file in files:
                _check_is_file(file, row.where)
                if first := seen.get(identity := storage.identity(file)):
                    raise InputError(f"{row.where}: {file} is already given in {first}.")
                seen[identity] = row.where
            settings = {"reference": row.reference, "intervals": row.intervals}
            given = {key: value for key, value in settings.items() if value}
            lane = Lane(files, row.library or row.sample)
            yield _Source(row.where, row.sample, row.project, lane, given)


def _check_override_names(config: Config, sources: list[_Source]) -> None:
    for kind in ("project", "sample"):
        names = dict.fromkeys(filter(None, (getattr(source, kind) for source in sources)))
        for name in config.get(f"per_{kind}", {}):
            if name not in names:
                raise InputError(
                    f"The config's per_{kind} names {name!r}, but there is no such {kind}. "
                    + suggestion(name, names)
                )


def _by_stem(sources: list[_Source]) -> dict[str, list[_Source]]:
    """Rows of one name are one sample, unless they are in different projects."""
    projects: defaultdict[str, set[str]] = defaultdict(set)
    for source in sources:
        projects[source.sample].update(filter(None, [source.project]))
        if len(found := projects[source.sample]) > len(set(map(_letters, found))):
            raise InputError(
                f"{source.where}: {source.sample} is in the projects {sorted(found)}. Spell them "
                "alike if they are one project, or else rename one."
            )
    groups: defaultdict[str, list[_Source]] = defaultdict(list)
    owners: dict[str, tuple[str | None, str]] = {}
    for source in sources:
        shared = len(projects[source.sample]) > 1
        if shared and not source.project:
            raise InputError(f"{source.where}: several projects have {source.sample}. Name one.")
        owner = source.project if shared else None, source.sample
        name = ".".join(filter(None, owner))
        if len(name.encode()) > MAX_NAME_BYTES or not (name + source.lane.library).isprintable():
            raise InputError(
                f"{source.where}: a sample's or library's name must be one line without tabs or "
                f"hidden characters, and a sample's at most {MAX_NAME_BYTES} bytes."
            )
        stem = _UNFIT_FOR_FILES.sub("_", name)
        if (other := owners.setdefault(stem.casefold(), owner)) != owner:
            raise InputError(
                f"{source.where}: the samples {other[1]!r} and {source.sample!r} would share a "
                "file name. Spell them alike if they are one sample, or else rename one."
            )
        groups[stem].append(source)
    return groups


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, normalize("NFKC", name).casefold()))


def _sample(config: Config, rows: list[_Source]) -> Sample:
    name = rows[0].sample
    project = next((row.project for row in rows if row.project), None)
    from_table: Config = {}
    for row in rows:
        if len(row.lane.files) != len(rows[0].lane.files):
            raise InputError(
                f"{row.where}: {name} has both single and paired reads. "
                "Fill in fastq_2, or give them different sample names."
            )
        for key, value in row.settings.items():
            if from_table.setdefault(key, value) != value:
                raise InputError(f"{row.where}: {name} has another {key} in an earlier row.")
    settings: Config = {key: config.get(key) for key in schema()["$defs"]["analysis"]}
    for above in (
        config.get("per_project", {}).get(project, {}),
        from_table,
        config.get("per_sample", {}).get(name, {}),
    ):
        settings = _overridden(settings, above)
    if not settings["reference"]:
        raise InputError(f"The sample {name} has no reference. Give -r, or set it in the config.")
    limits = settings["thresholds"].items()
    settings["thresholds"] = {key: limit for key, limit in limits if limit is not None}
    settings["known_sites"] = settings["known_sites"] or []
    return Sample(name, project, [row.lane for row in rows], **settings)


def _overridden(settings: Config, above: Config) -> Config:
    """Known sites and targets belong to a reference, so they don't pass on to another."""
    old, new = settings["reference"], above.get("reference")
    if old and new and storage.identity(old) != storage.identity(new):
        settings = settings | {"known_sites": [], "intervals": None}
    return overlaid(settings, above)


def _versions(samples: dict[str, Sample]) -> dict[str, str]:
    versions = {}
    for sample in samples.values():
        for file in sample.given_files:
            if file not in versions:
                _check_is_file(file, f"For the sample {sample.name}")
                versions[file] = file_version(file)
    for reference in {sample.reference for sample in samples.values()}:
        if alt_file := read_alt_file(reference):
            versions[reference] += f":{digest(alt_file.hex())}"
    return versions


def _check_is_file(url: str, where: str) -> None:
    if not storage.exists(url):
        raise InputError(f"{where}: {url} does not exist. Check its name and folder.")
    if storage.is_local(url) and not Path(url).is_file():
        raise InputError(f"{where}: {url} is a folder or a pipe. The workflow needs a file.")
