/* A streaming caller: BAM records in coordinate order go in, and lines of VCF come out.
 *
 *   sampling.c, reads.c    filter the records, and make their reads ready
 *   activity.c             finds the regions that may hold a variant, and region.c calls each:
 *     assembly.c             threading.c, pruning.c, dangling.c and paths.c give its haplotypes
 *     haplotypes.c           lays them on the reference, with smith_waterman.c
 *     likelihoods.c          weighs each read against each, with slippage.c and realignment.c
 *     genotypes.c            calls each site, with annotations.c and statistics.c
 *   confidence.c, blocks.c give a gVCF the bases between the calls
 *   lines.c                writes the text
 *
 * What is written for a position depends only on the reads that start within CALL_MARGIN of it.
 * A place is `contig << 32 | position`. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "genome/known_ids.h"

enum {
    CALL_MARGIN = 4096,
    MAX_READ_LENGTH = 1000,
    MAX_READ_SPAN = 1500, /* bases of the reference, with deletions and soft clips */
    DEPTH_LIMIT = 1 << 14, /* deeper bases count as just below it in a block's median */
};

typedef enum {
    CALL_DONE, CALL_NO_MEMORY, CALL_UNSORTED, CALL_NO_QUALITIES, CALL_LONG_READ,
    CALL_UNKNOWN_CONTIG, CALL_WRONG_REFERENCE,
} call_status;

typedef struct {
    int64_t offset; /* in the mask, or -1 if the reference lacks this contig */
    int64_t length, name_start, name_end;
} contig_row;

/* A part of one contig that is to be called. They are in order, and don't overlap. */
typedef struct {
    int64_t start, end, ploidy;
} target_row;

typedef struct {
    const uint8_t *mask; /* the reference, as genome/known_sites/mask.h packs it */
    const contig_row *contigs;
    const char *names;
    const target_row *targets;
    int64_t target_count;
    int64_t own_start, own_end; /* the places whose records are wanted */
    known_ids ids;
    bool gvcf, pcr_free, plain_kernels;
} call_settings;

typedef struct {
    int64_t contig, start, end;
    int64_t text_end; /* where the line ends in the text */
} line_row;

/* Neighbouring bases of a gVCF whose confidence lies in one band. */
typedef struct {
    int64_t start, end; /* places */
    int ploidy, band, least_depth, most_depth;
    int likelihoods[3]; /* the least of each PL */
    char base;
    uint32_t depths[DEPTH_LIMIT]; /* how many bases have each */
} reference_block;

typedef struct {
    int64_t records, snps, insertions, deletions, multiallelic;
    int64_t heterozygous, homozygous, haploid, transitions, transversions, known;
} variant_counts;

typedef struct {
    const char *text;
    const line_row *lines;
    int line_count;
} call_lines;

typedef struct caller caller;

/* NULL if there is no memory. What `settings` points to must outlive the caller. */
caller *caller_new(const call_settings *settings);
void caller_free(caller *caller);

/* After a failure, only `caller_failed_row`, `caller_contig` and `caller_free` may be called. */
call_status caller_add(caller *caller, const uint8_t *records, const int64_t *offsets,
                       int64_t count);
call_status caller_finish(caller *caller);
int64_t caller_failed_row(const caller *caller);
int caller_contig(const caller *caller);

/* The lines since the last were taken, or none if they have under `least_bytes`. They are valid
 * until the caller is used again. */
call_lines caller_take_lines(caller *caller, size_t least_bytes);
/* The blocks before the first line (0) and after the last (1), which a neighbour's may continue,
 * or NULL. */
const reference_block *caller_edge_block(const caller *caller, int side);
variant_counts caller_counts(const caller *caller);
