import shutil
from dataclasses import replace

import pytest

from seal_py.core.errors import InputError, UsageError
from seal_py.core.options import JobOptions
from tests.fuzzing import damaged, fuzz
from tests.support import seal
from tests.tools.call.donor import Case, random_bases, snp
from tests.tools.somatic.tumours import Pair, mixture

REFERENCE = random_bases(2000)
VARIANT = snp(REFERENCE, 900)


@pytest.fixture
def pair(tmp_path):
    tumour = mixture(REFERENCE, 30, (0.3, [VARIANT]))
    return Pair(tmp_path, REFERENCE, tumour, mixture(REFERENCE, 30, seed=2))


def refused(pair, message, error=InputError, **options):
    with pytest.raises(error, match=message):
        pair.write(**options)
    assert not list(pair.folder.glob("calls*"))


def other_normal(pair, reference=REFERENCE, samples=("normal",), reads=None, sort=True):
    (folder := pair.folder / "other").mkdir()
    reads = mixture(REFERENCE, 30) if reads is None else reads
    pair.bams["normal"] = Case(folder, reference, reads, samples, sort).bam


def test_the_command_refuses_one_file_as_both(pair):
    bam, output = pair.bams["tumour"], pair.folder / "calls.vcf"
    done = seal("somatic", bam, "--normal", bam, "-r", pair.fasta, "-o", output, status=1)
    assert "are the same file" in done.stderr
    assert "Traceback" not in done.stderr
    assert not output.exists()


def test_a_copy_of_the_tumour_is_no_normal(pair):
    shutil.copy(pair.bams["tumour"], pair.bams["normal"])
    refused(pair, "are the same file")


def test_two_files_of_one_sample(pair):
    other_normal(pair, samples=["tumour"])
    refused(pair, "both of the sample tumour")


def test_several_samples_in_one_file(pair):
    other_normal(pair, samples=["a", "b"])
    refused(pair, r"reads.bam holds 2 samples \(a, b\)")


@pytest.mark.parametrize("contigs", [REFERENCE + "A", [REFERENCE, "ACGT"]], ids=["longer", "more"])
def test_two_references(pair, contigs):
    other_normal(pair, contigs)
    refused(pair, "aligned to different references")


def test_a_normal_from_another_sequence_of_the_same_length(pair):
    other_normal(pair, reads=mixture(random_bases(2000, 2), 10))
    refused(pair, "is not the reference of .*other/reads.bam")


@pytest.mark.parametrize("memory", [1 << 20, 1 << 30])
def test_an_unsorted_normal_is_named(pair, memory):
    reads = sorted(mixture(REFERENCE, 300), key=lambda read: read.start)
    reads.insert(2000, replace(reads[-1], start=1 << 20))
    other_normal(pair, reads=reads, sort=False)
    job = JobOptions(threads=1, memory=memory)
    refused(pair, "other/reads.bam is not in coordinate order", job=job)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(VARIANT, ".")], "has no AF in INFO"),
        ([(VARIANT, 0.1), (snp(REFERENCE, 5), 0.1)], "line 2.*out of order"),
        ([(snp(random_bases(2000, 2), at), 0.1) for at in range(50)], "for another build"),
    ],
)
def test_a_germline_resource_that_does_not_fit(pair, rows, message):
    refused(pair, message, germline_resource=pair.sites("af.vcf", rows))


def test_mitochondria_are_of_one_sample(pair):
    refused(pair, "can't go with --normal", UsageError, mitochondria=True)


def test_mitochondria_need_their_contig(tmp_path):
    pair = Pair(tmp_path, [REFERENCE, REFERENCE], mixture(REFERENCE, 10))
    refused(pair, "has no mitochondrial contig", mitochondria=True)


def test_a_damaged_germline_resource_is_refused_or_read(pair):
    path = pair.sites("af.vcf", [(snp(REFERENCE, at), "1e-05") for at in range(880, 920)])
    whole = path.read_bytes()

    def attempt(rng):
        path.write_bytes(damaged(whole, rng))
        assert list(pair.verdicts(germline_resource=path)) == [VARIANT]

    assert fuzz(attempt, rounds=15) > 0
