"""Every key of a sample is a column of a table too."""

import pytest

from seal_py.core.errors import InputError
from seal_py.workflow.config import load_config, schema
from seal_py.workflow.samples_table import COLUMNS, read_samples_table


@pytest.fixture
def settings(tmp_path):
    def settings(columns, cells):
        (tmp_path / "t.csv").write_text(f"sample\tfastq_1\t{columns}\na\ta.fq\t{cells}\n")
        return read_samples_table(str(tmp_path / "t.csv"), tmp_path).rows[0].settings

    return settings


def test_every_key_of_a_sample_is_a_column():
    keys = schema()["properties"]["per_sample"]["additionalProperties"]["properties"]
    assert {"ploidy", "duplicates", "known_sites"} <= keys.keys() <= COLUMNS.keys()


@pytest.mark.parametrize(
    ("column", "cell", "keys"),
    [
        ("Ploidy", "1.0", {"ploidy": 1}),
        ("ploidy", "Haploid", {"ploidy": 1}),
        ("ploidy", "NA", {}),
        ("DUPLICATES", "Ignore", {"duplicates": "ignore"}),
        ("Remove duplicates", "TRUE", {"duplicates": "remove"}),
        ("call", "None", {"call": "none"}),
        ("PCR-free", "yes", {"pcr_free": True}),
        ("umi_mismatches", "0", {"umi_mismatches": 0}),
        ("known_sites", "a b.vcf; c.vcf", {"known_sites": ["a b.vcf", "c.vcf"]}),
        ("known sites", "['a.vcf', 'c.vcf']", {"known_sites": ["a.vcf", "c.vcf"]}),
        ("static_quantized_quals", "10, 20 30", {"static_quantized_quals": [10, 20, 30]}),
        ("Center", "Genome Centre", {"centre": "Genome Centre"}),
        ("min_mean_depth", "30x", {"thresholds": {"min_mean_depth": 30}}),
        ("min_mean_depth", "30,5", {"thresholds": {"min_mean_depth": 30.5}}),
        ("min_percent_at_50x", "95%", {"thresholds": {"min_percent_at_50x": 95}}),
        (
            "thresholds",
            "{min_reads: 5, max_fold_80=2.5}",
            {"thresholds": {"min_reads": 5, "max_fold_80": 2.5}},
        ),
        ("notes", "redo", {}),
    ],
)
def test_a_cell_means_what_the_key_does_in_a_config(settings, tmp_path, column, cell, keys):
    config = load_config([], {"per_sample": {"a": keys}}, tmp_path)
    assert settings(column, cell) == config["per_sample"]["a"]


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("ploidy", "3", "row 2: ploidy can't be '3'. Choose from: 1, 2"),
        ("duplicates", "ignor", "row 2: duplicates can't be 'ignor'. Did you mean 'ignore'"),
        ("Platform", "NovaSeq", "row 2: SAM knows no platform 'NovaSeq'.* rename it"),
        ("pcr_free", "maybe", "row 2: pcr_free can't be 'maybe'"),
        ("min_reads", "12.000", "'12.000', which may have decimals or thousands"),
        ("optical_distance", "2,500", "'2,500', which may have decimals or thousands"),
        ("thresholds", "strict", "row 2: the thresholds have 'strict'"),
        ("duplicate", "mark", "unknown column 'duplicate'. Did you mean duplicates"),
    ],
)
def test_a_wrong_cell_is_named_with_its_row(settings, column, cell, message):
    with pytest.raises(InputError, match=message):
        settings(column, cell)
