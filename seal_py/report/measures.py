"""The columns of the report."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seal_py.report.flowcell import Barcode, LaneFigures, SampleKey
from seal_py.report.sample import SampleFigures
from seal_py.tools.qc.histogram import share

MOST_MORE_DECIMALS = 3
# A lane's samples are due at least this part of it. Where every row is wrong, they would otherwise
# share a few stray reads evenly.
LEAST_ASSIGNED = 0.1
# Mixed sites are a share of at least so many SNPs, since repeats give any isolate a few.
LEAST_SNPS = 50


class InLane(NamedTuple):
    """A sample's part of a lane."""

    title: str
    lane: LaneFigures
    key: SampleKey

    @property
    def clusters(self) -> int:
        return self.lane.samples[self.key]

    @property
    def percent_of_even_share(self) -> float:
        due = max(self.lane.samples.total(), LEAST_ASSIGNED * self.lane.clusters, 1)
        return 100 * self.clusters * len(self.lane.samples) / due

    @property
    def near_barcode(self) -> Barcode | None:
        return self.lane.near_barcodes.get(self.key)


Value = Callable[[SampleFigures, Sequence[InLane]], float | None]


@dataclass(frozen=True)
class Measure:
    title: str
    unit: str
    decimals: int
    of: Value

    def text(self, value: float | None, more_decimals: int = 0) -> str:
        return "–" if value is None else f"{value:,.{self.decimals + more_decimals}f}{self.unit}"

    def text_apart(self, value: float, *others: float) -> str:
        """The value's text, with more decimals if it would look like one of the `others`."""
        for more in range(MOST_MORE_DECIMALS + 1):
            text = self.text(value, more)
            if all(each == value or self.text(each, more) != text for each in others):
                break
        return text


def _recorded(*keys: str, scale: int = 1) -> Value:
    return lambda sample, _: None if (found := sample.figure(*keys)) is None else scale * found


def _percentage(title: str, *keys: str, decimals: int = 1) -> Measure:
    return Measure(title, "%", decimals, _recorded("qc", *keys, scale=100))


def _reads(sample: SampleFigures, lanes: Sequence[InLane]) -> int | None:
    if sample.aligned or not lanes:
        return sample.reads
    return sum(each.clusters * each.lane.yields[each.key].reads_per_cluster for each in lanes)


def _q30(sample: SampleFigures, lanes: Sequence[InLane]) -> float | None:
    if sample.aligned:
        return _recorded("qc", "q30_share", scale=100)(sample, lanes)
    yields = [each.lane.yields[each.key] for each in lanes]
    return share(100 * sum(each.bases_q30 for each in yields), sum(each.bases for each in yields))


def _lane_share(_: SampleFigures, lanes: Sequence[InLane]) -> float | None:
    return min((each.percent_of_even_share for each in lanes), default=None)


def _duplicates(sample: SampleFigures, _: Sequence[InLane]) -> float | None:
    return None if sample.duplicate_share is None else 100 * sample.duplicate_share


def _indels(sample: SampleFigures, _: Sequence[InLane]) -> int | None:
    """The sites with an indel. Seal 0.2 counted only alleles."""
    n = sample.figure("variants")
    return int(n["indels"] if "indels" in n else n["insertions"] + n["deletions"]) if n else None


def _calling_depth(sample: SampleFigures, _: Sequence[InLane]) -> float | None:
    """The median depth of the reads' bases, which suits an exome that has no `intervals` too."""
    if not sample.figure("variants"):
        return None
    depths, places = np.array(sample.figure("qc", "coverage", "histogram")).T
    bases = np.cumsum(depths * places)
    return int(depths[np.searchsorted(bases, bases[-1] / 2)])


def _mixed_sites(sample: SampleFigures, _: Sequence[InLane]) -> float | None:
    n = sample.figure("variants") or {}
    if "mixed_sites" not in n or n["heterozygous"]:
        return None
    sites = n["snps"] + n["mixed_sites"] - n["mixed_calls"]
    return float(100 * n["mixed_sites"] / max(sites, LEAST_SNPS))


def _in_cohort(part: Sequence[str], whole: Sequence[str], scale: int = 1) -> Value:
    """A ratio of two sums of a sample's counts in its cohort's VCF."""

    def of(sample: SampleFigures, _: Sequence[InLane]) -> float | None:
        if not (n := sample.figure("cohort")):
            return None
        return share(scale * sum(n[key] for key in part), sum(n[key] for key in whole))

    return of


def _per_family(amount: Callable[[int, int, int], int], *needed: str) -> Value:
    """A mean over UMI families. `amount` takes a size, its families, and its duplex ones."""

    def of(sample: SampleFigures, _: Sequence[InLane]) -> float | None:
        if not sample.figure("umi_families", *needed):
            return None
        sizes = sample.figure("umi_families", "sizes")
        return share(sum(amount(*row) for row in sizes), sum(row[1] for row in sizes))

    return of


def _consensus_yield(sample: SampleFigures, _: Sequence[InLane]) -> float | None:
    families = sample.figure("consensus", "families")
    return share(100 * families["called"], sum(families.values())) if families else None


def _molecule_depth(sample: SampleFigures, _: Sequence[InLane]) -> float | None:
    """The mean depth of consensus pairs, in which a base that both mates cover counts once."""
    depth: float | None = sample.figure("qc", "coverage", "mean")
    return depth if sample.figure("consensus") else None


def _at_depth(depth: int) -> Measure:
    def of(sample: SampleFigures, _: Sequence[InLane]) -> float | None:
        histogram = sample.figure("qc", "coverage", "histogram") or []
        deep = sum(places for each, places in histogram if each >= depth)
        return share(100 * deep, sum(places for _, places in histogram))

    return Measure(f"At {depth:,}×", "%", 1, of)


MEASURES = {
    "reads": Measure("Reads", "", 0, _reads),
    "mapped_percent": _percentage("Mapped", "mapped_share"),
    "duplicate_percent": Measure("Duplicates", "%", 1, _duplicates),
    "properly_paired_percent": _percentage("Proper pairs", "properly_paired_share"),
    "median_insert": Measure("Insert size", "", 0, _recorded("qc", "insert_size", "median")),
    "on_target_percent": _percentage("On target", "on_target_share"),
    "mean_depth": Measure("Mean depth", "×", 1, _recorded("qc", "coverage", "mean")),
    "percent_at_20x": _at_depth(20),
    "contamination_percent": _percentage("Contamination", "identity", "contamination"),
    "adapter_percent": _percentage("Adapter", "adapter_share"),
    "q30_percent": Measure("Q30", "%", 1, _q30),
    "clipped_percent": _percentage("Clipped", "clipped_share"),
    "chimeric_percent": _percentage("Chimeric", "chimeric_share", decimals=2),
    "lane_share_percent": Measure("Lane share", "%", 0, _lane_share),
    "median_depth": Measure("Median depth", "×", 0, _recorded("qc", "coverage", "median")),
    "fold_80": Measure("Fold-80", "", 2, _recorded("qc", "targets", "fold_80")),
    "uncovered_targets": Measure(
        "Uncovered targets", "", 0, _recorded("qc", "targets", "uncovered")
    ),
    "at_dropout": Measure("AT dropout", "%", 1, _recorded("qc", "gc_bias", "at_dropout")),
    "gc_dropout": Measure("GC dropout", "%", 1, _recorded("qc", "gc_bias", "gc_dropout")),
    "x_copies": Measure("Copies of X", "", 2, _recorded("qc", "identity", "x_copies")),
    "y_copies": Measure("Copies of Y", "", 2, _recorded("qc", "identity", "y_copies")),
    "fingerprint_sites": Measure(
        "SNPs with reads", "", 0, _recorded("qc", "identity", "sites_with_reads")
    ),
    "variants": Measure("Variants", "", 0, _recorded("variants", "records")),
    "snps": Measure("SNPs", "", 0, _recorded("variants", "snps")),
    "indels": Measure("Indels", "", 0, _indels),
    "ti_tv": Measure("Ti/Tv", "", 2, _recorded("variants", "ti_tv")),
    "het_hom": Measure("Het/hom", "", 2, _recorded("variants", "het_hom")),
    "mean_family_size": Measure("Family size", "", 2, _per_family(lambda size, n, _: size * n)),
    "singleton_family_percent": Measure(
        "Singletons", "%", 1, _per_family(lambda size, n, _: 100 * n * (size == 1))
    ),
    "duplex_family_percent": Measure(
        "Both strands", "%", 1, _per_family(lambda size, n, both: 100 * both, "duplex")
    ),
    "consensus_molecules": Measure(
        "Consensus molecules", "", 0, _recorded("consensus", "families", "called")
    ),
    "consensus_yield_percent": Measure("Consensus yield", "%", 1, _consensus_yield),
    "molecule_depth": Measure("Depth in molecules", "×", 1, _molecule_depth),
    "calling_depth": Measure("Calling depth", "×", 0, _calling_depth),
    "mixed_site_percent": Measure("Mixed sites", "%", 1, _mixed_sites),
    "passing_variants": Measure("Passing", "", 0, _recorded("variants", "passing")),
    "filtered_variants": Measure("Filtered", "", 0, _recorded("variants", "filtered")),
    "uncalled_target_bases": Measure(
        "Uncalled target bases", "", 0, _recorded("variants", "uncalled_target_bases")
    ),
    "mapq0_stretches": Measure(
        "Stretches at MAPQ 0", "", 0, _recorded("variants", "mapq0_stretches")
    ),
    "mapq0_bases": Measure("Bases at MAPQ 0", "", 0, _recorded("variants", "mapq0_bases")),
    "least_depth": Measure("Least depth", "×", 0, _recorded("qc", "targets", "least_depth")),
    "call_rate_percent": Measure(
        "Call rate", "%", 2, _in_cohort(["called"], ["called", "missing"], 100)
    ),
    "singletons": Measure("Singletons", "", 0, _recorded("cohort", "singletons")),
    "joint_het_hom": Measure("Joint het/hom", "", 2, _in_cohort(["heterozygous"], ["homozygous"])),
    "joint_ti_tv": Measure("Joint Ti/Tv", "", 2, _in_cohort(["transitions"], ["transversions"])),
    "mendelian_errors": Measure(
        "Mendelian errors", "", 0, _recorded("cohort", "trio", "mendelian_errors")
    ),
    "de_novo": Measure("De novo", "", 0, _recorded("cohort", "trio", "de_novo_high")),
}


def measures_for(thresholds: Iterable[str]) -> dict[str, Measure]:
    """All measures, and one for each other depth that a threshold names."""
    found = (re.fullmatch(r"min_percent_at_(\d+)x", each) for each in thresholds)
    depths = sorted({int(each[1]) for each in found if each})
    return MEASURES | {f"percent_at_{depth}x": _at_depth(depth) for depth in depths}
