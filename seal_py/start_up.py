"""Spares a process of Seal's own the work that it would do for nothing as it starts and ends."""

import atexit
import gc

# New objects between collections. At Python's 700, a fifth of the imports' time goes to those.
YOUNG_OBJECTS = 20_000


def trim_start_up() -> None:
    """Tune the garbage collector. That holds for the whole process, so the API doesn't call it."""
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # The last collections take 0.5 s once Snakemake is loaded.
