"""FASTQ as splits: plain, gzip or BGZF, from files or pipes, cut at the same template in each file.

fastq = open_fastq(run, [FastqFiles((r1, r2))])
for chunk in split.chunks():          # in a task, for one of fastq.splits
    first, second = chunk.reads()
"""

from seal_py.stages.fastq.reader import open_fastq

__all__ = ["open_fastq"]
