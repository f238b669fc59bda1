/* bwa mem's scores (match 1, mismatch -4, gap -6 - length, clip -5), restated as costs.
 *
 * An alignment's cost is how many points it falls short of a perfect, full-length match. Costs
 * only grow along an alignment, so a partial cost is a bound on the whole. */
#pragma once

enum {
    MISMATCH_COST = 5,
    UNKNOWN_COST = 2, /* an N in the read */
    GAP_OPEN_COST = 6,
    DELETED_BASE_COST = 1,
    INSERTED_BASE_COST = 2,
    CLIP_COST = 5, /* for each clipped end, and one more for each clipped base */
    CHEAPEST_GAP = GAP_OPEN_COST + DELETED_BASE_COST,
    UNPAIRED_COST = 17, /* for mates that do not lie as a fragment's two ends would */

    MIN_SCORE = 30,        /* below it, a read cannot be placed alone */
    MIN_PAIRED_SCORE = 19, /* below it, not even beside its mate */
    MAX_MAPQ = 60,
    SURE_SUPPORT = 3, /* disjoint seeds that put a placement beyond doubt: see seeding.c */
};

static inline int min_int(int a, int b) { return a < b ? a : b; }
static inline int max_int(int a, int b) { return a > b ? a : b; }
