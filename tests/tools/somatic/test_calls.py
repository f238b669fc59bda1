"""What is called, and what each filter takes out."""

import json
import random
from dataclasses import replace

import pysam
import pytest

from seal_py.tools.somatic import resources
from tests.tools.call.donor import OTHER_BASE, deletion, insertion, random_bases, snp, with_errors
from tests.tools.somatic.tumours import Pair, mixture, pairs

REFERENCE = random_bases(4000)
PASS = {"PASS"}


def test_the_tumours_own_variants_pass_with_their_shares_and_inherited_ones_are_left_out(tmp_path):
    two = 2000, REFERENCE[2000:2002], "".join(OTHER_BASE[base] for base in REFERENCE[2000:2002])
    own = [
        snp(REFERENCE, 700),
        deletion(REFERENCE, 1301, 9),
        two,
        insertion(REFERENCE, 2600, "TTGACA"),
    ]
    inherited = snp(REFERENCE, 3200)
    tumour = mixture(REFERENCE, 150, (0.2, own), (0.5, [inherited]))
    normal = mixture(REFERENCE, 40, (0.5, [inherited]), seed=2)
    pair = Pair(tmp_path, REFERENCE, with_errors(tumour, 0.002), with_errors(normal, 0.002))
    records = [record for record in pair.records() if record.filters == PASS]
    assert [len(r.variant[2]) - len(r.variant[1]) for r in records] == [0, -9, 0, 6]
    assert [records[0].variant, records[2].variant] == [own[0], two]
    assert [record.share for record in records] == pytest.approx([0.2] * 4, abs=0.04)
    assert {(r.normal["GT"], r.normal["AD"][-2:], r.tumour["GT"]) for r in records} == {
        ("0/0", ",0", "0/1")
    }
    figures = pair.record["somatic"]
    assert [figures[key] for key in ("passing", "snvs", "mnvs", "indels")] == [4, 1, 1, 2]
    assert sum(figures["shares"][3:5]) == 4
    assert figures == json.loads((tmp_path / "calls.vcf.job.json").read_text())["somatic"]
    assert pair.record["notes"] == []


def test_the_spectrum_names_a_change_on_the_strand_with_c_or_t(tmp_path):
    first, second = REFERENCE.index("ACG", 600) + 1, REFERENCE.index("CAG", 1800) + 1
    variants = [(first, "C", "T"), (second, "A", "C")]
    pair = Pair(
        tmp_path, REFERENCE, mixture(REFERENCE, 40, (0.3, variants)), mixture(REFERENCE, 30)
    )
    assert pair.passing() == variants
    spectrum = pair.record["somatic"]["spectrum"]
    assert len(spectrum) == 96
    assert {name for name, count in spectrum.items() if count} == {"A[C>T]G", "C[T>G]G"}


@pytest.mark.parametrize("name", ["calls.vcf.gz", "calls.bcf"])
def test_the_output_is_indexed_and_declares_all_that_it_uses(tmp_path, name, capfd):
    reference = REFERENCE[:2000] + "G" + "AC" * 6 + "T" + REFERENCE[2000:]
    variants = [snp(reference, 700), snp(reference, 705), deletion(reference, 2000, 4)]
    pair = Pair(
        tmp_path, reference, mixture(reference, 60, (0.3, variants)), mixture(reference, 30)
    )
    with pysam.VariantFile(str(pair.write(name))) as file:
        assert list(file.header.samples) == ["normal", "tumour"]
        phased, _, repeat = file.fetch("one")
        assert phased.samples["tumour"]["PS"] == 701
        assert (repeat.info["RU"], repeat.info["RPA"]) == ("AC", (6, 4))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("depth", "share"), [(5000, 0.01), (5000, 0.3), (20_000, 0.005)])
def test_the_share_is_true_at_any_depth(tmp_path, depth, share):
    variant = snp(REFERENCE, 1000)
    reads = mixture(REFERENCE, depth, (share, [variant]), span=(930, 990), size=(170, 180))
    [record] = Pair(tmp_path, REFERENCE, reads).records()
    assert record.variant == variant
    assert record.share == pytest.approx(share, rel=0.06)
    assert int(record.tumour["DP"]) == sum(r.start <= 1000 < r.start + 100 for r in reads)


def test_an_amplicons_one_strand_is_no_artefact_and_its_primer_no_evidence(tmp_path):
    inside, under_primer = snp(REFERENCE, 1050), snp(REFERENCE, 1210)
    amplicon = {"size": (260, 260), "f1r2": True}
    reads = pairs(REFERENCE, [inside], 100, (1000, 1000), 1, **amplicon)
    reads += pairs(REFERENCE, [], 1900, (1000, 1000), 2, **amplicon)
    reads += pairs(REFERENCE, [], 2000, (1200, 1200), 3, **amplicon)
    for read in pairs(REFERENCE, [under_primer], 200, (1000, 1000), 4, **amplicon):
        reads.append(replace(read, flag=read.flag | 0x400))
    (primers := tmp_path / "p.bed").write_text("one\t1200\t1222\tb_LEFT\t1\t+\n")
    records = Pair(tmp_path, REFERENCE, reads).records(primers=primers)
    assert [(r.variant, r.filters) for r in records] == [(inside, PASS), (under_primer, PASS)]
    assert [r.share for r in records] == pytest.approx([100 / 2200, 200 / 2200], abs=0.002)


def test_overlapping_mates_count_as_one_fragment(tmp_path):
    reads = mixture(REFERENCE, 100, (0.2, [snp(REFERENCE, 1000)]), size=(100, 100))
    [record] = Pair(tmp_path, REFERENCE, reads).records()
    reads, fragments = (list(map(int, record.tumour[key].split(","))) for key in ("AD", "FAD"))
    assert reads == [2 * count for count in fragments]


def _spoilt(change):
    variant = snp(REFERENCE, 1000)
    carriers = [change(read) for read in pairs(REFERENCE, [variant], 700, seed=9)]
    return variant, [*filter(None, carriers), *mixture(REFERENCE, 80)]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("map_qual", lambda read: replace(read, mapq=25)),
        ("base_qual", lambda read: replace(read, qualities="3" * 100)),
        ("strand_bias", lambda read: read.flag & 16 and replace(read, flag=16)),
    ],
)
def test_an_allele_on_poor_reads_fails(tmp_path, name, change):
    variant, reads = _spoilt(change)
    assert name in Pair(tmp_path, REFERENCE, reads, mixture(REFERENCE, 30)).verdicts()[variant]


def test_an_allele_that_the_normal_has_at_a_low_share_fails(tmp_path):
    variants = [snp(REFERENCE, 1000)]
    tumour, normal = (mixture(REFERENCE, 150, (share, variants)) for share in (0.1, 0.03))
    pair = Pair(tmp_path, REFERENCE, tumour, normal)
    assert list(pair.verdicts().values()) == [{"normal_artifact"}]


def test_variants_that_crowd_one_haplotype_fail(tmp_path):
    variants = [snp(REFERENCE, at) for at in (1000, 1004, 1008)]
    pair = Pair(
        tmp_path, REFERENCE, mixture(REFERENCE, 80, (0.3, variants)), mixture(REFERENCE, 30)
    )
    assert pair.verdicts() == {variant: {"clustered_events", "haplotype"} for variant in variants}


def test_a_rare_slip_in_a_repeat_fails_and_a_common_one_passes(tmp_path):
    reference = REFERENCE[:1000] + "C" + "A" * 9 + "G" + REFERENCE[1011:3000] + "C" + "T" * 9 + "G"
    reference += REFERENCE[3011:]
    rare, common = deletion(reference, 1000, 1), deletion(reference, 3000, 1)
    tumour = mixture(reference, 300, (0.07, [rare]), (0.4, [common]))
    verdicts = Pair(tmp_path, reference, tumour, mixture(reference, 30)).verdicts()
    assert "slippage" in verdicts[rare]
    assert verdicts[common] == PASS


def test_damage_to_one_strand_is_learnt_and_fails(tmp_path):
    reference = random_bases(12_000, 5)
    places = [reference.index("ACG", at) + 1 for at in range(500, 11_000, 450)]
    true, *damaged = [(at, "C", "T") for at in places]
    tumour = mixture(reference, 100, (0.1, [true])) + pairs(
        reference, damaged, 420, seed=7, f1r2=True
    )
    verdicts = Pair(tmp_path, reference, tumour, mixture(reference, 30)).verdicts()
    assert verdicts.pop(true) == PASS
    assert len(verdicts) > 15
    assert all("orientation" in names for names in verdicts.values())


def test_without_a_normal_the_population_tells_inherited_variants(tmp_path):
    common, own = snp(REFERENCE, 1000), snp(REFERENCE, 2000)
    pair = Pair(tmp_path, REFERENCE, mixture(REFERENCE, 80, (0.5, [common]), (0.15, [own])))
    assert pair.passing() == [common, own]
    assert "Most inherited variants may pass" in pair.record["notes"][0]
    other = next(base for base in "ACGT" if base not in common[1:])
    longer = 1000, REFERENCE[1000:1002], f"{other}{REFERENCE[1001]},{common[2]}{REFERENCE[1001]}"
    records = pair.records(germline_resource=pair.sites("af.vcf", [(longer, "0.001,0.1")]))
    assert [(r.filters, r.info["POPAF"]) for r in records] == [
        ({"germline"}, "1.00"),
        (PASS, "7.30"),
    ]
    assert "Rare inherited variants may pass" in pair.record["notes"][0]


def test_a_site_of_the_panel_of_normals_is_not_called_or_fails(tmp_path):
    alone, beside, own = (snp(REFERENCE, at) for at in (1000, 2000, 2020))
    tumour = mixture(REFERENCE, 80, (0.2, [alone, beside]), (0.2, [own]))
    pair = Pair(tmp_path, REFERENCE, tumour, mixture(REFERENCE, 30))
    panel = pair.sites("pon.vcf", [(alone, "."), (beside, ".")])
    assert pair.verdicts(panel_of_normals=panel) == {beside: {"panel_of_normals"}, own: PASS}


def test_contamination_is_measured_and_its_alleles_fail(tmp_path):
    reference, rng = random_bases(30_000, 6), random.Random(1)
    common = [snp(reference, at) for at in range(400, 29_000, 210)]
    own = snp(reference, 29_300)

    def person():
        return [[each for each in common if rng.random() < 0.19] for _ in range(2)]

    (first, second), others = person(), person()
    clones = [(0.25, [*first, own]), (0.21, first), (0.46, second), *((0.04, h) for h in others)]
    normal = mixture(reference, 24, (0.5, first), (0.5, second), seed=2)
    pair = Pair(tmp_path, reference, mixture(reference, 100, *clones), normal)
    assert len(pair.passing()) > 10
    resource = pair.sites("af.vcf", [(each, 0.19) for each in common])
    assert pair.passing(germline_resource=resource) == [own]
    assert pair.record["somatic"]["contamination"] == pytest.approx(0.08, abs=0.02)
    assert "are from other people" in pair.record["notes"][0]


def test_only_the_targets_are_called(tmp_path):
    variants = [snp(REFERENCE, at) for at in (1000, 2000, 2110)]
    pair = Pair(
        tmp_path, REFERENCE, mixture(REFERENCE, 50, (0.3, variants)), mixture(REFERENCE, 30)
    )
    (bed := tmp_path / "targets.bed").write_text("one\t1900\t2100\n")
    assert pair.passing(intervals=bed) == variants[1:2]
    assert pair.record["somatic"]["callable_bases"] == 200
    assert pair.passing(intervals=bed, interval_padding=20) == variants[1:]


def test_targets_get_only_their_part_of_a_resource_and_lose_nothing(tmp_path, monkeypatch):
    contigs = random_bases(20_000, 4), random_bases(9000, 5)
    reaching, inside = deletion(contigs[1], 3960, 45), snp(contigs[1], 4200)
    reads = mixture(contigs[1], 60, (0.5, [reaching, inside]), span=(3500, 4600))
    pair = Pair(tmp_path, contigs, [replace(read, contig=1) for read in reads])
    (bed := tmp_path / "targets.bed").write_text("one\t100\t200\ntwo\t4000\t4400\n")
    rows = [
        f"{name}\t{at + 1}\t.\t{old}\t{new}\t.\t.\tAF={0.001 if len(old) > 1 else 0.1}\n"
        for name, bases, more in zip(("one", "two"), contigs, ([], [reaching]), strict=True)
        for at, old, new in sorted([snp(bases, at) for at in range(0, len(bases), 7)] + more)
    ]
    (resource := tmp_path / "af.vcf").write_text("".join(rows))
    monkeypatch.setenv("SEAL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(resources, "ENTRIES_AT_ONCE", 100)
    records = pair.records(intervals=bed, germline_resource=resource)
    assert [(r.variant, r.info["POPAF"]) for r in records] == [(reaching, "3.00"), (inside, "1.00")]
    part, whole = sorted(path.stat().st_size for path in tmp_path.glob("cache/*/*.alleles"))
    assert part < whole / 20
    figures = pair.record["somatic"]

    def refuse(*arguments):
        raise PermissionError(13, "Permission denied", arguments[-1])

    min(tmp_path.glob("cache/*/*.alleles"), key=lambda path: path.stat().st_size).unlink()
    monkeypatch.setattr(resources, "_cut", refuse)
    assert pair.records(intervals=bed, germline_resource=resource) == records
    assert pair.record["somatic"] == figures


@pytest.mark.parametrize("normal", [[], None])
def test_no_reads_give_no_calls(tmp_path, normal):
    pair = Pair(tmp_path, REFERENCE, [], normal)
    assert pair.records() == []
    assert pair.record["somatic"]["contamination"] is None
