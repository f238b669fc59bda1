"""`seal store`."""

import time
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from seal_py.cli.tables import print_table, readable_size
from seal_py.core import storage
from seal_py.core.errors import SealError, UsageError
from seal_py.core.options import parse_size
from seal_py.core.remote import using_cluster

if TYPE_CHECKING:
    from seal_py.store.filesystem import SealFileSystem
    from seal_py.store.upkeep import Status

# Files named in a report; the rest are counted.
MOST_NAMED = 100

_cluster_flag = click.option(
    "--cluster", metavar="FILE", help="The cluster's connection file. [default: SEAL_CLUSTER]"
)


def _with_store(function: Callable[..., None]) -> Callable[..., None]:
    @wraps(function)
    def with_store(cluster: str | None, **arguments: Any) -> None:
        from seal_py.store.link import quiet_dask

        with quiet_dask(), using_cluster(cluster):
            function(storage.remote(storage.STORE_SCHEME)[0], **arguments)

    return _cluster_flag(with_store)


@click.group("store")
@_cluster_flag
def command(cluster: str | None) -> None:
    """Use a cluster's replicated block store. Any command reads and writes it as seal://PATH.

    \b
    Example:
      export SEAL_CLUSTER=~/cluster/cluster.json
      seal store put R1.fastq.gz R2.fastq.gz seal://reads/
      seal store ls seal://reads
    """
    click.get_current_context().with_resource(using_cluster(cluster))


@command.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.argument("target")
@click.option(
    "--copies",
    "--replication",
    type=click.IntRange(1, 32),
    default=3,
    show_default=True,
    help="Copies of each block.",
)
@click.option(
    "--block-size", default="64M", show_default=True, metavar="SIZE", help="From 64K to 256M."
)
@click.option("-f", "--force", is_flag=True, help="Replace files; the old ones go to the trash.")
@_with_store
def put(
    store: "SealFileSystem",
    sources: tuple[str, ...],
    target: str,
    copies: int,
    block_size: str,
    force: bool,
) -> None:
    """Copy files or folders into the store. A SOURCE may be a URL, or - for standard input.

    \b
    Example:
      seal store put /runs/240101_A01 seal://runs/
    """
    from seal_py.store import transfer

    size = parse_size(block_size)
    if not 64 << 10 <= size <= 256 << 20:
        raise UsageError(f"--block-size must be from 64K to 256M, not {block_size}.")
    target += "/" * (len(sources) > 1)
    for source in sources:
        transfer.put(store, source, target, copies=copies, block_size=size, overwrite=force)
    disks = sum(member.lasting for member in store.link.view().members.values())
    if disks < copies:
        click.echo(
            f"Note: only {disks} of the {copies} copies could be made, one on each worker. "
            "The rest follow as workers join.",
            err=True,
        )


@command.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.argument("target")
@_with_store
def get(store: "SealFileSystem", sources: tuple[str, ...], target: str) -> None:
    """Copy files or folders out of the store. TARGET may be - for standard output.

    \b
    Example:
      seal store get seal://bam/a.bam seal://bam/a.bam.bai /archive/
    """
    from seal_py.store import transfer

    target += "/" * (len(sources) > 1 and not storage.is_stream(target))
    for source in sources:
        transfer.get(store, source, target)


@command.command()
@click.argument("path", default="")
@click.option("-r", "-R", "--recursive", is_flag=True, help="List every file below PATH.")
@click.option("--trash", is_flag=True, help="List what can be restored, and when it was removed.")
@_with_store
def ls(store: "SealFileSystem", path: str, recursive: bool, trash: bool) -> None:
    """List files, with their sizes in bytes and the copies that they have and should have.

    \b
    Example:
      seal store ls -r seal://reads
    """
    rows = [
        [
            entry.size,
            f"{entry.copies}/{entry.wanted_copies}" if entry.wanted_copies else "",
            time.strftime("%Y-%m-%dT%H:%M", time.localtime(entry.time)) if entry.version else "",
            store.url(entry.path) + ("" if entry.version else "/"),
        ]
        for entry in (store.trash(path) if trash else store.entries(path, recursive))
    ]
    print_table(["bytes", "copies", "removed" if trash else "written", "name"], rows)


@command.command()
@click.argument("source")
@click.argument("target")
@_with_store
def mv(store: "SealFileSystem", source: str, target: str) -> None:
    """Rename a file or a folder, at once. Nothing is overwritten.

    \b
    Example:
      seal store mv seal://new/a.bam seal://done/
    """
    into = target.endswith("/") or store.isdir(target)
    store.mv(source, f"{target}/{source.rstrip('/').rpartition('/')[2]}" if into else target)


@command.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("-r", "-R", "--recursive", is_flag=True, help="Remove folders too.")
@click.option("--forever", is_flag=True, help="Skip the trash, and free the space now.")
@_with_store
def rm(store: "SealFileSystem", paths: tuple[str, ...], recursive: bool, forever: bool) -> None:
    """Move files to the trash, which keeps them for a week.

    \b
    Example:
      seal store rm -r seal://reads
      seal store rm -r seal://.trash      # empty the trash
    """
    store.rm(list(paths), recursive=recursive, forever=forever)


@command.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@_with_store
def restore(store: "SealFileSystem", paths: tuple[str, ...]) -> None:
    """Bring a file or a folder back from the trash, as it was when last removed.

    \b
    Example:
      seal store restore seal://reads/R1.fastq.gz
    """
    for path in paths:
        store.restore(path)


@command.command()
@_with_store
def status(store: "SealFileSystem") -> None:
    """Show each worker's share of the store, and the files that lack copies.

    \b
    Example:
      seal store status --cluster cluster.json
    """
    state = store.status()
    rows = [
        [
            *(disk.member.id, disk.member.host, disk.member.rack, disk.blocks),
            *map(readable_size, (disk.used_bytes, disk.member.free_bytes)),
            *("draining" if disk.draining else "up", disk.member.folder),
        ]
        for disk in sorted(state.disks, key=lambda disk: (disk.member.host, disk.member.folder))
    ]
    print_table(["worker", "host", "rack", "blocks", "used", "free", "state", "folder"], rows)
    for missing in state.missing_disks:
        click.echo(f"Down: {missing}")
    _report(store, state)


@command.command()
@_with_store
def check(store: "SealFileSystem") -> None:
    """Read every copy of every block now, and replace bad ones. Fails if a file is lost.

    \b
    Example:
      seal store check --cluster cluster.json
    """
    click.echo(f"Bad copies found: {store.check()}")
    state = store.status()
    _report(store, state)
    if state.lost_files:
        raise SealError(
            f"{store.url(state.lost_files[0])} and every other file marked Lost can't be read. "
            "Start the workers that are down, or put those files again."
        )


@command.command()
@_with_store
def balance(store: "SealFileSystem") -> None:
    """Move blocks until the workers' disks are equally full.

    \b
    Example:
      seal store balance --cluster cluster.json
    """
    click.echo(f"Blocks moved: {store.balance()}")


@command.command()
@click.argument("worker")
@_with_store
def drain(store: "SealFileSystem", worker: str) -> None:
    """Move every block off a WORKER, so that it can be retired. One that is down is given up on.

    WORKER is its id, its data folder, or a host for all the workers there.

    \b
    Example:
      seal store drain 19c40febe7a3
    """
    store.drain(worker)
    state = store.status()
    _report(store, state)
    if state.lost_files:
        raise SealError(
            f"Keep the data folder of {worker}: it may have what is left of the files marked Lost. "
            "Start the workers that are down, or remove those files, and drain it again."
        )
    click.echo(f"The store no longer needs {worker}.")


def _report(store: "SealFileSystem", state: "Status") -> None:
    click.echo(
        f"Files: {state.files} ({readable_size(state.size)}), "
        f"short of copies: {len(state.short_files)}, lost: {len(state.lost_files)}"
    )
    for word, paths in (("Short", state.short_files), ("Lost", state.lost_files)):
        for path in paths[:MOST_NAMED]:
            click.echo(f"{word}: {store.url(path)}")
