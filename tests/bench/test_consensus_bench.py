from tests.bench.measuring import measure
from tests.support import program


def test_consensus_has_few_errors_and_shows_a_rare_allele(tmp_path):
    program("bwa"), program("samtools")
    _, values = measure(tmp_path, "consensus")
    assert values["Raw errors in a million bases"] > 3000
    assert values["Consensus errors in a million bases"] < 30
    assert values["Against the chain with bwa mem"] is not None
    assert values["Alleles at 0.5% found, of 1"] == 100
    assert values["False calls in 100 kb"] == 0
