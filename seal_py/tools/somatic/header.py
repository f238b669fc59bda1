"""The VCF's header. Its fields and filters have Mutect2's names, types and meanings."""

from collections.abc import Mapping, Sequence

from seal_py.calling.fields import filter_line, header_lines
from seal_py.calling.header import header_text
from seal_py.tools.somatic.filters import FILTERS

_SHARED = "FORMAT/AD FORMAT/DP FORMAT/GT FORMAT/PGT FORMAT/PID FORMAT/PS FORMAT/SB INFO/DP"
_OWN = {
    "FORMAT/AF": ("A", "Float", "Each alternate allele's share of the fragments"),
    "FORMAT/F1R2": ("R", "Integer", "Each allele's fragments whose first read is forward"),
    "FORMAT/F2R1": ("R", "Integer", "Each allele's fragments whose second read is forward"),
    "FORMAT/FAD": ("R", "Integer", "Fragments that support each allele"),
    "INFO/AS_FilterStatus": ("1", "String", "The filters that each allele fails, or SITE"),
    "INFO/AS_SB_TABLE": ("1", "String", "Each allele's forward and reverse reads"),
    "INFO/ECNT": ("1", "Integer", "Candidate alleles in the assembled region"),
    "INFO/ECNTH": ("A", "Integer", "Candidate alleles on each allele's likeliest haplotype"),
    "INFO/GERMQ": ("1", "Integer", "Phred-scaled chance that the allele is inherited"),
    "INFO/MBQ": ("R", "Integer", "Each allele's median base quality"),
    "INFO/MFRL": ("R", "Integer", "Each allele's median fragment length"),
    "INFO/MMQ": ("R", "Integer", "Each allele's median mapping quality"),
    "INFO/MPOS": ("A", "Integer", "Median distance from the read's nearer end"),
    "INFO/NALOD": ("A", "Float", "Log10 odds that the normal has the allele, at any share"),
    "INFO/NLOD": ("A", "Float", "Log10 odds against the normal's being heterozygous"),
    "INFO/PON": ("0", "Flag", "The panel of normals has the site"),
    "INFO/POPAF": ("A", "Float", "Negative log10 of the frequency in the population"),
    "INFO/ROQ": ("1", "Float", "Phred-scaled chance of damage to one strand"),
    "INFO/RPA": ("R", "Integer", "Copies of the repeat's unit in each allele"),
    "INFO/RU": ("1", "String", "The tandem repeat's unit"),
    "INFO/STR": ("0", "Flag", "The variant changes a short tandem repeat"),
    "INFO/STRQ": ("1", "Integer", "Phred-scaled chance of a slip of the polymerase"),
    "INFO/TLOD": ("A", "Float", "Log10 odds that the tumour has the allele"),
}


def vcf_header(samples: Sequence[str], filters: Sequence[str], lengths: Mapping[str, int]) -> bytes:
    """`samples` are the tumour, and then any normal. The normal's column comes first."""
    lines = [
        filter_line("PASS", "An allele passed all filters"),
        filter_line("FAIL", "Every allele fails, but not the same filter"),
        *(filter_line(name, FILTERS[name].description) for name in sorted(filters)),
        *header_lines(*_SHARED.split(), *_OWN, more=_OWN),
        *(
            f"##{kind}_sample={name}"
            for kind, name in zip(("tumor", "normal"), samples, strict=False)
        ),
    ]
    return header_text("somatic", lines, lengths, samples[::-1])
