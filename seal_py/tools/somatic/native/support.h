/* What the reads, each on its own, say of a candidate's alleles. */
#pragma once
#include "candidates.h"

typedef enum { BASE_QUALITY, FRAGMENT_LENGTH, MAPQ, FROM_END, MEDIANS } median_kind;

typedef struct {
    int depth; /* with the reads that can't tell */
    int reads[MAX_SAMPLES][MAX_CANDIDATES], strands[MAX_SAMPLES][MAX_CANDIDATES][2];
    int medians[MEDIANS][MAX_CANDIDATES]; /* of both samples */
    /* Of a tandem repeat that every allele changes: its unit, and each allele's copies of it. */
    sequence unit;
    int repeats[MAX_CANDIDATES];
} support;

void find_support(region *r, const candidate *c, support *found);
