"""Threads, memory, disk and time for a job, from the size of its input."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from seal_py.core import storage
from seal_py.workflow.plan import Flowcell, Sample

MB = 1 << 20
# Compressed input for each thread: about two seconds of work. Less would not repay the thread.
BYTES_PER_THREAD = 8 * MB
MAX_THREADS = 256
# MB for each thread, at least and at most, and for the interpreters of Snakemake and Seal.
THREAD_MB, INTERPRETERS_MB = (128, 768), 400
# Input that one thread is sure to finish in a minute, even on a crowded node: about a tenth of
# what the benchmarks give. A wider margin would ask for more time than partitions allow.
READ_BYTES_A_MINUTE, BASE_CALL_BYTES_A_MINUTE = 30 * MB, 200 * MB
SPARE_MINUTES = 15
# --memory is a budget, which a job may pass a little; a scheduler's limit kills it.
MEMORY_HEADROOM = 1.25
# How much smaller gzip makes FASTQ and FASTA.
GZIP_RATIO = 4
# Compressed FASTQ over base calls, at the least.
FASTQ_RATIO = 0.6
# Spills, and then the output's parts, over compressed input.
SPILL_RATIO = 2
# Bytes for each base of the reference. On a genome of human size, the index takes 1.9 and building
# it 1.0; the reference and the known sites take 3 bits.
INDEX_BYTES, INDEXING_BYTES, RECALIBRATION_BYTES = 2.6, 2.0, 0.5
_COMPRESSED = ("gz", ".bz2", ".xz", ".zst", ".bam", ".cram")


@dataclass(frozen=True)
class Needs:
    size: int
    """Bytes of input, as if compressed."""
    shared: float = 0
    """Bytes of the index and the like, which are apart from a job's --memory."""
    bytes_a_minute: int = READ_BYTES_A_MINUTE

    @property
    def threads(self) -> int:
        return min(max(math.ceil(self.size / BYTES_PER_THREAD), 1), MAX_THREADS)

    @property
    def disk_mb(self) -> int:
        return math.ceil(SPILL_RATIO * self.size / MB) + 1

    def own_mb(self, threads: int) -> int:
        least, most = THREAD_MB
        return threads * min(max(4 * GZIP_RATIO * self.size // threads // MB, least), most)

    def mem_mb(self, threads: int) -> int:
        own = MEMORY_HEADROOM * self.own_mb(threads)
        return math.ceil(own + self.shared / MB) + INTERPRETERS_MB

    def minutes(self, threads: int) -> int:
        return SPARE_MINUTES + self.size // (threads * self.bytes_a_minute)


def indexing(reference: str) -> Needs:
    return Needs(_compressed_size(reference), INDEXING_BYTES * _bases(reference))


def demultiplexing(flowcell: Flowcell) -> Needs:
    return Needs(flowcell.size, bytes_a_minute=BASE_CALL_BYTES_A_MINUTE)


def aligning(sample: Sample) -> Needs:
    return Needs(read_bytes(sample), aligners_share(sample) * _bases(sample.reference))


def aligners_share(sample: Sample) -> float:
    """The bytes that aligning maps for each base of the reference."""
    return INDEX_BYTES + (RECALIBRATION_BYTES if sample.known_sites else 0)


def refining(sample: Sample) -> Needs:
    """Any step after alignment. The BAM is about as large as the compressed FASTQ."""
    return Needs(read_bytes(sample), RECALIBRATION_BYTES * _bases(sample.reference))


def of_files(files: Iterable[str]) -> Needs:
    """The needs of a job that reads `files`, by those that exist so far."""
    return Needs(sum(_compressed_size(file) for file in files if storage.exists(file)))


def read_bytes(sample: Sample) -> int:
    return of_files(file for lane in sample.lanes for file in lane.files).size


def _bases(reference: str) -> int:
    return GZIP_RATIO * _compressed_size(reference)


def _compressed_size(url: str) -> int:
    is_compressed = storage.base_name(url).lower().endswith(_COMPRESSED)
    return storage.size(url) // (1 if is_compressed else GZIP_RATIO)
