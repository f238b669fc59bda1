"""The report: one HTML file that needs no network."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import jinja2

from seal_py.core.secrets import masked
from seal_py.core.storage import base_name
from seal_py.report import charts, plots
from seal_py.report.comparison import SamplePair
from seal_py.report.run import RunFigures
from seal_py.report.timing import summed_by_stage
from seal_py.report.verdicts import Judged

# The page lists this many pairs. qc/pairs.csv has them all.
MOST_PAIRS = 100


def report_page(run: RunFigures) -> str:
    return _page(
        run, run.judged, list(run.comparison.notable_pairs(run.judged)), for_the_centre=True
    )


def project_page(run: RunFigures, project: str) -> str:
    """A project's own report: its samples' verdicts, with no word of any other or of a folder."""
    own = [each for each in run.judged if each.figures.project == project]
    stems = {each.figures.stem for each in own}
    bare = replace(
        run,
        title=project,
        samples=[each.figures for each in own],
        flowcells=[],
        times=[],
        notes=[],
        cohorts=[each.within(stems) for each in run.cohorts if stems & each.samples.keys()],
        tumours=[each for each in run.tumours if each.tumour in stems],
    )
    samples = {}
    for number, (each, figures) in enumerate(zip(own, bare.samples_in_cohorts(), strict=True)):
        told = [finding for finding in each.of_identity if finding.text]
        samples[each] = replace(each, number=number, figures=figures, of_identity=told)
    pairs = [
        pair._replace(a=samples[pair.a], b=samples[pair.b])
        for pair in run.comparison.notable_pairs(own)
    ]
    return _page(bare, list(samples.values()), pairs, for_the_centre=False)


def _page(
    run: RunFigures, samples: Sequence[Judged], pairs: list[SamplePair], for_the_centre: bool
) -> str:
    worst_first = sorted(samples, key=lambda sample: sample.rank)
    attention = _grouped(
        ((each.verdict, tuple(each.reasons(for_the_centre))), each)
        for each in worst_first
        if each.findings
    )
    notes = ((note, s) for s in samples for note in s.figures.figure("notes") or [])
    return _template().render(
        run=run,
        for_the_centre=for_the_centre,
        in_order=samples,
        by_stem={sample.figures.stem: sample for sample in samples},
        samples=worst_first,
        verdicts=Counter(sample.verdict for sample in samples),
        attention=attention,
        lane_findings=run.lane_findings if for_the_centre else {},
        flowcell_notes=_flowcell_notes(run, samples),
        measures={
            key: measure
            for key, measure in run.measures.items()
            if any(sample.values[key] is not None for sample in samples)
        },
        pairs=sorted(
            pairs, key=lambda pair: (not pair.is_wrong, pair.expected, pair.relation != "same")
        )[:MOST_PAIRS],
        pair_count=len(pairs),
        times=summed_by_stage(run.times),
        settings=_grouped((_settings(sample, for_the_centre), sample) for sample in samples),
        ploidies=_grouped((n, s) for s in samples if (n := s.figures.figure("ploidy", "note"))),
        sample_notes=_grouped(notes) if for_the_centre else {},
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("seal_py.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: masked(value) if type(value) is str and "://" in value else value,
    )
    environment.filters |= {"number": _number, "percent": _percent, "bases": _bases}
    environment.globals |= {"plots": plots, "area": charts}
    return environment.get_template("report.html")


def _flowcell_notes(run: RunFigures, samples: Sequence[Judged]) -> list[str]:
    """Demux's notes, but for those on a barcode that a flagged sample's reason gives already."""
    starved = (s for s in samples if s.verdict == "no reads" or "lane_share_percent" in s.flagged)
    told = {near.i7 for s in starved for lane in s.lanes if (near := lane.near_barcode)}
    notes = (note for flowcell in run.flowcells for note in flowcell.notes)
    return [n for n in notes if not (n.startswith("Sample ") and any(i7 in n for i7 in told))]


def _settings(sample: Judged, with_folders: bool) -> tuple[tuple[str, str], ...]:
    def text(value: Any, separator: str = "\n") -> str:
        if isinstance(value, dict):
            return separator.join(f"{key}: {text(each, ', ')}" for key, each in value.items())
        if isinstance(value, list):
            return separator.join(map(text, value))
        if not isinstance(value, str):
            return json.dumps(value)
        is_file = value.startswith("/") or "://" in value
        return base_name(masked(value)) if is_file and not with_folders else masked(value)

    limits = []
    for threshold, limit in sample.thresholds.items():
        side, key = threshold.split("_", 1)
        measure, sign = sample.measures[key], "≥" if side == "min" else "≤"
        limits.append(f"{measure.title} {sign} {limit:,.15g}{measure.unit}")
    rows = ((title, text(value)) for title, value in sample.figures.settings.items())
    return *rows, ("To pass", ", ".join(limits) or "any reads")


def _grouped(pairs: Iterable[tuple[object, Judged]]) -> dict[object, list[Judged]]:
    samples: dict[object, list[Judged]] = {}
    for key, sample in pairs:
        samples.setdefault(key, []).append(sample)
    return samples


def _number(value: float | None, decimals: int = 0) -> str:
    return "–" if value is None else f"{value:,.{decimals}f}"


def _percent(part: float | None, whole: float = 1, decimals: int = 1) -> str:
    return "–" if part is None or not whole else f"{100 * part / whole:.{decimals}f}%"


def _bases(count: int) -> str:
    return f"{count / 1e9:,.2f} Gb" if count >= 1e9 else f"{count / 1e6:,.2f} Mb"
