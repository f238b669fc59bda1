"""The flags that every job takes."""

import shlex
import sys
from collections.abc import Callable, Mapping
from functools import reduce, wraps
from typing import Any

import click

from seal_py.cli.progress import terminal_progress
from seal_py.core.allocator import reuse_freed_memory
from seal_py.core.options import JobOptions, on_its_cluster, parse_size
from seal_py.core.secrets import masked

Command = Callable[..., None]


def together(*flags: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """One decorator for several of Click's options."""
    return lambda command: reduce(lambda inner, flag: flag(inner), reversed(flags), command)


_with_flags = together(
    click.option(
        "-t", "--threads", type=int, metavar="N", help="Cores to use. [default: all granted]"
    ),
    click.option(
        "--memory",
        metavar="SIZE",
        help="Cap on the job's own memory, such as 2G; the shared index is apart.",
    ),
    click.option(
        "--work-dir",
        metavar="PATH",
        help="Where spills and finished tasks go. [default: beside the output]",
    ),
    click.option(
        "--cluster",
        metavar="WHERE",
        help="A connection file, a Dask scheduler's address, local:N or slurm:N. "
        "[default: SEAL_CLUSTER, else threads]",
    ),
    click.option("--compression-level", type=int, metavar="N", help="From 0 (uncompressed) to 9."),
    click.option("-q", "--quiet", is_flag=True, help="Show no progress."),
)


def job_options(command: Command) -> Command:
    """Add the common flags to a command, which gets them as `options: JobOptions`."""

    @wraps(command)
    def with_options(*, quiet: bool, memory: str | None, **arguments: Any) -> None:
        names = ("threads", "work_dir", "cluster", "compression_level")
        flags = given({name: arguments.pop(name) for name in names})
        size = None if memory is None else parse_size(memory)
        options = JobOptions(memory=size, progress=terminal_progress(quiet), **flags)
        reuse_freed_memory(options.task_memory(options.threads))
        on_its_cluster(command)(options=options, **arguments)

    return _with_flags(with_options)


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Those that the user gave, so that the others keep the options' own defaults."""
    return {name: value for name, value in flags.items() if value is not None}


def command_line() -> str:
    """As a header's @PG line records it."""
    return shlex.join(["seal", *map(masked, sys.argv[1:])])
