"""Reads as the sequencer gave them: each one's name, whether it is R2, its bases and qualities."""

import pysam

from tests.workflow.runs import records


def reads_in_fastq(paths):
    found = set()
    for path in paths:
        with pysam.FastxFile(path) as file:
            found |= {
                (read.name, read.comment[0] == "2", read.sequence, read.quality) for read in file
            }
    return found


def reads_in_alignments(path, reference):
    return {
        (
            read.query_name,
            read.is_read2,
            read.get_forward_sequence(),
            pysam.qualities_to_qualitystring(read.get_forward_qualities()),
        )
        for read in records(path, reference)
        if not (read.is_secondary or read.is_supplementary)
    }
