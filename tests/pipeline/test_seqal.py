import gzip
import resource
import signal
import subprocess
import time
from collections import Counter

import pysam
import pytest

from seal_py.core.errors import InputError, UsageError
from seal_py.core.options import JobOptions
from seal_py.pipeline.options import SeqalOptions
from seal_py.pipeline.seqal import seqal
from tests.pipeline.bams import (
    first_records,
    lines_in,
    read_groups_in,
    reads_in,
    record_of,
    write_fastq,
)
from tests.support import SEAL, held_at, seal


@pytest.fixture(scope="module")
def finished(sample, tmp_path_factory):
    bam = tmp_path_factory.mktemp("finished") / "x.bam"
    seal("seqal", *sample.flags, "--known-sites", sample.sites, "-t", 2, "-o", bam)
    return bam


@pytest.fixture
def bam(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / "x.bam"


@pytest.fixture
def mates(sample):
    return first_records(sample.first, 12), first_records(sample.second, 12)


def align(sample, bam, first, second=None, /, **settings):
    return seqal(sample.reference, first, second, bam, SeqalOptions(**settings))


def test_reads_are_placed_sorted_marked_and_indexed(sample, finished):
    reads = reads_in(finished)
    places = [(read.reference_id, read.reference_start) for read in reads if read.is_mapped]
    lefts = [read for read in reads if read.is_forward and not read.is_supplementary]
    truth = [sample.truth[int(read.query_name[3:])] for read in lefts]
    right = [
        read.reference_id == true["contig"] and abs(read.reference_start - true["start"]) < 60
        for read, true in zip(lefts, truth, strict=True)
    ]
    assert places == sorted(places)
    assert sum(right) > 0.995 * 12_000
    marked = sum(read.is_duplicate for read in lefts)
    assert marked == pytest.approx(sample.truth["duplicate"].sum(), rel=0.03)
    with pysam.AlignmentFile(finished) as file:
        assert file.count(file.references[1]) == sum(read.reference_id == 1 for read in reads)
    names = [path.name for path in finished.parent.iterdir()]
    assert sorted(name for name in names if not name.endswith("_metrics.txt")) == [
        f"x.{suffix}" for suffix in ("bam", "bam.bai", "duplicates.txt", "job.json", "recal.table")
    ]
    assert record_of(finished)["counters"]["pairs"] == 12_000


@pytest.mark.parametrize("flags", [("-t", 1), ("--memory", "1M"), ("--cluster", "local:2")])
def test_resources_change_no_record(sample, finished, bam, flags):
    seal("seqal", *sample.flags, "--known-sites", sample.sites, *flags, "-o", bam)
    assert lines_in(bam) == lines_in(finished)
    assert record_of(bam)["qc"] == record_of(finished)["qc"]


def test_the_steps_one_by_one_give_the_fused_records_and_table(sample, finished, tmp_path):
    aligned, marked, ordered, last = (tmp_path / f"{name}.bam" for name in "abcd")
    table = tmp_path / "table"
    seal("seqal", *sample.flags, "--unsorted", "-o", aligned)
    seal("markdup", aligned, "-o", marked)
    seal("readsort", marked, "-o", ordered)
    sites = ["-r", sample.reference, "--known-sites", sample.sites]
    seal("recab", "table", ordered, *sites, "-o", table)
    seal("recab", "apply", ordered, "--table", table, "-o", last)
    assert lines_in(last) == lines_in(finished)
    assert table.read_text() == finished.with_suffix(".recal.table").read_text()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_killed_run_carries_on(sample, finished, bam, number):
    flags = ["seqal", *sample.flags, "--known-sites", sample.sites, "--memory", "1M", "-o", bam]
    command = [*SEAL, *map(str, flags)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=held_at("*.bam")) as process:
        while len(list(bam.parent.glob("*/journal/align/*[0-9]"))) < 10:
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(number)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == -number
    assert not bam.exists()
    seal(*flags)
    (stage,) = (stage for stage in record_of(bam)["stages"] if stage["name"] == "align")
    assert stage["resumed_tasks"] >= 10
    assert lines_in(bam) == lines_in(finished)
    assert record_of(bam)["counters"] == record_of(finished)["counters"]


def test_interleaved_reads_from_a_pipe_come_out_as_sam_in_input_order(sample, bam):
    pairs = zip(
        *(first_records(path, 12_000) for path in (sample.first, sample.second)), strict=True
    )
    text = "".join(f"{line}\n" for pair in pairs for record in pair for line in record)
    flags = ["-r", sample.reference, "-1", "-", "--sample", "alpha", "--unsorted", "-o", "-"]
    printed = seal("seqal", *flags, input=text).stdout.splitlines()
    align(sample, bam, sample.first, sample.second, unsorted=True)
    assert [line for line in printed if line[0] != "@"] == lines_in(bam)
    names = [read.query_name for read in reads_in(bam)]
    assert names == sorted(names)


def test_a_closed_pipe_ends_quietly(sample):
    command = [*SEAL, "seqal", *map(str, sample.flags), "--unsorted", "-q", "-o", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"@HD")
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == -signal.SIGPIPE


def test_the_reference_may_be_a_pipe(sample, finished, bam):
    flags = ["-r", "-", *sample.flags[2:], "--known-sites", sample.sites, "-o", bam]
    seal("seqal", *flags, input=sample.reference.read_text())
    assert lines_in(bam) == lines_in(finished)


def test_cram_holds_the_same_alignments(sample, finished, bam):
    cram = bam.with_suffix(".cram")
    align(sample, cram, sample.first, sample.second, known_sites=[sample.sites])
    reads = reads_in(cram, reference_filename=str(sample.reference))
    columns = [line.split("\t")[:11] for line in lines_in(finished)]
    assert [read.to_string().split("\t")[:11] for read in reads] == columns


@pytest.mark.parametrize(("kind", "suffix"), [("vcf", ".vcf.gz"), ("gvcf", ".g.vcf.gz")])
def test_variants_are_called_beside_the_bam_and_outlast_it(sample, bam, tmp_path, kind, suffix):
    (tmp_path / "targets.bed").write_text("chr2\t0\t20000\n")
    flags = ["--intervals", tmp_path / "targets.bed", "--ploidy", 1, "-o", bam]
    seal("seqal", *sample.flags, "--call", kind, *flags)
    with pysam.VariantFile(bam.with_suffix(suffix)) as file:
        calls = {(each.chrom, each.samples["alpha"]["GT"]) for each in file.fetch()}
    assert calls - {("chr2", (0,))} == {("chr2", (1,))}
    assert "need --call" in seal("seqal", *sample.flags, *flags, status=2).stderr
    before = {path.name: path.read_bytes() for path in bam.parent.glob("*.vcf*")}
    for _ in range(2):
        record = align(sample, bam, write_fastq(tmp_path / "r.fq", []))
        assert {path.name: path.read_bytes() for path in bam.parent.glob("*.vcf*")} == before
        assert f"x{suffix}, x{suffix}.tbi" in record["notes"][-1]


def test_duplicates_may_be_removed_or_left_unmarked(sample, finished, bam):
    def kept(path):
        return [(r.query_name, r.flag) for r in reads_in(path) if not r.is_duplicate]

    align(sample, bam, sample.first, sample.second, remove_duplicates=True)
    assert kept(bam) == kept(finished)
    assert len(reads_in(bam)) == len(kept(bam)) < len(reads_in(finished))
    align(sample, bam, sample.first, sample.second, mark_duplicates=False)
    assert len(kept(bam)) == len(reads_in(finished))


def test_an_earlier_jobs_side_files_go_but_the_users_own_stay(sample, bam, tmp_path, mates):
    def suffixes(**settings):
        align(sample, bam, write_fastq(tmp_path / "r.fq", mates[0]), **settings)
        return {path.suffix for path in bam.parent.iterdir()} - {".bam", ".json"}

    assert suffixes(known_sites=[sample.sites]) == {".bai", ".txt", ".table"}
    assert suffixes() == {".bai", ".txt"}
    bam.with_suffix(".recal.table").write_text("the user's")
    assert suffixes(unsorted=True) == {".table"}


@pytest.mark.parametrize(
    ("counts", "unit"), [((500,), "FC.1"), ((500, 1), "FC"), ((10_000, 500), "FC")]
)
def test_a_file_of_joined_lanes_claims_no_lane(sample, bam, tmp_path, counts, unit):
    lanes = [lane for lane, count in enumerate(counts, 1) for _ in range(count)]
    names = [f"M1:7:FC:{lane}:1101:{x}:5 1:N:0:ACGT" for x, lane in enumerate(lanes)]
    reads = write_fastq(tmp_path / "s_R1.fq", first_records(sample.first, len(names)), names)
    align(sample, bam, reads, unsorted=True)
    assert [(group["ID"], group["PU"]) for group in read_groups_in(bam)] == [
        (f"{unit}.s", f"{unit}.ACGT")
    ]


def test_mates_with_no_signal_are_not_taken_for_copies(sample, bam, tmp_path):
    dark = [["@r", "G" * 50, "+", "F" * 50]]
    align(sample, bam, *(write_fastq(tmp_path / f"{n}.fq", dark) for n in (1, 2)))
    assert len(reads_in(bam)) == 2


def test_an_empty_file_gives_a_valid_empty_bam(sample, bam, tmp_path):
    first, second = (write_fastq(tmp_path / name, []) for name in ("e_R1.fq", "e_R2.fq"))
    align(sample, bam, first, second, known_sites=[sample.sites])
    assert reads_in(bam) == []
    assert {"x.bam.bai", "x.duplicates.txt", "x.recal.table"} < record_of(bam)["side_files"].keys()


def test_a_dozen_pairs_are_still_proper_pairs(sample, bam, tmp_path, mates):
    align(sample, bam, *(write_fastq(tmp_path / f"{n}.fq", mates[n]) for n in (0, 1)))
    assert [read.is_proper_pair for read in reads_in(bam)] == [True] * 24


@pytest.mark.parametrize(("libraries", "duplicates"), [([], 12), (["a", "b"], 0)])
def test_the_same_names_in_two_lanes_are_duplicates_within_a_library(
    sample, bam, tmp_path, mates, libraries, duplicates
):
    lanes = [write_fastq(tmp_path / f"s_L00{lane}_R1.fq", mates[0]) for lane in (1, 2)]
    align(sample, bam, lanes, libraries=libraries)
    assert [*Counter(read.get_tag("RG") for read in reads_in(bam)).values()] == [12, 12]
    assert sum(read.is_duplicate for read in reads_in(bam)) == duplicates


def test_umis_keep_molecules_apart(sample, bam, tmp_path, mates):
    umis = ["AAAA+CC", "AAAA+CC", "GGGG+CC"]
    names = [f"M1:7:FC1:3:1101:{9000 * x}:5:{umi} 1:N:0:ACGT" for x, umi in enumerate(umis)]
    align(sample, bam, write_fastq(tmp_path / "07.b_c_S9_L003_R1_001.fq", [mates[0][0]] * 3, names))
    marks = sorted((read.get_tag("RX"), read.is_duplicate) for read in reads_in(bam))
    assert marks == [("AAAA-CC", False), ("AAAA-CC", True), ("GGGG-CC", False)]
    assert read_groups_in(bam) == [
        {"ID": "FC1.3.07.b_c", "PU": "FC1.3.ACGT", "SM": "07.b_c", "LB": "07.b_c", "PL": "ILLUMINA"}
    ]


@pytest.mark.parametrize(("instrument", "optical"), [("A00123", 1), ("M00123", 0)])
def test_the_optical_distance_follows_the_flowcell(
    sample, bam, tmp_path, mates, instrument, optical
):
    names = [f"{instrument}:7:FC:1:1101:{x}:5" for x in (1000, 3000)]
    files = (write_fastq(tmp_path / f"{n}.fq", [mates[n][0]] * 2, names) for n in (0, 1))
    (library,) = align(sample, bam, *files)["duplication"]
    assert (library["read_pair_duplicates"], library["read_pair_optical_duplicates"]) == (
        1,
        optical,
    )


def test_a_read_group_with_no_usable_bases_keeps_its_qualities(sample, bam, tmp_path):
    junk = write_fastq(tmp_path / "junk.fq", [["@r", "N" * 50, "+", "5" * 50]])
    record = align(sample, bam, [sample.first, junk], known_sites=[sample.sites], sample="s")
    assert reads_in(bam)[-1].qual == "5" * 50
    unit = record["lanes"][1]["read_group"]["PU"]
    assert any("keep their qualities" in note and unit in note for note in record["notes"])


def test_phred64_is_converted_and_the_run_says_so(sample, bam, tmp_path, mates):
    name, bases, *_ = mates[0][0]
    record = align(sample, bam, write_fastq(tmp_path / "old.fq", [[name, bases, "+", "h" * 150]]))
    assert reads_in(bam)[0].qual == "I" * 150
    assert "Phred+64" in record["notes"][0]


def test_a_samples_name_cannot_add_header_fields(sample, bam, tmp_path, mates):
    align(sample, bam, write_fastq(tmp_path / "r.fq", mates[0]), sample="a\tDS:b\n@CO")
    (group,) = read_groups_in(bam)
    assert sorted(group) == ["ID", "LB", "PL", "PU", "SM"]


def test_r1_given_as_r2_is_refused(sample, bam, tmp_path):
    copy = tmp_path / "copy.fq"
    copy.write_bytes(gzip.decompress(sample.first.read_bytes()))
    with pytest.raises(UsageError, match="same file"):
        align(sample, bam, sample.first, sample.first)
    with pytest.raises(InputError, match="R2 is a copy of R1"):
        align(sample, bam, sample.first, copy)
    assert list(bam.parent.iterdir()) == []


def test_a_truncated_file_leaves_the_earlier_output_as_it_was(sample, bam, tmp_path):
    cut = tmp_path / "cut.fq.gz"
    cut.write_bytes(sample.second.read_bytes()[:-5000])
    bam.write_text("earlier")
    done = seal("seqal", *sample.flags[:-1], cut, "-o", bam, status=1)
    assert f"{cut} ends in the middle" in done.stderr
    assert [(path, path.read_text()) for path in bam.parent.iterdir()] == [(bam, "earlier")]


def test_a_full_disk_is_explained_and_leaves_no_output(sample, bam):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = seal("seqal", *sample.flags, "-o", bam, status=1, preexec_fn=fill_the_disk)
    assert "no room left on the disk" in done.stderr
    assert [path for path in bam.parent.iterdir() if path.suffix != ".seal-work"] == []


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"interleaved": True}, "can't go with -2"),
        ({"unsorted": True, "remove_duplicates": True}, "only aligns"),
        ({"read_groups": [r"@RG\tID:a", r"@RG\tID:b"]}, "1 of -1 but 2 of --read-group"),
        ({"read_groups": ["@RGtID:a"]}, "in quotes"),
        ({"read_groups": [r"@RG\tID:a\tSM:x"], "sample": "y"}, "only one of them"),
        ({"libraries": "one"}, "must be a list"),
    ],
)
def test_contradictory_options_are_refused(sample, bam, settings, complaint):
    with pytest.raises(UsageError, match=complaint):
        options = SeqalOptions(**settings)
        seqal(sample.reference, sample.first, sample.second, bam, options, options=JobOptions())
