from types import SimpleNamespace

import pytest

from seal_py.core.errors import InputError
from seal_py.genome.builds import BUILDS, BY_LENGTH, Build, Chromosome
from seal_py.genome.loci import contig_of, position_of
from seal_py.genome.reference import Reference, compile_reference
from seal_py.genome.sex import Copies
from seal_py.genome.territory import RegionFiles, Territory
from seal_py.tools.call.options import CallOptions

LENGTHS = {"one": 5000, "two": 4001, "three": 3001}


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """On a small build whose X and Y are `two` and `three`. It gives the targets and the notes."""
    human = BUILDS[1]
    pars = ((0, 2000), (3900, 4001)), ((0, 2000), (2900, 3001))
    build = Build("small", human.lengths, human.refseq, human.genbank, *pars)
    for name, length in ("x", 4001), ("y", 3001):
        monkeypatch.setitem(BY_LENGTH, length, Chromosome(build, name, length))

    def planned(copies, y="N" * 2000 + "A" * 1001, **options):
        (fasta := tmp_path / "ref.fa").write_text(
            f">one\n{'A' * 5000}\n>two\n{'A' * 4001}\n>three\n{y}"
        )
        reference, notes = Reference(compile_reference(str(fasta))), []
        run = SimpleNamespace(note=notes.append)
        given = CallOptions(**options)
        files = RegionFiles.read(run, LENGTHS, given)
        territory = Territory.plan(run, files, reference, "ref.fa", given, copies)
        rows = territory.targets.tolist()
        return [(contig_of(a), position_of(a), position_of(b), n) for a, b, n in rows], notes

    return planned


def test_a_man_is_haploid_between_the_pseudoautosomal_regions(plan):
    targets, notes = plan(Copies(1.0, 1.0))
    assert targets == [
        (0, 0, 5000, 2),
        *[(1, 0, 2000, 2), (1, 2000, 3900, 1), (1, 3900, 4001, 2)],
        *[(2, 0, 2000, 2), (2, 2000, 2900, 1), (2, 2900, 3001, 2)],
    ]
    assert plan(None, sex="male")[0] == targets
    assert len(notes) == 1
    assert notes[0].startswith("X was called as haploid, and Y was called as haploid. The sample")


def test_a_woman_has_no_y_to_call(plan):
    assert plan(Copies(2.0, 0.0))[0] == [(0, 0, 5000, 2), (1, 0, 4001, 2)]


def test_unmasked_pseudoautosomal_regions_get_a_note(plan):
    assert "does not mask Y's pseudoautosomal regions" in plan(None, y="A" * 3001)[1][-1]


def test_padding_widens_and_joins_targets_within_their_contig(plan, tmp_path):
    (bed := tmp_path / "a.bed").write_text("one\t5\t10\none\t25\t40\none\t4990\t4995\n")
    targets, _ = plan(None, intervals=bed, interval_padding=8)
    assert targets == [(0, 0, 48, 2), (0, 4982, 5000, 2)]


@pytest.mark.parametrize("flag", ["intervals", "haploid_regions", "ploidy_regions"])
def test_a_bad_file_of_regions_is_refused_before_any_read(tmp_path, flag):
    (bed := tmp_path / "a.bed").write_text("one\t5\t9000\t1\n")
    with pytest.raises(InputError, match="another build"):
        RegionFiles.read(SimpleNamespace(note=print), LENGTHS, CallOptions(**{flag: bed}))
