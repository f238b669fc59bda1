"""Reads as the aligner takes them, with their mates and tags: from FASTQ, or from BAM records."""
