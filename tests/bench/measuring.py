"""Running a suite at a tiny scale."""

import json

from tests.support import seal

TINY = ("--scale", 0.003, "--repeats", 1, "-t", 2, "-q")


def measure(folder, suite, *flags, **options):
    """The suite's record, with its figures' values by name."""
    printed = seal("bench", suite, *TINY, "-o", folder, *flags, **options).stdout
    suites = json.loads((folder / "bench.json").read_text())["suites"]
    record, page = suites[suite], (folder / "report.html").read_text()
    assert page.count("<figure>") == sum(len(each["plots"]) for each in suites.values())
    assert "src=" not in page
    assert all(figure["name"] in printed for figure in record["figures"])
    assert all(figure["basis"] for figure in record["figures"] if figure["unit"] == "×")
    assert not list(folder.glob("work-*"))
    return record, {figure["name"]: figure["value"] for figure in record["figures"]}


def cpu_seconds(record):
    """Of each command that the suite timed, by its label."""
    return {run["label"]: run["cpu_seconds"] for run in record["runs"]}
