"""What `seal run --estimate` prints."""

from collections.abc import Mapping

import click

from seal_py.core.errors import SealError
from seal_py.workflow.estimate.run import Estimate

_BYTES = {"kB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12}
_BASES = {"kb": 1e3, "Mb": 1e6, "Gb": 1e9, "Tb": 1e12}
_SECONDS = {"s": 1, "min": 60, "h": 3600}


def show_estimate(estimate: Estimate) -> None:
    """A disk that is too small is an error, so that a script can stop there."""
    lines = {
        "To do": f"{estimate.jobs_to_do:,} of {estimate.jobs:,} jobs, "
        f"on {_rounded(estimate.bases, _BASES)} of reads",
        "CPU time": _rounded(estimate.cpu_seconds, _SECONDS),
        "Memory": _size(estimate.memory_bytes),
        "Scratch": _size(estimate.scratch_bytes),
        "Final disk": f"{_size(estimate.disk_bytes)} more in {estimate.output}",
    }
    if estimate.index_bytes:
        lines["Index"] = _size(estimate.index_bytes)
    for title, text in lines.items():
        click.echo(f"{title + ':':11} {text}")
    for note in estimate.notes:
        click.echo(f"Note: {note}", err=True)
    shortages = [
        f"The run needs about {_size(each.needed_bytes)} on the disk of {each.folder}, and "
        f"{_size(each.free_bytes)} is free."
        for each in estimate.shortages
    ]
    if shortages:
        advice = "Free some space, or choose another disk with -o or --work-dir."
        raise SealError(" ".join([*shortages, advice]))


def _size(size: int) -> str:
    return _rounded(size, _BYTES)


def _rounded(amount: float, units: Mapping[str, float]) -> str:
    """To two figures, in the largest unit that it fills."""
    unit = max((name for name in units if units[name] <= amount), key=units.__getitem__, default="")
    unit = unit or next(iter(units))
    return f"{float(f'{amount / units[unit]:.2g}'):,g} {unit}"
