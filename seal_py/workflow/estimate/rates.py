"""The estimate's constants. `seal bench estimate` checks them.

Each was measured with `seal seqal` or the tool that it names, on these reads:

    NA12878    real, HiSeq 2000, 2×101, at 50×
    HG002      real, HiSeq X with 8 quality bins, 2×150, at 90×
    Mason      simulated, 2×150, at 4× on 70 Mb of chrX
    simulated  Seal's own, with a NovaSeq's 3 bins, 2×150, at 5×, 30× and 90× on 1 Mb

or is from a suite of `seal bench`, or is marked as assumed. Times are those of one core of an AMD
EPYC (Zen 5).
"""

# CPU seconds, whatever the input.
RUN_SECONDS = 2.0  # Planning, Snakemake and the report: the demo.
JOB_SECONDS = 0.55  # Snakemake's steps, Python's start and the first reads: all four.
PROBE_SECONDS = 0.0043  # What `machine.pace` times, on that core.

# CPU nanoseconds for each base of the reads.
DEMUX_NS = 5  # With the MD5s: simulated, from CBCL.
READING_NS = 4  # Inflating, cutting and summing FASTQ: Mason.
COLLATING_NS = 11  # More from BAM or CRAM: simulated, and HG002.
# By the reference's bases: NA12878 and simulated; Mason; the `human` suite's 23, plus a quarter for
# real reads, which is assumed.
ALIGNING_NS = {1e6: 8, 7e7: 14, 3.1e9: 29}
FINISHING_NS = 7  # Duplicates, sorting, QC, BAM and its MD5: all four.
RECALIBRATING_NS = 4  # NA12878, HG002, Mason.
CRAM_NS = 10  # More than for BAM: NA12878, simulated.
LEVEL_NS = 2.5  # For each level of BGZF above 1: NA12878 and simulated, at 6.
CALLING_NS = 6  # All four.
SOMATIC_NS = 21  # Of the tumour and the normal: simulated.
CONSENSUS_NS = 8  # Grouping and calling, for each raw base: the `consensus` suite.
COPYING_NS = 1  # Of a file that is delivered as it is, with its MD5s. Assumed.
# Each step's own, by its rule, as it reads and writes BAM: the `tools` suite.
STEP_NS = {"markdup": 16, "readsort": 13, "recab_table": 7, "recount": 7, "recab_apply": 11}
PASS_NS = 5  # Any other reading of sorted alignments: the same suite.

# CPU nanoseconds for each base of the reference, or of the targets.
INDEXING_NS = {7e7: 10, 3.1e9: 35}  # By its bases: chr20, and the `human` suite.
GVCF_NS = 25  # Mason, simulated.
GENOTYPING_NS = 19  # For each person: the `cohort` suite.

# Bytes for each read, beside its name, bases and qualities: all four.
BAM_READ_BYTES, CRAM_READ_BYTES, STORED_READ_BYTES, SPILLED_READ_BYTES = 26, 4.5, 90, 50
# Bytes for each base, beside its quality: all four. In sorted BAM, the second fades with the
# depth, as reads repeat their neighbours' bases. It has halved at the third.
BAM_BASE_BYTES, NEW_BASE_BYTES, HALVING_DEPTH = 0.05, 0.25, 4
CRAM_BASE_BYTES = 0.01
# More for each base of a consensus read, with its tags: a simulated duplex library.
CONSENSUS_BYTES = {"simplex": 0.15, "duplex": 0.8}
# Sizes over those at the default settings: NA12878, simulated.
CRAM_3_1_RATIO, HIGH_LEVEL_RATIO = 0.935, 0.92
COLLATED_RATIO = 1.2  # Spills of BAM or CRAM input, over unsorted BAM: simulated, HG002.

# Bits of entropy for each quality. Recalibration took HG002's from 1.5 to 3.5, and added nothing
# to NA12878's 3.6.
SPREAD_BITS, UNBINNED_BITS = 2, 3.5
# The share of a quality's entropy that the one before it tells. It is a quarter in HG002, and
# nothing in the simulated reads, whose entropy recalibration raised by only 0.2.
FULL_DEPENDENCE = 0.05
BIN_BITS = 0.25  # For each of --static-quantized-quals. Assumed: NA12878 has 0.1.

# Bytes of a gVCF for each base that is called, by the depth: simulated, NA12878, Mason, and six
# people of the 1000 Genomes Project at about 8×.
GVCF_BYTES: dict[float, float] = {0: 0, 5: 1.5, 10: 2.6, 30: 2.7, 50: 0.8, 90: 0.3}
BAND_SHARE = 0.03  # Of that, for each of --gq-bands: simulated.
VARIANTS_A_BASE = 0.0015  # Assumed, as for a human.
SITE_BYTES = 45  # Of a VCF's record: NA12878.
GENOTYPE_BYTES = 6  # More for each person of a cohort. Assumed.

# Bytes of the small files: the demo.
TABLE_ROW_BYTES = 115  # For each quality and cycle of a read group: all four.
REPORT_BYTES, JOB_BYTES = 90_000, 30_000
INDEX_BYTES = 1.95  # For each base of the reference: chr20, and the `human` suite.
FASTA_RATIO = 3.45  # Bases for each byte of a compressed reference: chr20, in gzip.

# What no sample of the reads tells. All are assumed, and the estimate says so of the second.
ON_TARGET_SHARE = 0.6
FAMILY_READS = {"simplex": 4, "duplex": 8}
