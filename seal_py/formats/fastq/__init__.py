"""FASTQ: its records, their qualities' encoding, and the splits that hold them."""

from seal_py.formats.fastq.encoding import detect_encoding
from seal_py.formats.fastq.parse import Encoding, FastqChunk, FastqFiles
from seal_py.formats.fastq.split import FastqInput, FastqSplit

__all__ = [
    "Encoding",
    "FastqChunk",
    "FastqFiles",
    "FastqInput",
    "FastqSplit",
    "detect_encoding",
]
