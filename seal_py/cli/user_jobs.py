"""The arguments, flags and summary that `seal script` and `seal stream` share."""

from collections.abc import Mapping
from typing import Any

import click

from seal_py.cli.options import given, together
from seal_py.script.options import INPUT_FORMATS, from_properties, parse_settings


def separator(text: str) -> str:
    """A shell makes a tab hard to type, so `\\t` stands for one."""
    return text.replace("\\t", "\t")


user_job_parameters = together(
    click.argument("inputs", metavar="IN...", nargs=-1, required=True),
    click.argument("output", metavar="OUT"),
    click.option(
        "--num-reducers", type=int, metavar="N", help="Parts to write; 0 makes the job map-only."
    ),
    click.option("--total-order", is_flag=True, help="Sort the output across all of its parts."),
    click.option(
        "-D",
        "--define",
        "settings",
        multiple=True,
        metavar="NAME=VALUE",
        callback=lambda _context, _flag, texts: parse_settings(texts),
        help="A setting for your code. Repeats.",
    ),
    click.option(
        "--file",
        "--upload-file-to-cache",
        "files",
        multiple=True,
        metavar="PATH[#NAME]",
        help="A side file or folder that your code opens by its name. Repeats.",
    ),
    click.option(
        "--input-format",
        type=click.Choice(INPUT_FORMATS),
        metavar="FORMAT",
        help=f"{', '.join(INPUT_FORMATS[1:])}. [default: by the inputs' extensions]",
    ),
    click.option("-r", "--reference", metavar="FASTA", help="The reference of a CRAM input."),
)


def with_properties(flags: Mapping[str, Any], properties: Mapping[str, str]) -> dict[str, Any]:
    """The flags that were given, over what Hadoop's properties among the settings say."""
    return from_properties(flags["settings"], properties) | given(flags)


def show_counters(record: Mapping[str, Any]) -> None:
    if not click.get_current_context().params["quiet"]:
        for name, amount in record["counters"].items():
            click.echo(f"{amount:>15,}  {name}", err=True)
