"""What a cluster's records look like: headers, UMIs, skipped cycles and adapters."""

import random

import pytest

from tests.tools.demux.runs import records, run_demux, sheet_text, write_run

NAME = "@M1:7:FC1:1:1101:1000:2000"
ADAPTER = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCA"


def first_records(tmp_path, shape, cluster, row, settings="", **sheet):
    run = write_run(tmp_path / "run", shape, [cluster])
    output, _ = run_demux(run, sheet_text([row], settings, **sheet))
    return {path.name.split("_")[3]: records(path)[0] for path in output.glob("a_S1_*")}


def test_a_header_has_the_indexes_as_they_were_read(tmp_path):
    assert first_records(tmp_path, "Y3 I5 R5 Y2", "ANG AACTG TGGGA CT", "a,AACC,CCCA") == {
        "R1": (f"{NAME} 1:N:0:AACT+TGGG", "ANG", "F#F"),
        "R2": (f"{NAME} 2:N:0:AACT+TGGG", "CT", "FF"),
    }


def test_without_index_reads_a_header_ends_in_the_samples_number(tmp_path):
    assert first_records(tmp_path, "Y2", "AC", "a") == {"R1": (f"{NAME} 1:N:0:1", "AC", "FF")}


@pytest.mark.parametrize(("trim", "first", "second"), [(1, "GGG", "CC"), (0, "ACGGG", "TTCC")])
def test_umis_go_into_the_name(tmp_path, trim, first, second):
    settings = f"OverrideCycles,U2N1Y3;I4;U2Y2N1\nTrimUMI,{trim}"
    found = first_records(tmp_path, "Y6 I4 Y5", "ACTGGG AAAA TTCCA", "a,AAAA", settings)
    assert found["R1"][:2] == (f"{NAME}:AC+TT 1:N:0:AAAA", first)
    assert found["R2"][:2] == (f"{NAME}:AC+TT 2:N:0:AAAA", second)


def test_a_umi_in_a_turned_index_read_is_turned_back_and_marked(tmp_path):
    settings = "OverrideCycles,Y1;I4;U3I4"
    found = first_records(tmp_path, "Y1 I4 R7", "A AAAA GGGTANC", "a,AAAA,ACCC", settings)
    assert found["R1"][0] == f"{NAME}:rGNT 1:N:0:AAAA+GGGT"


def test_index_reads_can_be_files_or_sequence(tmp_path):
    run = "Y2 I5 I3 Y2", "AC AAAAC GGT TT", "a,AAAA"
    settings = "OverrideCycles,Y2;I4N1;U3;Y2\nCreateFastqForIndexReads,1\nTrimUMI,0"
    found = first_records(tmp_path / "1", *run, settings)
    bodies = {"R1": "AC", "R2": "TT", "I1": "AAAA", "I2": "GGT"}
    assert {label: record[1] for label, record in found.items()} == bodies
    found = first_records(tmp_path / "2", *run, "OverrideCycles,Y2;I4N1;Y3;Y2")
    assert {label: each[1] for label, each in found.items()} == {
        "R1": "AC",
        "R2": "GGT",
        "R3": "TT",
    }


def test_each_row_may_have_its_own_cycles_and_adapters(tmp_path):
    run = write_run(tmp_path / "run", "Y6 I4", ["ACGTCC AAAA", "ACGTCC CCCT", "ACGTCC GGGG"])
    rows = ["a,AAAA,U2Y4;I4,na", "b,CCC,Y6;I3N1,TCC"]
    settings = "MinimumTrimmedReadLength,0\nMaskShortReads,0"
    output, _ = run_demux(
        run, sheet_text(rows, settings, "Sample_ID,Index,OverrideCycles,AdapterRead1")
    )
    found = [records(path)[0] for path in sorted(output.glob("*.gz"))]
    assert [(header.split(":", 6)[6], bases) for header, bases, _ in found] == [
        ("2000 1:N:0:GGGG", "ACGTCC"),
        ("2000:AC 1:N:0:AAAA", "GTCC"),
        ("2000 1:N:0:CCC", "ACG"),
    ]


@pytest.mark.parametrize(
    ("insert", "behaviour", "kept", "masked"),
    [(40, "trim", 40, 0), (30, "trim", 30, 5), (21, "trim", 0, 35), (40, "mask", 40, 20)],
)
def test_adapters_are_trimmed_or_masked(tmp_path, insert, behaviour, kept, masked):
    read = ("C" * insert + ADAPTER).ljust(60, "T")[:60]
    settings = f"AdapterRead1,{ADAPTER}\nAdapterBehavior,{behaviour}"
    found = first_records(tmp_path, "Y60 Y60", f"{read} {read}", "a", settings)
    assert found["R1"][1:] == ("C" * kept + "N" * masked, "F" * kept + "#" * masked)
    assert found["R2"][1] == read


@pytest.mark.parametrize(
    ("cycles", "setting", "insert", "expected"),
    [
        ("Y50;Y50", "MinimumTrimmedReadLength,15", 18, "C" * 18),
        ("Y50;Y50", "MinimumTrimmedReadLength,15", 14, "N" * 15),
        ("Y50;Y28N22", "", 25, "C" * 25 + "NNN"),
        ("Y50;Y16N34", "", 18, "C" * 18),
        ("Y50;Y16N34", "MaskShortReads,20", 18, "N" * 18),
    ],
)
def test_the_least_lengths_default_to_no_more_than_the_reads_allow(
    tmp_path, cycles, setting, insert, expected
):
    read = ("C" * insert + ADAPTER).ljust(50, "T")[:50]
    settings = f"AdapterRead1,{ADAPTER}\nOverrideCycles,{cycles}\n{setting}"
    assert first_records(tmp_path, "Y50 Y50", f"{read} {read}", "a", settings)["R1"][1] == expected


@pytest.mark.parametrize(("stringency", "overlap"), [(0.9, 1), (0.5, 3), (1, 2)])
def test_the_adapter_search_agrees_with_a_plain_one(tmp_path, stringency, overlap):
    def plain(read):
        for at in range(len(read)):
            for adapter in adapters:
                same = [a == b for a, b in zip(read[at:], adapter, strict=False)]
                if len(same) >= overlap and sum(same) / len(same) >= stringency:
                    return read[:at]
        return read

    adapters, rng = [ADAPTER, "CTGTCTCTTA"], random.Random(1)
    reads = []
    for insert in list(range(72)) * 5:
        read = "".join(rng.choices("ACGT", k=insert)) + rng.choice(adapters) + "G" * 70
        reads.append("".join(rng.choice("ACGTN") if rng.random() < 0.08 else b for b in read[:70]))
    settings = (
        f"Adapter,{'+'.join(adapters)}\nAdapterStringency,{stringency}\n"
        f"MinimumAdapterOverlap,{overlap}\nMinimumTrimmedReadLength,0\nMaskShortReads,0"
    )
    output, _ = run_demux(write_run(tmp_path / "run", "Y70", reads), sheet_text(["a"], settings))
    found = [bases for _, bases, _ in records(output / "a_S1_L001_R1_001.fastq.gz")]
    assert found == [plain(read) for read in reads]
