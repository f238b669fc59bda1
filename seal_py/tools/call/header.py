"""The VCF's header. Its fields have HaplotypeCaller's names, types and meanings."""

from itertools import pairwise

from seal_py import __version__
from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.formats.alignments.header import Header, encode
from seal_py.tools.call.options import CallOptions
from seal_py.tools.call.territory import Territory

# The lowest GQ of each band, as native/blocks.c has them, and the end of the last.
BANDS = (*range(61), 70, 80, 90, 99, 100)

_RANK = "Z-score of the rank sum test, alternate against reference reads, on"
# Kind, ID, number, type and description.
_COMMON = [
    ("FORMAT", "AD", "R", "Integer", "Reads that support each allele"),
    ("FORMAT", "DP", "1", "Integer", "Reads that tell alleles apart; in a block, the median depth"),
    ("FORMAT", "GQ", "1", "Integer", "Genotype quality"),
    ("FORMAT", "GT", "1", "String", "Genotype"),
    ("FORMAT", "PL", "G", "Integer", "Phred-scaled genotype likelihoods, relative to the best"),
    ("INFO", "BaseQRankSum", "1", "Float", f"{_RANK} base quality"),
    ("INFO", "DP", "1", "Integer", "Reads at the site, after filters and sampling"),
    ("INFO", "ExcessHet", "1", "Float", "Phred-scaled p-value of an excess of heterozygotes"),
    ("INFO", "MLEAC", "A", "Integer", "Maximum-likelihood count of each alternate allele"),
    ("INFO", "MLEAF", "A", "Float", "Maximum-likelihood frequency of each alternate allele"),
    ("INFO", "MQRankSum", "1", "Float", f"{_RANK} mapping quality"),
    ("INFO", "ReadPosRankSum", "1", "Float", f"{_RANK} distance from the read's end"),
]
_VCF_ONLY = [
    ("INFO", "AC", "A", "Integer", "Count of each alternate allele in the genotype"),
    ("INFO", "AF", "A", "Float", "Frequency of each alternate allele in the genotype"),
    ("INFO", "AN", "1", "Integer", "Alleles in the genotype"),
    ("INFO", "FS", "1", "Float", "Phred-scaled p-value of strand bias, by Fisher's exact test"),
    ("INFO", "MQ", "1", "Float", "Root mean square of the mapping qualities"),
    ("INFO", "QD", "1", "Float", "QUAL over depth"),
    ("INFO", "SOR", "1", "Float", "Strand bias, as a symmetric odds ratio"),
]
_GVCF_ONLY = [
    ("FORMAT", "MIN_DP", "1", "Integer", "Least depth in the block"),
    ("FORMAT", "SB", "4", "Integer", "Reference, then alternate reads, forward and reverse"),
    ("INFO", "END", "1", "Integer", "Last position of the block"),
    ("INFO", "RAW_MQandDP", "2", "Integer", "Sum of squared mapping qualities, and their count"),
]
_KNOWN = ("INFO", "DB", "0", "Flag", "The variant is in dbSNP")
_COLUMNS = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]


def sample_of(header: Header, source: str) -> str:
    """The read groups' one sample. Without any, the name of the file `source`."""
    samples = sorted({group["SM"] for group in header.read_groups if group.get("SM")})
    if len(samples) > 1:
        listed = ", ".join(samples[:3]) + (", ..." if len(samples) > 3 else "")
        raise InputError(
            f"{source} holds {len(samples)} samples ({listed}), but Seal calls one at a time. "
            "Part them with samtools split, or mend the read groups' SM."
        )
    name = samples[0] if samples else storage.base_name(source).partition(".")[0]
    return " ".join(name.split()) if name.strip("- ") else "sample"


def vcf_header(sample: str, territory: Territory, options: CallOptions) -> bytes:
    fields = [*_COMMON, *(_GVCF_ONLY if options.gvcf else _VCF_ONLY)]
    lines = ["##fileformat=VCFv4.2"]
    if options.gvcf:
        lines.append('##ALT=<ID=NON_REF,Description="Any allele that REF and ALT do not list">')
        lines += (
            f"##GVCFBlock{low}-{high}=minGQ={low}(inclusive),maxGQ={high}(exclusive)"
            for low, high in pairwise(BANDS)
        )
    lines += (
        f'##{kind}=<ID={name},Number={number},Type={type},Description="{text}">'
        for kind, name, number, type, text in sorted([*fields, _KNOWN] if options.dbsnp else fields)
    )
    contigs = zip(territory.names, territory.lengths, strict=True)
    lines += (f"##contig=<ID={name},length={length}>" for name, length in contigs)
    lines += [f"##source=seal call {__version__}", "\t".join([*_COLUMNS, sample])]
    return encode("\n".join(lines) + "\n")
