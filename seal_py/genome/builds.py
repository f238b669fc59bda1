"""The human builds. Their chromosomes are known by length, whatever a reference calls them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

CHROMOSOMES = (*map(str, range(1, 23)), "x", "y")
# The revised Cambridge sequence, which GRCh38 and most forms of GRCh37 have. hg19's is another.
MITOCHONDRION_LENGTH = 16_569
MITOCHONDRION_ACCESSIONS = ("NC_012920.1", "J01415.2")
T2T_MITOCHONDRION = "CP068254.1"

Span = tuple[int, int]
"""From 0, and without its end."""


@dataclass(frozen=True)
class Build:
    name: str
    lengths: tuple[int, ...]
    """In the order of CHROMOSOMES, as are the accessions."""
    refseq: tuple[str, ...]
    genbank: tuple[str, ...]
    x_pars: tuple[Span, Span]
    """The pseudoautosomal regions, which X and Y share."""
    y_pars: tuple[Span, Span]


class Chromosome(NamedTuple):
    build: Build
    name: str
    length: int

    @property
    def pars(self) -> tuple[Span, ...]:
        return {"x": self.build.x_pars, "y": self.build.y_pars}.get(self.name, ())


def _accessions(prefix: str, first: int, versions: Iterable[int]) -> tuple[str, ...]:
    return tuple(f"{prefix}{number:06}.{each}" for number, each in enumerate(versions, first))


# fmt: off
_GRCH37_VERSIONS = (
    10, 11, 11, 11, 9, 11, 13, 10, 11, 10, 9, 11, 10, 8, 9, 9, 10, 9, 9, 10, 8, 10, 10, 9,
)
BUILDS = (
    Build(
        "GRCh37",
        (
            249250621, 243199373, 198022430, 191154276, 180915260, 171115067, 159138663, 146364022,
            141213431, 135534747, 135006516, 133851895, 115169878, 107349540, 102531392, 90354753,
            81195210, 78077248, 59128983, 63025520, 48129895, 51304566, 155270560, 59373566,
        ),
        _accessions("NC_", 1, _GRCH37_VERSIONS),
        _accessions("CM", 663, [1] * 24),
        x_pars=((60_000, 2_699_520), (154_931_043, 155_260_560)),
        y_pars=((10_000, 2_649_520), (59_034_049, 59_363_566)),
    ),
    Build(
        "GRCh38",
        (
            248956422, 242193529, 198295559, 190214555, 181538259, 170805979, 159345973, 145138636,
            138394717, 133797422, 135086622, 133275309, 114364328, 107043718, 101991189, 90338345,
            83257441, 80373285, 58617616, 64444167, 46709983, 50818468, 156040895, 57227415,
        ),
        _accessions("NC_", 1, [version + 1 for version in _GRCH37_VERSIONS]),
        _accessions("CM", 663, [2] * 24),
        x_pars=((10_000, 2_781_479), (155_701_382, 156_030_895)),
        y_pars=((10_000, 2_781_479), (56_887_902, 57_217_415)),
    ),
    Build(
        "T2T-CHM13v2",
        (
            248387328, 242696752, 201105948, 193574945, 182045439, 172126628, 160567428, 146259331,
            150617247, 134758134, 135127769, 133324548, 113566686, 101161492, 99753195, 96330374,
            84276897, 80542538, 61707364, 66210255, 45090682, 51324926, 154259566, 62460029,
        ),
        _accessions("NC_", 60925, [1] * 24),
        (*reversed(_accessions("CP", 68255, [2] * 23)), "CP086569.2"),
        x_pars=((0, 2_394_410), (153_925_834, 154_259_566)),
        y_pars=((0, 2_458_320), (62_122_809, 62_460_029)),
    ),
)
# fmt: on

BY_LENGTH = {
    length: Chromosome(build, name, length)
    for build in BUILDS
    for name, length in zip(CHROMOSOMES, build.lengths, strict=True)
}
BY_ACCESSION = {
    accession: BY_LENGTH[length]
    for build in BUILDS
    for accessions in (build.refseq, build.genbank)
    for accession, length in zip(accessions, build.lengths, strict=True)
}
