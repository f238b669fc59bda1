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

annotations annotate(const region *r, const site *site, const site_reads *reads,
                     const choice *chosen);
