import jsonschema
import pytest

from seal_py.core.errors import InputError
from seal_py.report.thresholds import DEFAULT_THRESHOLDS
from seal_py.workflow import WORKFLOW
from seal_py.workflow.config import load_config, schema

CLEAN = """runs:
  - folder: run
    lanes: [1]
reference: ref.fa
known_sites: [a.vcf]
mode: steps
thresholds:
  min_reads: 1000000
  min_mapped_percent: 95
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **given):
        (tmp_path / "config.yaml").write_bytes(text.encode(encoding))
        return load_config([tmp_path / "config.yaml"], given, tmp_path / "elsewhere")

    return load


def test_paths_count_from_the_file_and_defaults_fill_in(load, tmp_path):
    config = load(CLEAN)
    assert config["runs"] == [{"folder": str(tmp_path / "run"), "lanes": [1]}]
    assert config["known_sites"] == [str(tmp_path / "a.vcf")]
    assert config["format"] == "bam"
    limits = {"min_reads": 1_000_000, "min_mapped_percent": 95}
    assert config["thresholds"] == DEFAULT_THRESHOLDS | limits


@pytest.mark.parametrize(
    ("old", "new", "encoding"),
    [
        ("\n", "\r\n", "utf-8-sig"),
        ("\n", "  \n\n", "utf-16"),
        ("[a.vcf]", "a.vcf", "utf-8"),
        ("[1]", "'01'", "utf-8"),
        ("steps", "Steps", "utf-8"),
        ("95", "95.0 %", "utf-8"),
        ("1000000", "1e6", "utf-8"),
        ("1000000", "1,000,000", "utf-8"),
    ],
)
def test_other_ways_to_save_or_type_it_mean_the_same(load, old, new, encoding):
    assert load(CLEAN.replace(old, new), encoding) == load(CLEAN)


def test_names_that_yaml_would_take_for_numbers_stay_text(load):
    names = ["007", "NO", "1.10", "2026-01-02", "1_000", "null"]
    text = "per_sample:\n" + "".join(f"  {name}: {{duplicates: ignore}}\n" for name in names)
    assert list(load(text)["per_sample"]) == names


def test_settings_for_a_users_own_rules_pass_unchecked(load):
    assert load("custom: {caller: {flags: [a]}}")["custom"] == {"caller": {"flags": ["a"]}}


def test_options_win_over_the_file(load, tmp_path):
    config = load(CLEAN, mode="fused", reference="other.fa")
    assert (config["mode"], config["reference"]) == ("fused", str(tmp_path / "elsewhere/other.fa"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("refrence: a.fa", "unknown key 'refrence'. Did you mean 'reference'"),
        ("known-sites: a.vcf", "Did you mean 'known_sites'"),
        ("per_project: {P: {thresholds: {min_read: 1}}}", "P > thresholds .* 'min_reads'"),
        ("runs: [{folder: a, lane: 1}]", "runs > entry 1 .* Did you mean 'lanes'"),
        ("mode: step", "mode can't be 'step'. Did you mean 'steps'"),
        ("mode: steps\nformat: bam\nmode: fused", "line 3.*'mode' is given twice"),
        ("thresholds: {min_mapped_percent: 150}", "can't be '150'.* from 0 to 100"),
        ("thresholds:\n  min_reads: 1,5", "can't be '1,5'. Write a whole number"),
        ("reference: [a.fa, b.fa]", "reference takes one value"),
        ("thresholds:\n\tmin_reads: 1", "line 2.*Indent with spaces"),
        ("read_group: {platform: x}", "'platform:x', which is not a tag of two letters"),
        ("thresholds: {min_percent_at_0x: 5}", "unknown key 'min_percent_at_0x'"),
        ("align: maybe", "can't be 'maybe'. Write true or false"),
        ("umi_mismatches: -1", "a whole number from 0 to 3"),
        ("runs: [{lanes: 1}]", "entry 1 has no folder"),
        ("{duplicates: mark, remove_duplicates: yes}", "can't go with duplicates: mark"),
        ("just words", "must hold lines like"),
        ("version: 2", "version can't be '2'"),
        ("reference: \0", "not YAML text"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_the_shipped_config_is_valid_with_its_examples_switched_on(load):
    lines = (WORKFLOW / "config.yaml").read_text().splitlines()
    kept = [line for line in lines if not line.endswith(".")]
    indented = ("# - folder", "#   sample_sheet", "#   lanes", "# min_mean")
    text = "\n".join(
        " " + line[1:] if line.startswith(indented) else line.removeprefix("# ") for line in kept
    )
    config = load(text)
    jsonschema.validate(config, schema())
    assert config["per_project"]["Amplicons"]["primers"].endswith("reference/primers.bed")
    assert config["runs"][1]["lanes"] == [1, 2]
