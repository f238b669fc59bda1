"""What `seal run` can be told, beside the options of the tools that it runs.

Each is a key of the config. One that is not `alone` is a flag too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from seal_py.core.declarations import declared, offered, option
from seal_py.core.storage import Location
from seal_py.pipeline.options import FUSED_OPTIONS
from seal_py.tools.demux.options import DemuxOptions
from seal_py.tools.somatic.options import SomaticOptions


@dataclass(frozen=True)
class RunSettings:
    mode: Literal["fused", "steps"] = option(
        "fused", "steps runs each tool by itself and keeps its output."
    )
    format: Literal["bam", "cram"] = option("bam", "The alignments' format.")
    cram_version: Literal["3.0", "3.1"] = option("3.0", "The version of CRAM.", alone=True)
    pedigree: Location | None = option(None, "The samples' parents and sexes.", "PED")
    drop: Sequence[str] = option(
        (), "A run's ID or a table that this folder had, and whose reads are now left out.", "NAME"
    )


@dataclass(frozen=True)
class FlowcellSettings:
    sample_sheet: Location | None = option(None, "[default: SampleSheet.csv in the run]", "SHEET")


@dataclass(frozen=True)
class SampleSettings:
    """For the whole run, a project or a sample. Each is a column of a table too."""

    align: bool = option(True, "If false, the reads are delivered as FASTQ.", alone=True)
    reference: Location | None = option(
        None, "The reference FASTA, or a reference folder.", "REF", flags=("--reference", "-r")
    )
    duplicates: Literal["mark", "remove", "ignore"] = option("mark", "What to do with duplicates.")
    call: Literal["vcf", "gvcf", "joint", "somatic", "none"] | None = option(
        None,
        "Also call variants, into vcf/. joint gives gVCFs, and one VCF for each project. "
        "somatic gives one for each tumour.",
    )
    cohort: str | None = option(None, "The same for samples to genotype together.", alone=True)
    father: str | None = option(None, "The name of the father's sample.", alone=True)
    mother: str | None = option(None, "The name of the mother's sample.", alone=True)
    family: str | None = option(None, "The family's name.", alone=True)
    individual: str | None = option(None, "The same for samples that should match.", alone=True)
    status: Literal["normal", "tumour"] | None = option(
        None, "Whether it is a tumour, for somatic calls.", alone=True
    )
    sex: str | None = option(None, "female, male or unknown.", alone=True)


@dataclass(frozen=True)
class SeqalSpellings:
    """How `seal seqal` says `duplicates` and `read_group`."""

    remove_duplicates: bool = option(False, "The same as --duplicates remove.")
    no_mark_duplicates: bool = option(False, "The same as --duplicates ignore.")
    read_group_field: Sequence[str] = option((), "Set it in every read group.", "TAG:VALUE")


RUN_OPTIONS = declared(RunSettings)
FLOWCELL_OPTIONS = declared(FlowcellSettings) | offered(DemuxOptions)
SOMATIC_OPTIONS = {k: each for k, each in offered(SomaticOptions).items() if k not in FUSED_OPTIONS}
SAMPLE_OPTIONS = (
    declared(SampleSettings) | FUSED_OPTIONS | SOMATIC_OPTIONS | declared(SeqalSpellings)
)
FILE_KEYS = tuple(name for name, each in SAMPLE_OPTIONS.items() if each.is_file)
# Sites and regions, which belong to one reference.
REFERENCE_FILES = tuple(key for key in FILE_KEYS if not key.endswith("reference"))
