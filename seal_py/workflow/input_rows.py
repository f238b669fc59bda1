"""The rows of all sheets and tables, and which of them are one sample."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from unicodedata import normalize

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.formats.identity import Identity, told_apart
from seal_py.workflow.config import Config
from seal_py.workflow.fastq_lists import DemuxFolders, listed_rows
from seal_py.workflow.flowcells import read_flowcell
from seal_py.workflow.plan import Flowcell, Lane, file_name
from seal_py.workflow.records import Records
from seal_py.workflow.sample_fields import refuse_hidden_characters
from seal_py.workflow.samples_table import read_samples_table

# Bytes. Leaves room for the longest suffix in a file name of 255.
MAX_NAME_BYTES = 200


@dataclass(frozen=True)
class InputRow:
    """A row of a sheet or table."""

    where: str
    identity: Identity
    lane: Lane
    settings: Config = field(default_factory=dict)


def sheet_rows(entry: Config, records: Records, flowcells: dict[str, Flowcell]) -> list[InputRow]:
    """The rows of the sheet of one of the config's `runs`, which is added to `flowcells`."""
    flowcell, lanes = read_flowcell(entry, records, taken=flowcells)
    for other in flowcells.values():
        if other.run == flowcell.run and set(other.lanes) & set(flowcell.lanes):
            raise InputError(f"The run {flowcell.folder} is given twice. Remove one.")
    flowcells[flowcell.output] = flowcell
    return [InputRow(flowcell.sample_sheet, identity, lane) for identity, lane in lanes]


def table_rows(config: Config, start: Path, records: Records) -> Iterator[InputRow]:
    seen: dict[object, str] = {}
    folders, own_alignments = DemuxFolders(), (records.output / "bam").resolve()
    for url in config.get("samples", []):
        table = read_samples_table(url, start)
        for row in listed_rows(url, table, folders) if table.is_fastq_list else table.rows:
            identity = Identity(row.sample, row.project or "", row.library or "")
            lane = Lane(row.files, "", read_group=row.read_group, table=url)
            if all(map(storage.is_local, row.files)):
                lane = _with_origin(lane, folders, records)
            is_cleaned = bool(lane.holder(records))
            for file in row.files:
                # A cleaned sample's own alignments are in superseded/ while they are made anew.
                if is_cleaned or Path(file).resolve().parent == own_alignments:
                    known_as: object = Path(file).resolve()
                else:
                    check_is_file(file, row.where)
                    known_as = storage.identity(file)
                if first := seen.get(known_as):
                    raise InputError(f"{row.where}: {file} is already given in {first}.")
                seen[known_as] = row.where
            yield InputRow(row.where, identity, lane, row.settings)


def by_stem(rows: Sequence[InputRow]) -> dict[str, list[InputRow]]:
    """Rows of one name are one sample, unless they are of different projects or individuals."""
    _refuse_unclear_projects(rows)
    rows = _individuals_apart(rows)
    groups: defaultdict[str, list[InputRow]] = defaultdict(list)
    owners: dict[str, Identity] = {}
    folders: dict[str, str] = {}
    for row, identity in zip(rows, told_apart(s.identity for s in rows), strict=True):
        for kind in ("sample", "project", "library"):
            refuse_hidden_characters(getattr(identity, kind), f"{row.where}: the {kind}")
        if max(len(name.encode()) for name in (identity.name, identity.project)) > MAX_NAME_BYTES:
            raise InputError(
                f"{row.where}: a sample's or project's name may take at most "
                f"{MAX_NAME_BYTES} bytes. Shorten it."
            )
        stem = file_name(identity.name)
        owner = owners.setdefault(stem.casefold(), identity)
        if (owner.project, owner.sample) != (identity.project, identity.sample):
            raise _name_clash(row.where, "sample", owner.sample, identity.sample)
        project = folders.setdefault(file_name(identity.project).casefold(), identity.project)
        if project != identity.project:
            raise _name_clash(row.where, "project", project, identity.project)
        groups[stem].append(replace(row, identity=identity))
    return groups


def check_is_file(url: str, where: str) -> None:
    if not storage.exists(url):
        refuse_hidden_characters(storage.base_name(url), f"{where}: no file has the name given")
        raise InputError(f"{where}: {url} does not exist. Check its name and folder.")
    if storage.is_local(url) and not Path(url).is_file():
        raise InputError(f"{where}: {url} is a folder or a pipe. The workflow needs a file.")


def _with_origin(lane: Lane, folders: DemuxFolders, records: Records) -> Lane:
    """Notes whether a table's files are those that a run into this folder demultiplexed."""
    root, archived, copies = records.output.resolve(), [], []
    demultiplexed = [job.removeprefix("demux/") for job in records.jobs("demux")]
    origins = [folders.origin_of(file) for file in lane.files]
    for path, origin in zip((Path(file).resolve() for file in lane.files), origins, strict=True):
        for folder in demultiplexed:
            files = records.of_fastq(folder)
            name = str(path.relative_to(root)) if path.is_relative_to(root) else ""
            if name in files and (files[name].is_at(path) or records.holder_of(name)):
                archived.append(name)
            elif origin and (made := files.get(name := f"{folder}/{origin.path}")):
                copies += [name] * (made.crc32 == origin.crc32 and made.is_at(path))
    archived, copies = (n if len(n) == len(lane.files) else [] for n in (archived, copies))
    run = origins[0].run if origins[0] else ""
    return replace(lane, archived=archived, copy_of=copies, run=run)


def _refuse_unclear_projects(rows: Sequence[InputRow]) -> None:
    """A row without a project may be a customer's sample, or the lab's own of the same name."""
    pairs = [(row.identity.sample, row.identity.project) for row in rows]
    projects = _distinct(rows, "project", pairs)
    for row, (sample, project) in zip(rows, pairs, strict=True):
        if projects[sample] and not project:
            raise InputError(
                f"{row.where}: {sample} has no project here, but is in "
                f"{' and '.join(sorted(projects[sample]))} in another row. If they are one "
                "sample, fill in its project. If not, rename it or give it a project of its own."
            )


def _individuals_apart(rows: Sequence[InputRow]) -> list[InputRow]:
    """Two patients of one project may each have a sample called `normal`."""
    owners = [
        (
            "/".join(filter(None, [s.identity.project, s.identity.sample])),
            s.settings.get("individual", ""),
        )
        for s in rows
    ]
    individuals = _distinct(rows, "individual", owners)
    apart = []
    for row, (sample, individual) in zip(rows, owners, strict=True):
        if len(individuals[sample]) > 1:
            if not individual:
                raise InputError(f"{row.where}: several individuals have {sample}. Name one.")
            name = f"{individual}.{row.identity.sample}"
            row = replace(row, identity=replace(row.identity, sample=name))
        apart.append(row)
    return apart


def _distinct(
    rows: Sequence[InputRow], kind: str, pairs: list[tuple[str, str]]
) -> dict[str, set[str]]:
    """The projects or individuals of each sample. Two that are spelt nearly alike are refused."""
    found: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for row, (sample, name) in zip(rows, pairs, strict=True):
        spellings = found[sample]
        if name and (other := spellings.setdefault(_letters(name), name)) != name:
            raise InputError(
                f"{row.where}: {sample} has the {kind}s {other!r} and {name!r}. Spell them "
                f"alike if they are one {kind}, or else rename one."
            )
    return {sample: set(spellings.values()) for sample, spellings in found.items()}


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, normalize("NFKC", name).casefold()))


def _name_clash(where: str, kind: str, first: str, second: str) -> InputError:
    return InputError(
        f"{where}: the {kind}s {first!r} and {second!r} would share a file name. Spell them "
        f"alike if they are one {kind}, or else rename one."
    )
