"""Telling a run folder from a folder of qseq or FASTQ files."""

from pathlib import Path

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.tools.demux.read_files import FASTQ_NAME, find_read_files
from seal_py.tools.demux.run_folder import RunFolder
from seal_py.tools.demux.sheet import Sheet
from seal_py.tools.demux.source import ClusterInput


def open_input(folder: str, sheet: Sheet) -> ClusterInput:
    folder = folder.rstrip("/")
    if storage.is_local(folder) and Path(folder).is_file():
        return _open_set(Path(folder), sheet)
    names = storage.list_names(folder)
    is_run_folder = "RunInfo.xml" in names and "Data" in names
    if not is_run_folder and (files := find_read_files(folder, names, sheet)):
        return files
    if "RunInfo.xml" in names:
        return RunFolder(folder)
    if not storage.exists(folder):
        raise InputError(f"{folder} does not exist. Check its name and folder.")
    raise InputError(
        f"{folder} has no RunInfo.xml, and no files named like s_1_1_qseq.txt or "
        "x_R1_001.fastq.gz. Give the top of a run folder, or a folder of such files."
    )


def _open_set(file: Path, sheet: Sheet) -> ClusterInput:
    """A FASTQ file with those of its other reads, apart from the rest of its folder."""

    def set_of(name: str) -> object:
        match = FASTQ_NAME.fullmatch(name)
        return match.group("stem", "part") if match else name

    folder = str(file.parent)
    names = [name for name in storage.list_names(folder) if set_of(name) == set_of(file.name)]
    if files := find_read_files(folder, names, sheet):
        return files
    raise InputError(f"{file} is not named like FASTQ. For a run folder, give its top folder.")
