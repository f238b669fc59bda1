"""`seal reference`: one folder with a genome, its sites, and all that Seal derives from them."""

import shutil
from contextlib import suppress
from pathlib import Path

from seal_py.core import storage
from seal_py.core.cache import BESIDE_SOURCES, keeping_beside
from seal_py.core.errors import UsageError
from seal_py.core.locks import locked
from seal_py.core.options import JobOptions, on_its_cluster
from seal_py.core.storage import Location, Locations, absolute, absolutes
from seal_py.formats.alignments.cram_reference import prepare_for_cram
from seal_py.formats.alt_contigs import read_alt_file
from seal_py.formats.fasta import read_fasta
from seal_py.genome.composition import read_composition
from seal_py.genome.contigs import lengths_in
from seal_py.genome.known_ids import compile_ids
from seal_py.genome.reference import Reference, compile_reference
from seal_py.genome.reference_folder import RECORD, ReferenceFiles, fasta_of
from seal_py.pipeline.seqal import alignment_header
from seal_py.tools.qc.options import QcOptions
from seal_py.tools.qc.sites import choose_sites
from seal_py.tools.seqal import Index, build_index

LINE_BASES = 60
# Bases that are written at a time, in whole lines.
CHUNK_BASES = LINE_BASES << 16
_BESIDE_FASTA = ("", ".alt", ".fai", ".seal", ".seal.seal-work")
_LOCK = ".lock"


@on_its_cluster
def build_reference(
    fasta: Location,
    output: Location,
    *,
    known_sites: Locations = (),
    dbsnp: Location | None = None,
    fingerprint_sites: Location | None = None,
    options: JobOptions | None = None,
) -> ReferenceFiles:
    """Make the folder `output`, which every user can read and give as a `reference`."""
    if not storage.is_local(target := absolute(output)) or target == "-":
        raise UsageError("Name a folder to write with -o. It must be on a file system, not a URL.")
    folder, source, known = Path(target), fasta_of(fasta), absolutes(known_sites)
    ids, snps = (absolute(url) if url else "" for url in (dbsnp, fingerprint_sites))
    plain = _plain_name(source)
    own = [*(plain + suffix for suffix in _BESIDE_FASTA), BESIDE_SOURCES, RECORD]
    copies = _names_of_copies([*known, *filter(None, [ids, snps])], own)
    names = ReferenceFiles(plain, [copies[url] for url in known], copies.get(ids), copies.get(snps))
    _check_folder(folder, [source, *copies])
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder / _LOCK):
        _check_folder(folder, [])  # Another may have finished meanwhile.
        try:
            (folder / BESIDE_SOURCES).mkdir(exist_ok=True)
            _copy_genome(source, folder / plain)
            for url, name in copies.items():
                with storage.open_read(url) as original, (folder / name).open("wb") as copy:
                    shutil.copyfileobj(original, copy)
            _open_to_all(folder)  # Now, since the index takes a later chmod for a change.
            with keeping_beside(folder):
                _derive(names.within(folder), options or JobOptions())
            storage.write_atomically(str(folder / RECORD), names.record_bytes())
            _open_to_all(folder)
        except BaseException:
            for name in (*own, *copies.values()):
                with suppress(OSError):
                    storage.remove(str(folder / name))
            raise
    return names.within(folder)


def _plain_name(fasta: str) -> str:
    name = storage.base_name(fasta).removesuffix(".gz").removesuffix(".bgz")
    return name if name.endswith((".fa", ".fna", ".fasta")) else "reference.fa"


def _names_of_copies(urls: list[str], taken: list[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for url in dict.fromkeys(urls):
        name = storage.base_name(url)
        while name in (*taken, *names.values()) or name.startswith("."):
            name = f"{len(names) + 1}-{name}"
        names[url] = name
    return names


def _check_folder(folder: Path, inputs: list[str]) -> None:
    """It must be new or empty, or hold what a killed `seal reference` left."""
    present = {name for name in storage.list_names(str(folder)) if not name.startswith(_LOCK)}
    is_unfinished = BESIDE_SOURCES in present and RECORD not in present
    paths = (Path(url).resolve() for url in filter(storage.is_local, inputs))
    has_input = any(path.is_relative_to(folder.resolve()) for path in paths)
    if folder.is_file() or (present and (has_input or not is_unfinished)):
        raise UsageError(f"{folder} is not empty, and jobs may be reading it. Name a new folder.")


def _copy_genome(source: str, copy: Path) -> None:
    """Write plain text in even lines, which htslib and other programs can index."""
    with copy.open("wb") as file:
        for contig in read_fasta(source):
            file.write(f">{contig.name}\n".encode())
            for start in range(0, len(contig.bases), CHUNK_BASES):
                chunk = contig.bases[start : start + CHUNK_BASES].tobytes()
                lines = [chunk[at : at + LINE_BASES] for at in range(0, len(chunk), LINE_BASES)]
                file.write(b"\n".join([*lines, b""]))
    if not storage.is_stream(source) and (alt_file := read_alt_file(source)):
        Path(f"{copy}.alt").write_bytes(alt_file)


def _derive(files: ReferenceFiles, options: JobOptions) -> None:
    """Ask for each file as a job does. The sites come first, since they may be refused."""
    fasta = files.fasta
    # Calling without recalibration, and genotyping, use the bases without the sites.
    for mask in dict.fromkeys(compile_reference(fasta, each) for each in (files.known_sites, [])):
        for note in Reference(mask).notes:
            options.progress.note(note)
        if files.dbsnp:
            compile_ids(files.dbsnp, mask)
    header = alignment_header(Index(build_index(fasta, options)), [])
    read_composition(fasta, lengths_in(header))
    choose_sites(QcOptions(None, files.fingerprint_sites, files.known_sites), header, fasta, None)
    prepare_for_cram(fasta, header)


def _open_to_all(folder: Path) -> None:
    for path in (folder, *folder.rglob("*")):
        with suppress(OSError):  # The file system may have no permissions.
            mode = path.stat().st_mode
            if (wanted := mode | (0o555 if path.is_dir() else 0o444)) != mode:
                path.chmod(wanted)
