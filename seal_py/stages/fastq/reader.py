"""Opening FASTQ files as a job's input."""

from collections.abc import Sequence
from itertools import filterfalse

from seal_py.core import storage
from seal_py.core.run import Run
from seal_py.formats import bgzf
from seal_py.formats.bgzf_end import check_end
from seal_py.formats.fastq.parse import FastqFiles
from seal_py.formats.fastq.split import FastqInput
from seal_py.formats.fastq.streamed import Taper, stream_fastq
from seal_py.formats.text_stream import HEAD_BYTES, NO_PIPES, Peeked
from seal_py.stages.fastq.expected import expected_in
from seal_py.stages.fastq.ranged import range_fastq

# Cores that one serial gzip stream keeps busy aligning.
CORES_PER_STREAM = 4
# More than this many inflating threads gain little, as one thread still cuts the records.
MAX_INFLATE_THREADS = 16
# A small input is cut finer, so that all cores have work until its end; but not below this.
LEAST_SPLIT_BYTES = 2 << 20
SPLITS_PER_INPUT = 16


def open_fastq(
    run: Run, lanes: Sequence[FastqFiles], *, tapered: bool = False, peeked: Peeked = NO_PIPES
) -> FastqInput:
    """Splits of the lanes, in order. On a cluster, this runs the stages that find them.

    `tapered` is for tasks that are quick, and that take their split a chunk at a time.
    """
    urls = [url for files in lanes for url in files.urls]
    storage.refuse_repeats(urls, "Give it once, even if it holds both mates.")
    for url in filterfalse(storage.is_stream, urls):
        if bgzf.is_bgzf(storage.read_range(url, 0, HEAD_BYTES)):
            check_end(url)
    split_bytes = run.budget.split_bytes
    piped = any(map(storage.is_stream, urls))
    if not piped:
        even_share = sum(map(storage.size, urls)) // SPLITS_PER_INPUT
        split_bytes = min(split_bytes, max(even_share, LEAST_SPLIT_BYTES))
    if not run.executor.in_process:
        return range_fastq(run, lanes, split_bytes, peeked)
    paced = urls if tapered and not piped else []
    # These decide where the text is cut, so a resumed run keeps them.
    taper = run.remember(
        "fastq-cuts",
        lambda: Taper.within(
            run.budget, sum(expected_in(url).text_bytes for url in paced), run.executor.slots
        ),
    )
    inflate_threads = min(-(-taper.cores // CORES_PER_STREAM), MAX_INFLATE_THREADS)
    return stream_fastq(lanes, split_bytes, inflate_threads, taper, peeked)
