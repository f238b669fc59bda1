"""From simulated people's FASTQ, through the fused run, to the report."""

from dataclasses import replace

import pytest

from seal_py.core.options import JobOptions
from seal_py.pipeline.options import SeqalOptions
from seal_py.pipeline.seqal import seqal
from seal_py.report.files import project_page
from seal_py.report.page import report_page
from seal_py.report.sample import SampleFigures
from seal_py.report.thresholds import DEFAULT_THRESHOLDS
from seal_py.tools.call.options import CallOptions
from seal_py.tools.qc.job import qc
from tests.report.runs import reasons, run_of, table
from tests.tools.qc.people import Lab, SmallLab


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("lab"))


def sequenced(lab, name, *lanes, settings=None):
    """Each lane is a list of parts, as `Lab.lane` takes them."""
    files = [lab.lane(f"{name}-{number}", *parts) for number, parts in enumerate(lanes)]
    groups = [f"@RG\\tID:L{number}\\tSM:{name}" for number in range(len(lanes))]
    settings = settings or SeqalOptions(fingerprint_sites=lab.sites, read_groups=groups)
    bam, fingerprint = (lab.folder / f"{name}.{suffix}" for suffix in ("bam", "fingerprint.npz"))
    record = seqal(lab.reference, *zip(*files, strict=True), bam, settings, options=JobOptions(1))
    thresholds = {"max_contamination_percent": 2}
    return SampleFigures(name, name, "Ours", {}, thresholds, record, None, fingerprint=fingerprint)


@pytest.mark.parametrize("percent", [0, 1, 5, 20])
def test_a_mixture_at_30x_is_estimated_within_a_fifth(lab, percent):
    parts = [(lab.person(), "male", 0.3 * share) for share in (100 - percent, percent) if share]
    (row,) = table(run_of([sequenced(lab, "mixed", parts)]))
    estimate = float(row["contamination_percent"])
    assert abs(estimate - percent) <= percent / 5 if percent else estimate < 0.3
    assert (row["verdict"], row["sex"]) == ("check" if percent > 2 else "pass", "male")


@pytest.mark.parametrize(
    ("depths", "codes"),
    [((50,), []), ((30, 20), ["max_mixed_site_percent"]), ((1,), ["min_calling_depth"])],
)
def test_an_isolate_passes_unless_it_is_two_strains_or_too_thin_to_call(tmp_path, depths, codes):
    lab = SmallLab(tmp_path)
    parts = [(lab.person()[[0, 0]], "female", depth) for depth in depths]
    found = sequenced(lab, "a", parts, settings=SeqalOptions(call=CallOptions(ploidy=1)))
    found = replace(found, thresholds=DEFAULT_THRESHOLDS | {"min_reads": 1})
    assert reasons(run_of([found])) == {"a": codes}
    assert "counted by allele" not in report_page(run_of([found]))


def test_known_sites_with_frequencies_serve_and_seal_qc_gives_the_fused_figures(lab):
    settings = SeqalOptions(known_sites=[lab.sites])
    fused = sequenced(lab, "known", [(lab.person(), "female", 8)], settings=settings)
    assert fused.figure("qc", "identity", "sites") == len(lab.places)
    again = lab.folder / "again.json"
    alone = qc(lab.folder / "known.bam", again, reference=lab.reference, known_sites=[lab.sites])
    assert alone == fused.record["qc"]
    assert again.with_suffix(".fingerprint.npz").read_bytes() == fused.fingerprint.read_bytes()


def test_swapped_samples_and_a_swapped_lane_are_flagged_at_5x(lab):
    ann, bob, eve = (lab.person() for _ in range(3))
    people = {"ann": (ann, "female"), "bob": (bob, "male"), "eve": (eve, "female")}
    people["kid"] = lab.person(bob), "male"

    def sample(name, individual, *lanes):
        found = sequenced(lab, name, *([(*people[each], 5 / len(lanes))] for each in lanes))
        return replace(found, individual=individual, sex=people[individual][1])

    samples = [
        sample("ann-1", "ann", "ann"),
        sample("ann-2", "ann", "bob"),
        replace(sample("secret", "bob", "bob"), project="Theirs"),
        sample("kid-1", "kid", "kid", "kid", "kid", "kid"),
        sample("eve-1", "eve", "eve", "eve", "ann", "eve"),
    ]
    run = run_of([*samples, replace(samples[0], name="lost", individual=None, fingerprint=None)])
    told = {row["sample"]: row["reason"] for row in table(run)}
    assert told["ann-1"] == "Differs from another sample of the same individual. See ann-2."
    assert told["secret"].startswith("Matches a sample of another project: ann-2.")
    assert "Stated to be female, but is male." in told["ann-2"]
    assert "These differ: L0 and L2; L1 and L2; L2 and L3." in told["eve-1"]
    assert told["kid-1"] == told["lost"] == ""

    pairs = {(row["sample_a"], row["sample_b"]): row["relation"] for row in table(run, "pairs")}
    assert len(pairs) == 15
    assert [pair for pair in pairs if pairs[pair] == "same"] == [("ann-2", "secret")]
    assert (pairs["secret", "kid-1"], pairs["ann-1", "kid-1"]) == ("related", "unrelated")
    assert pairs["ann-1", "lost"] == "unknown"
    assert [row["relation"] for row in table(run, "lanes")][:6] == ["same"] * 6

    page = project_page(run, "Ours")
    assert "Differs from another sample of the same individual." in page
    assert not [word for word in ("secret", "Theirs", "bob", "Matches") if word in page]
