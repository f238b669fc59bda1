"""What the fused run learns of a sample from its reads, and that the tools apart agree."""

import random

import pytest

from seal_py import api
from seal_py.api import CallOptions, JobOptions, MarkdupOptions, SeqalOptions
from tests.pipeline.bams import lines_in as alignments_in
from tests.pipeline.bams import reads_in, record_of
from tests.tools.call.donor import OTHER_BASE, Record, lines_in, random_bases

GENOME = {
    "chr1": random_bases(24_000),
    "chrX": random_bases(9000, 2),
    "chrY": random_bases(5000, 3),
}
CHR1 = GENOME["chr1"]
STARTS = range(500, 5500, 500)
SMALL_SPLITS = JobOptions(threads=2, memory=1 << 20)
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


def with_snps(bases, positions):
    return "".join(OTHER_BASE[b] if at in positions else b for at, b in enumerate(bases))


HETS = [start + 60 for start in STARTS]
AMPLICONS = [h[at : at + 200] for h in (CHR1, with_snps(CHR1, HETS)) for at in STARTS] * 50


def sheared(bases, depth, seed=1):
    rng = random.Random(seed)
    starts = (rng.randrange(len(bases) - 300) for _ in range(len(bases) * depth // 200))
    return [bases[at : at + rng.randint(220, 300)] for at in starts]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    path = tmp_path_factory.mktemp("assays") / "ref.fa"
    path.write_text("".join(f">{name}\n{bases}\n" for name, bases in GENOME.items()))
    return path


@pytest.fixture
def lab(reference, tmp_path):
    class Lab:
        def file(self, name, text):
            (tmp_path / name).write_text(text)
            return tmp_path / name

        def align(self, fragments, umis=None, name="x.bam", options=None, **settings):
            mates = (fragments, [each[::-1].translate(_COMPLEMENT) for each in fragments])
            endings = [f":{umi}" for umi in umis] if umis else [""] * len(fragments)
            files = [
                self.file(
                    f"s_R{mate}.fq",
                    "".join(
                        f"@M1:1:FC:1:1101:{n}:{n}{endings[n]}\n{read[:100]}\n+\n{'F' * 100}\n"
                        for n, read in enumerate(reads)
                    ),
                )
                for mate, reads in enumerate(mates, 1)
            ]
            self.bam = tmp_path / name
            chosen, options = SeqalOptions(**settings), options or JobOptions(threads=1)
            return api.seqal(reference, *files, self.bam, chosen, options=options)

        def call(self, bam=None, **settings):
            self.apart, calling = tmp_path / "apart.vcf", CallOptions(**settings)
            return api.call(
                bam or self.bam,
                self.apart,
                reference=reference,
                calling=calling,
                options=SMALL_SPLITS,
            )

        @property
        def fused(self):
            return self.bam.with_suffix(".vcf.gz")

        @property
        def duplicates(self):
            return sum(read.is_duplicate for read in reads_in(self.bam))

    return Lab()


def genotypes(vcf):
    return {(each.contig, each.position): each.sample["GT"] for each in map(Record, lines_in(vcf))}


@pytest.mark.parametrize("settings", [{}, {"remove_duplicates": True}, {"mark_duplicates": False}])
def test_amplicons_keep_their_reads_and_their_hets(lab, settings):
    record = lab.align(AMPLICONS, call=CallOptions(), options=SMALL_SPLITS, **settings)
    assert record["assay"] == {"kind": "amplicon", "stated": False, "amplicons": 10}
    assert any("These are amplicons" in note for note in record["notes"])
    assert (len(reads_in(lab.bam)), lab.duplicates) == (2000, 0)
    assert not record["counters"].get("duplicate_records")
    assert genotypes(lab.fused) == {("chr1", at): "0/1" for at in HETS}
    assert lab.call()["assay"] == record["assay"]
    assert "\n##assay=amplicon\n" in lab.apart.read_text()
    assert lines_in(lab.apart) == lines_in(lab.fused)


def test_amplicons_are_called_alike_from_a_file_in_which_they_are_marked(lab):
    lab.align(AMPLICONS, call=CallOptions())
    expected = lines_in(lab.fused)
    record = lab.align(AMPLICONS, name="marked.bam", assay="shotgun")
    assert (record["assay"]["stated"], lab.duplicates) == (True, 1980)
    lab.call()
    assert lines_in(lab.apart) == expected


def test_the_tools_one_by_one_give_amplicons_the_fused_runs_records(lab, reference, tmp_path):
    sites = [lab.file("sites.bed", "chr1\t10\t11\n")]
    record = lab.align(AMPLICONS, known_sites=sites)
    assert any("too few to learn" in note for note in record["notes"])
    assert {quality for read in reads_in(lab.bam) for quality in read.query_qualities} == {37}
    fused = alignments_in(lab.bam)

    lab.align(AMPLICONS, name="aligned.bam", unsorted=True)
    marked, ordered, table, last = (tmp_path / n for n in ("m.bam", "s.bam", "t.table", "r.bam"))
    metrics = api.markdup(
        lab.bam, marked, MarkdupOptions(assay="auto"), record=tmp_path / "m.job.json"
    )
    api.readsort(marked, ordered)
    api.recab_table(ordered, table, reference=reference, known_sites=sites, skip_few_places=True)
    rules = api.ApplyOptions(allow_missing_read_group=True)
    api.recab_apply(ordered, last, table=table, rules=rules)
    assert alignments_in(last) == fused
    assert record_of(marked)["assay"] == record["assay"]
    assert metrics.figures()["duplication"] == record["duplication"]
    assert table.read_bytes() == (tmp_path / "x.recal.table").read_bytes()


def test_a_shotgun_library_with_many_duplicates_is_marked(lab):
    molecules = list(dict.fromkeys(sheared(CHR1[:3000], 20)))
    record = lab.align(molecules * 12)
    assert record["assay"] == {"kind": "shotgun", "stated": False, "amplicons": None}
    assert lab.duplicates == 2 * 11 * len(molecules)


def test_an_ordinary_library_costs_no_further_stage(lab):
    record = lab.align(sheared(CHR1, 5), call=CallOptions())
    assert not {"starts", "piles"} & {stage["name"] for stage in record["stages"]}


@pytest.mark.parametrize(("assay", "kind"), [("auto", "shotgun"), ("amplicon", "amplicon")])
def test_amplicons_with_umis_are_marked_by_them(lab, assay, kind):
    umis = ["AAAAAAAA", "CCCCCCCC", "GGGGGGGG", "TTTTTTTT"] * 25
    record = lab.align([CHR1[500:700]] * 100, umis, assay=assay)
    assert (record["assay"]["kind"], lab.duplicates) == (kind, 2 * 96)


def test_primers_imply_amplicons_and_are_no_evidence(lab):
    """The first amplicon's right primer covers a SNP that the second spans."""
    donor, spans = with_snps(CHR1, [670]), [(500, 680), (620, 800)]
    reads = [CHR1[a : a + 20] + donor[a + 20 : b - 20] + CHR1[b - 20 : b] for a, b in spans]
    rows = (f"chr1\t{a}\t{a + 20}\tp{a}_LEFT\nchr1\t{b - 20}\t{b}\tp{a}_RIGHT\n" for a, b in spans)
    primers = lab.file("primers.bed", "".join(rows))
    record = lab.align(reads[:1] * 300 + reads[1:] * 5, primers=primers, call=CallOptions())
    assert record["assay"] == {"kind": "amplicon", "stated": True, "amplicons": None}
    assert genotypes(lab.fused) == {("chr1", 670): "1/1"}
    lab.call(primers=primers)
    assert lines_in(lab.apart) == lines_in(lab.fused)


@pytest.mark.parametrize(("x", "y", "genotype"), [(1, 1, "1"), (2, 0, "1/1")])
def test_the_sex_is_measured_while_aligning_and_sets_the_ploidy(lab, x, y, genotype):
    contigs = [(CHR1, 2), (with_snps(GENOME["chrX"], [4000]), x), (GENOME["chrY"], y)]
    fragments = [each for bases, copies in contigs for each in sheared(bases, 10 * copies)]
    regions = lab.file("male.bed", "chrX\t0\t9000\nchrY\t0\t5000\n")
    record = lab.align(fragments, call=CallOptions(haploid_regions=regions))
    assert genotypes(lab.fused) == {("chrX", 4000): genotype}
    assert lab.call(haploid_regions=regions)["ploidy"] == record["ploidy"]
    assert lines_in(lab.apart) == lines_in(lab.fused)


def test_a_stated_sex_that_the_reads_deny_is_on_record(lab):
    contigs = [(CHR1, 2), (GENOME["chrX"], 1), (GENOME["chrY"], 1)]
    fragments = [each for bases, copies in contigs for each in sheared(bases, 5 * copies)]
    assert "female" in lab.align(fragments, sex="female", call=CallOptions())["ploidy"]["conflict"]
    assert not lab.call(sex="male")["ploidy"]["conflict"]


@pytest.mark.parametrize("option", ["primers", "ploidy_regions", "haploid_regions"])
def test_a_bad_file_of_regions_is_refused_before_any_read_is_aligned(lab, option):
    started = []

    class Watching(api.Progress):
        def start(self, stage):
            started.append(stage)

    calling = CallOptions(**{option: lab.file("bad.bed", "chr1\t900\tx\t1\n")})
    with pytest.raises(api.InputError, match=r"bad\.bed"):
        lab.align(AMPLICONS[:20], call=calling, options=JobOptions(progress=Watching()))
    assert "align" not in started
