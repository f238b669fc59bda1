"""The VCF's header. Its fields have HaplotypeCaller's names, types and meanings."""

from itertools import pairwise

from seal_py.calling.fields import filter_lines, header_lines
from seal_py.calling.header import header_text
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


def band_bounds(options: CallOptions) -> list[int]:
    """The lowest GQ of each band, and the end of the last."""
    return sorted({0, *(options.gq_bands or BANDS), 100})


def vcf_header(sample: str, territory: Territory, options: CallOptions, is_amplicon: bool) -> bytes:
    fields = f"{_COMMON} {_GVCF_ONLY if options.gvcf else _VCF_ONLY}".split()
    lines = []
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
    lengths = dict(zip(territory.names, territory.lengths, strict=True))
    return header_text("call", lines, lengths, [sample])
