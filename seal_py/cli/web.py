"""`seal web`."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

from seal_py.cli.options import job_options
from seal_py.core.options import JobOptions, parse_size
from seal_py.web.options import TOKEN_VARIABLE, Limits, WebOptions

F = TypeVar("F", bound=Callable[..., None])


def _size_option(flag: str, name: str, default: int, text: str) -> Callable[[F], F]:
    shown = f"{default >> 30}G" if default >> 30 else f"{default >> 20}M"
    return click.option(flag, name, type=parse_size, default=shown, metavar="SIZE", help=text)


@click.command("web", context_settings={"show_default": True})
@click.option("--dir", "folder", default=WebOptions.folder, metavar="DIR", help="Keeps the jobs.")
@click.option("--data", multiple=True, metavar="DIR", help="Offer its files as inputs. Repeats.")
@click.option("-r", "--reference", metavar="FASTA", help="The reference of CRAM inputs.")
@click.option("--runs", default=WebOptions.runs, metavar="DIR", help="List its pipeline runs.")
@click.option("--host", default=WebOptions.host, metavar="ADDRESS", help="Where to listen.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=WebOptions.port, help="0 takes a free one."
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="NAME",
    help="Another name that browsers may call this server by. Repeats.",
)
@click.option("--socket", metavar="PATH", help="Listen on this Unix socket, and on no port.")
@click.option(
    "--base-url",
    default=WebOptions.base_url,
    metavar="PATH",
    help="The path under which a proxy shows the page.",
)
@click.option(
    "--time-limit",
    "seconds",
    type=float,
    default=Limits.seconds,
    metavar="SECONDS",
    help="For a job.",
)
@click.option(
    "--test-time-limit",
    "test_seconds",
    type=float,
    default=Limits.test_seconds,
    metavar="SECONDS",
    help="For a test.",
)
@_size_option("--memory-limit", "memory_limit", Limits.memory, "For all of a job's processes.")
@_size_option("--output-limit", "output", Limits.output, "For all that a job writes.")
@_size_option("--upload-limit", "upload", Limits.upload, "For an uploaded file.")
@job_options
def command(
    seconds: float,
    test_seconds: float,
    memory_limit: int,
    output: int,
    upload: int,
    options: JobOptions,
    **flags: Any,
) -> None:
    """Write, test and watch jobs in a browser, and follow pipeline runs.

    It prints the address to open. Whoever has that address can run code as you. To choose the
    token in it yourself, set SEAL_WEB_TOKEN.

    \b
    Example:
      seal web --data fastq --runs results
    """
    from seal_py.web.server import serve

    limits = Limits(seconds, test_seconds, memory_limit, output, upload)
    web = WebOptions(limits=limits, token=os.environ.pop(TOKEN_VARIABLE, None), **flags)
    serve(web, options, lambda url: click.echo(f"Open {url}"))
