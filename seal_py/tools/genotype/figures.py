"""The cohort's counts, as the job's record has them."""

from typing import Any

import numpy as np

from seal_py.core.task import Tallies
from seal_py.tools.genotype.cohort import Cohort

# The columns of native/genotyper.h.
_SITES = ("sites", "passing", "snps", "indels")
_SAMPLES = (
    *("called", "missing", "heterozygous", "homozygous", "haploid"),
    *("singletons", "transitions", "transversions"),
)
_TRIOS = ("sites", "mendelian_errors", "de_novo_high", "de_novo_low")


def cohort_figures(cohort: Cohort, tallies: Tallies) -> dict[str, Any]:
    names = cohort.samples

    def rows(table: str, count: int, columns: tuple[str, ...]) -> list[dict[str, int]]:
        counts = tallies.get(table, np.zeros(count * len(columns), int)).reshape(-1, len(columns))
        return [dict(zip(columns, row, strict=True)) for row in counts.tolist()]

    trios = zip(cohort.trios.tolist(), rows("trios", len(cohort.trios), _TRIOS), strict=True)
    return {
        **rows("sites", 1, _SITES)[0],
        "samples": dict(zip(names, rows("samples", len(names), _SAMPLES), strict=True)),
        "spectrum": {
            str(n): int(each) for n, each in enumerate(tallies.get("spectrum", ())) if each
        },
        "trios": [
            {"child": names[child], "father": names[father], "mother": names[mother], **counts}
            for (child, father, mother, _), counts in trios
            if min(father, mother) >= 0
        ],
    }
