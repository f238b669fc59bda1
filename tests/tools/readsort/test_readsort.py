import itertools

import pytest

from seal_py.core.options import JobOptions
from seal_py.tools.readsort.job import readsort
from tests.formats.alignments.samples import (
    TINY,
    header,
    line,
    random_lines,
    samtools,
    view,
    write_sam,
)
from tests.support import seal, shared

ORDERS = {"coordinate": [], "name": ["-n"]}


def records(text):
    return [each for each in text.splitlines(keepends=True) if not each.startswith("@")]


def samtools_sorted(path, order, *more):
    return records(samtools("sort", "-O", "sam", *ORDERS[order], *more, path))


@pytest.mark.parametrize("options", [TINY, JobOptions(threads=1)])
@pytest.mark.parametrize("order", ORDERS)
def test_the_order_is_that_of_samtools_whatever_the_memory(tmp_path, order, options):
    source = write_sam(tmp_path / "in.sam", random_lines(20_000))
    assert readsort(source, tmp_path / "out.bam", order=order, options=options) == 20_000
    assert view(tmp_path / "out.bam") == samtools_sorted(source, order)


@pytest.mark.parametrize("order", ORDERS)
def test_several_inputs_sort_as_if_they_were_one(tmp_path, order):
    lines = list(random_lines(3000))
    parts = [write_sam(tmp_path / f"{n}.sam", lines[n * 1000 :][:1000]) for n in range(3)]
    readsort(parts, tmp_path / "out.bam", order=order, options=TINY)
    whole = write_sam(tmp_path / "whole.sam", lines)
    assert view(tmp_path / "out.bam") == samtools_sorted(whole, order)


def test_digits_in_names_compare_as_numbers(tmp_path):
    numbers = ["000", "0", "01", "1", "2", "10", "99999999", "100000000", "9" * 30, "1" + "0" * 30]
    names = ["r", "r!", *(f"r{n}{end}" for n in numbers for end in ["", "!", "a"]), "r:", "ra"]
    lines = [line(name, flag) for name, flag in itertools.product(names, [0, 65, 129])]
    readsort(write_sam(tmp_path / "in.sam", lines[::-1]), tmp_path / "out.sam", order="name")
    assert records((tmp_path / "out.sam").read_text()) == lines


@pytest.mark.parametrize("order", ORDERS)
def test_the_specifications_files_come_out_as_from_samtools(tmp_path, order):
    fasta = shared("formats/cram/ce.fa.gz")
    paths = [*shared("formats").glob("*/*.sam"), *shared("formats").glob("*/*.cram")]
    assert len(paths) > 50
    for path in paths:
        expected = samtools_sorted(path, order, *["--reference", fasta] * (path.suffix == ".cram"))
        for name in ["out.sam", "out.bam"]:
            readsort(path, tmp_path / name, order=order, reference=fasta)
        assert records((tmp_path / "out.sam").read_text()) == expected, path
        assert view(tmp_path / "out.bam") == expected, path


def test_the_command_sorts_a_pipe_into_a_pipe_and_signs_the_header():
    text = header() + line("b", position=9) + line("a", position=3)
    printed = seal("readsort", "-", "-o", "-", input=text).stdout
    assert records(printed) == [line("a", position=3), line("b", position=9)]
    assert printed.startswith("@HD\tVN:1.6\tSO:coordinate\n")
    assert "\tCL:seal readsort - -o -\n" in printed


def test_bad_input_leaves_no_output(tmp_path):
    text = header() + line() + "broken\n"
    assert seal("readsort", "-", "-o", "-", input=text, status=1).stdout == ""
    seal("readsort", "-", "-o", tmp_path / "out.bam", input=text, status=1)
    assert not list(tmp_path.iterdir())


def test_the_input_is_never_overwritten(tmp_path):
    source = write_sam(tmp_path / "in.sam", [line()])
    assert "overwrite" in seal("readsort", source, "-o", source, status=2).stderr


@pytest.mark.parametrize("order", ORDERS)
def test_a_file_merged_with_its_copy_gets_a_note(tmp_path, order):
    first, copy = (write_sam(tmp_path / f"{n}.sam", random_lines(500)) for n in "ab")
    flags = ["--order", order, "-o", tmp_path / "out.bam"]
    assert "occur twice" not in seal("readsort", first, *flags).stderr
    assert "Some reads occur twice" in seal("readsort", first, copy, *flags).stderr
