"""A run folder with its sample sheet, and what each of its clusters really is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from seal_py.core.batch import Bytes, Offsets
from seal_py.core.errors import UsageError
from seal_py.formats.tables import table_bytes
from seal_py.simulate.genome import LETTERS, Genome, to_codes
from seal_py.simulate.pairs import FRAGMENT, PAIRS_AT_ONCE, Library, Sequencer
from seal_py.simulate.run_files import BclLane, CbclLane, write_filter, write_positions
from seal_py.simulate.trio import Haplotype

INSTRUMENT = "SIM01"
# What an index read runs into after a short index.
AFTER_INDEX = b"ATCTCGTATGCCGTCTTCTGCTTG"
# A patterned flowcell's wells, in the units of read names.
FIRST_WELL, WELL_PITCH, WELLS_IN_A_ROW = 1000, 18, 1700
STRAY = -1

# `sample` is a row of the sheet, from 0, or STRAY. `index_errors` counts wrong and missing calls
# in the worse of the two indexes.
CLUSTER = np.dtype(
    [
        *[(name, "i4") for name in ("lane", "tile", "x", "y", "sample")],
        ("index_errors", "u1"),
        ("passes", "?"),
        *FRAGMENT.descr,
    ]
)


@dataclass(frozen=True)
class Flowcell:
    """A paired run with two indexes, and every sample in every lane."""

    samples: tuple[str, ...] = ("alpha", "beta", "gamma")
    shares: tuple[float, ...] | None = None
    """How much of the pool each sample is; equal unless given. A share may be 0."""
    lanes: int = 1
    tiles: int = 2
    """In each lane."""
    clusters: int = 10_000
    """In each tile, with those that fail the filter."""
    format: Literal["cbcl", "bcl", "bcl.gz"] = "cbcl"
    library: Library = field(default_factory=Library)
    index_length: int = 10
    index_cycles: int = 10
    reverse_i5: bool = False
    """Read the i5's other strand and say so in RunInfo.xml, as a NovaSeq X does."""
    pass_rate: float = 0.9
    stray_rate: float = 0.02
    """The share of clusters with indexes that no sample has."""
    id: str = "SIMFLOWXX"
    seed: int = 0


@dataclass(frozen=True)
class FlowcellTruth:
    flowcell: Flowcell
    indexes: list[tuple[str, str]]
    """Each sample's i7 and i5, as in the sheet."""
    clusters: NDArray[np.void]
    """A CLUSTER for each, by lane, tile and place in the tile."""

    def reads_of(self, sample: str, mismatches: int = 1) -> NDArray[np.void]:
        """The clusters that demultiplexing should give to `sample`, in order."""
        clusters = self.clusters
        own = clusters["sample"] == self.flowcell.samples.index(sample)
        found: NDArray[np.void] = clusters[
            own & clusters["passes"] & (clusters["index_errors"] <= mismatches)
        ]
        return found

    def names(self, clusters: NDArray[np.void]) -> list[str]:
        """The names of the clusters' reads."""
        return [
            f"{INSTRUMENT}:1:{self.flowcell.id}:{lane}:{tile}:{x}:{y}"
            for lane, tile, x, y in clusters[["lane", "tile", "x", "y"]].tolist()
        ]


class _People:
    """Reads each sample's fragments from its own haplotypes, where they lie in the reference."""

    def __init__(self, reference: Genome, haplotypes: Sequence[Haplotype], flowcell: Flowcell):
        codes = np.concatenate([each.genome.codes for each in haplotypes])
        starts = np.cumsum([0, *(len(each.genome.codes) for each in haplotypes)])
        self._reference, pool = reference, Genome(("pool",), starts[[0, -1]], codes)
        self._places = np.stack([each.places for each in haplotypes]) + starts[:-1, None]
        self.sequencer = Sequencer(pool, flowcell.library, flowcell.seed + 1)

    def in_pool(
        self, fragments: NDArray[np.void], samples: NDArray[np.int32], originals: Offsets
    ) -> NDArray[np.void]:
        own = 2 * samples + self.sequencer.random.integers(0, 2, len(samples))[originals]
        offsets, moved = self._reference.offsets, fragments.copy()
        starts = self._places[own, offsets[fragments["contig"]] + fragments["start"]]
        last = self._places[own, offsets[fragments["contig"] + 1]] - fragments["length"]
        moved["contig"], moved["start"] = 0, np.minimum(starts, last)
        return moved


def write_flowcell(
    folder: str | Path, genome: Genome, flowcell: Flowcell, haplotypes: Sequence[Haplotype] = ()
) -> FlowcellTruth:
    """Write a run folder, with its sheet as `SampleSheet.csv`.

    With two `haplotypes` for each sample, the reads are theirs, and `genome` is the reference.
    """
    people = _People(genome, haplotypes, flowcell) if haplotypes else None
    folder = Path(folder)
    sequencer = Sequencer(genome, flowcell.library, flowcell.seed)
    # The last pair of indexes is the strays'.
    indexes = np.stack([_distant_indexes(flowcell, sequencer.random) for _ in range(2)], axis=1)
    wells = np.arange(flowcell.clusters)
    x, y = FIRST_WELL + WELL_PITCH * np.stack([wells % WELLS_IN_A_ROW, wells // WELLS_IN_A_ROW])
    truth = np.zeros((flowcell.lanes, flowcell.tiles, flowcell.clusters), CLUSTER)
    for lane, tiles in enumerate(truth, 1):
        intensities = folder / "Data" / "Intensities"
        calls_folder = intensities / "BaseCalls" / f"L{lane:03d}"
        calls_folder.mkdir(parents=True, exist_ok=True)
        cbcl = flowcell.format == "cbcl"
        writer = CbclLane(calls_folder) if cbcl else BclLane(calls_folder, flowcell.format)
        for tile, clusters in zip(_tile_numbers(flowcell), tiles, strict=True):
            clusters["lane"], clusters["tile"], clusters["x"], clusters["y"] = lane, tile, x, y
            calls = _sequence_tile(clusters, flowcell, indexes, sequencer, people)
            writer.add(lane, tile, calls, clusters["passes"])
            write_filter(calls_folder / f"s_{lane}_{tile}.filter", clusters["passes"])
            name = "s.locs" if cbcl else f"L{lane:03d}/s_{lane}_{tile}.locs"
            write_positions(intensities / name, x, y)
        writer.finish()
    pairs = [(i7.tobytes().decode(), i5.tobytes().decode()) for i7, i5 in LETTERS[indexes[:-1]]]
    (folder / "RunInfo.xml").write_text(_run_info(flowcell))
    (folder / "SampleSheet.csv").write_bytes(_sample_sheet(flowcell, pairs))
    return FlowcellTruth(flowcell, pairs, truth.reshape(-1))


def _tile_numbers(flowcell: Flowcell) -> list[int]:
    """Surface, swath and tile: the first half is on the upper surface."""
    upper = (flowcell.tiles + 1) // 2
    return [
        1000 * surface + 100 * (1 + number // 99) + 1 + number % 99
        for surface, count in ((1, upper), (2, flowcell.tiles - upper))
        for number in range(count)
    ]


def _distant_indexes(flowcell: Flowcell, random: np.random.Generator) -> Bytes:
    """Random indexes, any two of which differ in three places at least."""
    chosen = np.zeros((len(flowcell.samples) + 1, flowcell.index_length), np.uint8)
    count = 0
    for index in random.integers(0, 4, (100 * len(chosen), flowcell.index_length), np.uint8):
        if ((chosen[:count] != index).sum(axis=1) >= 3).all():
            chosen[count] = index
            count += 1
            if count == len(chosen):
                return chosen
    raise UsageError(f"{len(flowcell.samples)} samples need longer indexes.")


def _sequence_tile(
    clusters: NDArray[np.void],
    flowcell: Flowcell,
    indexes: Bytes,
    sequencer: Sequencer,
    people: _People | None,
) -> Bytes:
    """Fill in the clusters' truth, and return their calls, with a row for each cycle."""
    random, length = sequencer.random, flowcell.index_length
    shares = np.array(flowcell.shares or [1] * len(flowcell.samples), float)
    after = to_codes(AFTER_INDEX)[: flowcell.index_cycles - length]
    i5 = indexes[:, 1, ::-1] ^ np.uint8(3) if flowcell.reverse_i5 else indexes[:, 1]
    as_read = [np.hstack([each, np.tile(after, (len(each), 1))]) for each in (indexes[:, 0], i5)]
    cycles = 2 * (flowcell.library.read_length + flowcell.index_cycles)
    calls = np.empty((cycles, len(clusters)), np.uint8)
    for start in range(0, len(clusters), PAIRS_AT_ONCE):
        part = clusters[start : start + PAIRS_AT_ONCE]
        fragments, originals = sequencer.fragments(len(part))
        part[list(FRAGMENT.names or ())] = fragments
        samples = random.choice(len(shares), len(part), p=shares / shares.sum())
        samples[random.random(len(part)) < flowcell.stray_rate] = STRAY
        part["sample"] = samples[originals]
        part["passes"] = random.random(len(part)) < flowcell.pass_rate
        source = people.sequencer if people else sequencer
        fragments = people.in_pool(fragments, part["sample"], originals) if people else fragments
        reads = [source.read(fragments, 0)]
        for index in as_read:
            codes = index[part["sample"]]
            reads.append(sequencer.call(codes))
            wrong = (reads[-1] == 0) | (reads[-1] % 4 != codes)
            part["index_errors"] = np.maximum(part["index_errors"], wrong[:, :length].sum(axis=1))
        reads.append(source.read(fragments, 1))
        calls[:, start : start + len(part)] = np.hstack(reads).T
    return calls


def _run_info(flowcell: Flowcell) -> str:
    length, cycles = flowcell.library.read_length, flowcell.index_cycles
    turned = ' IsReverseComplement="Y"' if flowcell.reverse_i5 else ""
    tiles = product(range(1, flowcell.lanes + 1), _tile_numbers(flowcell))
    tile_list = "\n".join(f"          <Tile>{lane}_{tile}</Tile>" for lane, tile in tiles)
    return f"""<?xml version="1.0"?>
<RunInfo Version="5">
  <Run Id="200101_{INSTRUMENT}_0001_A{flowcell.id}" Number="1">
    <Flowcell>{flowcell.id}</Flowcell>
    <Instrument>{INSTRUMENT}</Instrument>
    <Date>200101</Date>
    <Reads>
      <Read Number="1" NumCycles="{length}" IsIndexedRead="N"/>
      <Read Number="2" NumCycles="{cycles}" IsIndexedRead="Y"/>
      <Read Number="3" NumCycles="{cycles}" IsIndexedRead="Y"{turned}/>
      <Read Number="4" NumCycles="{length}" IsIndexedRead="N"/>
    </Reads>
    <FlowcellLayout LaneCount="{flowcell.lanes}">
      <TileSet TileNamingConvention="FourDigit">
        <Tiles>
{tile_list}
        </Tiles>
      </TileSet>
    </FlowcellLayout>
  </Run>
</RunInfo>
"""


def _sample_sheet(flowcell: Flowcell, indexes: list[tuple[str, str]]) -> bytes:
    return table_bytes(
        [
            ["[Header]"],
            ["FileFormatVersion", 2],
            ["[BCLConvert_Settings]"],
            ["[BCLConvert_Data]"],
            ["Sample_ID", "Index", "Index2"],
            *[(name, *pair) for name, pair in zip(flowcell.samples, indexes, strict=True)],
        ]
    )
