$schema: https://json-schema.org/draft/2020-12/schema
title: Seal's workflow configuration
type: object
additionalProperties: false

$defs:
  path: &path {type: string, format: path}
  paths: &paths {type: array, items: *path}
  flag: &flag {type: boolean}
  percent: &percent {type: number, minimum: 0, maximum: 100}

  # Keys for the run, a project or a sample. One that has no description here is the flag of
  # `seal seqal` with the same name. Seal adds the aligner's own, such as soft_clip_supplementary.
  analysis: &analysis
    align:
      type: boolean
      default: true
      description: If false, the reads are delivered as FASTQ, and need no reference.
    reference:
      <<: *path
      description: FASTA. Setting another for a project or sample drops the sites and
        regions that it would have inherited.
    known_sites:
      <<: *paths
      description: VCF files. With any, base qualities are recalibrated.
    intervals:
      <<: *path
      description: The targets of an exome or panel, for recalibration, coverage and calling.
    duplicates:
      type: string
      enum: [mark, remove, ignore]
      default: mark
      description: Amplicons need "ignore".
    optical_distance:
      type: integer
      minimum: 0
      description: Pixels. The default follows the instrument in the read names.
    quality_offset:
      type: integer
      enum: [33, 64]
      description: For a table's FASTQ files, where their encoding can't be told.
    umi_mismatches: {type: integer, minimum: 0, maximum: 3}
    duplex_umi: *flag
    interleaved: *flag
    input_reference: *path
    copy_comments: *flag
    platform: {type: string}
    centre: {type: string}
    read_group:
      type: object
      format: read-group
      description: Fields that replace those which Seal derives, by their tags.
    static_quantized_quals: {type: array, items: {type: integer, minimum: 0, maximum: 93}}
    emit_original_quals: *flag
    call:
      type: string
      enum: [vcf, gvcf, none]
      description: Variants go to vcf/.
    ploidy: {type: integer, enum: [1, 2]}
    haploid_regions: *path
    pcr_free: *flag
    dbsnp: *path
    fingerprint_sites: *path
    sex: {type: string, description: 'female, male or unknown, to check against the reads.'}
    individual: {type: string, description: 'The same for samples that should match.'}
    thresholds:
      type: object
      additionalProperties: false
      description: What a sample must reach to pass. An empty value turns a threshold off.
      properties:
        min_reads: {type: integer, minimum: 0}
        min_mapped_percent: *percent
        max_duplicate_percent: *percent
        min_properly_paired_percent: *percent
        min_on_target_percent: *percent
        min_mean_depth: {type: number, minimum: 0}
        min_percent_at_20x: *percent
        min_q30_percent: *percent
        max_adapter_percent: *percent
        max_clipped_percent: *percent
        max_chimeric_percent: *percent
        max_contamination_percent: *percent
        max_fold_80: {type: number, minimum: 1}
        max_uncovered_targets: {type: integer, minimum: 0}
        min_lane_share_percent: *percent
        max_undetermined_percent: *percent
      patternProperties:
        ^min_percent_at_[1-9][0-9]{0,3}x$: *percent

  overrides: &overrides
    type: object
    additionalProperties: {type: object, additionalProperties: false, properties: *analysis}

properties:
  version: {type: integer, const: 1, default: 1, description: The version of this format.}
  runs:
    type: array
    description: Illumina run folders. A plain path stands for an entry with only "folder".
    items:
      type: object
      additionalProperties: false
      required: [folder]
      properties:
        folder: *path
        sample_sheet: {<<: *path, description: By default SampleSheet.csv in the folder.}
        mismatches: {type: integer, minimum: 0, maximum: 2}
        lanes: {type: array, items: {type: integer, minimum: 1}}
        tiles: {type: string, description: As seal demux takes it.}
        i5: {type: string, enum: [auto, as-read, reverse-complement]}
        ignore_damaged_files: {type: boolean}
        library:
          type: string
          description: Names a new preparation of this run's samples. Duplicates are sought
            only within a library.
  samples: {<<: *paths, description: Tables of FASTQ files.}
  output: {<<: *path, description: The folder to write. By default the working folder.}

  <<: *analysis
  per_project: {<<: *overrides, description: Settings by project; they win over those above.}
  per_sample: {<<: *overrides, description: Settings by sample; they win over the project's.}

  mode:
    type: string
    enum: [fused, steps]
    default: fused
    description: Steps runs each tool as a rule of its own, and keeps what each writes.
  format: {type: string, enum: [bam, cram], default: bam}
  compression_level: {type: integer, minimum: 0, maximum: 9}
  scratch:
    type: string
    description: Where spills go. It is read where the job runs, and may name environment
      variables. By default beside the outputs; a sample's job on a cluster uses the node's $TMPDIR.
  custom: {type: object, description: Any settings for rules of your own.}
