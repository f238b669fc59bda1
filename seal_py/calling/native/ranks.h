/* The rank sum test, which compares the reads of the reference with those of other alleles. */
#pragma once
#include "numbers.h"

enum { MAX_RANKED = 1024 };

/* Small whole numbers, seen in reads of the reference (0) and of other alleles (1). */
typedef struct {
    int sizes[2], lowest, highest;
    int counts[MAX_RANKED][2]; /* valid from `lowest` to `highest` */
} two_samples;

static inline void samples_start(two_samples *s) { s->sizes[0] = s->sizes[1] = 0; }
void samples_add(two_samples *samples, int side, int value, int copies);

/* The z-score of the second sample's ranks, by Mann and Whitney's test. NAN if either is empty. */
double rank_sum_score(const two_samples *samples);
