"""Which contigs are other haplotypes of the primary assembly."""

import re

from seal_py.core import storage

# GRCh38's chr6_GL000250v2_alt, chr1_KN196472v1_fix and HLA-A*01:01:01:01, Ensembl's
# CHR_HSCHR6_MHC_COX_CTG1 and HG1012_PATCH, and hg19's chr6_cox_hap2.
ALT_NAME = re.compile(r".+_(alt|fix|PATCH)|HLA-.+\*.+|(CHR_)?HSCHR.+_CTG.+|chr\d+_[a-z]+\d?_hap\d")


def has_siblings(reference: str) -> bool:
    """Whether a suffix makes the name of a file beside it, as it doesn't after a URL's query."""
    return reference.endswith(f"/{storage.base_name(reference)}") or storage.is_local(reference)


def read_alt_file(reference: str) -> bytes:
    """The `.alt` file that bwa-kit ships beside a reference, or nothing."""
    for url in (f"{reference}.alt", f"{reference}.64.alt"):
        if has_siblings(reference) and storage.exists(url):
            return storage.read_bytes(url)
    return b""


def listed_names(alt_file: bytes) -> frozenset[str]:
    """The file is SAM, or just one name on each line."""
    lines = alt_file.decode("utf-8-sig", errors="replace").splitlines()
    return frozenset(name for line in lines for name in line.split(maxsplit=1)[:1])


def is_alt(name: str, listed: frozenset[str]) -> bool:
    return name in listed or bool(ALT_NAME.fullmatch(name))
