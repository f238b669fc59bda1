"""The Python behind the Snakemake workflow: what to do, the checks before it, and how it went."""

from pathlib import Path

WORKFLOW = (Path(__file__).parent / "files").resolve()
"""The folder with the Snakefile."""
PLAN_VARIABLE = "SEAL_PLAN"
"""Names the file in which `seal run` hands its plan to the Snakefile."""
OTHER_SNAKEFILE = (
    "This Snakefile was copied from another version of Seal. Make a new copy with seal workflow, "
    "and move your own rules to it."
)


def __getattr__(name: str) -> None:
    """The first thing that an earlier Snakefile imports is gone, and Python's error is no help."""
    raise SystemExit(f"Error: {OTHER_SNAKEFILE}") if name == "commands" else AttributeError(name)
