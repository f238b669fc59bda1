import os
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from seal_py.pipeline.reference import build_reference
from seal_py.simulate import Genome, Variants, write_fastq_pairs
from tests.deploy.results import PAIRS_IN_A_LANE, TARGET_END


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """A reference folder, a target, and two lanes whose files share their awkward names."""
    folder = tmp_path_factory.mktemp("lab") / 'the lab\'s "data"'
    folder.mkdir()
    genome = replace(Genome.random((20_000, 3_000), 1), names=("chr1", "chrM"))
    variants = Variants.random(genome)
    genome.write(folder / "ref.fa")
    variants.write_vcf(folder / "known sites.vcf")
    files = SimpleNamespace(
        reference=folder / "ref 1",
        targets=folder / "panel's targets.bed",
        lanes=[[folder / lane / f'it\'s "R{n}".fq.gz' for n in (1, 2)] for lane in ("L1", "L2")],
        on_target={int(place) + 1 for place in variants.places if place < TARGET_END},
    )
    build_reference(folder / "ref.fa", files.reference, known_sites=[folder / "known sites.vcf"])
    files.targets.write_text(f"chr1\t0\t{TARGET_END}\n")
    for seed, (first, second) in enumerate(files.lanes):
        first.parent.mkdir()
        write_fastq_pairs(first, second, variants.donor(), PAIRS_IN_A_LANE, seed=seed)
    return files


@pytest.fixture
def environment(tmp_path):
    """This environment's `seal`, with an empty cache."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return {**os.environ, "PATH": path, "SEAL_CACHE": str(tmp_path / "cache")}
