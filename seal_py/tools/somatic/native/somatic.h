/* The caller of rare alleles: Mutect2's model, on the engine of calling/native/engine.h.
 *
 *   caller.c       configures the engine, and gives it both samples' reads in one order
 *   pile.c         finds the active positions, and counts what the filters learn from
 *   chains.c       tells the graph's errors by their rate
 *   candidates.c   finds a region's alleles, with odds.c, and phasing.c joins them
 *   records.c      writes each one's line, and its row for the filters
 *
 * A line lacks FILTER, which depends on all other candidates. filters.py decides it. */
#pragma once
#include "calling/native/lines.h"
#include "resources.h"

enum { TUMOUR, NORMAL };
enum { JUDGED_BASES_OF_MNP = 4, NO_CHANGE = -1 };

typedef struct {
    resource population, panel;
    bool has_normal, is_mitochondrion;
    /* Of a circle that has been unrolled: the bases that were put before it, and its length. */
    int64_t lead, circumference;
} somatic_options;

/* An alternate allele, as the filters see it. Those of a site are neighbours. Odds are natural
 * logs. Depths are of reads, and of the site's alleles. */
typedef struct {
    int64_t locus;
    int64_t haplotype; /* the same for alleles that are phased together, and else 0 */
    int32_t is_own; /* else it has no line, and is there for the others of its haplotype */
    int32_t filter_offset; /* in its line */
    int32_t number, indel_length, replaced;
    int32_t depth, reference_reads, reads, normal_depth, normal_reads;
    int32_t forward, reverse, all_forward, all_reverse; /* of both samples */
    int32_t base_quality, reference_base_quality, mapq, reference_mapq, from_end, fragment_gap;
    int32_t region_events, haplotype_events, repeat_bases, slips, in_panel;
    int32_t f1r2, f2r1, reference_fragments;
    int32_t changes[JUDGED_BASES_OF_MNP]; /* see `change_at` */
    float odds, normal_odds, artifact_odds, frequency, share;
    int32_t is_substitution;
} allele_row;

/* A common SNP, and each sample's well-placed bases: the reference's, the SNP's, and others. */
typedef struct {
    int64_t locus;
    float frequency;
    int32_t base, counts[MAX_SAMPLES][3];
} snp_row;

/* How many of the tumour's positions have the same good bases. The key has 16 bits each for a
 * change without its strand, the depth, the changed bases, and those of them in F1R2. */
typedef struct {
    int64_t key, count;
} orientation_row;

/* What has been found. The user may empty the lines and lists whenever it has taken them. */
typedef struct {
    vcf_lines lines;
    LIST(allele_row) alleles;
    LIST(snp_row) snps;
    LIST(orientation_row) orientations;
    int64_t callable_bases;
    int least_fitting; /* the sample whose reads differ more from the reference */
} findings;

/* One sample's records, of which `used` have been given to the engine. */
typedef struct {
    const uint8_t *records;
    const int64_t *offsets;
    int64_t count, used;
} sample_batch;

typedef struct somatic somatic;

/* NULL if there is no memory. What the arguments point to must outlive the caller. */
somatic *somatic_new(const call_settings *settings, const somatic_options *options);
void somatic_free(somatic *caller);
/* Takes records in order, the tumour's first at a tie, until a batch that had some has none left.
 * After a failure, `*failed` is the sample whose next record it stopped at. */
call_status somatic_add(somatic *caller, sample_batch batches[MAX_SAMPLES], int *failed);
stream *somatic_stream(somatic *caller);
findings *somatic_findings(somatic *caller);
