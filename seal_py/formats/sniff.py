"""What a file of reads holds, told from the start of its content."""

import re
from typing import Literal

from seal_py.core.batch import Bytes
from seal_py.formats.fastq.mixed import leading_templates
from seal_py.formats.text_stream import TextStream
from seal_py.formats.unzipped import PIECE_BYTES

# A read's name may start with CRAM, but no version number follows it.
_ALIGNMENTS = re.compile(rb"BAM\x01|CRAM[\x00-\x08]|@(HD|SQ|RG|PG|CO)\t")


def starts_alignments(head: Bytes) -> bool:
    return bool(_ALIGNMENTS.match(head[:8].tobytes()))


def kind_of_reads(url: str) -> Literal["alignments", "interleaved", "single"]:
    """Of a file, not a pipe. What is none of them is `single`, and its reader says why."""
    head = TextStream(url, PIECE_BYTES).peek()
    if starts_alignments(head):
        return "alignments"
    return "interleaved" if len(leading_templates(head) or ()) == 2 else "single"
