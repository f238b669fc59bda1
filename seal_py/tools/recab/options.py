"""The options of counting and of applying, under GATK's names."""

from collections.abc import Sequence
from dataclasses import dataclass

from seal_py.core.declarations import Options, option
from seal_py.core.errors import UsageError
from seal_py.tools.recab._kernels import MAX_CONTEXT_SIZE, MAX_QUALITY

# Below this, Illumina's qualities are flags (2 marks a failed end) rather than estimates.
LEAST_USABLE_QUALITY = 6
_QUALITIES = (0, MAX_QUALITY)
_CONTEXT_SIZES = (1, MAX_CONTEXT_SIZE)


@dataclass(frozen=True, kw_only=True)
class QualityOptions(Options):
    """Which qualities are counted, and then recalibrated."""

    preserve_qscores_less_than: int = option(
        LEAST_USABLE_QUALITY, "Leave out lower qualities.", "Q", limits=_QUALITIES, alone=True
    )
    use_original_qualities: bool = option(
        False,
        "Start from the OQ tag, if there is one.",
        flags=("--use-original-qualities", "-OQ"),
        alone=True,
    )


@dataclass(frozen=True)
class CountOptions(QualityOptions):
    mismatches_context_size: int = option(2, "Bases in a context.", limits=_CONTEXT_SIZES)
    indels_context_size: int = option(3, "The same for indels.", limits=_CONTEXT_SIZES)
    low_quality_tail: int = option(
        2, "Ends of this quality or less give no context.", "Q", limits=_QUALITIES
    )
    quantizing_levels: int = option(16, "Bins in the report.", limits=(1, MAX_QUALITY + 1))
    interval_padding: int = option(0, "Widen each interval at both ends.", limits=(0, 2**31))
    compute_indel_bqsr_tables: bool = option(
        False, "Count indels too.", flags=("--compute-indel-bqsr-tables", "-indels")
    )
    enable_baq: bool = option(False, "Share errors where the alignment is uncertain.")
    bqsr_baq_gap_open_penalty: float = option(40, "For BAQ.", "Q", limits=(4, MAX_QUALITY))

    @property
    def context_sizes(self) -> dict[str, int]:
        """For each event that is counted: mismatch, insertion and deletion."""
        indels = "ID" if self.compute_indel_bqsr_tables else ""
        return {"M": self.mismatches_context_size} | dict.fromkeys(indels, self.indels_context_size)


@dataclass(frozen=True)
class ApplyOptions(QualityOptions):
    static_quantized_quals: Sequence[int] = option(
        (), "Bin recalibrated qualities to the nearest of these.", "Q", limits=(1, MAX_QUALITY)
    )
    emit_original_quals: bool = option(False, "Keep the old qualities in an OQ tag.")
    round_down_quantized: bool = option(False, "Bin to the next below instead.", alone=True)
    quantize_quals: int = option(
        0,
        "Bin into N levels that suit the data; -1 takes the table's own bins.",
        limits=(-1, MAX_QUALITY + 1),
        alone=True,
    )
    global_qscore_prior: float = option(
        -1,
        "If positive, the prior for every read group, in place of its mean reported quality.",
        "Q",
        limits=(-1, MAX_QUALITY),
        alone=True,
    )
    allow_missing_read_group: bool = option(
        False, "Keep the qualities of a read group that the table lacks.", alone=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.quantize_quals and self.static_quantized_quals:
            raise UsageError("Give --quantize-quals or --static-quantized-quals, not both.")
        if self.round_down_quantized and not self.static_quantized_quals:
            raise UsageError("--round-down-quantized needs --static-quantized-quals.")
