"""Any valid alignments, however odd, give valid records. `make sanitize` runs these too."""

from dataclasses import replace

from tests.fuzzing import fuzz
from tests.tools.call.donor import snp
from tests.tools.call.test_fuzz import LENGTH, odd_read, repetitive
from tests.tools.somatic.tumours import Pair


def test_odd_alignments_on_repeats(tmp_path):
    def attempt(rng):
        reference = repetitive(rng)
        tumour, normal = (
            [odd_read(rng, reference) for _ in range(rng.choice([0, 5, 100, 300]))] for _ in "tn"
        )
        tumour = tumour * rng.randint(1, 4) + tumour[:5] * rng.choice([0, 250])
        tumour += [replace(read, mate_start=LENGTH - 1 - read.mate_start) for read in tumour[:30]]
        is_circle = rng.random() < 0.4
        pair = Pair(tmp_path, reference, tumour, None if is_circle else rng.choice([normal, None]))
        rows = (f"one\t{at}\t{at + rng.randint(15, 40)}\n" for at in rng.sample(range(2400), 60))
        (bed := tmp_path / "some.bed").write_text("".join(rows))
        options = rng.choice([{}, {"assay": "amplicon"}, {"primers": bed}, {"intervals": bed}])
        if not is_circle and rng.random() < 0.5:
            known = [(snp(reference, at), 0.1) for at in range(LENGTH) if reference[at] != "N"]
            options["germline_resource"] = pair.sites("af.vcf", known)
        records = pair.records(mitochondria=is_circle, **options)
        places = [record.variant[0] for record in records]
        assert places == sorted(set(places))
        for record in records:
            position, ref, alts = record.variant
            assert (reference * 2).startswith(ref, position)
            assert len({ref, *alts.split(",")}) == len(record.tumour["AD"].split(","))
            assert 0 < sum(map(float, record.tumour["AF"].split(","))) <= 1.01

    assert fuzz(attempt, rounds=12) >= 12
