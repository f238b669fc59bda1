"""`seal cluster`."""

import signal
from collections.abc import Callable
from typing import Any

import click

from seal_py.cli.tables import print_table, readable_size
from seal_py.cluster import launch
from seal_py.cluster.layout import LOOPBACK
from seal_py.core.options import JobOptions, parse_size
from seal_py.store.members import PATIENCE

PORT = click.IntRange(1, 65535)


def _worker_flags(command: Callable[..., None]) -> Callable[..., None]:
    flags = [
        click.option("-t", "--threads", type=int, metavar="N", help="Cores to use. [default: all]"),
        click.option("--memory", metavar="SIZE", help="Memory for tasks; the index is apart."),
        click.option("--rack", default="", metavar="NAME", help="The rack that this node is in."),
    ]
    for flag in flags:
        command = flag(command)
    return command


def _options(threads: int | None, memory: str | None) -> JobOptions:
    given: dict[str, Any] = {} if threads is None else {"threads": threads}
    return JobOptions(memory=None if memory is None else parse_size(memory), cluster=None, **given)


@click.group("cluster")
def command() -> None:
    """Start, join, inspect and stop a cluster.

    \b
    Example:
      seal cluster start ~/cluster --workers 2
      seal readsort in.bam -o out.bam --cluster ~/cluster/cluster.json
      seal cluster stop ~/cluster/cluster.json
    """


@command.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False))
@click.option(
    "--workers",
    type=click.IntRange(0),
    metavar="N",
    help="Workers on this machine. [default: as many as DIR had, else one for every 16 cores]",
)
@click.option(
    "--host",
    default=LOOPBACK,
    metavar="ADDRESS",
    help="Where to listen. Other nodes can join only if it is this one's address on their "
    "network. [default: loopback]",
)
@click.option("--port", type=PORT, metavar="N", help="[default: the one before, else any]")
@click.option("--dashboard", type=PORT, metavar="PORT", help="Serve Dask's dashboard, on loopback.")
@click.option(
    "--patience",
    type=click.FloatRange(1),
    default=PATIENCE,
    show_default=True,
    metavar="SECONDS",
    help="How long a silent worker is waited for.",
)
@_worker_flags
def start(
    folder: str, workers: int | None, threads: int | None, memory: str | None, **settings: Any
) -> None:
    """Start a scheduler and local workers in the background, and write DIR/cluster.json.

    That file holds the cluster's keys. Whoever can read it can run code as you.

    \b
    Example:
      seal cluster start /scratch/seal --host 10.0.0.1 --workers 0
    """
    click.echo(launch.start_cluster(folder, workers, _options(threads, memory), **settings))


@command.command()
@click.argument("file")
@click.option(
    "--data-dir", required=True, metavar="DIR", help="A folder of its own, on this node's disk."
)
@click.option(
    "--host", metavar="ADDRESS", help="Where to listen. [default: on the way to the scheduler]"
)
@_worker_flags
def worker(
    file: str, data_dir: str, host: str | None, threads: int | None, memory: str | None, rack: str
) -> None:
    """Run one more worker, in the foreground, until the cluster is stopped.

    \b
    Example:
      seal cluster worker cluster.json --data-dir /local/seal --rack a
    """
    from seal_py.cluster.servers import start_logging

    start_logging()
    for number in (signal.SIGINT, signal.SIGTERM):  # A worker is made to be killed at any time.
        signal.signal(number, signal.SIG_DFL)
    launch.run_worker(file, data_dir, _options(threads, memory), rack=rack, host=host)


@command.command()
@click.argument("file")
def status(file: str) -> None:
    """List a cluster's workers.

    \b
    Example:
      seal cluster status cluster.json
    """
    view = launch.cluster_view(file)
    members = sorted(view.members.values(), key=lambda each: (each.host, each.folder))
    click.echo(f"{len(members)} workers, {sum(each.threads for each in members)} threads")
    print_table(
        ["worker", "address", "pid", "rack", "threads", "free", "folder"],
        [
            [m.id, m.address, m.pid, m.rack, m.threads, readable_size(m.free_bytes), m.folder]
            for m in members
        ],
    )
    for refusal in view.refusals:
        click.echo(refusal)


@command.command()
@click.argument("file")
def stop(file: str) -> None:
    """Stop the scheduler and every worker. The store stays in their folders.

    \b
    Example:
      seal cluster stop cluster.json
    """
    launch.stop_cluster(file)
