"""The report's tables, for spreadsheets and scripts."""

from collections.abc import Iterator

from seal_py.core.secrets import masked
from seal_py.formats.tables import table_bytes
from seal_py.report.run import RunFigures

# The columns that the first release had before `reason`. Scripts may count on their places.
FIRST_MEASURES = 8
LAST_WORDS = ["assay", "ploidy", "reason_codes"]
FILE_COLUMNS = ["alignments", "variants", "joint_variants", "fastq"]
# With more samples there would be millions of pairs, so only the notable ones are listed.
MOST_SAMPLES_IN_ALL_PAIRS = 2000


def samples_table(run: RunFigures) -> bytes:
    def row(start: list[object], values: list[object], *middle: object) -> list[object]:
        return [*start, *values[:FIRST_MEASURES], *middle, *values[FIRST_MEASURES:]]

    words = "reason", "sex", "stated_sex", "individual"
    rows = [
        row(["sample", "project", "verdict"], [*run.measures], *words) + LAST_WORDS + FILE_COLUMNS
    ]
    for each in run.judged:
        sample, reason = each.figures, masked(" ".join(each.reasons()))
        values: list[object] = [value and round(value, 3) for value in each.values.values()]
        start: list[object] = [sample.name, sample.project, each.verdict]
        codes = " ".join(dict.fromkeys(finding.code for finding in each.findings))
        last = [sample.figure("assay", "kind"), sample.figure("ploidy", "note"), codes]
        last += (";".join(sample.files.get(column, ())) for column in FILE_COLUMNS)
        rows.append(row(start, values, reason, each.sex, sample.sex, sample.individual) + last)
    return table_bytes(rows)


def pairs_table(run: RunFigures) -> bytes:
    comparison = run.comparison
    is_small = len(comparison.samples) <= MOST_SAMPLES_IN_ALL_PAIRS

    def rows() -> Iterator[tuple[object, ...]]:
        yield "sample_a", "sample_b", "relation", "relatedness", "sites", "expected"
        for pair in comparison.every_pair() if is_small else comparison.notable_pairs(run.judged):
            yield pair.a.label, pair.b.label, *pair[2:5], pair.expected

    return table_bytes(rows())


def lanes_table(run: RunFigures) -> bytes:
    keys = "a", "b", "relation", "relatedness", "sites"
    rows = (
        [sample.label, *(pair[key] for key in keys)]
        for sample in run.judged
        for pair in sample.figures.figure("qc", "identity", "lanes") or []
    )
    return table_bytes([["sample", "read_group_a", "read_group_b", *keys[2:]], *rows])
