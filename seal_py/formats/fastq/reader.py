"""Opening FASTQ files as a job's input."""

from collections.abc import Sequence

from seal_py.core import storage
from seal_py.core.run import Run
from seal_py.formats.fastq.parse import FastqFiles
from seal_py.formats.fastq.ranged import range_fastq
from seal_py.formats.fastq.split import FastqInput
from seal_py.formats.fastq.streamed import stream_fastq

# Cores that one serial gzip stream keeps busy aligning.
CORES_PER_STREAM = 8
# More than this many inflating threads gain little, as one thread still cuts the records.
MAX_INFLATE_THREADS = 8
# A small input is cut finer, so that all cores have work until its end; but not below this.
LEAST_SPLIT_BYTES = 2 << 20
SPLITS_PER_INPUT = 16


def open_fastq(run: Run, lanes: Sequence[FastqFiles]) -> FastqInput:
    """Splits of the lanes, in order. On a cluster, this runs the stages that find them."""
    urls = [url for files in lanes for url in files.urls]
    storage.refuse_repeats(urls, "Give it once; if it holds both mates, use --interleaved.")
    split_bytes = run.budget.split_bytes
    if not any(map(storage.is_stream, urls)):
        even_share = sum(map(storage.size, urls)) // SPLITS_PER_INPUT
        split_bytes = min(split_bytes, max(even_share, LEAST_SPLIT_BYTES))
    wanted = min(-(-run.executor.slots // CORES_PER_STREAM), MAX_INFLATE_THREADS)
    # Serial and parallel readers cut BGZF at different places, so a resumed run keeps its choice.
    inflate_threads = run.remember("inflate-threads", lambda: wanted)
    if run.executor.in_process:
        return stream_fastq(lanes, split_bytes, inflate_threads)
    return range_fastq(run, lanes, split_bytes)
