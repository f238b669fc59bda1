"""The fields of a VCF, with GATK's names, types and meanings."""

from collections.abc import Mapping

from seal_py.calling._engine import FILTERS

_RANK = "Z-score of the rank sum test, alternate against reference reads, on"
# Number, type and description.
FIELDS = {
    "FORMAT/AD": ("R", "Integer", "Reads that support each allele"),
    "FORMAT/DP": ("1", "Integer", "Reads that tell alleles apart; in a block, the median depth"),
    "FORMAT/GQ": ("1", "Integer", "Genotype quality"),
    "FORMAT/GT": ("1", "String", "Genotype"),
    "FORMAT/MIN_DP": ("1", "Integer", "Least depth in the block"),
    "FORMAT/PGT": ("1", "String", "Genotype, phased with the others of its PID"),
    "FORMAT/PID": ("1", "String", "The first variant of those that are phased together"),
    "FORMAT/PL": ("G", "Integer", "Phred-scaled genotype likelihoods, relative to the best"),
    "FORMAT/PS": ("1", "Integer", "Position of the first variant of those phased together"),
    "FORMAT/SB": ("4", "Integer", "Reference, then alternate reads, forward and reverse"),
    "INFO/AC": ("A", "Integer", "Count of each alternate allele in the genotype"),
    "INFO/AF": ("A", "Float", "Frequency of each alternate allele in the genotype"),
    "INFO/AN": ("1", "Integer", "Alleles in the genotype"),
    "INFO/BaseQRankSum": ("1", "Float", f"{_RANK} base quality"),
    "INFO/DB": ("0", "Flag", "The variant is in dbSNP"),
    "INFO/DP": ("1", "Integer", "Reads at the site, after filters and sampling"),
    "INFO/END": ("1", "Integer", "Last position of the block"),
    "INFO/ExcessHet": ("1", "Float", "Phred-scaled p-value of an excess of heterozygotes"),
    "INFO/FS": ("1", "Float", "Phred-scaled p-value of strand bias, by Fisher's exact test"),
    "INFO/InbreedingCoeff": ("1", "Float", "One less the ratio of heterozygotes to those expected"),
    "INFO/MLEAC": ("A", "Integer", "Maximum-likelihood count of each alternate allele"),
    "INFO/MLEAF": ("A", "Float", "Maximum-likelihood frequency of each alternate allele"),
    "INFO/MQ": ("1", "Float", "Root mean square of the mapping qualities"),
    "INFO/MQRankSum": ("1", "Float", f"{_RANK} mapping quality"),
    "INFO/QD": ("1", "Float", "QUAL over depth"),
    "INFO/RAW_MQandDP": ("2", "Integer", "Sum of squared mapping qualities, and their count"),
    "INFO/ReadPosRankSum": ("1", "Float", f"{_RANK} distance from the read's end"),
    "INFO/SOR": ("1", "Float", "Strand bias, as a symmetric odds ratio"),
}


def header_lines(*names: str, more: Mapping[str, tuple[str, str, str]] | None = None) -> list[str]:
    """The lines that declare some of `FIELDS`, or of `more`, in order of their names."""
    known = {**FIELDS, **(more or {})}
    return [
        '##{}=<ID={},Number={},Type={},Description="{}">'.format(*name.split("/"), *known[name])
        for name in sorted(names)
    ]


def filter_line(name: str, description: str) -> str:
    return f'##FILTER=<ID={name},Description="{description}">'


def filter_lines() -> list[str]:
    described = {"PASS": "All filters passed", **FILTERS}
    return [filter_line(name, text) for name, text in described.items()]
