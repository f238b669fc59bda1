"""Sex, as the job's record gives it."""

from typing import Any

from seal_py.tools.qc.collect import Counts


def infer_sex(counts: Counts) -> dict[str, Any]:
    copies = counts.copies
    return {"sex": copies.sex, "x_copies": copies.x, "y_copies": copies.y}
