"""The memory that a header of very many contigs takes, whatever the job does with its reads."""

from seal_py.core.run import Run
from seal_py.formats.alignments.header import Header

# Bytes for each contig: its lines in the plan's headers, and its places in the steps' tables.
PLAN_BYTES = 1200
# Bytes for each contig in each thread, for htslib's two headers and its two lists of the FASTA.
CRAM_BYTES = 2000


def set_aside_for_contigs(run: Run, header: Header, is_cram: bool) -> None:
    """Inputs and outputs that have the same contigs count once."""
    count = len(header.contigs)
    run.set_aside(count * PLAN_BYTES, f"{count:,} contigs")
    if is_cram:
        run.set_aside(count * CRAM_BYTES * run.options.threads, "their copies for CRAM")
