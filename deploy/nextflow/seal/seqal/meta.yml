name: seal_seqal
description: Align one sample's reads, mark duplicates, sort, recalibrate and call variants, in one job
keywords: [align, duplicates, recalibration, variant calling, bam, cram, gvcf]
tools:
  - seal:
      description: Illumina runs to analysis-ready BAMs and variants, on a MapReduce core
      licence: [MIT]
      identifier: ""
input:
  - - meta:
        type: map
        description: The sample, such as `[id:'NA12878', single_end:false]`. Its id is the reads' SM.
    - reads:
        type: file
        description: |
          R1 and R2 of the first lane, then those of the next. With single_end, one file for each
          lane, which may also be interleaved FASTQ, BAM or CRAM.
    - intervals:
        type: file
        description: An exome's or a panel's targets, or []
    - primers:
        type: file
        description: A BED of the amplicons' primers, or []
  - - meta2:
        type: map
        description: The reference, such as `[id:'GRCh38']`
    - reference:
        type: directory
        description: A folder that `seal reference` made
  - format:
      type: string
      description: The alignments' format
      enum: [bam, cram]
  - calls:
      type: string
      description: vcf, gvcf, or [] for no calls
output:
  bam:
    - - meta: &sample
          type: map
          description: The sample, as it was given
      - "*.bam":
          type: file
          description: Sorted, duplicate-marked and, with known sites, recalibrated alignments
  cram:
    - - meta: *sample
      - "*.cram":
          type: file
          description: The same as CRAM, which needs the reference folder's FASTA
  index:
    - - meta: *sample
      - "*.{bam.bai,bam.csi,cram.crai}":
          type: file
          description: The alignments' index
  vcf:
    - - meta: *sample
      - "*.vcf.gz":
          type: file
          description: Germline calls, as a VCF or a gVCF
  vcf_index:
    - - meta: *sample
      - "*.vcf.gz.{tbi,csi}":
          type: file
          description: The calls' index
  mito:
    - - meta: *sample
      - "mito/*":
          type: file
          description: The mitochondrion's heteroplasmy and its index, if it has enough reads
  uncalled:
    - - meta: *sample
      - "*.uncalled.bed":
          type: file
          description: Where no call could be made
  consensus:
    - - meta: *sample
      - "*.consensus.fa":
          type: file
          description: The sample's sequence, with --consensus-fasta
  metrics:
    - - meta: *sample
      - "*.{txt,tsv,table,npz}":
          type: file
          description: Metrics in Picard's formats, the recalibration table and the fingerprint
  job:
    - - meta: *sample
      - "*.job.json":
          type: file
          description: The job's record
  versions:
    - versions.yml:
        type: file
        description: Seal's version
