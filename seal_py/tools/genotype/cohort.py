"""What every reducer must know of the cohort: its people, its genome and its header."""

import pickle
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

import numpy as np
from numpy.typing import NDArray

from seal_py.calling.fields import filter_lines, header_lines
from seal_py.calling.header import header_text
from seal_py.core.batch import Column, Offsets
from seal_py.core.errors import InputError
from seal_py.core.side_data import SideData
from seal_py.formats.alignments.header import encode
from seal_py.formats.pedigree import Pedigree
from seal_py.genome.contigs import Lengths, chromosome_of
from seal_py.genome.interval_files import Note
from seal_py.genome.intervals import Intervals, union
from seal_py.genome.known_ids import id_ranges
from seal_py.genome.sex import SexChromosome
from seal_py.tools.genotype.gvcfs import Gvcf
from seal_py.tools.genotype.options import GenotypeOptions

_FORMAT = "AD DP GQ GT PGT PID PL PS"
_INFO = (
    "AC AF AN BaseQRankSum DP ExcessHet FS InbreedingCoeff MLEAC MLEAF MQ MQRankSum QD "
    "ReadPosRankSum SOR"
)
_DE_NOVO_LINES = [
    f'##INFO=<ID={name}ConfDeNovo,Number=.,Type=String,Description="The children in whom the '
    f'variant may be de novo, with {qualities}">'
    for name, qualities in (
        ("hi", "GQ 20 or more in them and their parents"),
        ("lo", "GQ 10 or more, and over 0 in their parents"),
    )
]


@dataclass(frozen=True)
class Cohort:
    """native/genotyper.h says what the arrays are for."""

    samples: list[str]
    header: bytes
    contig_names: Column
    targets: Intervals
    trios: Offsets
    """The child, the father and the mother, or -1, and whether the child is a boy."""
    child_names: Column
    is_founder: NDArray[np.bool_]
    maternal: Intervals
    paternal: Intervals
    outside_pars: Intervals
    id_ranges: Offsets
    filters: bool
    is_amplicon: bool

    @classmethod
    def of(
        cls,
        gvcfs: Sequence[Gvcf],
        lengths: Lengths,
        targets: Intervals | None,
        trios: Offsets,
        ids: SideData | None,
        options: GenotypeOptions,
    ) -> Self:
        samples = [each.sample for each in gvcfs]
        is_founder = np.ones(len(samples), bool)
        is_founder[trios[:, 0]] = False
        kinds = np.array([chromosome_of(name, length) for name, length in lengths.items()])
        sex_chromosomes = (SexChromosome.find(kind, lengths) for kind in "xy")
        return cls(
            samples,
            _header(samples, lengths, options),
            Column.of([encode(name) for name in lengths]),
            targets or Intervals.whole(lengths),
            trios,
            Column.of([_as_value(samples[child]) for child in trios[:, 0]]),
            is_founder,
            Intervals.whole(lengths, (kinds == "x") | (kinds == "m")),
            Intervals.whole(lengths, kinds == "y"),
            union(each.own for each in sex_chromosomes if each and each.build),
            id_ranges(ids, lengths),
            not options.no_filter,
            any(each.is_amplicon for each in gvcfs),
        )


def load_cohort(path: str) -> Cohort:
    return cast(Cohort, pickle.loads(Path(path).read_bytes()))


def trios_in(pedigree: Pedigree, samples: Sequence[str], source: str, note: Note) -> Offsets:
    """A row for each sample with a parent among the others."""
    numbers = {name: number for number, name in enumerate(samples)}
    people = [pedigree[name] for name in samples if name in pedigree]
    if pedigree and not people:
        raise InputError(
            f"None of the people in {source} ({next(iter(pedigree))}, ...) is a sample of the "
            f"gVCFs ({samples[0]}, ...). Use the gVCFs' names."
        )
    rows = [
        (numbers[name], numbers.get(father or "", -1), numbers.get(mother or "", -1), sex == "male")
        for name, _, father, mother, sex in people
    ]
    named = (name for each in pedigree.values() for name in (each.name, each.father, each.mother))
    if absent := [name for name in dict.fromkeys(named) if name and name not in numbers]:
        listed = ", ".join(absent[:5]) + ", ..." * (len(absent) > 5)
        note(f"{source}: there is no gVCF of {listed}, so no trio has them.")
    return np.array([row for row in rows if max(row[1:3]) >= 0], np.int64).reshape(-1, 4)


def _as_value(name: str) -> bytes:
    """With VCF's escapes for what would end a value in INFO."""
    return re.sub(rb"[\x00- %,:;=]", lambda found: b"%%%02X" % ord(found[0]), encode(name))


def _header(samples: list[str], lengths: Lengths, options: GenotypeOptions) -> bytes:
    fields = [f"FORMAT/{name}" for name in _FORMAT.split()]
    fields += [f"INFO/{name}" for name in _INFO.split() + ["DB"] * bool(options.dbsnp)]
    lines = [
        *(() if options.no_filter else filter_lines()),
        *header_lines(*fields),
        *(_DE_NOVO_LINES if options.pedigree else ()),
    ]
    return header_text("genotype", lines, lengths, samples)
