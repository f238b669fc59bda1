"""BAM and CRAM as the fused run's reads."""

import gzip
import random
from unittest.mock import Mock

import pysam
import pytest

from seal_py.core.errors import InputError, UsageError
from seal_py.pipeline import plan
from seal_py.pipeline.options import SeqalOptions
from seal_py.pipeline.seqal import seqal
from seal_py.tools.recab.options import ApplyOptions
from tests.pipeline.bams import first_records, lines_in, read_groups_in, reads_in, write_fastq
from tests.support import run, seal, shared


def align(reference, first, output, second=None, **settings):
    return seqal(reference, first, second, output, SeqalOptions(**settings))


def write_sam(path, groups, records):
    """Unaligned records, each as a name, a flag, a FASTQ record and its tags."""
    lines = ["@HD VN:1.6", *(f"@RG {group}" for group in groups)]
    lines += [
        f"{name} {flag} * 0 0 * * 0 0 {r[1]} {r[3]} {tags}" for name, flag, r, tags in records
    ]
    path.write_text("".join(line.strip().replace(" ", "\t") + "\n" for line in lines))
    return path


@pytest.fixture(scope="module")
def old(sample, tmp_path_factory):
    bam = tmp_path_factory.mktemp("old") / "old.bam"
    align(sample.reference, sample.first, bam, sample.second)
    return bam


@pytest.fixture(scope="module")
def again(sample, old):
    align(sample.reference, old, old.with_name("again.bam"))
    return old.with_name("again.bam")


@pytest.fixture
def reads(sample):
    return list(zip(first_records(sample.first, 3), first_records(sample.second, 3), strict=True))


@pytest.mark.parametrize("suffix", ["bam", "cram"])
def test_real_lanes_get_the_records_and_read_groups_of_their_fastq(tmp_path, suffix):
    folder, reference = shared("lanes"), tmp_path / "ref.fa"
    reference.write_bytes(gzip.decompress((folder / "ref.fa.gz").read_bytes()))
    first, second = (sorted(folder.glob(f"*_R{mate}_*.fastq.gz")) for mate in (1, 2))
    direct, archive, again = tmp_path / "a.bam", tmp_path / f"b.{suffix}", tmp_path / "c.bam"
    align(reference, first, direct, second)
    keeping = ApplyOptions(emit_original_quals=True, static_quantized_quals=(10, 20, 30))
    sites = [folder / "dbsnp_138.b37.small.vcf.gz"]
    align(reference, first, archive, second, known_sites=sites, recalibration=keeping)
    archived = reads_in(archive, reference_filename=str(reference))
    assert {q for read in archived for q in read.query_qualities if q > 6} <= {10, 20, 30}
    align(reference, archive, again)
    assert len(read_groups_in(direct)) == 5
    assert read_groups_in(again) == read_groups_in(direct)
    assert sorted(lines_in(again)) == sorted(lines_in(direct))


@pytest.mark.parametrize("flags", [("-t", 1), ("--memory", "1M"), ("--cluster", "local:2")])
def test_resources_change_no_record(sample, old, again, tmp_path, flags):
    seal("seqal", "-r", sample.reference, "-1", old, *flags, "-o", tmp_path / "x.bam")
    assert lines_in(tmp_path / "x.bam") == lines_in(again)


@pytest.mark.parametrize("flags", [(), ("--cluster", "local:1")])
def test_a_pipe_in_another_order_gives_the_same_records(sample, old, again, tmp_path, flags):
    run("samtools", "sort", "-n", "-o", tmp_path / "n.bam", old)
    flags = ["-r", sample.reference, "-1", "-", *flags, "-o", tmp_path / "x.bam"]
    seal("seqal", *flags, input=(tmp_path / "n.bam").read_bytes(), text=False)
    assert lines_in(tmp_path / "x.bam") == lines_in(again)


def test_a_job_that_is_stopped_after_aligning_carries_on(sample, old, again, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(plan, "find_duplicates", Mock(side_effect=KeyboardInterrupt))
        align(sample.reference, old, tmp_path / "x.bam")
    stages = {
        each["name"]: each for each in align(sample.reference, old, tmp_path / "x.bam")["stages"]
    }
    assert all(
        stages[name]["resumed_tasks"] == stages[name]["tasks"] for name in ("collate", "align")
    )
    assert lines_in(tmp_path / "x.bam") == lines_in(again)


def test_hard_clipped_reads_get_a_note(sample, tmp_path):
    (tmp_path / "in.sam").write_text("@SQ\tSN:c\tLN:9\nr\t0\tc\t1\t60\t9H2M\t*\t0\t0\tAC\tII\n")
    (note,) = align(sample.reference, tmp_path / "in.sam", tmp_path / "x.bam", unsorted=True)[
        "notes"
    ]
    assert note == "Reads that are hard-clipped are aligned without the bases that were cut: 1."


def test_mates_meet_across_files_and_those_left_alone_are_single(sample, old, again, tmp_path):
    records, parts = reads_in(old), [tmp_path / "a.bam", tmp_path / "b.bam"]
    random.Random(1).shuffle(records)
    with pysam.AlignmentFile(old) as model:
        for number, path in enumerate(parts):
            with pysam.AlignmentFile(path, "wb", template=model) as file:
                for record in records[number::2]:
                    file.write(record)
    align(sample.reference, parts, tmp_path / "x.bam")
    assert lines_in(tmp_path / "x.bam") == lines_in(again)

    names = [read.query_name for read in records[::2] if not read.is_supplementary]
    alone = 2 * len(set(names)) - len(names)
    record = align(sample.reference, parts[0], tmp_path / "y.bam")
    primaries = [read for read in reads_in(tmp_path / "y.bam") if not read.is_supplementary]
    assert (len(primaries), sum(not read.is_paired for read in primaries)) == (len(names), alone)
    assert f"Reads that have no mate are aligned as single reads: {alone:,}." in record["notes"]


def test_insert_sizes_come_from_all_of_a_sorted_file(sample, tmp_path):
    """The file starts with 12,000 pairs of 200 bases, and goes on with twice as many of 400."""
    with pysam.FastxFile(sample.reference) as fasta:
        bases = next(fasta).sequence
    lines = ["@HD\tVN:1.6\tSO:coordinate", "@SQ\tSN:c\tLN:99999"]
    for start in range(36_000):
        size = 200 if start < 12_000 else 400
        for flag, at in [(99, start), (147, start + size - 50)]:
            lines.append(
                f"r{start}\t{flag}\tc\t{at + 1}\t60\t50M\t*\t0\t0\t{bases[at : at + 50]}\t*"
            )
    (tmp_path / "in.sam").write_text("\n".join(lines))
    record = align(sample.reference, tmp_path / "in.sam", tmp_path / "x.bam", unsorted=True)
    assert record["lanes"][0]["inserts"]["median"] == 400
    assert "Reads that have no qualities are given Q1: 72,000." in record["notes"]


def test_a_ubams_groups_tags_and_failed_reads_are_kept(sample, reads, tmp_path):
    groups = ["ID:a SM:x LB:l PL:ELEMENT CN:Ours PG:old", "ID:idle SM:x", "ID:other SM:y"]
    records = [
        ("p", 77 | 0x200, reads[0][0], "RG:Z:a RX:Z:AC-GT BC:Z:GG"),
        ("lone", 4 | 0x400, reads[1][0], ""),
        ("p", 141 | 0x200, reads[0][1], "RG:Z:a RX:Z:AC-GT"),
    ]
    align(sample.reference, write_sam(tmp_path / "u.sam", groups, records), tmp_path / "x.bam")
    kept, idle, new = read_groups_in(tmp_path / "x.bam")
    assert kept == {"ID": "a", "SM": "x", "LB": "l", "PL": "ELEMENT", "CN": "Ours"}
    assert (idle["ID"], idle["LB"], new["SM"]) == ("idle", "x", "x")
    assert sorted(
        (r.query_name, r.flag & 0x6C3, *(r.has_tag(t) and r.get_tag(t) for t in ("RG", "RX", "BC")))
        for r in reads_in(tmp_path / "x.bam")
    ) == [
        ("lone", 0, new["ID"], False, False),
        ("p", 0x243, "a", "AC-GT", "GG"),
        ("p", 0x283, "a", "AC-GT", False),
    ]


def test_fastq_and_alignments_may_be_lanes_of_one_job(sample, reads, tmp_path):
    pair = [write_fastq(tmp_path / f"{mate}.fq", [reads[0][mate]]) for mate in (0, 1)]
    files = [
        write_sam(tmp_path / f"{n}.sam", [f"ID:1 SM:x LB:{n}"], [("r", 4, reads[n][0], "RG:Z:1")])
        for n in (1, 2)
    ]
    align(sample.reference, [files[0], pair[0], files[1]], tmp_path / "x.bam", ["", pair[1], ""])
    groups = {
        group["ID"]: (group["SM"], group["LB"]) for group in read_groups_in(tmp_path / "x.bam")
    }
    found = sorted(groups[read.get_tag("RG")] for read in reads_in(tmp_path / "x.bam"))
    assert found == [("x", "1"), ("x", "2"), ("x", "x"), ("x", "x")]
    with pytest.raises(UsageError, match="holds both mates"):
        align(sample.reference, files[0], tmp_path / "y.bam", files[1])


def test_two_samples_are_never_joined_unasked(sample, reads, tmp_path):
    def holding(samples):
        groups = [f"ID:{each} SM:{each}" for each in samples]
        records = [("r", 4, reads[0][0], f"RG:Z:{each}") for each in samples]
        return write_sam(tmp_path / f"{samples}.sam", groups, records)

    bam = tmp_path / "x.bam"
    with pytest.raises(InputError, match="holds reads of the samples a and b"):
        align(sample.reference, holding("ab"), bam, sample="c")
    with pytest.raises(InputError, match=r"a\.sam is of the sample a, but .*b\.sam of b"):
        align(sample.reference, [holding("a"), holding("b")], bam)
    align(sample.reference, [holding("a"), holding("b")], bam, sample="c")
    assert [group["SM"] for group in read_groups_in(bam)] == ["c", "c"]


def test_a_cram_moves_to_another_reference(sample, old, tmp_path):
    cram, new = tmp_path / "old.cram", tmp_path / "new.fa"
    (tmp_path / "old.fa").write_bytes(sample.reference.read_bytes())
    run("samtools", "view", "-C", "-T", tmp_path / "old.fa", "-o", cram, old)
    with pysam.FastxFile(sample.reference) as fasta:
        new.write_text("".join(f">{each.name}\n{'N' * 7}{each.sequence}\n" for each in fasta))
    with pytest.raises(InputError, match="Give --input-reference the FASTA"):
        align(new, cram, tmp_path / "x.bam")
    align(new, cram, tmp_path / "x.bam", input_reference=sample.reference)
    before, after = (
        {(r.query_name, r.is_read1): r.reference_start for r in reads_in(each) if r.mapq == 60}
        for each in (old, tmp_path / "x.bam")
    )
    assert sum(after.get(read) == start + 7 for read, start in before.items()) > 23_800


def test_a_file_with_no_reads_gives_an_empty_bam(sample, tmp_path):
    align(sample.reference, write_sam(tmp_path / "u.sam", [], []), tmp_path / "x.bam")
    assert reads_in(tmp_path / "x.bam") == []
