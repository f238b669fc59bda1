"""Flags: those that every job takes, and those that a tool's options declare."""

import re
import shlex
import sys
from collections.abc import Callable, Mapping
from functools import reduce, wraps
from typing import Any

import click

from seal_py.cli.progress import terminal_progress
from seal_py.core.allocator import reuse_freed_memory
from seal_py.core.declarations import Option
from seal_py.core.options import JobOptions, on_its_cluster, parse_size
from seal_py.core.secrets import masked

Command = Callable[..., None]


def together(*flags: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """One decorator for several of Click's options."""
    return lambda command: reduce(lambda inner, flag: flag(inner), reversed(flags), command)


def flags_for(*declarations: Mapping[str, Option]) -> Callable[[Command], Command]:
    """Add a flag for each option. The command gets them by name, and `given` picks those in use."""
    by_name = {name: each for options in declarations for name, each in options.items()}
    return together(*map(_flag, by_name.values()))


def _flag(option: Option) -> Callable[[Command], Command]:
    text, bracket, default = option.help.partition("[default")
    words = [text, "Repeats." * option.repeats, bracket + default]
    details: dict[str, Any] = {"multiple": option.repeats, "metavar": option.metavar or "N"}
    if option.kind is bool:
        details = {"flag_value": not option.default, "is_flag": True, "default": None}
    elif option.choices and option.kind is str:
        details = {"type": click.Choice(option.choices, case_sensitive=False)}
    elif option.choices:
        details = {"type": option.kind, "metavar": "|".join(map(str, option.choices))}
    elif option.kind is int and option.repeats:
        details["callback"] = _numbers
    elif not option.is_file:
        details["type"] = option.kind
    if option.default and option.kind is not bool:
        words.append(f"[default: {option.default}]")
    text = " ".join(word.strip() for word in words if word)
    return click.option(*option.flags, option.name, help=text, **details)


def _numbers(_context: object, _parameter: object, texts: tuple[str, ...]) -> tuple[int, ...]:
    words = [word for text in texts for word in text.split(",")]
    if not all(re.fullmatch(r"\s*[0-9]{1,9}\s*", word) for word in words):
        raise click.BadParameter("give whole numbers between commas, as in 1,2")
    return tuple(sorted(set(map(int, words))))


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
    click.option(
        "--cram-version",
        type=click.Choice(["3.0", "3.1"]),
        help="3.1 is smaller, but older programs can't read it. [default: 3.0]",
    ),
    click.option("-q", "--quiet", is_flag=True, help="Show no progress."),
)


def job_options(command: Command) -> Command:
    """Add the common flags to a command, which gets them as `options: JobOptions`."""

    @wraps(command)
    def with_options(*, quiet: bool, memory: str | None, **arguments: Any) -> None:
        names = ("threads", "work_dir", "cluster", "compression_level", "cram_version")
        flags = given({name: arguments.pop(name) for name in names})
        flags["progress"] = terminal_progress(quiet)
        flags |= click.get_current_context().obj or {}  # What a workflow's job adds.
        size = None if memory is None else parse_size(memory)
        options = JobOptions(memory=size, **flags)
        reuse_freed_memory(options.task_memory(options.threads), options.threads)
        on_its_cluster(command)(options=options, **arguments)

    return _with_flags(with_options)


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Those that the user gave, so that the others keep the options' own defaults."""
    return {name: value for name, value in flags.items() if value not in (None, ())}


def command_line() -> str:
    """As a header's @PG line records it."""
    return shlex.join(["seal", *map(masked, sys.argv[1:])])
