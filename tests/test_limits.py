"""A few megabytes that inflate to eight gigabytes, given to every reader, under a 2 GB cap."""

import gzip
import resource
import struct

import pytest

from seal_py.formats import bgzf
from seal_py.simulate import Genome, Variants
from tests.support import PROJECT, seal

SAM = b"@SQ\tSN:chr1\tLN:2000\n@RG\tID:a\tSM:a\n"
RECAB = "recab table in.sam -r ref.fa -o out --known-sites"
BAM_HEADER = b"BAM\1" + struct.pack("<III", 0, 1, 2) + b"c\0" + struct.pack("<I", 9)
CASES = {
    "fastq": ("seqal -r ref.fa -1 bomb.gz -o out.bam", b"@r\n", b"A"),
    "fastq-blank": ("seqal -r ref.fa -1 bomb.gz -o out.bam", b"", b"\n"),
    "fasta-title": ("index bomb.gz", b">", b"A"),
    "fasta-bases": ("index bomb.gz", b">chr1\n", b"A"),
    "sam-line": ("readsort bomb.gz -o out.bam", SAM, b"A"),
    "sam-header": ("readsort bomb.gz -o out.bam", b"", b"@CO\t" + b"x" * 1019 + b"\n"),
    "sam-header-lines": ("readsort bomb.gz -o out.bam", b"", b"@SQ\tSN:a\tLN:1\n"),
    "bam-header": ("readsort bomb.gz -o out.bam", b"BAM\1\xff\xff\xff\x7f", b"A"),
    "bam-header-text": ("readsort bomb.gz -o out.bam", b"BAM\1\0\0\0\x3f", b"A"),
    "bam-record": ("markdup bomb.gz -o out.bam", BAM_HEADER + b"\xff\xff\xff\x7f", b"\0"),
    "vcf": (f"{RECAB} bomb.gz", b"##fileformat=VCFv4.2\n", b"A"),
    "bcf-header": (f"{RECAB} bomb.gz", b"BCF\2\2\xff\xff\xff\x7f", b"A"),
    "bcf-record": (f"{RECAB} bomb.gz", b"BCF\2\2\1\0\0\0\0\xff\xff\xff\x7f", b"\0"),
    "bed": (f"{RECAB} sites.vcf --intervals bomb.gz", b"", b"A"),
    "table": ("recab apply in.sam -o out.bam --table bomb.gz", b"", b"A"),
    "sheet": ("demux --check --sample-sheet bomb.gz", b"", b"A"),
    "text": ("script job.py bomb.gz out", b"", b"A"),
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))


@pytest.mark.parametrize("case", CASES)
def test_a_bomb_is_refused_within_the_cap(tmp_path, case):
    command, start, filling = CASES[case]
    genome = Genome.random((2000,), 1)
    genome.write(tmp_path / "ref.fa")
    Variants.random(genome).write_vcf(tmp_path / "sites.vcf")
    (tmp_path / "in.sam").write_bytes(SAM)
    (tmp_path / "job.py").symlink_to(PROJECT / "examples/word_count.py")
    pack = bgzf.compress if case.startswith("bam") else gzip.compress
    megabyte = pack(filling * ((1 << 20) // len(filling)))
    count = 240 if case == "sam-header-lines" else 8192  # It is within the limit in bytes.
    (tmp_path / "bomb.gz").write_bytes(pack(start) + megabyte * count + bgzf.EOF)
    done = seal(*command.split(), "-t2", status=1, cwd=tmp_path, preexec_fn=cap_memory)
    message = done.stderr.partition("Error: ")[2]
    assert "bomb.gz" in message
    assert "Memory" not in message
    assert len(message) < 1000
    assert list(tmp_path.glob("out*")) == []
