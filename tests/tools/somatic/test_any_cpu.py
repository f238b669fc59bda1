"""The somatic model gives the same bits on x86-64 and on Arm."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest

from seal_py.core.batch import Column
from seal_py.pipeline.somatic import somatic
from seal_py.tools.somatic import _special, circle, finding
from seal_py.tools.somatic._native import Caller, unroll
from seal_py.tools.somatic.options import SomaticOptions
from tests.other_architecture import OTHER_KERNELS, cross_compile, on_other_architecture
from tests.support import PROJECT, shared
from tests.tools.call.donor import crowded, random_bases, snp, with_errors
from tests.tools.somatic.tumours import Pair, mixture

# These move, compare or count values, or round each +, -, *, / and square root as IEEE 754 says.
# Sums have one order on every CPU. NumPy's log, exp, power and products of matrices do not.
EXACT = """
    add append arange argmax argsort array asarray ascontiguousarray bincount bool_ broadcast_arrays
    clip column_stack concatenate count_nonzero cumsum diff dtype empty flatnonzero float64
    frombuffer full hstack inf int32 int64 isin less lexsort logical_and logical_or max
    maximum median memmap minimum nonzero ones pad percentile prod roll select sort sqrt square sum
    ufunc uint8 uint64 unique void vstack where zeros
"""


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    source, folder = Path(__file__).with_name("driver.c"), tmp_path_factory.mktemp("driver")
    return cross_compile(source, folder, "calling/native/*.c", "tools/somatic/native/*.c")


@pytest.fixture
def callers(monkeypatch):
    """Each of a job's callers, as its arguments and then the records of each sample."""
    seen = []

    class Watched(Caller):
        def __init__(self, *arguments):
            self.samples = [], []
            seen.append((arguments, self.samples))

        def add(self, *batches):
            status, used = super().add(*batches)
            for records, batch, count in zip(self.samples, batches, used, strict=True):
                records += [batch[row] for row in range(count)]
            return status, used

    monkeypatch.setattr(finding, "Caller", Watched)
    return seen


def found_alike(driver, arguments, samples):
    """What this CPU finds, once the other has found the same."""
    settings, own, has_normal, population, _, around = arguments
    caller, (tumour, normal) = Caller(*arguments), map(Column.of, samples)
    rest = tumour, normal
    while any(rest):
        used = caller.add(*rest)[1]
        rest = [each.slice(count, len(each)) for each, count in zip(rest, used, strict=True)]
    assert caller.finish() == 0
    ours = dict(zip(("lines", "alleles", "snps", "orientations"), caller.take(), strict=True))
    ours |= {"callable_bases": np.array([caller.callable_bases]), "kernels": OTHER_KERNELS.encode()}
    entries, ranges = population or (b"", b"")
    theirs = on_other_architecture(
        driver,
        *("find", int(has_normal), *own, *((around.lead, around.length) if around else (0, 0))),
        codes=settings.codes,
        contigs=settings.territory.rows,
        names=settings.names,
        targets=settings.territory.targets,
        entries=entries,
        ranges=ranges,
        tumour=tumour.data,
        tumour_offsets=tumour.offsets,
        normal=normal.data,
        normal_offsets=normal.offsets,
    )
    assert theirs == {name: bytes(each) for name, each in ours.items()}
    return ours


def test_crowded_variants_are_found_alike(driver, callers, tmp_path):
    bases = random_bases(6000)
    tumour = mixture(bases, 60, *zip((0.15, 0.3), crowded(bases), strict=True))
    pair = Pair(tmp_path, bases, *(with_errors(r, 0.003) for r in (tumour, mixture(bases, 25))))
    common = [(snp(bases, at), 0.1) for at in range(100, len(bases), 50)]
    pair.write(germline_resource=pair.sites("af.vcf", common))
    found = found_alike(driver, *callers[0])
    assert min(len(found[name]) for name in ("alleles", "snps", "orientations")) > 20


def test_a_real_persons_variants_are_found_alike(driver, callers, tmp_path):
    (bed := tmp_path / "x.bed").write_text("chr20_slice\t5000\t20000\n")
    reads, fasta = shared("calls/NA12878.bam"), shared("human/ref.fa.gz")
    somatic(reads, tmp_path / "x.vcf", reference=fasta, calling=SomaticOptions(intervals=bed))
    assert sum(len(found_alike(driver, *each)["alleles"]) for each in callers) > 10


def test_a_real_mitochondrion_is_unrolled_and_found_alike(driver, callers, tmp_path, monkeypatch):
    batches = []

    def unroll_on_both(records, bases, contig, lead):
        given = {"records": records.data, "offsets": records.offsets, "bases": bases}
        theirs = on_other_architecture(driver, "unroll", contig, lead, **given)["records"]
        ours = unroll(records, bases, contig, lead)
        batches.append(theirs == bytes(ours.data[: ours.offsets[-1]]))
        return ours

    monkeypatch.setattr(circle, "unroll", unroll_on_both)
    reads, fasta = shared("somatic/chrM.HG03478.bam"), shared("somatic/chrM.fa.gz")
    somatic(reads, tmp_path / "x.vcf", reference=fasta, calling=SomaticOptions(mitochondria=True))
    assert set(batches) == {True}
    assert sum(len(found_alike(driver, *each)["alleles"]) for each in callers) > 55


def test_the_filters_functions_give_the_same_bits(driver):
    random = np.random.default_rng(1)
    trials = np.ceil(10 ** random.uniform(0, 4, 3000))
    chances = 10 ** random.uniform(-7, 0, len(trials))
    successes = np.floor(trials * random.random(len(trials)) ** 4)
    ours = [
        _special.log(chances),
        _special.exp(-trials * chances),
        _special.log_gamma(trials * chances),
        _special.log_binomial_tail(trials, successes, chances),
    ]
    rows = np.column_stack([trials, successes, chances])
    theirs = on_other_architecture(driver, "special", rows=rows)["results"]
    assert theirs == np.column_stack(ours).tobytes()


def test_the_filters_use_only_arithmetic_that_every_cpu_rounds_alike():
    paths = list(PROJECT.glob("seal_py/tools/somatic/*.py"))
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text()))]
    names = {ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute | ast.Name)}
    of_numpy = {found[1] for name in names if (found := re.fullmatch(r"np\.(\w+)", name))}
    assert {"sqrt"} <= of_numpy <= set(EXACT.split())
    imported = {node.name for node in nodes if isinstance(node, ast.alias)}
    imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert not {"math", "scipy", "statistics", "pow"} & (imported | names)
    assert not [name for name in names if name.endswith(".dot")]
    assert not [node for node in nodes if isinstance(node, ast.Pow | ast.MatMult)]
