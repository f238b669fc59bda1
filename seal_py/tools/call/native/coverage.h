/* Where there are enough reads to call, and where reads lie that their MAPQ rules out. */
#pragma once
#include "calling/native/reads.h"
#include "genome/loci.h"

/* Reads that a base needs. Seven give a diploid reference base a GQ of 20, and four are what GATK's
 * CallableLoci asks of any. */
enum { LEAST_HAPLOID_DEPTH = 4, LEAST_DIPLOID_DEPTH = 7 };

typedef enum { CALLABLE_HAPLOID, CALLABLE_DIPLOID, POORLY_MAPPED, COVERAGE_KINDS } coverage_kind;

typedef struct {
    LIST(interval) found[COVERAGE_KINDS]; /* in order, and only at the task's own loci */
    int32_t *steps; /* by position: how the depth changes there */
    int64_t settled; /* a position: `depth` is that of the one before */
    int32_t depth;
    int64_t poor_ends[LEAST_HAPLOID_DEPTH]; /* the furthest loci, ascending */
} coverage;

/* These two take what a model's `add_reads` is given. */
void coverage_add(coverage *c, const short_read *read);
void coverage_settle(coverage *c, const context *cx, int64_t position);
/* Takes each record that the engine has left out for its MAPQ. */
void coverage_add_poor(coverage *c, const context *cx, const bam_record *record);
void coverage_free(coverage *c);
