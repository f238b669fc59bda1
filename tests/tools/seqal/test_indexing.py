import gzip
import hashlib
import os
import subprocess
import threading
from pathlib import Path

import pytest

from seal_py.core.errors import InputError
from seal_py.core.options import JobOptions
from seal_py.formats.alt_contigs import has_siblings, is_alt
from seal_py.tools.seqal import Index, build_index, ensure_index, index_builder, indexing
from tests.support import SEAL, seal
from tests.tools.seqal.helpers import (
    Reference,
    dna,
    place,
    reads_of,
    reverse_complement,
    write_fasta,
)

OPTIONS = JobOptions(threads=2)
CONTIGS = {"one": dna(5000, 1), "two": dna(300, 2).lower() + "NNRY"}


@pytest.fixture
def fasta(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SEAL_CACHE", str(tmp_path_factory.mktemp("cache")))
    return write_fasta(tmp_path / "ref.fa", CONTIGS)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_command_writes_one_file_beside_the_reference(fasta):
    seal("index", fasta)
    assert names_in(fasta.parent) == ["ref.fa", "ref.fa.seal"]
    assert Index(f"{fasta}.seal").contigs == [
        (name, len(bases), hashlib.md5(bases.upper().encode()).hexdigest(), False)
        for name, bases in CONTIGS.items()
    ]


def test_the_file_is_the_same_for_any_threads_and_memory(fasta, monkeypatch):
    monkeypatch.setattr(index_builder, "SHARD_BASES", 500)
    options = [JobOptions(threads=1), JobOptions(threads=3, memory=1 << 20)]
    indexes = [Path(build_index(fasta, each)).read_bytes() for each in options]
    assert len({index[: index.index(b'"parts"')] for index in indexes}) == 1
    assert place(Reference.at(fasta).align(CONTIGS["one"][9:109])[0]) == ("one", 9, "100M")


def test_jobs_that_start_together_build_it_once(fasta):
    command = [*SEAL, "index", "--if-missing", fasta]
    jobs = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(3)]
    notes = "".join(each.communicate()[1] for each in jobs)
    assert [each.returncode for each in jobs] == [0, 0, 0] and notes.count("Indexing") == 1


def test_a_changed_fasta_is_refused_but_a_touched_one_is_not(fasta):
    path = ensure_index(fasta, OPTIONS)
    os.utime(fasta, (0, 0))
    assert ensure_index(fasta, OPTIONS) == path
    fasta.write_text(fasta.read_text().replace("NNRY", "ACGT"))
    os.utime(fasta, (0, 0))
    with pytest.raises(InputError, match=r"built before .*ref.fa changed.*seal index"):
        ensure_index(fasta, OPTIONS)
    assert build_index(fasta, OPTIONS) == ensure_index(fasta, OPTIONS)


def test_damage_anywhere_is_refused(fasta):
    path = Path(ensure_index(fasta, OPTIONS))
    whole = path.read_bytes()
    for at in [*range(0, len(whole), 61), *range(len(whole) - 12, len(whole))]:
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(InputError, match="Build it again"):
                Index(str(path))


def test_a_bad_fasta_leaves_nothing_behind(fasta):
    fasta.write_text(">one\nACGT\n>one\nACGT\n")
    assert "a second contig is called one" in seal("index", fasta, status=1).stderr
    assert names_in(fasta.parent) == ["ref.fa"]


@pytest.mark.parametrize("by", ["mount", "mode"])
def test_a_read_only_folder_sends_the_index_to_the_cache(fasta, monkeypatch, by):
    if by == "mount":
        monkeypatch.setattr(os, "access", lambda path, mode: Path(path) != fasta.parent)
    else:
        fasta.parent.chmod(0o555)
    assert Path(ensure_index(fasta, OPTIONS)).is_relative_to(os.environ["SEAL_CACHE"])
    assert names_in(fasta.parent) == ["ref.fa"]


def test_a_link_or_a_copy_is_not_indexed_again(fasta, monkeypatch):
    original = ensure_index(fasta, OPTIONS)
    link, copy, other = (fasta.parent / name / "ref.fa" for name in ("link", "copy", "other"))
    for path in link, copy, other:
        path.parent.mkdir()
    link.symlink_to(fasta)
    copy.write_bytes(fasta.read_bytes())
    with monkeypatch.context() as patch:
        patch.delattr(indexing, "index_plan")
        assert ensure_index(link, OPTIONS) == original
        assert Path(ensure_index(copy, OPTIONS)).read_bytes() == Path(original).read_bytes()
    other.write_bytes(fasta.read_bytes().replace(b">two", b">owt"))
    assert Index(ensure_index(other, OPTIONS)).contigs[1].name == "owt"


def test_a_piped_reference_is_cached_once(fasta):
    os.mkfifo(pipe := fasta.with_name("pipe"))
    paths = set()
    for text in (fasta.read_bytes(), gzip.compress(fasta.read_bytes())):
        threading.Thread(target=pipe.write_bytes, args=[text], daemon=True).start()
        paths.add(ensure_index(pipe, OPTIONS))
    [path] = paths
    assert [contig.name for contig in Index(path).contigs] == ["one", "two"]


def test_the_alt_file_names_alt_contigs(fasta):
    ensure_index(fasta, OPTIONS)
    Path(f"{fasta}.alt").write_text("@SQ\tSN:one\tLN:5000\r\ntwo\t0\tone\t1\r\n")
    with pytest.raises(InputError, match=r"ref.fa.alt changed"):
        ensure_index(fasta, OPTIONS)
    assert [contig.is_alt for contig in Index(build_index(fasta)).contigs] == [False, True]


def test_alt_contigs_are_known_by_name():
    alts = ["chr6_GL000250v2_alt", "HLA-DRB1*15:01:01:01", "chr6_cox_hap2", "chr1_KN196472v1_fix"]
    others = ["chr6", "chrUn_JTFH01000001v1_decoy", "chr1_KI270706v1_random", "chr1_hap1", "HLA-A"]
    assert [name for name in alts + others if is_alt(name, frozenset())] == alts


def test_no_file_is_sought_beside_a_signed_url():
    assert has_siblings("ref?.fa") and has_siblings("https://host/ref.fa")
    assert not has_siblings("https://host/ref.fa?Signature=a/b")


def test_a_hundred_thousand_contigs(tmp_path):
    bases = dna(4_000_000, 3)
    contigs = {f"c{i}": bases[40 * i : 40 * i + 40] for i in range(100_000)}
    names = list(contigs)[::997]
    records = Reference.of(tmp_path, **contigs).records(reads_of([contigs[n] for n in names]))
    assert list(map(place, records)) == [(name, 0, "40M") for name in names]


def test_positions_past_32_bits(fasta, monkeypatch):
    monkeypatch.setattr(index_builder, "FIRST_POSITION", 2**32 - 128)
    reference = Reference.at(fasta)
    bases = CONTIGS["one"]
    first, second = reference.align(
        bases[100:170] + bases[175:255], reverse_complement(bases[400:500])
    )
    Path(reference.index_path).unlink()
    assert (first.reference_name, first.pos, first.reference_end, first.tlen) == (
        "one",
        100,
        255,
        400,
    )
    assert place(second) == ("one", 400, "100M") and second.mapping_quality == 60
