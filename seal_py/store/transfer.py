"""Copying files and folders into and out of the store."""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from seal_py.core import storage
from seal_py.core.errors import InputError, SealError
from seal_py.store.filesystem import SealFileSystem
from seal_py.store.writing import BLOCK_BYTES, COPIES

# Bytes moved at a time.
STEP_BYTES = 8 << 20


def put(
    store: SealFileSystem,
    source: str,
    target: str,
    *,
    copies: int = COPIES,
    block_size: int = BLOCK_BYTES,
    overwrite: bool = False,
) -> list[str]:
    """Copy a file, a folder or `-` from anywhere into the store. Returns the files' new names.

    As with `cp`, a target that is a folder, or ends in a slash, gets the source inside it.
    """
    source = storage.absolute(source)
    if source != "-" and not storage.exists(source):
        raise InputError(f"{source} does not exist. Check its name and folder.")
    if source != "-" and (target.endswith("/") or store.isdir(target)):
        target = f"{target}/{storage.base_name(source)}"
    files = {f"{source}{name}": store.url(f"{target}{name}") for name in _names_in(source)}
    if not files:
        raise InputError(f"{source} holds no files.")
    for url in () if overwrite else filter(store.exists, files.values()):
        raise SealError(f"{url} is in the store already. Give --force to replace it.")
    mode = "wb" if overwrite else "xb"
    for origin, url in files.items():
        # A run folder has a file of each name for every cycle, and one task reads across them.
        kin = PurePosixPath(url).name
        with (
            storage.open_read(origin) as reader,
            store.open(url, mode, block_size=block_size, copies=copies, kin=kin) as writer,
        ):
            shutil.copyfileobj(reader, writer, STEP_BYTES)
    return list(files.values())


def get(store: SealFileSystem, source: str, target: str) -> None:
    """Copy a file or a folder to a local path or a pipe. Each file appears whole or not at all."""
    if not storage.is_local(target):
        raise InputError(f"Can't copy to {target}. Name a local file or folder, or - for a pipe.")
    entries = store.entries(source, recursive=True)
    source = store.info(source)["name"]
    if target.endswith("/") or Path(target).is_dir():
        target = f"{target}/{PurePosixPath(source).name}"
    for entry in entries:
        name = entry.path.removeprefix(source).lstrip("/")
        if name and storage.is_stream(target):
            raise InputError(f"seal://{source} is a folder. Name a folder to copy it into.")
        _get_file(store, entry.path, str(Path(target, name)))


def _get_file(store: SealFileSystem, source: str, target: str) -> None:
    with storage.naming(target), store.open(source) as reader:
        pieces = iter(partial(reader.read, STEP_BYTES), b"")
        if storage.is_stream(target):
            with storage.open_write(target) as writer:
                writer.writelines(pieces)
        else:
            storage.write_atomically(os.path.realpath(target), pieces, durably=True)


def _names_in(source: str) -> Iterator[str]:
    """The names of the files below a folder, each from its slash on. A file gives only ""."""
    if not storage.is_local(source):
        filesystem, path = storage.remote(source)
        yield from (name.removeprefix(path.rstrip("/")) for name in filesystem.find(path))
    elif source != "-" and Path(source).is_dir():
        for child in storage.list_names(source):
            yield from (f"/{child}{name}" for name in _names_in(f"{source}/{child}"))
    else:
        yield ""
