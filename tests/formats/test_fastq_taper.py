import gzip

import pytest

from seal_py.core.errors import SealError
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.formats.fastq import FastqFiles
from seal_py.stages.fastq import open_fastq, reader

READS = 40_000


@pytest.fixture(params=[bytes, gzip.compress])
def fastq(request, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "LEAST_SPLIT_BYTES", 1)
    monkeypatch.setattr(reader, "SPLITS_PER_INPUT", 64)
    path = tmp_path / "reads.fastq"
    records = (b"@%d\nACGT\n+\n%04d\n" % (n, n * n % 9973) for n in range(READS))
    path.write_bytes(request.param(b"".join(records)))
    return str(path)


def ranges_of(fastq, options, failing_task=None):
    def its_range(split, task):
        if task.index == failing_task:
            raise SealError("The node went down.")
        return range(split.first_template, split.first_template + sum(map(len, split.chunks())))

    def plan(run):
        splits = open_fastq(run, [FastqFiles((fastq,))], tapered=True).splits
        return run.map("ranges", splits, its_range)

    return Run("taper", options, inputs=[fastq], output=f"{fastq}.out").perform(plan)


def test_splits_are_largest_in_the_middle_and_hold_each_read_once(fastq):
    ranges = ranges_of(fastq, JobOptions(threads=1)).values
    assert [read for each in ranges for read in each] == list(range(READS))
    assert max(map(len, ranges)) > READS // 8
    assert max(len(ranges[0]), len(ranges[-1])) < READS // 20


def test_a_run_resumed_on_more_cores_cuts_at_the_same_reads(fastq):
    with pytest.raises(SealError):
        ranges_of(fastq, JobOptions(threads=1, memory=1 << 30), failing_task=4)
    stage = ranges_of(fastq, JobOptions(threads=4, memory=1 << 30))
    assert stage.resumed_tasks == 4
    assert [read for each in stage.values for read in each] == list(range(READS))
