# Paths count from this file's folder. `seal workflow` writes a schema that lists every key.
version: 1

# Run folders, tables of FASTQ files, or both. A sample found in several is merged.
runs:
  - runs/first
# - folder: runs/top-up
#   sample_sheet: sheets/top-up.csv
#   lanes: [1, 2]
# samples: samples.csv

output: results

reference: reference/genome.fa
known_sites:
  - reference/dbsnp.vcf.gz

# call: gvcf

thresholds:
  min_mapped_percent: 90
  max_duplicate_percent: 30
# min_mean_depth: 30

# per_project:
#   Exomes:
#     intervals: reference/exome.bed
#     thresholds: {min_percent_at_20x: 95}
#   Amplicons:
#     intervals: reference/panel.bed
#     primers: reference/primers.bed
#   Transcriptomes:
#     align: false
# per_sample:
#   mouse-1:
#     reference: reference/mouse.fa

mode: fused # or steps
format: bam # or cram
