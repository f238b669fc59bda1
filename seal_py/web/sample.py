"""The start of an input, for a test."""

from itertools import islice
from pathlib import Path

from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.script.inputs import format_of, list_inputs
from seal_py.script.text import read_text, whole_lines
from seal_py.web.store import JobSpec

# A whole number of FASTQ pairs.
SAMPLE_LINES = 200
SAMPLE_ALIGNMENTS = 50


def write_sample(spec: JobSpec) -> tuple[str, bool]:
    """A folder of small inputs of the same names, and whether anything was left out."""
    folder = Path("sample")
    folder.mkdir()
    urls = list_inputs([spec.input])
    kind = format_of(urls[0]) if spec.input_format == "auto" else spec.input_format
    left_out = False
    room = SAMPLE_ALIGNMENTS if kind == "alignments" else SAMPLE_LINES
    for number, each in enumerate(urls):
        # With the prefix, the parts of a job are not taken for an unfinished job's.
        name = Path(each).name.replace("part-", "sample-part-")
        if kind == "alignments":
            copied, left_out = _copy_alignments(each, spec.reference, folder / name, room)
        else:
            copied, left_out = _copy_lines(each, folder / name, room)
        if kind != "fastq-pairs" or number % 2:
            room -= copied
            if not room:
                return str(folder), left_out or number + 1 < len(urls)
    return str(folder), left_out


def _copy_lines(url: str, target: Path, count: int) -> tuple[int, bool]:
    blocks = whole_lines(read_text(url), url)
    lines = list(islice((line for text in blocks for line in text.splitlines(True)), count + 1))
    target.write_bytes(b"".join(lines[:count]))
    return len(lines[:count]), len(lines) > count


def _copy_alignments(url: str, reference: str | None, target: Path, count: int) -> tuple[int, bool]:
    from seal_py.stages.alignment_input import stream_alignments

    def plan(run: Run) -> tuple[int, bool]:
        header, splits = stream_alignments(run, [url], reference)
        everything = (record for split in splits for batch in split.records() for record in batch)
        records = list(islice(everything, count + 1))
        target.write_bytes(b"".join([header.to_bam(), *records[:count]]))
        return len(records[:count]), len(records) > count

    return Run("sample", JobOptions(cluster=None), inputs=[url], output=None).perform(plan)
