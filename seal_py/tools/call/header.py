"""The VCF's header. Its fields have HaplotypeCaller's names, types and meanings."""

from itertools import pairwise

from seal_py import __version__
from seal_py.calling.fields import filter_lines, header_lines
from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.formats.alignments.header import Header, encode
from seal_py.genome.territory import Territory
from seal_py.tools.call.options import CallOptions

# The lowest GQ of each of HaplotypeCaller's bands but the first.
BANDS = (*range(1, 61), 70, 80, 90, 99)

_COMMON = (
    "FORMAT/AD FORMAT/DP FORMAT/GQ FORMAT/GT FORMAT/PGT FORMAT/PID FORMAT/PL FORMAT/PS "
    "INFO/BaseQRankSum INFO/DP INFO/ExcessHet INFO/MLEAC INFO/MLEAF INFO/MQRankSum "
    "INFO/ReadPosRankSum"
)
_VCF_ONLY = "INFO/AC INFO/AF INFO/AN INFO/FS INFO/MQ INFO/QD INFO/SOR"
_GVCF_ONLY = "FORMAT/MIN_DP FORMAT/SB INFO/END INFO/RAW_MQandDP"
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


def band_bounds(options: CallOptions) -> list[int]:
    """The lowest GQ of each band, and the end of the last."""
    return sorted({0, *(options.gq_bands or BANDS), 100})


def vcf_header(sample: str, territory: Territory, options: CallOptions, is_amplicon: bool) -> bytes:
    fields = f"{_COMMON} {_GVCF_ONLY if options.gvcf else _VCF_ONLY}".split()
    lines = ["##fileformat=VCFv4.2"]
    if options.gvcf:
        lines.append('##ALT=<ID=NON_REF,Description="Any allele that REF and ALT do not list">')
        lines += (
            f"##GVCFBlock{low}-{high}=minGQ={low}(inclusive),maxGQ={high}(exclusive)"
            for low, high in pairwise(band_bounds(options))
        )
    elif not options.no_filter:
        lines += filter_lines()
    if is_amplicon:  # Joint genotyping then leaves out the filters on strand and position.
        lines.append("##assay=amplicon")
    lines += header_lines(*fields, *(["INFO/DB"] if options.dbsnp else []))
    contigs = zip(territory.names, territory.lengths, strict=True)
    lines += (f"##contig=<ID={name},length={length}>" for name, length in contigs)
    lines += [f"##source=seal call {__version__}", "\t".join([*_COLUMNS, sample])]
    return encode("\n".join(lines) + "\n")
