# The config's structure. Seal adds a key for each of its options, as the copy that `seal workflow`
# writes shows.
$schema: https://json-schema.org/draft/2020-12/schema
title: Seal's workflow configuration
type: object
additionalProperties: false

$defs:
  path: &path {type: string, format: path}
  paths: &paths {type: array, items: *path}
  percent: &percent {type: number, minimum: 0, maximum: 100}

  # Keys for the run, a project or a sample.
  analysis: &analysis
    read_group:
      type: object
      format: read-group
      description: Fields that replace those which Seal derives, by their tags.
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
        min_calling_depth: {type: number, minimum: 0}
        min_percent_at_20x: *percent
        min_q30_percent: *percent
        max_adapter_percent: *percent
        max_clipped_percent: *percent
        max_chimeric_percent: *percent
        max_contamination_percent: *percent
        max_mixed_site_percent: *percent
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
  version: {type: integer, enum: [1], default: 1, description: The version of this format.}
  runs:
    type: array
    description: Illumina run folders. A plain path stands for an entry with only "folder".
    items:
      type: object
      additionalProperties: false
      required: [folder]
      properties:
        folder: *path
  samples: {<<: *paths, description: Tables of FASTQ files.}
  output: {<<: *path, description: The folder to write. By default the working folder.}

  per_project: {<<: *overrides, description: Settings by project; they win over those above.}
  per_sample: {<<: *overrides, description: Settings by sample; they win over the project's.}

  compression_level: {type: integer, minimum: 0, maximum: 9}
  scratch:
    type: string
    description: Where spills go. It is read where the job runs, and may name environment
      variables. By default beside the outputs; a sample's job on a cluster uses the node's $TMPDIR.
  custom: {type: object, description: Any settings for rules of your own.}
