from seal_py.core.batch import Column

class BcfEncoder:
    def __init__(self, header: bytes) -> None: ...
    def start(self) -> bytes:
        """What comes before the records."""

    def records(self, lines: Column) -> Column:
        """Each line ends with a line feed."""

def whole_records_end(data: bytes) -> int: ...
def as_vcf(content: bytes, samples: bool) -> tuple[bytes, bool]:
    """The lines of a BCF's records before the first corrupt one, and whether that is all."""

def build_index(path: bytes, index: bytes, window_bits: int) -> bool:
    """Of a local BCF or bgzipped VCF: CSI, or TBI if `window_bits` is 0. Whether it could."""
