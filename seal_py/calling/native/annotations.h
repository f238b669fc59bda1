/* What one sample's reads at a site say beside its genotype: depths, strands, and ranks. */
#pragma once
#include "sites.h"

/* Some of a site's alleles, by number, with the reference first. */
typedef struct {
    int count, numbers[MAX_CANDIDATES + 1];
    int replaced; /* bases of the reference, by these alleles */
} choice;

typedef struct {
    int depth, allele_depths[MAX_CANDIDATES + 1], informative;
    int strands[2][2]; /* reads of the reference and of other alleles, forward and reverse */
    int64_t squared_mapqs;
    double base_quality_rank, mapq_rank, position_rank; /* NAN without reads on both sides */
} annotations;

/* Which of some alleles a read is of, or NONE if it can't tell. Without `numbers`, of all. */
static inline int supported_allele(const double *row, const int *numbers, int count) {
    int best = 0;
    double most = 0, next_most = 0;
    for (int a = 0; a < count; a++) {
        double likelihood = row[numbers ? numbers[a] : a];
        if (likelihood > most) next_most = most, most = likelihood, best = a;
        else if (likelihood > next_most) next_most = likelihood;
    }
    return most > next_most * INFORMATIVE_RATIO ? best : NONE;
}

/* Of a read's base, in bases, from the nearer end that the read had at first. */
static inline int distance_from_end(const short_read *read, int index) {
    int before = read->clipped_before + index;
    return lesser(before, read->full_length - 1 - before);
}

annotations annotate(const region *r, const site *site, const site_reads *reads,
                     const choice *chosen);
