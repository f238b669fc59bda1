"""The FASTA that every task of a run reads or writes CRAM with."""

from seal_py.core import storage
from seal_py.core.errors import UsageError
from seal_py.core.run import Run
from seal_py.core.versions import version
from seal_py.formats.alignments.cram_reference import Reference
from seal_py.genome.reference_folder import fasta_of


def share_reference(run: Run, url: str | None, flag: str = "-r") -> Reference | None:
    url = url and fasta_of(url)
    if url and storage.is_stream(url):
        raise UsageError(f"CRAM reads its reference many times, so {url} can't be a pipe.")
    return Reference(run.share(url), version(url), flag) if url else None
