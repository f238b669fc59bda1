"""`seal report`."""

import click


@click.command("report")
@click.argument("folder", metavar="DIR")
def command(folder: str) -> None:
    """Write the reports, qc/, projects/ and the checksums of a folder from seal run again.

    \b
    Example:
      seal report results
    """
    from seal_py.workflow.delivery import deliver

    deliver(folder)
