"""Picard's duplication metrics: the figures, the estimate of library size, and the file."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields

from seal_py.core.storage import base_name
from seal_py.formats.picard_metrics import Metrics

# The file forecasts the yield of sequencing up to this many times as much.
MOST_MULTIPLE = 100
# Picard's number of halvings, on which the last digit of a large estimate depends.
BISECTIONS = 40


@dataclass(frozen=True)
class LibraryMetrics:
    """The fields are Picard's columns, in its order."""

    library: str
    unpaired_reads_examined: int
    read_pairs_examined: int
    secondary_or_supplementary_rds: int
    unmapped_reads: int
    unpaired_read_duplicates: int
    read_pair_duplicates: int
    read_pair_optical_duplicates: int

    @property
    def percent_duplication(self) -> float:
        """A share from 0 to 1, despite Picard's name for it."""
        reads = self.unpaired_reads_examined + 2 * self.read_pairs_examined
        return (self.unpaired_read_duplicates + 2 * self.read_pair_duplicates) / (reads or 1)

    @property
    def unique_pairs(self) -> int:
        return self.read_pairs_examined - self.read_pair_duplicates

    @property
    def estimated_library_size(self) -> int | None:
        """The number of molecules from which random draws would give this many distinct pairs."""
        draws = self.read_pairs_examined - self.read_pair_optical_duplicates
        unique = self.unique_pairs
        if not 0 < unique < draws:
            return None

        def surplus(multiple: float) -> float:
            """Positive while this many molecules for each distinct pair are too few."""
            molecules = multiple * unique
            return unique / molecules - 1 + math.exp(-draws / molecules)

        low, high = 1.0, 100.0
        while surplus(high) > 0:
            high *= 10
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            if surplus(middle) == 0:
                break
            low, high = (middle, high) if surplus(middle) > 0 else (low, middle)
        return int(unique * (low + high) / 2)

    def coverage_forecast(self) -> dict[int, float]:
        """How many times the distinct pairs each multiple of the sequencing would give."""
        size = self.estimated_library_size
        if size is None:
            return {}
        pairs = self.read_pairs_examined
        return {
            multiple: size * (1 - math.exp(-multiple * pairs / size)) / self.unique_pairs
            for multiple in range(1, MOST_MULTIPLE + 1)
        }


@dataclass(frozen=True)
class UmiFamilies:
    """A family is the templates with one MI, or with one before its /A and /B."""

    strands: Mapping[tuple[int, int], int]
    """How many molecules have each number of templates on their two strands."""
    duplex: bool

    def histograms(self) -> tuple[Counter[int], Counter[int]]:
        """By size: the families, and those among them that were seen on both strands."""
        every, on_both = Counter[int](), Counter[int]()
        for sizes, count in self.strands.items():
            for size in [sum(sizes)] if self.duplex else filter(None, sizes):
                every[size] += count
            if self.duplex and all(sizes):
                on_both[sum(sizes)] += count
        return every, on_both


@dataclass(frozen=True)
class DuplicationMetrics:
    libraries: list[LibraryMetrics]
    sets: Mapping[tuple[int, int], int]
    """How many sets of pairs there are of each size and number of optical copies."""
    families: UmiFamilies | None = None

    def figures(self) -> dict[str, object]:
        """The metrics as a job's record has them."""
        figures: dict[str, object] = {"duplication": [asdict(each) for each in self.libraries]}
        if self.families:
            every, on_both = self.families.histograms()
            sizes = [[size, every[size], on_both[size]] for size in sorted(every)]
            figures["umi_families"] = {"duplex": self.families.duplex, "sizes": sizes}
        return figures

    def picard_text(self, alignments: str) -> bytes:
        """The metrics file of the marked `alignments`."""
        names = [field.name for field in fields(LibraryMetrics)]
        names += ["percent_duplication", "estimated_library_size"]
        rows = [{name.upper(): getattr(each, name) for name in names} for each in self.libraries]
        columns = [name.upper() for name in names]
        file = Metrics("MarkDuplicates", "sam.DuplicationMetrics", rows, self._histogram(), columns)
        return file.to_bytes(base_name(alignments))

    def _histogram(self) -> dict[str, list[float]]:
        every, optical, other = Counter[int](), Counter[int](), Counter[int]()
        for (size, copies), count in self.sets.items():
            every[size] += count
            other[size - copies] += count
            if copies:
                optical[copies + 1] += count
        forecast = self.libraries[0].coverage_forecast() if len(self.libraries) == 1 else {}
        histograms: dict[str, Mapping[int, float]] = {
            "CoverageMult": forecast,
            "all_sets": every,
            "optical_sets": optical,
            "non_optical_sets": other,
        }
        if self.families:
            histograms["umi_families"], histograms["duplex_families"] = self.families.histograms()
        sizes = sorted(set[int]().union(*histograms.values()))
        columns = {
            name: [bins.get(size, 0) for size in sizes] for name, bins in histograms.items() if bins
        }
        return columns and {"BIN" if forecast else "set_size": list(map(float, sizes)), **columns}
