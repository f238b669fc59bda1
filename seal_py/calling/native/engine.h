/* The calling engine: BAM records in coordinate order go in, and a model gets each active region,
 * with its haplotypes and each read's likelihood on each.
 *
 *   stream.c              slides a window along the reads
 *   sampling.c, reads.c   filter the records, and make their reads ready, with mates.c
 *   primers.c             tells an amplicon's primers from its evidence
 *   activity.c            finds the regions that may hold a variant, and region.c weighs each:
 *     assembly.c            threading.c, pruning.c, dangling.c and paths.c give its haplotypes
 *     pileup.c              adds those that the aligner plainly shows, with clips.c
 *     haplotypes.c          lays them on the reference, with smith_waterman.c
 *     likelihoods.c         weighs each read against each, with slippage.c and realignment.c
 *     rivals.c              drops those that only spell an amplicon's duplication another way
 *
 * thinning.c samples a deep region's reads. A model then has sites.c for the alleles at a position
 * and their likelihoods by sample, annotations.c for what else the reads say, and lines.c for
 * its text.
 *
 * What a model is given for a position depends only on the reads that start within CALL_MARGIN of
 * it. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "formats/bam_record.h"

enum {
    CALL_MARGIN = 4096,
    MAX_READ_LENGTH = 1000,
    MAX_READ_SPAN = 1500, /* bases of the reference, with deletions and soft clips */
    MAX_SAMPLES = 2, /* a tumour and its normal */
};

typedef enum {
    CALL_DONE, CALL_NO_MEMORY, CALL_UNSORTED, CALL_NO_QUALITIES, CALL_LONG_READ,
    CALL_UNKNOWN_CONTIG, CALL_WRONG_REFERENCE,
} call_status;

typedef struct {
    int64_t offset; /* in the reference, or -1 if that lacks this contig */
    int64_t length, name_start, name_end;
} contig_row;

/* A part of one contig that is to be called. They are in order, and don't overlap. */
typedef struct {
    int64_t start, end, ploidy;
} target_row;

/* They are in order of their starts, and may overlap. */
typedef struct {
    int64_t start, end; /* loci */
    int64_t strand; /* 1 at an amplicon's left end, -1 at its right, or 0 if that is not known */
} primer_row;

/* What the job says. */
typedef struct {
    const uint8_t *reference; /* as genome/reference.h packs it */
    const contig_row *contigs;
    const char *names;
    const target_row *targets;
    const primer_row *primers;
    int64_t target_count, primer_count;
    int64_t own_start, own_end; /* the loci whose records are wanted */
    bool pcr_free, is_amplicon, plain_kernels;
} call_settings;

typedef struct region region;
typedef struct short_read short_read;
typedef struct context context;
typedef struct activity activity;
typedef struct graph graph;
typedef struct mapped_read mapped_read;
typedef struct sampled_record sampled_record;

/* What sets one caller apart from another. Each hook gets `state`, and may `fail`. */
typedef struct {
    int sample_count;
    int least_mapq, least_length;
    /* Mutect2's ways: a read counts wherever its mate lies; mates that differ keep their qualities,
     * since the model weighs them as one fragment; and neighbouring SNPs are one event. */
    bool weighs_fragments, joins_snps;
    int unmerged_reads; /* with one start; if there are more, equal ones are merged */

    /* Activity. A sample's evidence at a position is the sum of its bases' weights: `plain_weight`
     * for each, and for a doubtful one also that of its quality, if it is the reference's (0) or
     * another (1). Where the first sample's is `active_evidence` or less, the model is asked. */
    float plain_weight, doubtful_weights[2][256], active_evidence;
    float (*chance_of_variant)(const float *evidence);
    /* Or the model keeps its own pile, and calls `activity_mark` for the positions that it finds
     * active. These take the place of `activity_add` and `activity_score`. */
    void (*pile_read)(void *state, activity *activity, mapped_read *, const sampled_record *);
    void (*score_pile)(void *state, activity *activity, int64_t frontier);

    /* The graph is built from a sample of this depth. A branch needs so many of its reads on one
     * of its edges, and this share of them, or it is taken for an error. */
    int assembled_depth, least_branch_reads;
    float least_branch_share;
    bool joins_forked_ends; /* a dangling end is followed past forks, to the reference */
    int counted_depth; /* from which no good read is left out, so that depths can be counted by */
    /* If not NULL, it first takes the weight off the edges that it holds to be errors. */
    void (*weaken_errors)(void *state, graph *graph);

    void *state;
    void (*call_region)(void *state, region *region);

    /* These are for a model that speaks of every position, and else NULL. */
    /* No read lies between the last position that was passed and this one. */
    void (*start_stretch)(void *state, int64_t position);
    /* More reads that are final. No later one reaches before `position`. */
    void (*add_reads)(void *state, const short_read *reads, int count, int64_t position);
    /* Takes each record that does not count. */
    void (*leave_out)(void *state, const bam_record *record);
    /* No later region has a site before this position. */
    void (*pass)(void *state, int64_t position);
    void (*finish)(void *state);
} model;

typedef struct stream stream;

/* NULL if there is no memory. What `settings` points to, and `model`, must outlive the stream. */
stream *stream_new(const call_settings *settings, const model *model);
void stream_free(stream *stream);
const context *stream_context(const stream *stream);

/* Keeps `*by_position` pointing to an array that is indexed by position, and holds the window.
 * Items start as zeros. Only before the first record; false if there is no memory. */
bool stream_add_track(stream *stream, void *by_position, size_t item_bytes);

/* `samples` has each record's, or is NULL if there is one. After a failure, the stream takes no
 * more. */
call_status stream_add(stream *stream, const uint8_t *records, const int64_t *offsets,
                       const uint8_t *samples, int64_t count);
call_status stream_finish(stream *stream);
int64_t stream_failed_row(const stream *stream);
int stream_contig(const stream *stream);
