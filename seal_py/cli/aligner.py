"""The aligner's own flags."""

from dataclasses import fields
from functools import wraps
from typing import Any

import click

from seal_py.cli.options import Command, together

_with_flags = together(
    click.option(
        "--soft-clip-supplementary",
        is_flag=True,
        help="Keep all bases in supplementary records, as bwa mem -Y does.",
    ),
    click.option(
        "--split-as-secondary",
        is_flag=True,
        help="Flag a split read's shorter parts as secondary, as bwa mem -M does.",
    ),
)


def aligner_options(command: Command) -> Command:
    """Add the aligner's flags to a command, which gets them as `aligner: AlignerOptions`."""

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        from seal_py.tools.seqal import AlignerOptions

        flags = {field.name: arguments.pop(field.name) for field in fields(AlignerOptions)}
        command(aligner=AlignerOptions(**flags), **arguments)

    return _with_flags(with_options)
