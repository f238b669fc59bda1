"""From position 101 on, the reference repeats ACGTTTTG."""

import itertools
import math

import pytest

from seal_py.core.options import JobOptions
from tests.tools.genotype.people import BASES, HOM, LENGTH, block, call, lines_in

SNP = call(101, "A>G")
DELETION = call(101, "ACG>A")


def test_each_sample_is_filled_in_from_its_record_or_its_block(people):
    (site,) = people.sites(
        a=[block(1, 100), SNP],
        b=[block(1, 200)],
        c=[block(1, 200, "0,0,0", depth=0)],
        d=[block(1, 100), block(102, 200)],
        e=[block(1, 200, "0,0,80", depth=5)],
        f=[block(1, 200, "0,70", genotype="0")],
        g=["c\t1\t.\tN\t<NON_REF>\t.\t.\tEND=200\tGT:DP:GQ\t0/0:33:40\n"],
    )
    assert site.samples == [
        *("0/1:15,15:30:99:300,0,300", "0/0:20,0:20:60:0,60,900", "./.", "./."),
        *("./.:5,0:5:0:0,0,80", "0:20,0:20:70:0,70", "0/0:33,0:33:40"),
    ]
    expected = {"AC": "1", "AN": "7", "AF": "0.143", "DP": "108", "MQ": "60.00"}
    assert site.info.items() >= expected.items()


def test_a_sample_without_reads_is_never_the_reference(people):
    no_reads = call(101, "A>G", "0/0", "0,3,45,3,45,45", "0,0,0")
    (site,) = people.sites(a=[SNP], b=[block(1, 200, "0,3,45", depth=0)], c=[no_reads])
    assert site.genotypes == ["0/1", "./.", "./."]


def test_quality_is_the_chance_that_nobody_has_the_allele(people):
    (site,) = people.sites(a=[SNP], b=[block(1, 200)])
    share = (1 + 0.01) / (4 + 10.01)
    assert site.quality == pytest.approx(300 + 10 * math.log10(2 * share / (1 - share)), abs=0.01)


def test_evidence_too_weak_in_one_sample_adds_up_in_several(people):
    weak = [call(101, "A>G", "0/1", "25,0,90,35,96,130", "3,1,0")]
    assert people.sites(a=weak) == []
    assert people.sites(a=weak, b=weak, c=weak)[0].genotypes == ["0/1"] * 3


def test_alleles_are_merged_on_the_longest_reference_and_trimmed(people):
    unlikely = "0,40,400,40,400,400"
    (site,) = people.sites(
        a=[call(103, "GT>G")],
        b=[call(103, "GTTT>GTT,G", "1/2", "900,400,380,410,0,390,900,400,410,900", "0,9,8,0")],
        c=[call(103, "G>GT", "1/1", HOM, "0,30,0")],
        d=[call(103, "GTTTTG>G", "0/0", unlikely, "20,1,0")],
    )
    assert site.alleles == "GTTT>GTT,G,GTTTT"
    assert site.genotypes == ["0/1", "1/2", "3/3", "0/0"]
    assert site.samples[0] == "0/1:15,15,0,0:30:99:300,0,300,345,345,690,345,345,690,690"


def test_a_called_deletion_is_a_star_at_the_sites_that_it_covers(people):
    sites = people.sites(a=[DELETION, block(104, 200)], b=[call(103, "G>T"), call(104, "T>C")])
    assert [(each.alleles, each.genotypes) for each in sites] == [
        ("ACG>A", ["0/1", "./."]),
        ("G>*,T", ["0/1", "0/2"]),
        ("T>C", ["0/0", "0/1"]),
    ]


def test_a_deletion_resumes_after_a_record_inside_it(people):
    inner = call(102, "C>T,*", "1/2", "900,400,380,410,0,390,900,400,410,900", "0,9,8,0")
    sites = people.sites(a=[DELETION, inner], b=[call(103, "G>T")])
    assert [(each.alleles, each.genotypes[0]) for each in sites[1:]] == [
        ("C>T,*", "1/2"),
        ("G>*,T", "0/1"),
    ]


def test_of_several_deletions_in_a_record_the_likeliest_is_its_star(people):
    upstream = call(100, f"{BASES[99]}ACGT>{BASES[99]}")
    both = call(101, "ACG>A,*", "0/2", "300,310,600,0,300,280,310,600,300,600", "9,0,9,0")
    sites = people.sites(a=[upstream, both], b=[call(103, "G>T")])
    assert sites[-1].samples[0] == "0/1:9,9,0:18:99:300,0,280,310,300,600"


def test_an_allele_that_nobody_is_called_with_is_left_out(people):
    tied = [call(101, "A>G,T", "0/1", "200,0,200,0,200,200,200,200,200,400", "9,4,4,0")]
    sure = [call(101, "A>G,T", "1/2", "900,400,380,410,0,390,900,400,410,900", "0,9,8,0")]
    assert people.sites(a=sure)[0].alleles == "A>G,T"
    (site,) = people.sites(**{f"s{number}": tied for number in range(20)})
    assert (site.alleles, site.info["AC"]) == ("A>G", "20")


def test_phase_is_kept_with_the_variant_on_its_side(people):
    phase = {"PID": "101_A_G", "PS": 101}
    (site,) = people.sites(
        a=[call(101, "A>G", "0|1", PGT="1|0", **phase)],
        b=[call(101, "A>G", "1|1", HOM, "0,30,0", PGT="0|1", **phase)],
        c=[block(1, 200)],
    )
    assert site.format == "GT:AD:DP:GQ:PGT:PID:PL:PS"
    assert site.samples == [
        "1|0:15,15:30:99:1|0:101_A_G:300,0,300:101",
        "1|1:0,30:30:90:1|1:101_A_G:900,90,0:101",
        "0/0:20,0:20:60:.:.:0,60,900",
    ]


def test_two_variant_alleles_keep_their_sides_when_they_are_numbered_anew(people):
    phreds, phase = "900,400,380,410,0,390,900,400,410,900", {"PGT": "0|1", "PID": "x", "PS": 101}
    both = call(101, "A>T,G", "1|2", phreds, "0,9,8,0", **phase)
    (site,) = people.sites(a=[SNP], b=[both])
    assert (site.alleles, site.genotypes[1]) == ("A>G,T", "2|1")


def test_positions_of_nine_digits_are_read_in_usual_blocks(people):
    start, people.contigs = 99_999_990, {"c": 100_000_100}
    people.fasta.write_bytes(b">c\n" + b"N" * people.contigs["c"] + b"\n")
    places = range(start, start + 40, 2)
    blocks = [block(each, each + 1, depth=1 + each - start) for each in places]
    sites = people.sites(a=blocks, b=[call(each, "N>AT") for each in places])
    assert [site.samples[0].split(":")[2] for site in sites] == [*map(str, range(1, 41, 2))]


def test_any_ploidy_is_genotyped(people):
    (site,) = people.sites(
        a=[call(101, "A>G", "1", "500,0,500", "0,15,0")],
        b=[call(101, "A>T", "0/1/1", "600,30,0,200,610,50,210,640,250,700", "5,10,0")],
        c=[block(1, 200, "0,20,50,100,900", genotype="0/0/0/0")],
    )
    assert site.genotypes == ["1", "0/2/2", "0/0/0/0"]
    assert (site.info["AC"], site.info["AN"]) == ("1,2", "8")


def test_of_hundreds_of_alleles_the_best_supported_six_are_called(people):
    inserted = ["A" + "".join(each) for each in itertools.product("ACGT", repeat=4)]
    genotypes = len(inserted) + 2
    phreds = ",".join(["50", "0", *["70"] * (genotypes * (genotypes + 1) // 2 - 2)])
    wide = call(101, f"A>{','.join(inserted)}", "0/1", phreds, ",".join("1" * genotypes))
    strong = {f"s{number}": [call(101, f"A>{inserted[-number]}")] for number in range(1, 7)}
    (site,) = people.sites(a=[wide], **strong)
    assert site.alleles == "A>" + ",".join(inserted[-6:])
    assert site.genotypes[1:] == [f"0/{number}" for number in range(6, 0, -1)]


def test_blocks_in_any_layout_say_the_same(people):
    """The usual layout has a parser of its own."""
    edges = [*range(1, 130, 3), *range(990, 1010), 8192, 8193, 9999, 10_000, 30_000, LENGTH + 1]
    blocks = [
        block(start, end - 1, f"0,{start % 130},{start * 37 % 20_000}", start % 1100)
        for start, end in itertools.pairwise(edges)
    ]
    carrier = [call(each, "N>AT") for each in edges[:-1]]
    padded = [line.replace("END=", "X=1;END=") for line in blocks]
    whole = [line.replace(":PL", ":PL:PS").replace("\n", ":.\n") for line in blocks]
    sites = people.sites(a=blocks, b=padded, c=whole, d=carrier)
    assert len(sites) == len(blocks)
    assert all(len(set(site.samples[:3])) == 1 for site in sites)
    assert sites[-2].samples[0] == "0/0:100,0:100:99:0,120,10000"


def test_a_block_over_many_windows_holds_in_each(people):
    carrier = [call(each, "N>AT") for each in (1, 5000, 20_001, 39_000, 39_001)]
    gvcfs = [people.gvcf("a", carrier), people.gvcf("b", [block(2, 39_000)])]
    (people.folder / "list").write_text("".join(f"s{n:04}\t{gvcfs[n > 0]}\n" for n in range(40)))
    output = people.run([], job=JobOptions(1, 65 << 20), gvcf_list=people.folder / "list")
    assert [line.count("\t0/0:") for line in lines_in(output)] == [0, 39, 39, 39, 0]


def test_annotations_are_combined_as_gatk_does(people):
    def carrier(rank, strands):
        return [call(101, "A>G", SB=strands, info=f"MQRankSum={rank};RAW_MQandDP=75000,30")]

    hets = {f"s{rank}": carrier(rank, "8,7,7,8") for rank in range(10)}
    (site,) = people.sites(**hets)
    assert site.info["MQRankSum"] == "5.000"
    assert (site.info["MQ"], site.info["InbreedingCoeff"]) == ("50.00", "-1.0000")
    assert float(site.info["ExcessHet"]) == pytest.approx(
        -10 * math.log10(2**10 / 184_756), abs=1e-4
    )
    assert float(site.info["QD"]) == pytest.approx(site.quality / 300, abs=0.01)


def test_filters_judge_the_site_unless_they_are_off_or_the_reads_are_amplicons(people):
    lines = [call(101, "A>G", SB="15,0,0,15"), call(109, "A>G", info="RAW_MQandDP=27000,30")]
    assert [each.filter for each in people.sites(a=lines)] == ["FS60;SOR3", "MQ40"]
    assert people.record["cohort"].items() >= {"sites": 2, "passing": 0}.items()
    assert [each.filter for each in people.sites({"no_filter": True}, a=lines)] == [".", "."]
    people.more_header = "##assay=amplicon\n"
    assert [each.filter for each in people.sites(a=lines)] == ["PASS", "MQ40"]


def test_intervals_keep_what_overlaps_them_and_dbsnp_names_alleles(people):
    (bed := people.folder / "x.bed").write_text("c\t102\t110\n")
    (known := people.folder / "known.vcf").write_text("c\t109\trs7\tA\tG\nc\t109\trs8\tA\tT\n")
    sites = people.sites(
        {"intervals": bed, "dbsnp": known},
        a=[DELETION, call(109, "A>G"), call(117, "A>G"), call(109, "A>G", contig="X")],
        b=[call(102, "C>T")],
    )
    assert [(each.position, each.id, "DB" in each.info) for each in sites] == [
        (101, ".", False),
        (109, "rs7", True),
    ]


def test_the_record_counts_each_sample_and_the_spectrum(people):
    people.sites(
        a=[SNP, call(109, "A>C", "1/1", HOM, "0,30,0"), call(117, "AC>A")],
        b=[SNP, block(102, 110)],
    )
    figures = people.record["cohort"]
    assert figures.items() >= {"sites": 3, "snps": 2, "indels": 1}.items()
    assert figures["spectrum"] == {"1": 1, "2": 2}
    assert figures["samples"]["a"] == {
        **{"called": 3, "missing": 0, "heterozygous": 2, "homozygous": 1, "haploid": 0},
        **{"singletons": 1, "transitions": 1, "transversions": 1},
    }
    assert figures["samples"]["b"].items() >= {"called": 2, "missing": 1, "singletons": 0}.items()
